import fc from 'fast-check';
import { expect, test } from 'vitest';
import { analyse } from './analyse.js';

function requestOf(index, startMs, waitMs, decodeMs) {
  const times = { startMs, firstTokenMs: startMs + waitMs, endMs: startMs + waitMs + decodeMs };
  const gapsMs = new Float32Array(10).fill(decodeMs / 10);
  return { id: `r${index}`, phase: 'measured', index, ...times, gapsMs, finishReason: 'stop' };
}

const steadyOf = (setup, requests) => analyse({ setup, server: {}, requests }).estimates.steadyState;

test('under a cap it never passes concurrency / latency, however the waves fall on its window', () => {
  const loads = fc.record({
    slots: fc.integer({ min: 3, max: 12 }),
    waves: fc.integer({ min: 5, max: 9 }),
    waitMs: fc.integer({ min: 10, max: 900 }),
    decodeMs: fc.integer({ min: 0, max: 300 }),
    staggerMs: fc.integer({ min: 0, max: 30 }),
    requestRate: fc.constantFrom(null, 1000),
  });
  fc.assert(
    fc.property(loads, ({ slots, waves, waitMs, decodeMs, staggerMs, requestRate }) => {
      const latencyMs = waitMs + decodeMs;
      const requests = Array.from({ length: slots * waves }, (_, i) =>
        requestOf(i, Math.floor(i / slots) * latencyMs + ((i % slots) * staggerMs * latencyMs) / 400, waitMs, decodeMs),
      );
      const { requestsPerSecond, tokensPerSecond } = steadyOf({ maxConcurrency: slots, requestRate }, requests);
      const share = requestsPerSecond / ((1000 * slots) / latencyMs);
      expect(share).toBeLessThan(1.001);
      expect(share).toBeGreaterThan(requestRate ? 0.7 : 0.999);
      expect(tokensPerSecond / requestsPerSecond).toBeCloseTo(11, 3);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test('a queue that grows is no throughput', () => {
  // 12 arrive a second, and 10 are served.
  const requests = Array.from({ length: 600 }, (_, i) => requestOf(i, i / 0.012, i * 100 - i / 0.012 + 10, 90));
  expect(steadyOf({ requestRate: 12 }, requests).requestsPerSecond).toBeCloseTo(10, 1);
});
