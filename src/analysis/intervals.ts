// 95% intervals for samples that are not independent. Neighbouring requests share a queue and a request's gaps share
// its pace, so the spread is taken between a few long batches of consecutive requests (the method of batch means).
import { percentilesInPlace, sum } from './statistics.js';

export type Interval = [low: number, high: number];

/** Below this not even a median has one: all five samples fall on one side of it 1 time in 16. */
export const MIN_REQUESTS = 6;
export const BATCHES = 10;
const TAIL = 0.025;
const Z = 1.96;
/** Student's t at 97.5%, for 1 to 9 degrees of freedom. */
const T = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262];
const MAX_EXACT = 1000;

type Values = Float32Array | Float64Array;

/** A sample in order of time, cut into batches. */
export interface Batched {
  sizes: number[];
  totals: number[];
  /** For each batch. It must be asked before `percentiles`, which may reorder the values. */
  countsUpTo(limit: number): number[];
  percentiles(percents: readonly number[]): number[];
}

/** Of sum(totals) / sum(sizes), for 2 to 10 batches. */
export function ratioInterval(totals: readonly number[], sizes: readonly number[]): Interval {
  const count = totals.length;
  const ratio = sum(totals) / sum(sizes);
  const squares = sum(totals.map((total, i) => (total - ratio * (sizes[i] as number)) ** 2));
  const half = ((T[count - 2] as number) * Math.sqrt((squares * count) / (count - 1))) / sum(sizes);
  return [ratio - half, ratio + half];
}

/**
 * A queue's memory can outlast a batch, so batches twice as long are tried too. Latencies are skewed, and a sample
 * that missed the tail looks both low and tight, so the upper bound is taken on the log scale.
 */
function meanInterval({ totals, sizes }: Batched): Interval {
  const paired = (each: number[]) => each.flatMap((value, i) => (i % 2 === 0 ? value + (each[i + 1] ?? 0) : []));
  const mean = sum(totals) / sum(sizes);
  const coarse = sizes.length === BATCHES ? ratioInterval(paired(totals), paired(sizes))[1] : mean;
  const half = Math.max(0, ratioInterval(totals, sizes)[1] - mean, coarse - mean);
  return [Math.max(0, mean - half), half > 0 && mean > 0 ? mean * Math.exp(half / mean) : mean];
}

/** The largest rank r with P(Binomial(n, p) < r) <= 2.5%: the r-th smallest of n bounds the p-quantile from below. */
function lowerRank(n: number, p: number): number {
  if (n > MAX_EXACT && n * Math.min(p, 1 - p) > 50) return Math.floor(n * p - Z * Math.sqrt(n * p * (1 - p)));
  let logMass = n * Math.log1p(-p);
  let below = 0;
  for (let rank = 0; rank < n; rank++) {
    below += Math.exp(logMass);
    if (below > TAIL) return rank;
    logMass += Math.log(((n - rank) / (rank + 1)) * (p / (1 - p)));
  }
  return n;
}

function countUpTo(values: Values, limit: number): number {
  let count = 0;
  for (let i = 0; i < values.length; i++) count += +((values[i] as number) <= limit);
  return count;
}

/** How many independent samples would fix the share below `value` as well as these batches do (Kish's effective size). */
function effectiveSize({ sizes, countsUpTo }: Batched, value: number): number {
  const count = sum(sizes);
  if (sizes.length === count) return count;
  const below = countsUpTo(value);
  const share = sum(below) / count;
  const [low, high] = ratioInterval(below, sizes);
  const size = (share * (1 - share) * (2 * Z) ** 2) / (high - low) ** 2;
  return size < count ? Math.round(size) : count;
}

/** Batch i ends before `ends[i]`. */
export function batchedOf(values: Values, ends: readonly number[]): Batched {
  const batches = ends.map((end, i) => values.subarray(ends[i - 1] ?? 0, end));
  return {
    sizes: batches.map(({ length }) => length),
    totals: batches.map((batch) => sum(batch)),
    countsUpTo: (limit) => batches.map((batch) => countUpTo(batch, limit)),
    percentiles: (percents) => percentilesInPlace(values, percents),
  };
}

/**
 * The intervals of the mean and of each percentile, whose estimates are given. A percentile's bounds are order
 * statistics, so they assume no distribution; it has none when too few samples lie beyond it.
 */
export function intervalsOf(
  sample: Batched,
  percentiles: readonly { percent: number; value: number }[],
): { mean: Interval; percentiles: (Interval | null)[] } {
  const mean = meanInterval(sample);
  const bounds = percentiles.map(({ percent, value }) => {
    if (percent <= 0 || percent >= 100) return [];
    const n = effectiveSize(sample, value);
    const from = lowerRank(n, percent / 100);
    const to = lowerRank(n, 1 - percent / 100);
    return from > 0 && to > 0 ? [(100 * (from - 1)) / (n - 1), (100 * (n - to)) / (n - 1)] : [];
  });
  const found = sample.percentiles(bounds.flat());
  return {
    mean,
    percentiles: bounds.map(({ length }) => (length > 0 ? (found.splice(0, 2) as Interval) : null)),
  };
}
