// Sorts things that took time into episodes, so that a finding tells of one incident.
import type { Span } from './finding.js';
import { countUntil } from './sorted.js';

/** A cause that strikes again after this long is a new incident. */
export const QUIET_MS = 30_000;
/** A reader takes in no more findings of one cause. */
const MOST_EPISODES = 8;

/**
 * The items in order of their start, split wherever none was under way for `quietMs` or one of the rising `breaksMs` passed.
 * Of too many episodes the nearest neighbours are joined. The latest never is, since a watch is still following it.
 */
export function episodesOf<T>(
  items: readonly T[],
  spanOf: (item: T) => Span,
  { quietMs = QUIET_MS, breaksMs = [] }: { quietMs?: number; breaksMs?: readonly number[] } = {},
): T[][] {
  // An overload has an item for every request, so the spans are kept in columns.
  const [fromsMs, tosMs] = [new Float64Array(items.length), new Float64Array(items.length)];
  items.forEach((item, i) => {
    ({ fromMs: fromsMs[i], toMs: tosMs[i] } = spanOf(item));
  });
  const order = Uint32Array.from(items.keys()).sort((a, b) => (fromsMs[a] as number) - (fromsMs[b] as number));
  const cuts: { at: number; gapMs: number }[] = [];
  let untilMs = -Infinity;
  order.forEach((i, at) => {
    const [fromMs, toMs] = [fromsMs[i] as number, tosMs[i] as number];
    const beforeMs = at === 0 ? Infinity : (fromsMs[order[at - 1] as number] as number);
    const isBroken = (breaksMs[countUntil(breaksMs, (ms) => ms > beforeMs)] ?? Infinity) <= fromMs;
    if (at === 0 || isBroken) cuts.push({ at, gapMs: Number.MAX_VALUE });
    else if (fromMs - untilMs >= quietMs) cuts.push({ at, gapMs: fromMs - untilMs });
    untilMs = Math.max(untilMs, toMs);
  });
  const widest = cuts.slice(0, -1).sort((a, b) => b.gapMs - a.gapMs);
  const starts = [...widest.slice(0, MOST_EPISODES - 1), ...cuts.slice(-1)].map(({ at }) => at).sort((a, b) => a - b);
  return starts.map((at, i) => Array.from(order.subarray(at, starts[i + 1]), (place) => items[place] as T));
}

/** From the first start to the last end. The list is not empty. */
export function spanOver(spans: readonly Span[]): Span {
  return {
    fromMs: spans.reduce((first, { fromMs }) => Math.min(first, fromMs), Infinity),
    toMs: spans.reduce((last, { toMs }) => Math.max(last, toMs), -Infinity),
  };
}

/** The time that at least one of the spans covers. They are sorted by their start. */
export function coveredMs(spans: readonly Span[]): number {
  let totalMs = 0;
  let untilMs = -Infinity;
  for (const { fromMs, toMs } of spans) {
    totalMs += Math.max(0, toMs - Math.max(fromMs, untilMs));
    untilMs = Math.max(untilMs, toMs);
  }
  return totalMs;
}
