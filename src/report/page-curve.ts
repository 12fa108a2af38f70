import type { Digest, Exchange } from '../record/request.js';
import type { Curve } from './page-types.js';

/** A gap this many times the stream's mean is a corner of the curve, which thinning must not round off. */
const CORNER_GAPS = 4;

/** The gaps that stand out, the longest first. */
function cornersOf(gapsMs: Float32Array, meanMs: number, limit: number): Set<number> {
  const long: number[] = [];
  for (let i = 0; limit > 0 && i < gapsMs.length; i++) if ((gapsMs[i] as number) > CORNER_GAPS * meanMs) long.push(i);
  return new Set(long.sort((a, b) => (gapsMs[b] as number) - (gapsMs[a] as number)).slice(0, limit));
}

/** For a stream whose gaps are gone: the longest gap of each pause, and an even pace between them. */
function outlineOf({ count, decodeMs, pauses }: Digest): Curve {
  const steadyMs = pauses.reduce((leftMs, { gapMs }) => leftMs - gapMs, decodeMs);
  const curve: Curve = [];
  let [atMs, events, pausedMs] = [0, 0, 0];
  function stepTo(toMs: number, upTo: number): void {
    if (upTo <= events) return;
    curve.push(Math.round(toMs) - atMs, upTo - events);
    [atMs, events] = [Math.round(toMs), upTo];
  }
  for (const [i, { gapFromMs, gapMs }] of pauses.entries()) {
    const share = steadyMs > 0 ? Math.min(1, (gapFromMs - pausedMs) / steadyMs) : 0;
    stepTo(gapFromMs, i + Math.round(share * (count - pauses.length)));
    stepTo(gapFromMs + gapMs, events + 1);
    pausedMs += gapMs;
  }
  stepTo(decodeMs, count);
  return curve;
}

/** A stream in at most `maxSteps` steps. It keeps its length in time and in events, and its longest gaps whole. */
export function curveOf({ gapsMs, digest }: Exchange, maxSteps: number): Curve {
  if (!gapsMs?.length) return digest?.count ? outlineOf(digest) : [];
  let totalMs = 0;
  for (let i = 0; i < gapsMs.length; i++) totalMs += gapsMs[i] as number;
  const isWhole = gapsMs.length <= maxSteps;
  const corners = cornersOf(gapsMs, totalMs / gapsMs.length, isWhole ? 0 : Math.floor((maxSteps - 1) / 2.5));
  const stride = Math.ceil(gapsMs.length / Math.max(1, maxSteps - 2 * corners.size));
  const ticksPerMs = (totalMs / gapsMs.length) * stride < 50 ? 10 : 1;
  const curve: Curve = [];
  let [atMs, ticks, events] = [0, 0, 0];
  for (let i = 0; i < gapsMs.length; i++) {
    atMs += gapsMs[i] as number;
    const isCorner = corners.size > 0 && (corners.has(i) || corners.has(i + 1));
    if ((i + 1) % stride !== 0 && i + 1 < gapsMs.length && !isCorner) continue;
    // The running time is rounded, not each step, so that errors do not add up.
    const now = Math.round(atMs * ticksPerMs);
    curve.push((now - ticks) / ticksPerMs, i + 1 - events);
    [ticks, events] = [now, i + 1];
  }
  return curve;
}

/** The highest cap, up to `most`, at which streams of these lengths take `budget` steps or fewer. At least 1. */
export function stepCapOf(lengths: readonly number[], budget: number, most: number): number {
  let low = 1;
  for (let high = most; low < high; ) {
    const cap = Math.ceil((low + high) / 2);
    if (lengths.reduce((steps, length) => steps + Math.min(length, cap), 0) <= budget) low = cap;
    else high = cap - 1;
  }
  return low;
}
