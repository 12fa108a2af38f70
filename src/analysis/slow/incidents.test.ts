import { describe, expect, test } from 'vitest';
import { batchingRun } from '../../../test/support/batching-run.js';
import { syntheticRun } from '../../../test/support/synthetic-run.js';
import { seededRandom } from '../../random/random.js';
import { worded } from '../../report/words/worded.js';
import { analyse } from '../analyse.js';

const many = (count, shape = (_i) => ({})) => Array.from({ length: count }, (_, i) => shape(i));
const slowOf = (run) => worded(analyse(run)).findings.filter(({ kind }) => kind === 'slow');
const causesOf = (run) => slowOf(run).map(({ cause }) => cause);
const indexesOf = ({ requests }) => requests.map(({ index }) => index);

describe('a server that gets slower', () => {
  const sequential = (slowdown, more = {}) => batchingRun({ count: 200, concurrency: 1, slowdown, ...more }).run;

  test.each([10, 60, 80, 180])('is found wherever it begins: at request %i of 200', (from) => {
    const run = sequential((ended) => (ended < from ? 1 : 3));
    const [finding, ...rest] = slowOf(run);
    expect([finding.cause, finding.confidence, rest]).toEqual(['server-degrading', 'likely', []]);
    expect(indexesOf(finding)).toEqual(many(200 - from, (i) => from + i));
    expect(finding.evidence[0]).toBe(`A token took 20 ms before, and 60 ms from request ${from} on.`);
    expect(finding.span.fromMs).toBe(Math.floor(run.requests[from].firstTokenMs));
    expect(analyse(run).trust.tpot).toMatchObject({ verdict: 'caution', causes: ['server-degrading'] });
  });

  test.each([
    ['little by little', (ended) => 1 + ended / 100, {}],
    ['in short answers', (ended) => (ended < 60 ? 1 : 3), { output: () => 6 }],
    ['under 8 at a time', (ended) => (ended < 60 ? 1 : 2), { concurrency: 8 }],
    ['at a fixed rate, which gathers a crowd', (ended) => (ended < 60 ? 1 : 3), { concurrency: undefined, rate: 3 }],
    ['in a long run', (ended) => (ended < 500 ? 1 : 2), { count: 3000, concurrency: 4, output: () => 8 }],
  ])('%s', (_, slowdown, more) => {
    expect(causesOf(sequential(slowdown, more))).toEqual(['server-degrading']);
  });

  test('and recovers is an incident with an end, and a second one is another', () => {
    const findings = slowOf(sequential((ended) => (Math.floor(ended / 40) % 2 === 1 ? 3 : 1)));
    expect(findings.map(indexesOf).sort((a, b) => a[0] - b[0])).toEqual(
      [40, 120].map((from) => many(40, (i) => from + i)),
    );
    expect(findings.map(({ facts }) => facts.recovered)).toEqual([true, true]);
  });

  test.each([
    ['a swing of a quarter', (ended) => (ended < 60 ? 1 : 1.25), {}],
    ['a server that warms up', (ended) => (ended < 150 ? 1.8 : 1), {}],
    ['three quick requests at the start', (ended) => (ended < 8 ? 1 : 1.8), { concurrency: 8 }],
    ['two slow seconds', (ended) => (ended >= 100 && ended < 110 ? 2 : 1), { output: () => 5 }],
  ])('is not %s', (_, slowdown, more) => {
    expect(causesOf(sequential(slowdown, more))).toEqual([]);
  });

  test('is not a slow and a quick replica that answer in no order', () => {
    const named = many(20, (seed) => {
      const random = seededRandom(seed, 'replicas');
      return causesOf(
        syntheticRun(
          many(60, () => ({ paceMs: random() < 0.5 ? 20 : 60 })),
          { everyMs: 7000 },
        ),
      );
    });
    expect(named.flat()).not.toContain('server-degrading');
  });

  test("is not another client's load, where the server's gauges count it", () => {
    const run = sequential((ended) => (ended < 60 ? 1 : 2));
    const fromMs = run.requests[60].startMs;
    const samples = (others) =>
      many(400, (i) => ({ atMs: 1000 * i, running: 1000 * i > fromMs ? 1 + others : 1, waiting: 0 }));
    expect(slowOf({ ...run, samples: samples(0) })).toMatchObject([
      { cause: 'server-degrading', confidence: 'confirmed' },
    ]);
    expect(causesOf({ ...run, samples: samples(6) })).not.toContain('server-degrading');
  });

  test('is not a rising load, nor a growing context', () => {
    const crowd = syntheticRun(
      many(60, (i) => (i < 20 ? { startMs: 3000 * i } : { startMs: 40_000 + 1000 * i, paceMs: 60 })),
    );
    expect(causesOf(crowd)).toEqual(['slow-decode']);
    const growing = sequential(undefined, { input: (i) => 100 + 50 * i, promptTokenMs: 0.01, contextTokenMs: 0.004 });
    expect(causesOf(growing)).not.toContain('server-degrading');
  });
});

describe('a fault that strikes most of a run', () => {
  test('a queue makes every request that waited slow', () => {
    const { run, queuedMs } = batchingRun({ count: 96, concurrency: 16, slots: 4 });
    const { slow } = analyse(run);
    expect(slow.map(({ request }) => request.index)).toEqual(many(92, (i) => 4 + i));
    for (const { request, cause, excessMs } of slow) {
      expect(cause).toBe('queue-overload');
      expect(Math.abs(excessMs.queue - queuedMs[request.index])).toBeLessThan(150);
    }
  });

  test('a queue that all but the first three of a thousand met', () => {
    expect(causesOf(batchingRun({ count: 1000, slots: 3, output: (i) => 20 + (i % 5) }).run)).toEqual([
      'queue-overload',
    ]);
  });

  test('waits that are each too short to mind are one finding, and make no request slow', () => {
    const { run } = batchingRun({ count: 60, concurrency: 4, slots: 2, output: () => 15 });
    expect([causesOf(run), analyse(run).slow]).toEqual([['queue-overload'], []]);
    expect(causesOf(batchingRun({ count: 6, concurrency: 4, slots: 2, output: () => 15 }).run)).toEqual([]);
  });

  test('prompts that come faster than they are prefilled are a queue with no slots to blame', () => {
    const [finding, ...rest] = slowOf(batchingRun({ count: 120, rate: 14, input: () => 1000, output: () => 4 }).run);
    expect([finding.cause, finding.facts.slots, rest]).toEqual(['queue-overload', undefined, []]);
    expect(finding.facts.backlog.servedPerSecond).toBeCloseTo(9, 0);
  });

  test('stalls at one point of every answer, which streams that began together meet together', () => {
    const startMsOf = (i) => 9000 * Math.floor(i / 4);
    const shapes = many(16, (i) => ({ startMs: startMsOf(i), silences: [[startMsOf(i) + 300, 2000]] }));
    expect(causesOf(syntheticRun(shapes))).toEqual(['stream-stall']);
  });

  test('stalls in four of five streams', () => {
    const shapes = many(30, (i) => (i % 5 === 0 ? {} : { silences: [[9000 * i + 500, 2000]] }));
    expect(
      slowOf(syntheticRun(shapes, { everyMs: 9000 })).map(({ cause, requests }) => [cause, requests.length]),
    ).toEqual([['stream-stall', 24]]);
  });
});

describe('one of five requests pauses 3 s', () => {
  const sampled = (during) =>
    many(60, (i) => {
      const isDuring = i * 500 > 13_000 && i * 500 < 16_000;
      const counters = { generationTokens: 100 * i, preemptions: i * 500 > 13_000 ? during.preemptions : 0 };
      return { atMs: i * 500, running: 3, waiting: 0, kvUsage: 0.5, ...(isDuring && during.gauges), counters };
    });
  const paused = (everyMs, fromMs) =>
    syntheticRun(
      many(5, (i) => ({
        output: 200,
        ...(i === 2 && { startMs: fromMs, silences: [[13_000, 3000]] }),
        ...(everyMs < 100 && { startMs: 12_000 }),
      })),
      { everyMs },
    );

  test.each([
    ['alone', 6000],
    ['beside the others', 0],
  ])('%s, while the server counts a preemption, a full cache and one waiting', (_, everyMs) => {
    const samples = sampled({ preemptions: 1, gauges: { waiting: 1, kvUsage: 0.99 } });
    const [finding, ...rest] = slowOf({ ...paused(everyMs, 12_000), samples });
    expect([finding.cause, finding.confidence, indexesOf(finding), rest]).toEqual([
      'kv-cache-pressure',
      'confirmed',
      [2],
      [],
    ]);
  });

  test('while the server counts none: a stall, whose fix does not ask for the metrics', () => {
    const [{ cause, fix }] = slowOf({ ...paused(6000, 12_000), samples: sampled({ preemptions: 0 }) });
    expect([cause, fix.includes('/metrics')]).toEqual(['stream-stall', false]);
    expect(slowOf(paused(6000, 12_000))[0].fix).toContain('/metrics');
    expect(slowOf({ ...paused(6000, 12_000), server: { kind: 'ollama' } })[0].fix).not.toContain('/metrics');
  });
});

describe('a gap in a looping answer', () => {
  const looping = { output: 6000, text: 'The image shows a door. '.repeat(1000), finishReason: 'length' };
  const five = (loops, gapMs) =>
    syntheticRun(
      many(5, (i) => ({ promptHash: 7, ...(i < loops && { ...looping, silences: [[60_000, gapMs]] }) })),
      { everyMs: 0 },
    );

  test.each([
    [1, 'stream-stall'],
    [3, 'engine-hang'],
  ])('of %i is a finding of its own only when it is a real part of the lost time', (loops, cause) => {
    expect(causesOf(five(loops, 4000))).toEqual(['runaway-generation']);
    expect(causesOf(five(loops, 40_000))).toEqual(['runaway-generation', cause]);
  });

  test('that stops every stream for long is told however small its share', () => {
    expect(causesOf(five(3, 11_000))).toEqual(['runaway-generation', 'engine-hang']);
  });
});

describe("an app's traffic", () => {
  const burst = (count, slots, atMs, first) =>
    batchingRun({ count, slots }).run.requests.map((one) => ({
      ...one,
      ...{ id: `r${first + one.index}`, index: first + one.index, startMs: one.startMs + atMs },
      ...{ firstTokenMs: one.firstTokenMs + atMs, endMs: one.endMs + atMs },
    }));
  const watched = (requests, more = {}) => ({ setup: { watched: true }, server: {}, requests, ...more });

  test('a later burst is an incident of its own, with its own numbers and times', () => {
    const findings = slowOf(watched([...burst(60, 4, 0, 0), ...burst(24, 4, 600_000, 60)]));
    expect(findings.map(({ summary }) => summary.split(' lost')[0])).toEqual([
      '56 of 60 requests',
      '20 of 24 requests',
    ]);
    expect(findings[1].span.fromMs).toBe(600_000);
  });

  test('a restart with more slots changes no earlier verdict', () => {
    const before = burst(24, 2, 0, 0);
    const verdictsOf = (run) =>
      analyse(run)
        .slow.filter(({ request }) => request.index < 24)
        .map(({ cause, excessMs }) => [cause, excessMs]);
    const servers = { server: { maxNumSeqs: 16 }, earlierServers: [{ untilMs: 50_000, server: { maxNumSeqs: 2 } }] };
    const alone = verdictsOf(watched(before, { server: { maxNumSeqs: 2 } }));
    expect(alone).toHaveLength(22);
    expect(verdictsOf(watched([...before, ...burst(200, 16, 60_000, 24)], servers))).toEqual(alone);
  });
});

test('a sound engine raises no alarm, whatever its costs, its load and its noise', () => {
  const alarmed = many(40, (seed) => {
    const random = seededRandom(seed, 'engines');
    const between = (low, high) => low * (high / low) ** random();
    const [stepMs, input, output, inFlight] = [
      between(5, 80),
      between(30, 800),
      between(12, 100),
      Math.round(between(1, 16)),
    ];
    const promptTokenMs = stepMs * between(0.001, 0.01);
    const rate = Math.min(inFlight / (output * stepMs), 0.25 / (input * promptTokenMs)) * 1000;
    const { run } = batchingRun({
      ...{
        seed,
        count: 80,
        stepMs,
        promptTokenMs,
        sequenceMs: stepMs * between(0.002, 0.05),
        noise: between(0.05, 0.5),
      },
      ...{
        input: () => input * between(0.5, 2),
        output: () => output * between(0.5, 2),
        stepTokens: seed % 3 ? 2048 : 512,
      },
      ...(seed % 2 ? { rate } : { concurrency: inFlight }),
    });
    return causesOf(run);
  });
  expect(alarmed.flat()).toEqual([]);
});

test('smaller steps are advised against a long prompt, unless they are small already', () => {
  const input = (i) => (i === 10 ? 30_000 : 100);
  const actionsWith = (stepTokens) =>
    slowOf(batchingRun({ count: 20, concurrency: 4, output: (i) => 150 + 9 * i, input, stepTokens }).run).find(
      ({ cause }) => cause === 'prefill-interference',
    ).actions;
  expect([actionsWith(16_384).length, actionsWith(512).length]).toEqual([1, 0]);
});
