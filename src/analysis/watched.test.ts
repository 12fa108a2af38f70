import { expect, test } from 'vitest';
import { type Shape, syntheticRun } from '../../test/support/synthetic-run.js';
import { createCasebook } from '../jobs/watch/casebook.js';
import { seededRandom } from '../random/random.js';
import type { Run } from '../record/run.js';
import type { ServerSample } from '../record/sample.js';
import { renderSummary } from '../report/summary.js';
import { worded } from '../report/words/worded.js';
import { analyse } from './analyse.js';

function watched(shapes: Shape[], nowMs: number, samples: ServerSample[] = [], everyMs = 3000): Run {
  const { requests } = syntheticRun(shapes, { everyMs });
  return { setup: { watched: true }, server: {}, requests, samples, end: { startMs: 0, endMs: nowMs } };
}

/** One sample a second. Each gives running, waiting, and the tokens and prompt tokens of that second. */
function metrics(seconds: number, at: (second: number) => number[]): ServerSample[] {
  let [generationTokens, promptTokens] = [1, 1];
  return Array.from({ length: seconds + 1 }, (_, second) => {
    const [running, waiting, tokens, prompt = 0] = at(second);
    generationTokens += tokens;
    promptTokens += prompt;
    return { atMs: 1000 * second, running, waiting, kvUsage: 0.1, counters: { generationTokens, promptTokens } };
  });
}

const causesOf = (run: Run) => analyse(run).findings.map(({ cause }) => cause);
const PEERS: Shape[] = Array(4).fill({ promptHash: 1 });
const OPEN: Shape = { promptHash: 1, endMs: undefined, finishReason: undefined, usage: undefined };
const TOKENLESS: Shape = { ...OPEN, firstTokenMs: undefined, gapsMs: undefined, unstreamed: true };
const LOOP = {
  inReasoning: false,
  startToken: 40,
  passageTokens: 20,
  repeats: 9,
  exact: true,
  atMs: 0,
  stopped: false,
};

test.each([1, 2, 3, 4, 5])('mixed traffic raises no alarm (seed %i)', (seed) => {
  const random = seededRandom(seed);
  const pick = (values: number[]) => values[Math.floor(random() * values.length)];
  const shapes = Array.from({ length: 200 }, (_, promptHash) => ({
    promptHash,
    input: pick([20, 200, 200, 200, 200, 12_000]),
    output: pick([8, 40, 40, 40, 40, 200, 4000]),
    paceMs: 15 + 15 * random(),
    unstreamed: random() < 0.3,
  }));
  expect(causesOf(watched(shapes, 800_000))).toEqual([]);
});

test('a running request is flagged when it loops or is far beyond its peers, and not before', () => {
  expect(causesOf(watched([...PEERS, { ...OPEN, output: 120 }], 14_450))).toEqual([]);
  expect(causesOf(watched([...PEERS, { ...OPEN, output: 220, loop: LOOP }], 16_450))).toEqual(['runaway-generation']);
  expect(causesOf(watched([...PEERS, { ...OPEN, output: 900 }], 30_050))).toEqual(['long-output']);
  expect(causesOf(watched([...PEERS, TOKENLESS], 15_000))).toEqual([]);
});

test.each([
  ['runaway-generation', [1, 0, 50]],
  ['queue-overload', [1, 3, 50]],
  ['engine-hang', [1, 0, 0]],
])("the server's metrics tell %s, for an unanswered request and alone", (cause, state) => {
  const samples = metrics(100, (second) => (second <= 12 ? [1, 0, 50, 100] : state));
  // With three waiting behind it, the one that runs is another client's, and has itself run away.
  const others = cause === 'queue-overload' ? ['runaway-generation'] : [];
  expect(causesOf(watched([...PEERS, TOKENLESS], 100_000, samples)).sort()).toEqual([cause, ...others]);
  expect(analyse(watched([...PEERS, TOKENLESS], 100_000, samples)).slow.map((one) => one.cause)).toEqual(
    cause === 'engine-hang' ? [] : [cause],
  );
  expect(causesOf(watched([], 100_000, samples))).toContain(cause);
});

test('streams that stand still are a hang while they are open', () => {
  const samples = metrics(8, (second) => [2, 0, second < 3 ? 100 : 0]);
  expect(causesOf(watched([OPEN, OPEN], 8000, samples, 0))).toEqual(['engine-hang']);
});

test('an app that hangs up is not blamed on the server, and is an alarm only if it was kept waiting', () => {
  const left = { ...OPEN, transportError: { kind: 'timeout', code: 'APP_HUNG_UP', message: 'hung up' } } as const;
  for (const [shape, title, marks] of [
    [{ ...left, output: 20, endMs: 12_450 }, 'the app hung up', 0],
    [{ ...TOKENLESS, ...left, endMs: 42_000 }, 'the app gave up waiting', 1],
  ] as const) {
    const analysis = analyse(watched([...PEERS, shape], 50_000));
    expect(worded(analysis).findings.map(({ summary }) => summary)).toEqual([
      `1 of 1 request failed (12 s in): ${title}`,
    ]);
    expect(createCasebook().update(analysis, 50_000)).toHaveLength(marks);
  }
});

test.each([
  [400, "This model's maximum context length is 64 tokens. However, you requested 99 tokens"],
  [400, 'temperature must be non-negative'],
  [401, 'Unauthorized'],
  [404, 'The model `x` does not exist.'],
  [404, 'Not Found'],
  [429, 'Too many requests'],
  [503, 'Loading model'],
])('the fix for HTTP %i (%s) names no flag of bench', (status, message) => {
  const failed = { ...TOKENLESS, status, endMs: 5, errorBody: JSON.stringify({ error: { message } }) };
  const [{ fix }] = worded(analyse(watched([failed], 1000))).findings;
  expect(fix.replace(/--(max-model-len|base-url)/, '')).not.toContain('--');
});

test('whole answers are in no TTFT, and with no usage their tokens are unknown', () => {
  const whole = Array(6).fill({ unstreamed: true, usage: undefined });
  const { run, metrics, trust } = worded(analyse(watched([...whole, {}, {}], 30_000)));
  expect(metrics.p99_ttft_ms).toBeLessThan(50);
  expect(trust.ttft.reasons).toEqual(['it covers only the streamed requests']);
  expect(metrics).toMatchObject({ total_input_tokens: null, total_output_tokens: null });
  expect(renderSummary(run, metrics)).toMatch(/Total input tokens: +unknown/);
  expect(analyse(watched(whole, 30_000)).trust.ttft.verdict).toBe('unknown');
});
