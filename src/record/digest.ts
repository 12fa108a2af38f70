// A request's token times and text, boiled down once, so that a long run need not hold them.
import { findLoop } from '../repetition/detector.js';
import { mayEndInLoop } from '../repetition/quick-search.js';
import { classifyGaps } from './gaps.js';
import { outputTokensOf, tokenEventsOf } from './outcome.js';
import type { Digest, Loop, RequestRecord } from './request.js';

/** A loop of fewer tokens costs nobody anything. */
const MIN_LOOP_TOKENS = 48;
/** A loop that is less of the answer than this did not make it long. */
const MIN_LOOP_SHARE = 0.25;

const NO_GAPS = new Float32Array();

function msUntilEvent({ gapsMs = NO_GAPS }: RequestRecord, event: number): number {
  return gapsMs.subarray(0, event).reduce((atMs, gapMs) => atMs + gapMs, 0);
}

/** The loop that the proxy saw, or else the one in the answer, or else in its reasoning. */
function loopOf(request: RequestRecord): Loop | undefined {
  if (request.loop) {
    const { atMs: _seenMs, stopped: _stopped, ...loop } = request.loop;
    return { ...loop, fromMs: msUntilEvent(request, loop.startToken) };
  }
  const { text = '', reasoning = '' } = request;
  const outputTokens = outputTokensOf(request);
  if (outputTokens < MIN_LOOP_TOKENS) return undefined;
  const allChars = text.length + reasoning.length;
  for (const inReasoning of [false, true]) {
    const searched = inReasoning ? reasoning : text;
    const found = mayEndInLoop(searched) ? findLoop(searched) : undefined;
    if (found === undefined) continue;
    const share = found.chars / allChars;
    const isLarge = share >= MIN_LOOP_SHARE && share * outputTokens >= MIN_LOOP_TOKENS;
    if (!isLarge && request.finishReason !== 'repetition') continue;
    const before = (found.startChar + (inReasoning ? 0 : reasoning.length)) / allChars;
    return {
      inReasoning,
      startToken: Math.round(before * outputTokens),
      passageTokens: Math.max(1, Math.round((share * outputTokens) / found.repeats)),
      // A slice would keep the whole text alive.
      passage: structuredClone(found.passage),
      repeats: found.repeats,
      exact: found.exact,
      fromMs: msUntilEvent(request, before * tokenEventsOf(request)),
    };
  }
  return undefined;
}

/** Under `ignore_eos` the output is forced, so its repetition is no fault and is not looked for. */
export function makeDigest(request: RequestRecord, ignoreEos = request.ignoreEos): Digest {
  const { count, decodeMs, usualMs, lastMs, instant, largestBurst, firstBurst, pauses } = classifyGaps(
    request.gapsMs ?? NO_GAPS,
  );
  return {
    count,
    decodeMs,
    usualMs,
    lastMs,
    instant,
    largestBurst,
    firstBurst,
    pauses,
    textChars: request.text?.length,
    reasoningChars: request.reasoning?.length,
    loop: ignoreEos ? undefined : loopOf(request),
  };
}

const digests = new WeakMap<RequestRecord, Digest>();

/** For a request that will not change again: one that has ended, or a snapshot of a running one. */
export function digestOf(request: RequestRecord): Digest {
  const kept = request.digest ?? digests.get(request);
  if (kept) return kept;
  const digest = makeDigest(request);
  digests.set(request, digest);
  return digest;
}
