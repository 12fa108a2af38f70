// The token gaps of a run too long to hold them, counted in bins. It gives ITL and the peak of output.
import { outputTokensOf, tokenEventsOf } from './outcome.js';
import type { RequestRecord } from './request.js';
import type { GapTally } from './run.js';

// A gap's bin is the exponent of its float and the first 8 bits after it. A bin is then at most 1/256 of its values
// wide, so its middle is within 0.2% of each. The first bin takes gaps of 0, since times are whole microseconds.
const DROPPED_BITS = 15;
const float = new Float32Array(1);
const floatBits = new Int32Array(float.buffer);
function keyOf(ms: number): number {
  float[0] = ms;
  return (floatBits[0] as number) >> DROPPED_BITS;
}
const FIRST_KEY = keyOf(2 ** -10);
/** Up to 49 days. */
export const BINS = keyOf(2 ** 32) - FIRST_KEY + 1;

/** When there are this many stretches, neighbours are joined. The intervals need 10 batches of about equal size. */
const MAX_STRETCHES = 80;
const FIRST_STRETCH_GAPS = 2 ** 16;

export const binOf = (ms: number): number => Math.max(0, Math.min(BINS - 1, keyOf(ms) - FIRST_KEY));

/** The middle of a bin. */
export function msOfBin(bin: number): number {
  floatBits[0] = ((bin + FIRST_KEY) << DROPPED_BITS) + 2 ** (DROPPED_BITS - 1);
  return bin === 0 ? 0 : (float[0] as number);
}

export const emptyTally = (originMs: number): GapTally => ({
  stretches: [],
  stretchGaps: FIRST_STRETCH_GAPS,
  squaresMs2: 0,
  leastMs: Infinity,
  mostMs: -Infinity,
  originMs,
  tokensBySecond: new Map(),
});

function openStretchOf(tally: GapTally): GapTally['stretches'][number] {
  const last = tally.stretches.at(-1);
  if (last && last.count < tally.stretchGaps) return last;
  if (tally.stretches.length === MAX_STRETCHES) {
    tally.stretchGaps *= 2;
    tally.stretches = tally.stretches.filter((stretch, i, all) => {
      const next = all[i + 1];
      if (i % 2 === 1 || !next) return false;
      stretch.count += next.count;
      stretch.totalMs += next.totalMs;
      for (let bin = 0; bin < BINS; bin++) (stretch.bins[bin] as number) += next.bins[bin] as number;
      return true;
    });
  }
  const opened = { count: 0, totalMs: 0, bins: new Uint32Array(BINS) };
  tally.stretches.push(opened);
  return opened;
}

/**
 * Adds a request's output to the whole seconds, counted from `originMs`, in which it came. A stream does not say how
 * many tokens each event holds, so its tokens are shared evenly among its events.
 */
export function addTokensBySecond(tokensBySecond: Map<number, number>, originMs: number, request: RequestRecord): void {
  const { firstTokenMs, gapsMs } = request;
  if (firstTokenMs === undefined) return;
  const tokensPerEvent = outputTokensOf(request) / tokenEventsOf(request);
  let atMs = firstTokenMs - originMs;
  let second = Math.floor(atMs / 1000);
  let events = 1;
  for (let i = 0; gapsMs && i < gapsMs.length; i++, events++) {
    atMs += gapsMs[i] as number;
    if (atMs < (second + 1) * 1000) continue;
    tokensBySecond.set(second, (tokensBySecond.get(second) ?? 0) + events * tokensPerEvent);
    second = Math.floor(atMs / 1000);
    events = 0;
  }
  tokensBySecond.set(second, (tokensBySecond.get(second) ?? 0) + events * tokensPerEvent);
}

/** `request` must still have its gaps. */
export function addToTally(tally: GapTally, request: RequestRecord): void {
  addTokensBySecond(tally.tokensBySecond, tally.originMs, request);
  const { gapsMs } = request;
  if (!gapsMs?.length) return;
  const stretch = openStretchOf(tally);
  const { bins } = stretch;
  let { leastMs, mostMs } = tally;
  let [totalMs, squaresMs2] = [0, 0];
  for (let i = 0; i < gapsMs.length; i++) {
    const ms = gapsMs[i] as number;
    (bins[binOf(ms)] as number)++;
    totalMs += ms;
    squaresMs2 += ms * ms;
    if (ms < leastMs) leastMs = ms;
    if (ms > mostMs) mostMs = ms;
  }
  stretch.count += gapsMs.length;
  stretch.totalMs += totalMs;
  tally.squaresMs2 += squaresMs2;
  tally.leastMs = leastMs;
  tally.mostMs = mostMs;
}

export const earliestStartMsOf = (requests: readonly RequestRecord[]): number =>
  requests.reduce((earliestMs, { startMs }) => Math.min(earliestMs, startMs ?? Infinity), Infinity);

/** Of requests that all still have their gaps. */
export function tallyOf(requests: readonly RequestRecord[]): GapTally {
  const tally = emptyTally(earliestStartMsOf(requests));
  for (const request of requests) addToTally(tally, request);
  return tally;
}
