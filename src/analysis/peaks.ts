import { addTokensBySecond, earliestStartMsOf } from '../record/gap-tally.js';
import type { RequestRecord } from '../record/request.js';
import type { GapTally } from '../record/run.js';
import { lastTokenMsOf } from './latency.js';
import { countUpTo, sortedOf } from './sorted.js';
import { tokensBySecondOf } from './tallied.js';

/** The most requests in flight at one instant. One that starts just as another ends does not overlap it. */
export function peakConcurrency(
  requests: readonly RequestRecord[],
  fromMsOf = (request: RequestRecord) => request.startMs,
  toMsOf = (request: RequestRecord) => request.endMs ?? lastTokenMsOf(request),
): number | undefined {
  const timed = requests.filter((one) => fromMsOf(one) !== undefined && toMsOf(one) !== undefined);
  if (timed.length === 0) return undefined;
  const ends = sortedOf(timed, (one) => Math.max(toMsOf(one) as number, fromMsOf(one) as number));
  return sortedOf(timed, fromMsOf).reduce((peak, startMs, i) => Math.max(peak, i + 1 - countUpTo(ends, startMs)), 1);
}

/** The most output tokens in one whole second, counted from the earliest start. */
export function peakTokensPerSecond(
  requests: readonly RequestRecord[],
  tallies?: readonly GapTally[],
): number | undefined {
  const originMs = earliestStartMsOf(requests);
  if (originMs === Infinity) return undefined;
  const tokensBySecond = tallies ? tokensBySecondOf(tallies) : new Map<number, number>();
  if (!tallies) for (const request of requests) addTokensBySecond(tokensBySecond, originMs, request);
  let peak = 0;
  for (const tokens of tokensBySecond.values()) peak = Math.max(peak, tokens);
  return Math.round(peak);
}
