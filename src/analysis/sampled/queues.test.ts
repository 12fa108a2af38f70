import { expect, test } from 'vitest';
import { addEntry } from '../../record/entry.js';
import type { Run } from '../../record/run.js';
import { timelineOf } from '../timeline.js';
import { gaugeFactsOf, queuesOf, restartsOf, slotsAdvice } from './queues.js';

/** Rows of running, waiting, cache usage and preemptions, a second apart. */
function samplesOf(rows: number[][], fromSecond = 0) {
  let preemptions = 0;
  return rows.map(([running, waiting, kvUsage = 0.1, more = 0], i) => {
    preemptions += more;
    const counters = { generationTokens: 100 * (i + 1), preemptions };
    return { atMs: 1000 * (fromSecond + i), running, waiting, kvUsage, counters };
  });
}
const times = (count: number, row: number[] | ((i: number) => number[])) =>
  Array.from({ length: count }, (_, i) => (typeof row === 'function' ? row(i) : row));
const limitsOf = (samples, server = {}) => queuesOf(timelineOf(samples), { server }).map(({ limit }) => limit);

test.each([
  ['running stays at its peak', times(10, (i) => [i % 4 ? 100 : 98, 5]), {}, 'slots'],
  ['running is far under the known limit', times(10, [40, 5]), { maxNumSeqs: 100 }, 'compute'],
  ['running only touches its peak', times(10, (i) => [10 + i, 5]), {}, 'compute'],
  ['the cache is full half of the time', times(10, (i) => [40, 5, i % 2 ? 0.95 : 0.7]), {}, 'cache'],
  ['the cache is full once', times(10, (i) => [40, 5, i === 4 ? 0.95 : 0.7]), {}, 'slots'],
  ['one more request would not fit', times(10, [2, 5, 0.8]), {}, 'cache'],
  ['requests are preempted', times(10, (i) => [40, 5, 0.7, i % 3 ? 0 : 1]), {}, 'cache'],
  ['one request is preempted', times(40, (i) => [40, 5, 0.7, i === 9 ? 1 : 0]), {}, 'slots'],
  ['a known limit binds though the cache is full', times(10, [8, 5, 0.95]), { maxNumSeqs: 8 }, 'slots'],
])('the limit of a queue in which %s', (_, rows, server, limit) => {
  expect(limitsOf(samplesOf(rows), server)).toEqual([limit]);
});

test('a restart with more slots changes no earlier limit, whether or not the server states them', () => {
  const [before, after] = [samplesOf(times(10, [4, 9])), samplesOf(times(10, [13, 0]), 20)];
  expect(limitsOf([...before, ...after])).toEqual(['slots']);

  const runs: Run[] = [];
  addEntry(runs, { type: 'run', setup: { watched: true }, server: { maxNumSeqs: 4 } });
  for (const sample of [...before, { atMs: 15_000, missed: 'refused' }, ...after])
    addEntry(runs, { type: 'sample', sample });
  addEntry(runs, { type: 'server', server: { maxNumSeqs: 16 }, sinceMs: 15_000 });
  const [run] = runs;
  expect(run).toMatchObject({
    server: { maxNumSeqs: 16 },
    earlierServers: [{ untilMs: 15_000, server: { maxNumSeqs: 4 } }],
  });
  expect(queuesOf(timelineOf(run.samples), run).map(({ limit }) => limit)).toEqual(['slots']);
});

test("the gauges' facts cover the queue and no more", () => {
  const timeline = timelineOf(samplesOf([[2, 0], ...times(3, (i) => [4, 3 + i, 0.2]), [9, 0, 0.5]]));
  expect(gaugeFactsOf(queuesOf(timeline, { server: {} }), timeline)).toEqual({
    mostWaiting: 5,
    running: [4, 4],
    kvUsage: [0.2, 0.2],
    samples: 3,
    waiting: { fromMs: 1000, lastedMs: 3000, stretches: 1 },
  });
});

test.each([
  ['32 users', times(20, [8, 24]), 32],
  ['a burst of 32 that takes a second to come', [[8, 9], ...times(4, (i) => [8, 24 - 6 * i])], 32],
  ['32 users who come one by one and stay', times(60, (i) => [8, Math.min(24, 2 * i)]), 32],
  ['a backlog that only grows', times(15, (i) => [8, 4 * i]), 16],
  ['a cache that holds 26', times(20, [8, 24, 0.27]), 24],
  ['a cache of unknown size', times(20, [8, 16, 0]), 24],
  ['a cache of unknown size and a large crowd', times(20, [8, 200, 0]), 32],
  ['a cache with no room', times(20, [8, 24, 0.85]), undefined],
])('the slots for %s', (_, rows, slots) => {
  expect(slotsAdvice(8, samplesOf(rows))).toBe(slots);
});

test('counters that fall at every other reading are two servers in turn, and a dozen falls far apart are restarts', () => {
  const restartsIn = (everyMs) => {
    const samples = Array.from({ length: 24 }, (_, i) => ({
      atMs: i * everyMs,
      counters: { generationTokens: i % 2 ? 5 : 900 },
    }));
    return restartsOf(timelineOf(samples), {}).length;
  };
  expect([restartsIn(1000), restartsIn(60_000)]).toEqual([0, 12]);
});
