import fc from 'fast-check';
import { expect, test } from 'vitest';
import { pointsBetween, timelineOf } from './timeline.js';

const at = (seconds, generationTokens, more = {}) => ({
  atMs: seconds * 1000,
  running: 1,
  counters: { generationTokens },
  ...more,
});

test('rates come from counters, else from the server, and are absent where neither gives them', () => {
  const { points } = timelineOf([at(0, 100), at(2, 160), { atMs: 4000, rates: { generationTokensPerSecond: 7 } }]);
  expect(points.map((point) => point.generationTokensPerSecond)).toEqual([undefined, 30, 7]);
  expect(points[1]).toMatchObject({ waiting: undefined, promptTokensPerSecond: undefined, preemptions: undefined });
});

test('a missed scrape and a silence are gaps, and a restart gives no rate', () => {
  const timeline = timelineOf([at(0, 0), at(1, 10), { atMs: 2000, missed: 'refused' }, at(3, 4), at(4, 9), at(30, 35)]);
  expect(timeline.points[2]).toEqual({ atMs: 2000, missed: 'refused' });
  expect(timeline.points[3]).toMatchObject({ reset: true, afterGap: true });
  expect(timeline.points[3]?.generationTokensPerSecond).toBeUndefined();
  expect(timeline.points[5]).toMatchObject({ afterGap: true, generationTokensPerSecond: 1 });
  expect(timeline.change).toMatchObject({ restarts: 1, counters: { generationTokens: 45 } });
  expect(pointsBetween(timeline, 1000, 3000).map(({ atMs }) => atMs)).toEqual([1000, 2000, 3000]);
});

test('engines are summed, the fullest cache is shown, and an absent engine marks the point', () => {
  const [a, b] = [
    { engine: '0', kvUsage: 0.2 },
    { engine: '1', kvUsage: 0.9 },
  ];
  const { points, engines } = timelineOf([at(0, 0, a), at(0, 50, b), at(1, 10, a), at(1, 55, b), at(2, 20, a)]);
  expect(points[1]).toMatchObject({ running: 2, kvUsage: 0.9, generationTokensPerSecond: 15 });
  expect(points.map(({ partial }) => partial)).toEqual([undefined, undefined, true]);
  expect(engines.map((engine) => engine.points.length)).toEqual([3, 2]);
});

test('histograms are subtracted, and one sample gives totals since the start', () => {
  const queue = (count, sum) => ({ histograms: { queueMs: { count, sum, buckets: [[10, count - 1]] } } });
  const [before, after] = [at(0, 5, queue(2, 30)), at(9, 8, queue(7, 100))];
  expect(timelineOf([before, after]).change.histograms.queueMs).toEqual({ count: 5, sum: 70, buckets: [[10, 5]] });
  expect(timelineOf([after]).change).toMatchObject({ sinceStart: true, counters: { generationTokens: 8 } });
});

test('rates add up to the change of the counter', () => {
  const steps = fc.array(fc.tuple(fc.integer({ min: 1, max: 20 }), fc.nat(1000)), { minLength: 2 });
  const property = fc.property(steps, (pairs) => {
    let [seconds, tokens] = [0, 0];
    const samples = pairs.map(([step, more]) => {
      seconds += step;
      tokens += more;
      return at(seconds, tokens);
    });
    const { points, change } = timelineOf(samples);
    const area = points.reduce(
      (sum, p) => sum + ((p.generationTokensPerSecond ?? 0) * (p.atMs - (p.sinceMs ?? 0))) / 1000,
      0,
    );
    expect(area).toBeCloseTo(change.counters.generationTokens as number, 6);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ['a reading that came late', [0, 1, 2, 3.856, 4, 5, 6], [0, 100, 200, 328, 400, 500, 600]],
  ['a last reading just after the one before', [0, 1, 2, 3, 3.144], [0, 100, 200, 242.4, 314.4]],
  ['readings ten times a second', [0, 0.1, 0.2, 0.3, 0.4], [0, 0, 20, 20, 40]],
])('no rate rests on a moment: %s', (_, seconds, tokens) => {
  const { points } = timelineOf(seconds.map((second, i) => at(second, tokens[i])));
  for (const point of points.slice(1)) expect(point.generationTokensPerSecond).toBeCloseTo(100);
});

test('two readings a moment apart give no rate, and steady ones keep their own', () => {
  const ratesOf = (samples) => timelineOf(samples).points.map((point) => point.generationTokensPerSecond);
  expect(ratesOf([at(0, 0), at(0.144, 72)])).toEqual([undefined, undefined]);
  expect(ratesOf([at(0, 0), at(0.25, 10), at(0.5, 10), at(0.75, 40)])).toEqual([undefined, 40, 0, 120]);
});
