// ITL and the peak of output, for a run whose gaps are held only in bins. Percentiles are then within 0.2%.
import { BINS, binOf, msOfBin } from '../record/gap-tally.js';
import type { GapTally } from '../record/run.js';
import { BATCHES, type Batched } from './intervals.js';
import { sum } from './statistics.js';

export interface Tallied extends Batched {
  meanMs: number;
  deviationMs: number;
  /** Each bin that holds any gap: its middle, and its count. */
  bins: [ms: number, count: number][];
}

/** Shards ran side by side, so each batch takes the same part of every tally. */
export function talliedOf(tallies: readonly GapTally[]): Tallied {
  const all = Array.from({ length: BATCHES }, () => ({ count: 0, totalMs: 0, bins: new Float64Array(BINS) }));
  for (const { stretches } of tallies) {
    for (const [i, { count, totalMs, bins }] of stretches.entries()) {
      const batch = all[Math.floor((i * BATCHES) / stretches.length)] as (typeof all)[number];
      batch.count += count;
      batch.totalMs += totalMs;
      for (let bin = 0; bin < BINS; bin++) (batch.bins[bin] as number) += bins[bin] as number;
    }
  }
  const batches = all.filter(({ count }) => count > 0);
  const [sizes, totals] = [batches.map(({ count }) => count), batches.map(({ totalMs }) => totalMs)];
  const count = sum(sizes);
  const meanMs = sum(totals) / count;
  const leastMs = tallies.reduce((least, tally) => Math.min(least, tally.leastMs), Infinity);
  const mostMs = tallies.reduce((most, tally) => Math.max(most, tally.mostMs), -Infinity);
  const bins = Array.from({ length: BINS }, (_, bin): [number, number] => [
    Math.max(leastMs, Math.min(mostMs, msOfBin(bin))),
    batches.reduce((held, batch) => held + (batch.bins[bin] as number), 0),
  ]).filter(([, held]) => held > 0);

  function msAt(place: number): number {
    if (place === 0) return leastMs;
    if (place === count - 1) return mostMs;
    let upTo = 0;
    for (const [ms, held] of bins) {
      upTo += held;
      if (upTo > place) return ms;
    }
    return Number.NaN;
  }
  return {
    sizes,
    totals,
    meanMs,
    deviationMs: Math.sqrt(Math.max(0, sum(tallies.map(({ squaresMs2 }) => squaresMs2)) / count - meanMs ** 2)),
    bins,
    countsUpTo: (ms) => batches.map((batch) => sum(batch.bins.subarray(0, binOf(ms) + 1))),
    percentiles: (percents) =>
      percents.map((percent) => {
        const rank = (count - 1) * (percent / 100);
        const belowMs = msAt(Math.floor(rank));
        return belowMs + (msAt(Math.ceil(rank)) - belowMs) * (rank % 1);
      }),
  };
}

/** A shard counts its seconds from its own start, so each of them is shared between the two that it overlaps. */
export function tokensBySecondOf(tallies: readonly GapTally[]): Map<number, number> {
  const [only] = tallies;
  if (only && tallies.length === 1) return only.tokensBySecond;
  const firstMs = tallies.reduce((first, { originMs }) => Math.min(first, originMs), Infinity);
  const all = new Map<number, number>();
  const add = (second: number, tokens: number) => all.set(second, (all.get(second) ?? 0) + tokens);
  for (const { originMs, tokensBySecond } of tallies) {
    const lag = (originMs - firstMs) / 1000;
    for (const [second, tokens] of tokensBySecond) {
      add(second + Math.floor(lag), tokens * (1 - (lag % 1)));
      add(second + Math.floor(lag) + 1, tokens * (lag % 1));
    }
  }
  return all;
}
