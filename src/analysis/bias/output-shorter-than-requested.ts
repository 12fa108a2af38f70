import { dialectOf } from '../../dialects/index.js';
import { hasFullAccount } from '../../record/holds.js';
import { inputTokensOf, outputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Evidence } from '../evidence.js';
import type { Action, Confidence, Effect } from '../finding.js';
import { type Range, rangeOf } from '../sorted.js';
import { type BiasClaim, type BiasRule, contextFor, onClient } from './rule.js';
import { isDrawnBelow, lengthNoiseOf, meanTokensOf } from './totals.js';

type Totals = 'one-token' | 'drawn-below' | 'only-a-cap';

export type OutputLengthFacts =
  /** `neededTokens` is there when the limit was the context's. */
  | { variant: 'cut'; outputTokens: Range; maxTokens: Range; neededTokens?: number }
  | { variant: 'ended-early'; share: number; meanTokens: number; askedTokens: number; ignoreEos: boolean }
  | { variant: Totals; meanTokens: number; askedTokens?: number };

type Found = BiasClaim<OutputLengthFacts> | undefined;

export const COUNTED_SHARE = 0.95;
/** A client that counts by tokenising the text again can be a few percent off. */
const INFERRED_SHARE = 0.9;
const IGNORE_EOS = onClient('--ignore-eos', true);

function effectsOf(share: number): Effect[] {
  return [
    { figures: ['e2el'], verdict: share < 0.5 ? 'invalid' : 'caution', reads: 'low' },
    { figures: ['throughput'], verdict: 'caution' },
  ];
}

function shareOf(requests: readonly RequestRecord[]): number {
  const asked = requests.reduce((sum, { maxTokens = 0 }) => sum + maxTokens, 0);
  return requests.reduce((sum, one) => sum + (one.maxTokens ? outputTokensOf(one) : 0), 0) / asked;
}

/** "length" before the request's own limit: the context was full, or the server has a lower limit. */
function cutByServer({ run, succeeded }: Evidence): Found {
  const { maxModelLen = Infinity } = run.server;
  const cut = succeeded.filter(
    ({ finishReason, usage, maxTokens = 0 }) =>
      finishReason === 'length' && (usage?.completionTokens || Infinity) < maxTokens,
  );
  const full = cut.filter((one) => (inputTokensOf(one) ?? 0) + outputTokensOf(one) >= maxModelLen - 1);
  if (full.length === 0 && !(cut.length > 0 && shareOf(cut) < COUNTED_SHARE)) return undefined;
  const requests = full.length > 0 ? full : cut;
  const needed = full.reduce((most, one) => Math.max(most, (inputTokensOf(one) ?? 0) + (one.maxTokens ?? 0)), 0);
  return {
    confidence: 'confirmed',
    facts: {
      variant: 'cut',
      outputTokens: rangeOf(requests, outputTokensOf),
      maxTokens: rangeOf(requests, ({ maxTokens = 0 }) => maxTokens),
      neededTokens: needed || undefined,
    },
    requests,
    actions: needed > 0 ? [contextFor(run.server, needed)] : [],
    effects: effectsOf(shareOf(succeeded)),
  };
}

function endedEarly({ run: { setup, server }, succeeded, metrics, counts }: Evidence): Found {
  // Elsewhere the limit is only a cap, and an answer may end when it likes.
  if (!setup.ignoreEos && setup.workload?.dataset !== 'random') return undefined;
  const isCounted = succeeded.some(({ maxTokens }) => maxTokens);
  const meanTokens = meanTokensOf(metrics, 'output');
  const share = isCounted ? shareOf(succeeded) : meanTokens / (setup.workload?.outputLen ?? Number.NaN);
  const least = isCounted ? COUNTED_SHARE : INFERRED_SHARE - lengthNoiseOf(setup, counts.succeeded);
  if (!(share > 0 && share < least)) return undefined;
  const requests = succeeded.filter((one) => outputTokensOf(one) < (one.maxTokens ?? 0));
  const isStated = requests.some(({ usage, finishReason }) => usage?.completionTokens || finishReason === 'stop');
  // With no count of tokens, few events at the length limit are large chunks and not a short answer.
  if (!isStated && isCounted && requests.every(({ finishReason }) => finishReason === 'length')) return undefined;
  const askedTokens = Math.round(meanTokens / share);
  const force: Action = setup.ignoreEos ? { on: 'request', setting: 'min_tokens', value: askedTokens } : IGNORE_EOS;
  return {
    confidence: isStated ? 'confirmed' : 'likely',
    facts: { variant: 'ended-early', share, meanTokens, askedTokens, ignoreEos: Boolean(setup.ignoreEos) },
    requests,
    actions: dialectOf(server).canForceLength ? [force] : [],
    effects: effectsOf(share),
  };
}

/** What the totals show, where no request's limit is on record and the lengths were not forced or not meant. */
function shortTotals({ run, metrics, counts }: Evidence): Found {
  if (hasFullAccount(run)) return undefined;
  const { setup } = run;
  const got = meanTokensOf(metrics, 'output');
  const asked = setup.workload?.outputLen;
  const claimOf = (confidence: Confidence, variant: Totals, action: Action): Found => ({
    confidence,
    facts: { variant, meanTokens: got, askedTokens: asked },
    actions: [action],
    effects: effectsOf(1),
  });
  if (got === 1 && asked !== 1 && counts.succeeded > 1)
    return claimOf(asked ? 'likely' : 'possible', 'one-token', IGNORE_EOS);
  if (!asked || !(got > 0 && got < INFERRED_SHARE * asked)) return undefined;
  if (isDrawnBelow(setup, metrics) && got / asked > 0.8 * ((1 + (setup.workload?.rangeRatio ?? 0)) / 2)) {
    return claimOf('likely', 'drawn-below', onClient('--random-range-ratio', 1));
  }
  if (setup.ignoreEos || setup.workload?.dataset === 'random' || got > 0.75 * asked) return undefined;
  return claimOf('possible', 'only-a-cap', IGNORE_EOS);
}

export const outputShorterThanRequested: BiasRule<OutputLengthFacts> = (evidence) =>
  cutByServer(evidence) ?? shortTotals(evidence) ?? endedEarly(evidence);
