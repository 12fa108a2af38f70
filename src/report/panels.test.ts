import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { histogramQuantile } from '../analysis/windows.js';
import type { ServerSample } from '../record/sample.js';
import { type Panels, panelsOf } from './panels.js';

/** An engine that has ended `ended` requests of 150 ms and 10 tokens each. */
function sample(second: number, ended: number, more: Partial<ServerSample> = {}): ServerSample {
  return {
    atMs: second * 1000,
    running: 2,
    waiting: 0,
    kvUsage: 0.25,
    counters: { generationTokens: 10 * ended, finished: { stop: ended } },
    histograms: {
      e2elMs: {
        count: ended,
        sum: 150 * ended,
        buckets: [
          [100, 0],
          [200, ended],
          [1000, ended],
        ],
      },
    },
    ...more,
  };
}

const seconds = (from: number, to: number) => Array.from({ length: to - from + 1 }, (_, i) => from + i);
const seriesOf = ({ panels }: Panels, name: string) => panels.find((panel) => panel.name === name)?.series ?? [];
const valuesOf = (panels: Panels, name: string, label: string) =>
  seriesOf(panels, name).find((one) => one.label === label)?.values;

describe('histogramQuantile', () => {
  const histogram = {
    count: 10,
    sum: 0,
    buckets: [
      [100, 4],
      [200, 4],
      [400, 9],
    ] as [number, number][],
  };

  it.each([
    [0.2, 50],
    [0.4, 100],
    [0.65, 300],
    [0.99, 400],
  ])('gives %d as %d', (fraction, value) => {
    expect(histogramQuantile(fraction, histogram)).toBeCloseTo(value);
  });

  it('lies in the bucket of the true percentile', () => {
    const bounds = [10, 50, 200, 1000];
    const values = fc.array(fc.integer({ min: 1, max: 1000 }), { minLength: 1 });
    fc.assert(
      fc.property(values, fc.constantFrom(0.5, 0.9, 0.95, 0.99), (all, fraction) => {
        const buckets = bounds.map((bound): [number, number] => [bound, all.filter((ms) => ms <= bound).length]);
        const exact = all.toSorted((a, b) => a - b)[Math.ceil(fraction * all.length) - 1];
        const place = bounds.findIndex((bound) => bound >= exact);
        const estimate = histogramQuantile(fraction, { count: all.length, sum: 0, buckets });
        expect(estimate).toBeGreaterThanOrEqual(bounds[place - 1] ?? 0);
        expect(estimate).toBeLessThanOrEqual(bounds[place] + 1e-9);
      }),
      { seed: 1 },
    );
  });
});

describe('panelsOf', () => {
  it('leaves out what ended before the first sample, and has no latency while nothing ends', () => {
    const panels = panelsOf(seconds(0, 9).map((second) => sample(second, second < 2 ? 500 : 501)));
    expect(valuesOf(panels, 'e2el', 'P90')).toEqual([null, null, 190, 190, 190, 190, 190, null, null, null]);
    expect(valuesOf(panels, 'finishes', 'stop')).toEqual([null, 0, 1, 1, 1, 1, 1, 0, 0, 0]);
    expect(valuesOf(panels, 'throughput', 'Generation')).toEqual([null, 0, 10, 0, 0, 0, 0, 0, 0, 0]);
  });

  it('gives only the mean without buckets, and no series for a missing metric', () => {
    const panels = panelsOf(
      seconds(0, 2).map((n) => sample(n, n, { histograms: { e2elMs: { count: n, sum: 70 * n } } })),
    );
    expect(seriesOf(panels, 'e2el')).toEqual([{ label: 'Mean', values: [null, 70, 70] }]);
    for (const name of ['ttft', 'tpot', 'preemptions', 'prefix']) expect(seriesOf(panels, name)).toEqual([]);
  });

  it.each([
    { every: 60, labels: ['Mean'] },
    { every: 7, labels: ['P99', 'P95', 'P90', 'P50', 'Mean'] },
  ])('draws no empty or broken line where buckets were kept every $every s', ({ every, labels }) => {
    const e2elMs = (n) => ({ count: n, sum: 70 * n, buckets: n % every === 0 ? [[100, n]] : undefined });
    const series = seriesOf(
      panelsOf(seconds(0, 60).map((n) => sample(n, n, { histograms: { e2elMs: e2elMs(n) } }))),
      'e2el',
    );
    expect(series.map(({ label }) => label)).toEqual(labels);
    for (const { values } of series) expect(values.slice(7)).not.toContain(null);
  });

  it('shows a server that goes away and restarts as a gap, with no negative or inherited figures', () => {
    const panels = panelsOf([
      ...seconds(0, 3).map((second) => sample(second, 100 + second)),
      ...seconds(4, 19).map((second) => ({ atMs: second * 1000, missed: 'refused' })),
      ...seconds(20, 21).map((second) => sample(second, second - 18)),
    ]);
    expect(panels.gaps).toEqual([{ fromMs: 3000, toMs: 20_000 }]);
    expect(panels.restartsMs).toEqual([20_000]);
    expect(valuesOf(panels, 'scheduler', 'Running')).toEqual([2, 2, 2, 2, null, 2, 2]);
    expect(valuesOf(panels, 'throughput', 'Generation')).toEqual([null, 10, 10, 10, null, null, 10]);
    expect(valuesOf(panels, 'finishes', 'stop')).toEqual([null, 1, 2, 3, null, null, 1]);
  });

  it('breaks the lines where samples are simply absent, and draws no rate for the silence', () => {
    const panels = panelsOf([0, 1, 2, 60, 61].map((second) => sample(second, second)));
    expect(valuesOf(panels, 'scheduler', 'Running')).toEqual([2, 2, 2, null, 2, 2]);
    expect(valuesOf(panels, 'throughput', 'Generation')).toEqual([null, 10, 10, null, null, 10]);
  });

  it('counts across a restart inside the window', () => {
    const panels = panelsOf([100, 103, 2, 4].map((ended, second) => sample(second, ended)));
    expect(valuesOf(panels, 'finishes', 'stop')).toEqual([null, 3, 5, 7]);
  });

  it('sums engines, but keeps their caches apart', () => {
    const panels = panelsOf(
      seconds(0, 1).flatMap((n) => [sample(n, n, { engine: '0' }), sample(n, 3 * n, { engine: '1', kvUsage: 0.9 })]),
    );
    expect(valuesOf(panels, 'scheduler', 'Running')).toEqual([4, 4]);
    expect(valuesOf(panels, 'finishes', 'stop')).toEqual([null, 4]);
    expect(seriesOf(panels, 'kv')).toEqual([
      { label: 'Engine 0', values: [0.25, 0.25] },
      { label: 'Engine 1', values: [0.9, 0.9] },
    ]);
  });

  it('fills the first window of a range from the samples before it', () => {
    const panels = panelsOf(
      seconds(0, 30).map((n) => sample(n, n)),
      { fromMs: 20_000, toMs: 22_000 },
    );
    expect(panels.atMs).toEqual([20_000, 21_000, 22_000]);
    expect(valuesOf(panels, 'finishes', 'stop')).toEqual([5, 5, 5]);
  });

  it('gives no count for a window that was cut short', () => {
    const panels = panelsOf(
      seconds(19, 25).map((n) => sample(n, n)),
      { fromMs: 20_000, toMs: 25_000 },
    );
    expect(valuesOf(panels, 'finishes', 'stop')).toEqual([null, null, null, 4, 5, 5]);
  });

  it('thins a long range without losing a peak or a gap', () => {
    const panels = panelsOf(
      seconds(0, 5000).map((n) =>
        n === 3001 ? { atMs: n * 1000, missed: 'refused' } : sample(n, n, { waiting: n === 77 ? 9 : 0 }),
      ),
    );
    const waiting = valuesOf(panels, 'scheduler', 'Waiting');
    expect(waiting.length).toBeLessThan(1000);
    expect(waiting.filter((count) => count !== 0)).toEqual([9, null]);
  });

  it('draws nothing from dumps that have no time', () => {
    expect(panelsOf([sample(0, 1, { untimed: true }), sample(1, 2, { untimed: true })]).panels).toEqual([]);
  });
});
