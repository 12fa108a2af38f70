import { addTokensBySecond, earliestStartMsOf } from '../record/gap-tally.js';
import type { RequestRecord } from '../record/request.js';
import type { GapTally } from '../record/run.js';
import { lastTokenMsOf } from './latency.js';
import { tokensBySecondOf } from './tallied.js';

/** The most requests in flight at one instant. One that starts just as another ends does not overlap it. */
export function peakConcurrency(
  requests: readonly RequestRecord[],
  fromMsOf = (request: RequestRecord) => request.startMs,
  toMsOf = (request: RequestRecord) => request.endMs ?? lastTokenMsOf(request),
): number | undefined {
  const starts = new Float64Array(requests.length);
  const ends = new Float64Array(requests.length);
  let count = 0;
  for (const request of requests) {
    const [startMs, endMs] = [fromMsOf(request), toMsOf(request)];
    if (startMs === undefined || endMs === undefined) continue;
    starts[count] = startMs;
    ends[count++] = Math.max(endMs, startMs);
  }
  if (count === 0) return undefined;
  starts.subarray(0, count).sort();
  ends.subarray(0, count).sort();
  let peak = 1;
  for (let started = 0, ended = 0; started < count; started++) {
    while (ended < count && (ends[ended] as number) <= (starts[started] as number)) ended++;
    peak = Math.max(peak, started + 1 - ended);
  }
  return peak;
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
