import fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchingRun } from '../../../test/support/batching-run.js';
import { seededRandom } from '../../random/random.js';
import { evidenceOf } from '../evidence.js';
import { median } from '../statistics.js';

const engines = fc.record({
  seed: fc.nat(),
  count: fc.integer({ min: 1, max: 60 }),
  rate: fc.option(fc.integer({ min: 1, max: 30 }), { nil: undefined }),
  slots: fc.integer({ min: 1, max: 20 }),
  stepMs: fc.integer({ min: 2, max: 200 }),
  stepTokens: fc.constantFrom(256, 8192),
});

test("whatever the engine and the load, a request's parts add up to its time", () => {
  const property = fc.property(engines, (engine) => {
    const random = seededRandom(engine.seed);
    const { run } = batchingRun({ ...engine, input: () => 3000 ** random(), output: () => 200 ** random() });
    const { ledger } = evidenceOf(run);
    for (const request of run.requests) {
      const { peers, excessMs, queueMs, prefillMs, decodeMs } = ledger.timeOf(request);
      const tookMs = request.endMs - request.startMs;
      expect(Object.values(excessMs).reduce((a, b) => a + b, peers.tookMs)).toBeCloseTo(tookMs, 1);
      expect(Math.min(queueMs, prefillMs, decodeMs, peers.tookMs)).toBeGreaterThanOrEqual(0);
      expect(queueMs + prefillMs + decodeMs).toBeLessThan(tookMs + 0.1);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test.each([
  ['for slots', { count: 80, concurrency: 16, slots: 4 }],
  ['in a backlog', { count: 80, rate: 8, slots: 4 }],
  ["behind a burst's prompts", { count: 80, input: () => 500 }],
])("from the client's times alone, it finds how long requests queued %s", (_, options) => {
  const { run, queuedMs } = batchingRun({ output: (i) => 50 + (i % 9), ...options });
  const { ledger } = evidenceOf(run);
  const errorsMs = run.requests.map((request, i) => Math.abs(ledger.timeOf(request).queueMs - queuedMs[i]));
  expect(median(errorsMs)).toBeLessThan(0.05 * median(queuedMs));
});

test("a wait is the client's only as far as it was not reading when the first token came", () => {
  const { run } = batchingRun({ count: 24, concurrency: 12, slots: 2 });
  const request = run.requests[11];
  const clientMsWith = (pauses) => {
    const end = { startMs: 0, endMs: 20_000, client: { busy: 0.1, meanLagMs: 1, p99LagMs: 2, pauses } };
    return evidenceOf({ ...run, end }).ledger.timeOf(request).excessMs.client_wait;
  };
  const everySoOften = Array.from({ length: 60 }, (_, i) => ({
    atMs: request.firstTokenMs - 100 * (i + 2),
    durationMs: 70,
  }));
  expect(clientMsWith(everySoOften)).toBe(0);
  expect(clientMsWith([{ atMs: request.firstTokenMs - 800, durationMs: 795 }])).toBeCloseTo(800);
});
