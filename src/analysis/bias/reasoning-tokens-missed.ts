import { tokenEventsOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Argument } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { duration, plural, whole } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { figureOf, meanE2elMsOf, meanTokensOf } from './totals.js';

const MIN_TOKENS = 32;

/** No script takes four tokens a character, so the rest of the tokens were never seen. */
function hasUnseenTokens(request: RequestRecord): boolean {
  const tokens = request.usage?.completionTokens ?? 0;
  if (tokens < MIN_TOKENS || request.text === undefined || request.reasoning) return false;
  return tokenEventsOf(request) < tokens / 4 && (request.countedOutputTokens ?? request.text.length) < tokens / 4;
}

function fromSummary({ succeeded, metrics }: Evidence): Pick<Argument, 'confidence' | 'evidence'> | undefined {
  const tokens = meanTokensOf(metrics, 'output');
  if (succeeded.some(({ imported }) => !imported) || !(tokens >= MIN_TOKENS)) return undefined;
  // SGLang's client also counts the text that it saw.
  const seen = figureOf(metrics, 'total_output_tokens_retokenized') / figureOf(metrics, 'completed');
  const ttftMs = figureOf(metrics, 'mean_ttft_ms');
  if (ttftMs > 0 && seen < tokens / 4) {
    const sentence = `Answers average ${whole(tokens)} tokens, and the text that the client saw only ${whole(seen)}.`;
    return { confidence: 'possible', evidence: [sentence] };
  }
  if (ttftMs === 0) {
    return { confidence: 'likely', evidence: [`Answers average ${whole(tokens)} tokens, yet none had a first token.`] };
  }
  // A long queue also makes TTFT most of the latency, but leaves a pace that a model can have.
  if (!(ttftMs >= 0.9 * meanE2elMsOf(metrics) && figureOf(metrics, 'mean_tpot_ms') < 1)) return undefined;
  const sentence = `The first token took ${duration(ttftMs)}, and then ${whole(tokens)} tokens seemed to take under 1 ms each.`;
  return { confidence: 'possible', evidence: [sentence] };
}

export const reasoningTokensMissed: RunRule = {
  cause: 'reasoning-tokens-missed',
  title: 'reasoning tokens were counted but not timed',
  signal:
    'Usage shows far more tokens than the text that arrived; in a summary, TTFT is 0 or nearly the whole latency.',
  find(evidence) {
    const requests = evidence.succeeded.filter(hasUnseenTokens);
    const sentence = `In ${plural(requests.length, 'answer')}, under a quarter of the server's tokens showed as text.`;
    const argument =
      requests.length > evidence.succeeded.length / 5
        ? { confidence: 'likely' as const, evidence: [sentence] }
        : fromSummary(evidence);
    if (!argument) return undefined;
    const verdict = argument.confidence === 'likely' ? 'invalid' : 'caution';
    const reads = evidence.metrics.mean_ttft_ms === 0 ? 'low' : 'high';
    return {
      ...argument,
      summary: 'Most tokens were never timed, as when reasoning is hidden or not read',
      ruledOut: ['empty-response'],
      fix: 'have the server stream its reasoning, and measure with a client that reads it, as inquest bench does.',
      requests,
      effects: [
        { figures: ['ttft'], verdict, reason: 'it misses the first reasoning token', reads },
        { figures: ['tpot'], verdict, reason: 'it divides by tokens that it did not time' },
      ],
    };
  },
};
