import { outputTokensOf, tokenEventsOf } from '../../record/outcome.js';
import type { Claim } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { duration, plural, whole } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { figureOf } from './totals.js';

/** Below this, the odd character that spans two tokens explains it. */
const COUNTED_RATIO = 1.3;
/** The means weigh requests differently, so they also differ a little with one token a chunk. */
const INFERRED_RATIO = 1.5;
const MIN_TOKENS = 8;

function wholeAnswers({ succeeded, metrics }: Evidence): Claim | undefined {
  // A result file may give an ITL and leave out the gaps behind it.
  if (metrics.mean_itl_ms && !succeeded.some(({ gapsMs }) => gapsMs?.length)) return undefined;
  const requests = succeeded.filter((one) => tokenEventsOf(one) === 1 && outputTokensOf(one) >= MIN_TOKENS);
  if (requests.length === 0 || requests.length < succeeded.length / 10) return undefined;
  const verdict = requests.length >= succeeded.length / 2 ? 'invalid' : 'caution';
  return {
    summary: `${whole(requests.length)} of ${plural(succeeded.length, 'answer')} came in one piece`,
    confidence: 'confirmed',
    evidence: ['Their first token arrived with their last, so they show no pace.'],
    fix: 'turn streaming on in the server, and buffering off in any proxy (nginx: proxy_buffering off).',
    requests,
    effects: [{ figures: ['ttft'], verdict, reason: 'it times the whole answer', reads: 'high' }],
  };
}

export const multiTokenChunks: RunRule = {
  cause: 'multi-token-chunks',
  title: 'a chunk holds several tokens, so ITL is not the time a token takes',
  signal: `${COUNTED_RATIO} or more tokens for each streamed event; in a summary, ITL ${INFERRED_RATIO} or more times TPOT.`,
  find(evidence, earlier) {
    if (earlier.some(({ cause }) => cause === 'reasoning-tokens-missed')) return undefined;
    const unstreamed = wholeAnswers(evidence);
    if (unstreamed) return unstreamed;
    let gaps = 0;
    let tokens = 0;
    for (const request of evidence.succeeded) {
      if (!request.gapsMs?.length) continue;
      gaps += request.gapsMs.length;
      // The end-of-sequence token counts in usage, and has no text to send.
      tokens += outputTokensOf(request) - (request.finishReason === 'length' ? 1 : 2);
    }
    const itlMs = figureOf(evidence.metrics, 'mean_itl_ms');
    const tpotMs = figureOf(evidence.metrics, 'mean_tpot_ms');
    const ratio = gaps > 0 ? tokens / gaps : itlMs / tpotMs;
    if (!Number.isFinite(ratio) || ratio < (gaps > 0 ? COUNTED_RATIO : INFERRED_RATIO)) return undefined;
    const size = ratio.toFixed(1);
    return {
      summary: `Each streamed chunk holds about ${size} tokens`,
      confidence: gaps > 0 ? 'confirmed' : 'likely',
      evidence: [
        `Chunks came ${duration(itlMs)} apart, and a token took ${duration(tpotMs)}. A stall would raise both.`,
        'Speculative decoding, a stream interval or a buffering proxy does this.',
      ],
      ruledOut: ['stream-stall'],
      fix: 'compare servers by TPOT, and read ITL as the gap between chunks.',
      requests: [],
      effects: [{ figures: ['itl'], verdict: 'caution', reason: `it times chunks of ${size} tokens`, reads: 'high' }],
    };
  },
};
