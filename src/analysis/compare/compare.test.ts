import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Setup } from '../../record/run.js';
import { renderComparisonMarkdown } from '../../report/comparison-text.js';
import { comparisonNotes } from '../../report/words/comparison-notes.js';
import { analyse } from '../analyse.js';
import { compare } from './compare.js';
import { changeInterval, failureInterval } from './difference.js';
import { gateOf } from './gate.js';
import { criticalT } from './student.js';

function side({ slower = 1, failed = 0, input = 100, output = 50, setup = {} as Setup, runs = 5, noise = 0.01 } = {}) {
  return [0, 1, -1, 0.5, -0.5].slice(0, runs).map((off) => {
    const [scale, succeeded] = [slower * (1 + off * noise), 200 - failed];
    const metrics = {
      request_throughput: 4 / scale,
      mean_ttft_ms: 200 * scale,
      mean_tpot_ms: 20 * scale,
      total_input_tokens: input * succeeded,
      total_output_tokens: output * succeeded,
    };
    const reported = { succeeded, failed, metrics };
    return analyse({ setup: { planned: 200, maxConcurrency: 8, ...setup }, server: {}, requests: [], reported });
  });
}

test.each([
  [0.05, 1, 12.706],
  [0.05, 2, 4.303],
  [0.01, 5, 4.032],
  [0.002, 8, 4.501],
  [0.05, 120, 1.98],
])("Student's t at %f with %i degrees of freedom", (alpha, df, value) => {
  expect(criticalT(alpha, df)).toBeCloseTo(value, 2);
});

test('swapping the sides inverts the interval', () => {
  const values = fc.array(fc.integer({ min: 100, max: 200 }), { minLength: 2, maxLength: 8 });
  const inverts = fc.property(values, values, (a, b) => {
    const [[low = 0] = [], [, high = 0] = []] = [changeInterval(a, b, 0.2), changeInterval(b, a, 0.2)];
    expect((1 + low) * (1 + high)).toBeCloseTo(1, 6);
  });
  fc.assert(inverts, { seed: 1 });
});

test.each([
  [{}, 'same', 'passed'],
  [{ slower: 1.1 }, 'worse', 'failed'],
  [{ slower: 1.03 }, 'worse', 'passed'],
  [{ slower: 0.9 }, 'better', 'passed'],
  [{ slower: 1.1, runs: 1 }, 'worse', 'failed'],
  [{ slower: 1.1, noise: 0.3 }, 'unclear', 'not-judged'],
])('%j is %s, and the gate has %s', (change, verdict, outcome) => {
  const comparison = compare(side(), side(change));
  expect(comparison.metrics.map((one) => one.verdict)).toEqual([verdict, verdict, verdict]);
  expect(gateOf(comparison, 5).outcome).toBe(outcome);
});

test('one run a side is not judged, however large the change', () => {
  const comparison = compare(side({ runs: 1 }), side({ runs: 1, slower: 2 }));
  expect(comparisonNotes(comparison)[0]).toMatch(/One run a side is too little/);
  expect(gateOf(comparison, 5).outcome).toBe('not-judged');
});

test.each([
  [{ setup: { maxConcurrency: 16 } }, 'load', 'not-judged'],
  [{ input: 150 }, 'workload', 'not-judged'],
  [{ output: 30 }, 'workload', 'not-judged'],
  [{ failed: 20 }, 'survivors', 'failed'],
  [{ failed: 20, setup: { maxConcurrency: 16 } }, 'load', 'not-judged'],
])('%j is no improvement: other %s', (change, reason, outcome) => {
  const comparison = compare(side(), side({ slower: 0.8, ...change }));
  expect(comparison.obstacles[0]?.reason).toBe(reason);
  expect(comparison.metrics[0]?.verdict).toBe('unclear');
  expect(gateOf(comparison, 5).outcome).toBe(outcome);
});

test('a warm cache on one side, or an invalid figure, stops only the figures that it touches', () => {
  const doubted = (verdict: 'caution' | 'invalid', cause: string) =>
    side().map((one) => ({ ...one, trust: { ...one.trust, ttft: { verdict, causes: [cause], reasons: ['why'] } } }));
  const obstacles = [doubted('caution', 'prefix-cache-inflation'), doubted('invalid', 'client-bottleneck')].flatMap(
    (next) => compare(side(), next).obstacles,
  );
  expect(obstacles).toMatchObject([
    { reason: 'warm-cache', figures: ['ttft'] },
    { reason: 'invalid', figures: ['ttft'] },
  ]);
});

test('a failure in every run is beyond noise, and one burst is not', () => {
  const runs = (...lost: number[]) => lost.map((count) => ({ lost: count, planned: 200 }));
  expect(failureInterval(runs(0, 0, 0, 0, 0), runs(1, 1, 1, 1, 1))[0]).toBeGreaterThan(0);
  expect(failureInterval(runs(0), runs(30))[0]).toBeGreaterThan(0);
  expect(failureInterval(runs(0, 4, 0, 0, 0), runs(0, 0, 20, 0, 0))[0]).toBeLessThan(0);
});

test.each([
  [1, 0, 'unclear'],
  [5, 0, 'same'],
  [5, 20, 'unclear'],
])('equal failure rates over %i runs that each lose %i are %s, and never trouble the gate', (runs, failed, verdict) => {
  const comparison = compare(side({ runs, failed }), side({ runs, failed }));
  expect(comparison.failures?.verdict).toBe(verdict);
  const { regressions, undecided } = gateOf(comparison, 5);
  expect([...regressions, ...undecided]).not.toContain('failure_rate');
});

test('a side with no successes has no latency to compare, and fails the gate', () => {
  const reported = { succeeded: 0, failed: 200, metrics: { request_throughput: 0, mean_ttft_ms: 0, mean_tpot_ms: 0 } };
  const dead = analyse({ setup: { planned: 200, maxConcurrency: 8 }, server: {}, requests: [], reported });
  const comparison = compare(side(), [dead, dead]);
  expect(comparison.metrics.map(({ key, next }) => [key, next])).toEqual([['request_throughput', 0]]);
  expect(comparisonNotes(comparison).at(-1)).toMatch(/not compared: Mean TTFT and Mean TPOT/);
  expect(gateOf(comparison, 5).outcome).toBe('failed');
});

test('a comparison says which server was simulated, and which mean it shows', () => {
  const simulated = side().map(({ run }) => analyse({ ...run, server: { simulated: true } }));
  const markdownOf = (base, next) => renderComparisonMarkdown({ ...compare(base, next), baseName: 'a', nextName: 'b' });
  expect(markdownOf(simulated, simulated)).toContain('The server is simulated');
  expect(markdownOf(side(), simulated)).toContain('The server of NEW is simulated');
  expect(markdownOf(side(), side())).not.toContain('simulated');
  expect(markdownOf(side(), side())).toContain('geometric means');
});
