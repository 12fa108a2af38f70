// The one classifier of the gaps between a stream's token events. A gap is instant, a step, or long.

/** Events this close together were read from the socket at once. No engine's step is so short. */
const INSTANT_MS = 0.5;
/** A gap of fewer usual ones is an uneven step. */
const LONG_TIMES = 2.5;
/** Long gaps that lose less than this in a row are scheduling noise. */
const MIN_PAUSE_MS = 150;
/** Only the longest are kept, so that a digest has a fixed size. The others count as pace. */
const MAX_PAUSES = 6;
/** The usual gap is the middle one of this many, spread evenly over the stream. */
const SAMPLED_GAPS = 31;

/** Long gaps in a row, as a chunked prefill makes them. Times count from the first token. */
export interface Pause {
  fromMs: number;
  toMs: number;
  /** Beyond the stream's usual gaps. */
  lostMs: number;
  /** The longest single gap in it, and when that began. */
  gapMs: number;
  gapFromMs: number;
}

export interface Gaps {
  count: number;
  /** From the first token event to the last. */
  decodeMs: number;
  /** Where events come in regular bursts, the gap between bursts. */
  usualMs: number;
  lastMs: number;
  /** Events that came with the one before. */
  instant: number;
  /** The most events that came at once. */
  largestBurst: number;
  /** The events that came at once at the start. An engine makes its first token alone, even when it speculates. */
  firstBurst: number;
  /** In order of time. */
  pauses: readonly Pause[];
}

const NO_PAUSES: readonly Pause[] = [];
const sampled = new Float32Array(SAMPLED_GAPS);

/** Prefills can lengthen most gaps of a short answer, so its usual gap is the lower quartile. */
function typicalMsOf(gapsMs: Float32Array): number {
  const count = Math.min(gapsMs.length, SAMPLED_GAPS);
  for (let i = 0; i < count; i++) sampled[i] = gapsMs[Math.floor((i * gapsMs.length) / count)] as number;
  return sampled.subarray(0, count).sort()[(count - 1) >>> (count < SAMPLED_GAPS / 2 ? 2 : 1)] ?? 0;
}

/** A lone gap among bursts has no others to be usual among: it is a pause, after which held tokens came at once. */
function usualMsOf(gapsMs: Float32Array): number {
  const typicalMs = typicalMsOf(gapsMs);
  if (typicalMs >= INSTANT_MS) return typicalMs;
  const between = gapsMs.filter((gapMs) => gapMs >= INSTANT_MS);
  return between.length > 1 ? typicalMsOf(between) : typicalMs;
}

export function classifyGaps(gapsMs: Float32Array): Gaps {
  const usualMs = usualMsOf(gapsMs);
  let pauses: Pause[] | undefined;
  let open: Pause | undefined;
  let [atMs, instant, burst, largestBurst, firstBurst] = [0, 0, 1, 1, 1];
  for (let i = 0; i <= gapsMs.length; i++) {
    const gapMs = i < gapsMs.length ? (gapsMs[i] as number) : 0;
    if (gapMs >= INSTANT_MS || i === gapsMs.length) burst = 1;
    else {
      instant++;
      largestBurst = Math.max(largestBurst, ++burst);
      if (instant === i + 1) firstBurst = burst;
    }
    if (gapMs >= INSTANT_MS && gapMs > LONG_TIMES * usualMs) {
      open ??= { fromMs: atMs, toMs: atMs, lostMs: 0, gapMs, gapFromMs: atMs };
      open.toMs = atMs + gapMs;
      open.lostMs += gapMs - usualMs;
      if (gapMs > open.gapMs) [open.gapMs, open.gapFromMs] = [gapMs, atMs];
    } else if (open) {
      pauses ??= [];
      if (open.lostMs >= MIN_PAUSE_MS) pauses.push(open);
      open = undefined;
    }
    atMs += gapMs;
  }
  const kept = pauses?.sort((a, b) => b.lostMs - a.lostMs).slice(0, MAX_PAUSES);
  return {
    count: gapsMs.length,
    decodeMs: atMs,
    usualMs,
    lastMs: gapsMs.at(-1) ?? 0,
    instant,
    largestBurst,
    firstBurst,
    pauses: kept?.length ? kept.sort((a, b) => a.fromMs - b.fromMs) : NO_PAUSES,
  };
}
