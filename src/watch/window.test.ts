import { expect, test } from 'vitest';
import { analyse } from '../analysis/analyse.js';
import { timelineOf } from '../analysis/timeline.js';
import type { ServerSample } from '../record/sample.js';
import { createThinner } from './thin.js';
import { createWindow, MAX_REQUESTS } from './window.js';

const HOUR_MS = 3_600_000;

function sampleAt(second: number, running: number, tokens: number): ServerSample {
  const e2elMs = { count: tokens, sum: tokens, buckets: [[1000, tokens]] as [number, number][] };
  return { atMs: 1000 * second, running, waiting: 0, counters: { generationTokens: tokens }, histograms: { e2elMs } };
}

function thinned(samples: ServerSample[]): ServerSample[] {
  const kept: ServerSample[] = [];
  const thinner = createThinner((sample) => kept.push(sample));
  for (const sample of samples) thinner.add([sample]);
  thinner.flush();
  return kept;
}

test('the window is bounded by count and by size, holds no request body, and says where it begins', () => {
  const window = createWindow();
  const add = (index: number, more = {}) =>
    window.addRequest({ id: `${index}`, phase: 'measured', index, endMs: index, body: {}, ...more });
  for (let index = 0; index < 2 * MAX_REQUESTS; index++) add(index);
  expect([window.requests().length, window.requestsFromMs()]).toEqual([MAX_REQUESTS, MAX_REQUESTS - 1]);
  expect(window.requests()[0]).not.toHaveProperty('body');
  const gapsMs = new Float32Array(2 ** 20);
  for (let index = 0; index < 20; index++) add(index, { gapsMs });
  expect(window.requests()).toHaveLength(6);
});

test('older samples are coarser, and a short outage shows at every scale as the only gap', () => {
  const window = createWindow();
  const last = 30 * 3600;
  for (let second = 0; second <= last; second++) {
    window.addReading([
      second === last - 65 ? { atMs: 1000 * second, missed: 'refused' } : sampleAt(second, 1, second),
    ]);
  }
  for (const spanMs of [HOUR_MS / 12, HOUR_MS, 24 * HOUR_MS]) {
    const { points } = timelineOf(window.samplesBetween(1000 * last - spanMs, Infinity));
    expect(points.length).toBeLessThan(800);
    expect(points[0].atMs).toBeLessThanOrEqual(1000 * last - spanMs);
    expect(points.filter(({ afterGap }) => afterGap)).toHaveLength(1);
  }
});

test('an idle day takes a few hundred lines, reads with no gap, and keeps the rate of the work after it', () => {
  const day = Array.from({ length: 86_400 }, (_, second) => sampleAt(second, 0, 0));
  const kept = thinned([...day, ...[1, 2, 3, 4, 5].map((n) => sampleAt(86_399 + n, 1, 50 * n))]);
  const { points, intervalMs } = timelineOf(kept);
  expect(kept.length).toBeLessThan(300);
  expect(points.filter(({ afterGap }) => afterGap)).toEqual([]);
  expect([intervalMs, points.at(-5)?.generationTokensPerSecond]).toEqual([1000, 50]);
});

test('thinning a busy server loses no token across a restart, and accounts for every reading', () => {
  const all = Array.from({ length: 10_000 }, (_, second) => sampleAt(second, 1, second % 7003));
  const kept = thinned(all);
  expect(kept.length).toBeLessThan(2600);
  expect(kept.reduce((count, { leftOut = 0 }) => count + 1 + leftOut, 0)).toBe(all.length);
  expect(timelineOf(kept).change).toEqual(timelineOf(all).change);
});

test.each([0, 1, 2, 3, 4])('a short queue late in a busy watch is in the record too (offset %i)', (offset) => {
  const isQueued = (second: number) => second >= 4000 + offset && second < 4003 + offset;
  const all = Array.from({ length: 5000 }, (_, second) => ({
    ...sampleAt(second, 4, second),
    counters: { generationTokens: second, promptTokens: second },
    waiting: isQueued(second) ? 9 : 0,
  }));
  const kept = thinned(all);
  const causesIn = (samples: ServerSample[]) =>
    analyse({ setup: { watched: true }, server: {}, requests: [], samples }).findings.map(({ cause }) => cause);
  expect([causesIn(all), causesIn(kept)]).toEqual([['queue-overload'], ['queue-overload']]);
  expect(kept.reduce((count, { leftOut = 0 }) => count + 1 + leftOut, 0)).toBe(all.length);
});
