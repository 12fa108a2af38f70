// A limit on running requests, seen from outside. With C slots, the k-th first token follows the (k - C)-th end.
import type { RequestRecord } from '../../record/request.js';
import { countUpTo, middleOf, sortedOf, valueAt } from '../sorted.js';
import {
  firstMsOf,
  NOISE_MS,
  PREFILL_SLACK,
  prefillTokensOf,
  STAMP_MS,
  sentMsOf,
  type Traffic,
  waitMsOf,
} from './traffic.js';

/** Of the requests that found every slot taken, the share that must begin as another ends. */
const MIN_FIT = 0.75;
/** The share of the slots that stream while a request waits for one. The others are in prefill. */
const MIN_HELD = 0.75;

export interface Handover {
  freedMs: number;
  freedBy: RequestRecord;
  /** Those that begin in one step come in any order, so its slot may have been the first of theirs to be freed. */
  earliestMs: number;
}

export interface Slots {
  count: number;
  /** The server says so itself. */
  isStated: boolean;
  /** Or else free slots filled at once. A slow, steady intake also levels off as its first streams end, with no limit. */
  isSure: boolean;
  /** The end that let this stream in, if it waited for one. */
  handoverOf(stream: RequestRecord): Handover | undefined;
}

/** The most streams open at once, and the number usually open while a request waited. */
function plateausOf({ streams, openAt }: Traffic): number[] {
  const peak = streams.reduce((most, stream) => Math.max(most, openAt(firstMsOf(stream))), 0);
  const levels = sortedOf(streams, (stream) =>
    waitMsOf(stream) >= NOISE_MS ? openAt(firstMsOf(stream) - waitMsOf(stream) / 2) : undefined,
  );
  return levels.length === 0 ? [] : [peak, valueAt(levels, MIN_FIT) ?? 0, valueAt(levels, 0.5) ?? 0];
}

function replay(traffic: Traffic, count: number, isStated: boolean): { slots: Slots; score: number } {
  const { streams, byEnd, firstsMs, endsMs, openAt } = traffic;
  const blockerOf = (stream: RequestRecord): Handover | undefined => {
    const place = countUpTo(firstsMs, firstMsOf(stream)) - 1 - count;
    const [freedMs = -Infinity, freedBy] = [endsMs[place], byEnd[place]];
    const sentMs = sentMsOf(stream);
    if (!freedBy || freedMs - sentMs <= STAMP_MS || traffic.inFlightAt(sentMs + STAMP_MS) <= count) return undefined;
    const earliestMs = endsMs[countUpTo(firstsMs, firstMsOf(stream) - STAMP_MS) - count] ?? sentMs;
    return { freedMs, freedBy, earliestMs: Math.max(sentMs, earliestMs) };
  };
  const free = streams.filter((stream) => !blockerOf(stream));
  const freeWaitsMs = sortedOf(free, waitMsOf);
  const [freeMs = 0, freeTokens = 1] = [valueAt(freeWaitsMs, 0.5), middleOf(free, prefillTokensOf)];
  const fits = (stream: RequestRecord, { freedMs, freedBy }: Handover): boolean => {
    const prefillMs = firstMsOf(stream) - freedMs;
    const usualMs = freeMs * Math.max(1, prefillTokensOf(stream) / freeTokens);
    const mostMs = PREFILL_SLACK * (usualMs + STAMP_MS);
    if (freedBy === stream || prefillMs < -STAMP_MS || prefillMs > mostMs) return false;
    return isStated || !traffic.wasOvertaken(stream);
  };
  // Every first token may be late for another reason. Then the slots stand empty, or a free one is no quicker.
  const wasHeld = (stream: RequestRecord, { freedMs }: Handover): boolean => {
    const heldMs = freedMs - sentMsOf(stream);
    const open = Math.max(openAt(freedMs - heldMs / 2), traffic.loadDuring(sentMsOf(stream), freedMs).sequences);
    return open >= MIN_HELD * count && waitMsOf(stream) - freeMs >= heldMs / 2;
  };
  const handoverOf = (stream: RequestRecord): Handover | undefined => {
    const blocker = blockerOf(stream);
    return blocker && fits(stream, blocker) && (isStated || wasHeld(stream, blocker)) ? blocker : undefined;
  };
  let [fitting, handed] = [0, 0];
  for (const stream of streams) {
    const blocker = blockerOf(stream);
    if (blocker && fits(stream, blocker)) fitting++;
    if (blocker && handoverOf(stream)) handed++;
  }
  const fit = fitting / (streams.length - free.length);
  const heldMs = middleOf(streams, (stream) => traffic.endMsOf(stream) - firstMsOf(stream)) ?? 0;
  const filledAtOnce = (valueAt(freeWaitsMs, MIN_FIT) ?? 0) - (freeWaitsMs[0] ?? 0) < heldMs / 2;
  return {
    slots: { count, isStated, isSure: isStated || filledAtOnce, handoverOf },
    score: fit >= MIN_FIT ? handed * fit : 0,
  };
}

/** The number of slots that best explains the first tokens, if any does. */
export function slotsOf(traffic: Traffic, stated?: number): Slots | undefined {
  return [...new Set([stated ?? 0, ...plateausOf(traffic)])]
    .filter((count) => count >= 1 && count < traffic.streams.length)
    .map((count) => replay(traffic, count, count === stated))
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)[0]?.slots;
}
