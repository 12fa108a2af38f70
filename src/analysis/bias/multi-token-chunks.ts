import { digestOf } from '../../record/digest.js';
import { gapCountOf, outputTokensOf, tokenEventsOf } from '../../record/outcome.js';
import type { Evidence } from '../evidence.js';
import { type BiasClaim, type BiasRule, hasFound } from './rule.js';
import { figureOf } from './totals.js';

export type ChunkFacts =
  | { variant: 'one-piece'; succeeded: number }
  | { variant: 'chunks'; tokensPerChunk: number; itlMs: number; tpotMs: number }
  | { variant: 'bursts'; eventsPerBurst: number; apartMs: number };

type Found = BiasClaim<ChunkFacts> | undefined;

/** Below this, the odd character that spans two tokens explains it. */
export const COUNTED_RATIO = 1.3;
/** The means weigh requests differently, so they also differ a little with one token a chunk. */
export const INFERRED_RATIO = 1.5;
const MIN_TOKENS = 8;
/** Bursts closer than this may be a fast stream that the client reads a few events at a time. */
const MIN_APART_MS = 10;

function onePiece({ succeeded, metrics }: Evidence): Found {
  // A result file may give an ITL and leave out the gaps behind it.
  if (metrics.mean_itl_ms && !succeeded.some(gapCountOf)) return undefined;
  const requests = succeeded.filter((one) => tokenEventsOf(one) === 1 && outputTokensOf(one) >= MIN_TOKENS);
  if (requests.length === 0 || requests.length < succeeded.length / 10) return undefined;
  const verdict = requests.length >= succeeded.length / 2 ? 'invalid' : 'caution';
  return {
    confidence: 'confirmed',
    facts: { variant: 'one-piece', succeeded: succeeded.length },
    requests,
    effects: [{ figures: ['ttft'], verdict, reads: 'high' }],
  };
}

function chunks({ succeeded, metrics }: Evidence): Found {
  let [gaps, tokens] = [0, 0];
  for (const request of succeeded) {
    gaps += gapCountOf(request);
    // The end-of-sequence token counts in usage, and has no text to send.
    if (gapCountOf(request) > 0) tokens += outputTokensOf(request) - (request.finishReason === 'length' ? 1 : 2);
  }
  const [itlMs, tpotMs] = [figureOf(metrics, 'mean_itl_ms'), figureOf(metrics, 'mean_tpot_ms')];
  const tokensPerChunk = gaps > 0 ? tokens / gaps : itlMs / tpotMs;
  if (!Number.isFinite(tokensPerChunk) || tokensPerChunk < (gaps > 0 ? COUNTED_RATIO : INFERRED_RATIO))
    return undefined;
  return {
    confidence: gaps > 0 ? 'confirmed' : 'likely',
    facts: { variant: 'chunks', tokensPerChunk, itlMs, tpotMs },
    ruledOut: ['stream-stall'],
    effects: [{ figures: ['itl'], verdict: 'caution', reads: 'high' }],
  };
}

/** Each token of a speculative step may have an event of its own. When most gaps are none, the median ITL is 0. */
function bursts({ succeeded }: Evidence): Found {
  let [gaps, instant, usualMs] = [0, 0, 0];
  for (const request of succeeded) {
    const digest = digestOf(request);
    gaps += digest.count;
    instant += digest.instant;
    usualMs += digest.usualMs * digest.count;
  }
  const apartMs = usualMs / gaps;
  if (!(instant > gaps / 2 && instant < gaps && apartMs >= MIN_APART_MS)) return undefined;
  return {
    confidence: 'confirmed',
    facts: { variant: 'bursts', eventsPerBurst: gaps / (gaps - instant), apartMs },
    ruledOut: ['stream-stall'],
    effects: [{ figures: ['itl'], verdict: 'caution' }],
  };
}

export const multiTokenChunks: BiasRule<ChunkFacts> = (evidence, earlier) => {
  if (hasFound('reasoning-tokens-missed', earlier) || hasFound('proxy-buffering', earlier)) return undefined;
  return (
    onePiece(evidence) ?? chunks(evidence) ?? (hasFound('client-bottleneck', earlier) ? undefined : bursts(evidence))
  );
};
