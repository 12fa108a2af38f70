// Keeps the samples of a run of many days to a number that memory can hold.
import type { ServerSample } from './sample.js';

/** The samples of one scrape, one for each engine. */
type Moment = [ServerSample, ...ServerSample[]];

function momentsOf(samples: readonly ServerSample[]): Moment[] {
  const moments: Moment[] = [];
  for (const sample of samples) {
    const last = moments.at(-1);
    if (last?.[0].atMs === sample.atMs) last.push(sample);
    else moments.push([sample]);
  }
  return moments;
}

const totalOf = (moment: Moment, read: (sample: ServerSample) => number | undefined): number =>
  moment.reduce((total, sample) => total + (read(sample) ?? 0), 0);
const loadOf = (moment: Moment) => totalOf(moment, ({ running = 0, waiting = 0 }) => running + waiting);

/** An outage, a restart or a change of engines. Totals and silences are read from the samples on both sides of it. */
function breaks(before: Moment | undefined, after: Moment | undefined): boolean {
  if (!before || !after || before.length !== after.length) return true;
  return after.some((sample, i) => {
    const { missed, counters } = before[i] as ServerSample;
    const hasFallen = (sample.counters?.generationTokens ?? 0) < (counters?.generationTokens ?? 0);
    return hasFallen || (missed === undefined) !== (sample.missed === undefined);
  });
}

/** Numbers the stretches of time, of which `count` cover the moments. */
function stretchFinder(moments: readonly Moment[], count: number): (moment: Moment) => number {
  const fromMs = moments[0]?.[0].atMs ?? 0;
  // A power of two, so that a later pass joins whole stretches of an earlier one.
  const widthMs = 2 ** Math.ceil(Math.log2(Math.max(1, (moments.at(-1)?.[0].atMs ?? 0) - fromMs) / count));
  return ([{ atMs }]) => Math.floor((atMs - fromMs) / widthMs);
}

/** At most `count` moments, and those beside a break. Of each stretch of time the busiest stays, so no peak is lost. */
export function thinSamples(samples: readonly ServerSample[], count: number): ServerSample[] {
  const moments = momentsOf(samples);
  const stretchOf = stretchFinder(moments, count);
  const busiest = new Map<number, Moment>();
  for (const moment of moments) {
    const other = busiest.get(stretchOf(moment));
    if (!other || loadOf(moment) > loadOf(other)) busiest.set(stretchOf(moment), moment);
  }
  let leftOut = 0;
  return moments.flatMap((moment, i) => {
    const isKept =
      busiest.get(stretchOf(moment)) === moment || breaks(moments[i - 1], moment) || breaks(moment, moments[i + 1]);
    if (!isKept) {
      leftOut += 1 + (moment[0].leftOut ?? 0);
      return [];
    }
    if (leftOut > 0) for (const sample of moment) sample.leftOut = (sample.leftOut ?? 0) + leftOut;
    leftOut = 0;
    return moment;
  });
}

export const hasBuckets = ({ histograms = {} }: ServerSample): boolean =>
  Object.values(histograms).some(({ buckets }) => buckets !== undefined);

/** Buckets are nine tenths of a sample. They stay in at most `count` moments, and in those beside a break. */
export function thinBuckets(samples: readonly ServerSample[], count: number): void {
  const moments = momentsOf(samples.filter(hasBuckets));
  const stretchOf = stretchFinder(moments, count);
  for (const [i, moment] of moments.entries()) {
    const before = moments[i - 1];
    if (breaks(before, moment) || breaks(moment, moments[i + 1]) || stretchOf(before as Moment) < stretchOf(moment))
      continue;
    for (const sample of moment) {
      const totals = Object.entries(sample.histograms ?? {}).map(([name, { count, sum }]) => [name, { count, sum }]);
      sample.histograms = Object.fromEntries(totals);
    }
  }
}
