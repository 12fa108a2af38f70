// Whether the prompts that the engine had in hand can account for a stretch of time.
import { inputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import { firstMsOf, NOISE_MS, PREFILL_SLACK, prefillTokensOf, STAMP_MS, sentMsOf } from '../model/traffic.js';
import { countUntil, countUpTo, middleOf } from '../sorted.js';
import { lengthMsOf, overlapMs } from './entry.js';
import type { Replica } from './replica.js';

/** A prompt is long from this many times the usual size. */
export const LONG_PROMPT_TIMES = 3;
/** Chat traffic is full of prompts several times the median. One that costs less than this is ordinary batching. */
const LONG_PREFILL_MS = 300;
/** The most requests that one is said to be held up by. */
export const MAX_HOLDERS = 16;

export interface Prompts {
  /** The longest that this prompt can have taken alone. */
  mostMsOf(request: RequestRecord): number;
  /** The long prompts whose prefill covers most of the stretch. */
  longOver(span: Span, except?: RequestRecord): RequestRecord[];
  /** Prompts that were there as a gap began, and had their first token by `untilMs`, can fill it. */
  couldFill(gap: Span, untilMs: number): boolean;
}

export function promptsOf({ traffic: { streams, firstsMs }, model }: Replica): Prompts {
  const mostMsOf = (request: RequestRecord): number => PREFILL_SLACK * model.uncachedMsOf(request);
  // The server's own timing of a prefill also holds any freeze that fell in it, so it counts only near the model's.
  const seenMsOf = (stream: RequestRecord): number => {
    const [mostMs, timedMs = 0] = [mostMsOf(stream), stream.serverTimings?.prefillMs];
    return timedMs <= PREFILL_SLACK * mostMs ? Math.max(mostMs, timedMs) : mostMs;
  };
  const usualTokens = middleOf(streams, inputTokensOf) ?? Infinity;
  const long = streams.filter(
    (stream) =>
      prefillTokensOf(stream) >= LONG_PROMPT_TIMES * usualTokens && mostMsOf(stream) >= PREFILL_SLACK * LONG_PREFILL_MS,
  );
  const prefillOf = (stream: RequestRecord): Span => {
    const toMs = firstMsOf(stream);
    const mostMs = Math.min(mostMsOf(stream), PREFILL_SLACK * (stream.serverTimings?.prefillMs ?? Infinity));
    return { fromMs: Math.max(sentMsOf(stream), toMs - mostMs), toMs };
  };
  return {
    mostMsOf,
    longOver(span, except) {
      const next = countUntil(long, (stream) => firstMsOf(stream) > span.fromMs);
      const over = long
        .slice(next, next + MAX_HOLDERS)
        .filter((stream) => stream !== except && overlapMs(prefillOf(stream), span) >= NOISE_MS / 2);
      const coveredMs = over.reduce((totalMs, stream) => totalMs + overlapMs(prefillOf(stream), span), 0);
      return coveredMs > lengthMsOf(span) / 2 ? over : [];
    },
    couldFill(gap, untilMs) {
      let leftMs = lengthMsOf(gap);
      const end = countUpTo(firstsMs, untilMs + STAMP_MS);
      for (let i = countUpTo(firstsMs, gap.fromMs + STAMP_MS); i < end && leftMs > 0; i++) {
        const stream = streams[i] as RequestRecord;
        if (sentMsOf(stream) <= gap.fromMs + NOISE_MS / 2) leftMs -= seenMsOf(stream);
      }
      return leftMs <= 0;
    },
  };
}
