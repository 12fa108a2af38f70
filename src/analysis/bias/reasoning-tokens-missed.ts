import { digestOf } from '../../record/digest.js';
import { hasWire } from '../../record/holds.js';
import { tokenEventsOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Evidence } from '../evidence.js';
import { type BiasRule, hasFound } from './rule.js';
import { figureOf, meanE2elMsOf, meanTokensOf } from './totals.js';

export type ReasoningFacts =
  | { variant: 'unseen'; answers: number }
  | { variant: 'little-text'; meanTokens: number; seenTokens: number }
  | { variant: 'no-first-token'; meanTokens: number }
  | { variant: 'no-pace'; meanTokens: number; ttftMs: number };

const MIN_TOKENS = 32;

/** No script takes four tokens a character, so the rest of the tokens were never seen. */
function hasUnseenTokens(request: RequestRecord): boolean {
  const tokens = request.usage?.completionTokens ?? 0;
  if (tokens < MIN_TOKENS || tokenEventsOf(request) >= tokens / 4) return false;
  const { textChars, reasoningChars } = digestOf(request);
  return textChars !== undefined && !reasoningChars && (request.countedOutputTokens ?? textChars) < tokens / 4;
}

function fromTotals({ succeeded, metrics }: Evidence, isBuffered: boolean): ReasoningFacts | undefined {
  const meanTokens = meanTokensOf(metrics, 'output');
  if (succeeded.some(hasWire) || !(meanTokens >= MIN_TOKENS)) return undefined;
  // SGLang's client also counts the text that it saw.
  const seenTokens = figureOf(metrics, 'total_output_tokens_retokenized') / figureOf(metrics, 'completed');
  const ttftMs = figureOf(metrics, 'mean_ttft_ms');
  if (ttftMs > 0 && seenTokens < meanTokens / 4) return { variant: 'little-text', meanTokens, seenTokens };
  if (ttftMs === 0) return { variant: 'no-first-token', meanTokens };
  // A long queue also makes TTFT most of the latency, but leaves a pace that a model can have.
  const hasNoPace = ttftMs >= 0.9 * meanE2elMsOf(metrics) && figureOf(metrics, 'mean_tpot_ms') < 1;
  return hasNoPace && !isBuffered ? { variant: 'no-pace', meanTokens, ttftMs } : undefined;
}

export const reasoningTokensMissed: BiasRule<ReasoningFacts> = (evidence, earlier) => {
  const requests = evidence.succeeded.filter(hasUnseenTokens);
  const facts: ReasoningFacts | undefined =
    requests.length > evidence.succeeded.length / 5
      ? { variant: 'unseen', answers: requests.length }
      : fromTotals(evidence, hasFound('proxy-buffering', earlier));
  if (!facts) return undefined;
  const isLikely = facts.variant === 'unseen' || facts.variant === 'no-first-token';
  const verdict = isLikely ? 'invalid' : 'caution';
  return {
    confidence: isLikely ? 'likely' : 'possible',
    facts,
    requests,
    ruledOut: ['empty-response'],
    effects: [
      { figures: ['ttft'], verdict, reads: evidence.metrics.mean_ttft_ms === 0 ? 'low' : 'high' },
      { figures: ['tpot'], verdict },
    ],
  };
};
