// What a server's totals did in a sliding window, and the percentiles that follow from it.
import type { Histogram, ServerSample } from '../record/sample.js';
import { addGrowth, hasReset, noTotals, type Totals } from './counter-change.js';
import { groupBy } from './sorted.js';

/**
 * Prometheus's `histogram_quantile`: linear inside the bucket that holds the rank, from 0 in the first bucket, and the
 * last finite bound for a rank beyond it.
 */
export function histogramQuantile(fraction: number, { count, buckets }: Histogram): number | undefined {
  if (!buckets?.length || count <= 0) return undefined;
  const rank = fraction * count;
  let [lowBound, lowCount] = [0, 0];
  for (const [bound, upTo] of buckets) {
    if (upTo >= rank && upTo > lowCount) return lowBound + ((bound - lowBound) * (rank - lowCount)) / (upTo - lowCount);
    [lowBound, lowCount] = [bound, Math.max(lowCount, upTo)];
  }
  return lowBound;
}

/**
 * For each of the rising `endsMs`, the growth between the samples of the `windowMs` up to it, summed over engines.
 * Absent where no engine has two samples in the window, so what happened in a long silence is placed nowhere.
 */
export function windowsOf(
  samples: readonly ServerSample[],
  endsMs: readonly number[],
  windowMs: number,
): (Totals | undefined)[] {
  const counted = samples.filter(
    ({ missed, counters, histograms }) => missed === undefined && (counters || histograms),
  );
  counted.sort((a, b) => a.atMs - b.atMs);
  const windows: (Totals | undefined)[] = endsMs.map(() => undefined);
  for (const own of groupBy(counted, ({ engine }) => engine).values()) {
    const at = (index: number) => own[index] as ServerSample;
    const resets = own.flatMap((sample, i) => (i > 0 && hasReset(at(i - 1), sample) ? [i] : []));
    let [first, end] = [0, 0];
    endsMs.forEach((endMs, place) => {
      while (end < own.length && at(end).atMs <= endMs) end++;
      while (first < end && at(first).atMs < endMs - windowMs) first++;
      if (end - first < 2) return;
      const totals = windows[place] ?? noTotals();
      windows[place] = totals;
      let base: ServerSample | undefined = at(first);
      for (const reset of resets.filter((index) => index > first && index < end)) {
        addGrowth(totals, base, at(reset - 1));
        base = undefined;
      }
      addGrowth(totals, base, at(end - 1));
    });
  }
  return windows;
}
