import { inputTokensOf, outputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Claim, Effect } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { overflowAdviceOf } from '../overflow-advice.js';
import { percent, placeOf, plural, span, whole } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { serverFlag } from '../server-flags.js';
import { isDrawnBelow, lengthNoiseOf, meanTokensOf } from './totals.js';

const COUNTED_SHARE = 0.95;
/** A client that counts by tokenising the text again can be a few percent off. */
const INFERRED_SHARE = 0.9;

function effectsOf(share: number, reason: string): Effect[] {
  return [
    { figures: ['e2el'], verdict: share < 0.5 ? 'invalid' : 'caution', reason, reads: 'low' },
    { figures: ['throughput'], verdict: 'caution', reason: 'it describes shorter answers than were asked for' },
  ];
}

function shareOf(requests: readonly RequestRecord[]): number {
  const asked = requests.reduce((sum, { maxTokens = 0 }) => sum + maxTokens, 0);
  return requests.reduce((sum, one) => sum + (one.maxTokens ? outputTokensOf(one) : 0), 0) / asked;
}

/** "length" before the request's own limit: the context was full, or the server has a lower limit. */
function cutByServer({ run, succeeded }: Evidence): Claim | undefined {
  const { kind, maxModelLen = Infinity } = run.server;
  const cut = succeeded.filter(
    ({ finishReason, usage, maxTokens = 0 }) =>
      finishReason === 'length' && (usage?.completionTokens || Infinity) < maxTokens,
  );
  const full = cut.filter((one) => (inputTokensOf(one) ?? 0) + outputTokensOf(one) >= maxModelLen - 1);
  const share = shareOf(succeeded);
  if (full.length === 0 && !(cut.length > 0 && shareOf(cut) < COUNTED_SHARE)) return undefined;
  const requests = full.length > 0 ? full : cut;
  const needed = full.reduce((most, one) => Math.max(most, (inputTokensOf(one) ?? 0) + (one.maxTokens ?? 0)), 0);
  const setting =
    kind === 'llama.cpp' ? `${whole(needed)} tokens a slot (--ctx-size)` : serverFlag(kind, 'context', needed);
  return {
    summary: `${plural(requests.length, 'answer')} ended early, at ${full.length > 0 ? "the server's context limit" : "a limit of the server's own"}`,
    confidence: 'confirmed',
    evidence: [
      `The server gave ${span(requests.map(outputTokensOf))} of ${span(requests.map(({ maxTokens = 0 }) => maxTokens))} tokens: ${placeOf(requests, run)}.`,
    ],
    fix:
      full.length > 0
        ? `serve with ${setting}, or ${overflowAdviceOf(run)}.`
        : "raise the server's context size or its cap on output tokens, or lower --output-len.",
    requests,
    effects: effectsOf(share, `the server cut ${plural(requests.length, 'answer')} short`),
  };
}

function endedEarly({ run: { setup, server }, succeeded, metrics, counts }: Evidence): Claim | undefined {
  // Elsewhere the limit is only a cap, and an answer may end when it likes.
  if (!setup.ignoreEos && setup.workload?.dataset !== 'random') return undefined;
  const isCounted = succeeded.some(({ maxTokens }) => maxTokens);
  const got = meanTokensOf(metrics, 'output');
  const share = isCounted ? shareOf(succeeded) : got / (setup.workload?.outputLen ?? Number.NaN);
  const least = isCounted ? COUNTED_SHARE : INFERRED_SHARE - lengthNoiseOf(setup, counts.succeeded);
  if (!(share > 0 && share < least)) return undefined;
  const requests = succeeded.filter((one) => outputTokensOf(one) < (one.maxTokens ?? 0));
  const isStated = requests.some(({ usage, finishReason }) => usage?.completionTokens || finishReason === 'stop');
  // With no count of tokens, few events at the length limit are large chunks and not a short answer.
  if (!isStated && isCounted && requests.every(({ finishReason }) => finishReason === 'length')) return undefined;
  // Neither knows ignore_eos or min_tokens.
  const isUnforceable = server.kind === 'ollama' || server.kind === 'tgi';
  return {
    summary: `Answers had ${percent(share)} of the tokens that were asked for`,
    confidence: isStated ? 'confirmed' : 'likely',
    evidence: [
      `They average ${whole(got)} tokens against ${whole(got / share)}.`,
      ...(setup.ignoreEos ? ['The requests set ignore_eos, so the server or a gateway did not honour it.'] : []),
    ],
    fix: isUnforceable
      ? 'quote the real lengths, or use prompts that ask for long answers: this server has no way to force a length.'
      : setup.ignoreEos
        ? `pass --extra-body '{"min_tokens": ${Math.round(got / share)}}' if the server takes it, or quote the real lengths.`
        : 'pass --ignore-eos, and check the generated tokens in the summary.',
    requests,
    effects: effectsOf(share, `answers had ${percent(share)} of the planned length`),
  };
}

/** What another tool's totals show, where the lengths were not forced or not meant. */
function shortTotals({ run: { setup, reported }, metrics, counts }: Evidence): Claim | undefined {
  if (!reported) return undefined;
  const got = meanTokensOf(metrics, 'output');
  const asked = setup.workload?.outputLen;
  const claimOf = (confidence: Claim['confidence'], sentence: string, fix: string): Claim => ({
    summary: `Answers averaged ${plural(Math.round(got), 'token')}${asked ? `, not the ${whole(asked)} asked for` : ''}`,
    confidence,
    evidence: [sentence],
    fix,
    requests: [],
    effects: effectsOf(1, `answers had ${plural(Math.round(got), 'token')}`),
  });
  if (got === 1 && asked !== 1 && counts.succeeded > 1) {
    const sentence = 'As many tokens as requests means that each answer stopped at its first.';
    return claimOf(
      asked ? 'likely' : 'possible',
      sentence,
      'check the output length that is sent, and pass --ignore-eos.',
    );
  }
  if (!asked || !(got > 0 && got < INFERRED_SHARE * asked)) return undefined;
  if (isDrawnBelow(setup, metrics) && got / asked > 0.8 * ((1 + (setup.workload?.rangeRatio ?? 0)) / 2)) {
    const sentence = "That client's range ratio draws output lengths below the nominal one too.";
    return claimOf('likely', sentence, 'pass --random-range-ratio 1 to that client, or quote the counted lengths.');
  }
  if (setup.ignoreEos || setup.workload?.dataset === 'random' || got > 0.75 * asked) return undefined;
  return claimOf('possible', 'Without --ignore-eos that length is only a cap.', 'pass --ignore-eos to force it.');
}

export const outputShorterThanRequested: RunRule = {
  cause: 'output-shorter-than-requested',
  title: 'answers were shorter than the test asked for',
  signal:
    'Under 95% of a forced output length (random prompts, or --ignore-eos), or finish reason "length" before the limit that was sent.',
  find: (evidence) => cutByServer(evidence) ?? shortTotals(evidence) ?? endedEarly(evidence),
};
