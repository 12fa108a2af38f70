import { dialectOf } from '../../dialects/index.js';
import { hasFullAccount } from '../../record/holds.js';
import { inputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { openingsOf } from '../conversations.js';
import type { Evidence } from '../evidence.js';
import type { Action, Confidence, Effect } from '../finding.js';
import { sortedOf } from '../sorted.js';
import { repeatOf } from './repeated-run.js';
import { type BiasClaim, type BiasRule, onClient } from './rule.js';
import { figureOf, meanTokensOf } from './totals.js';

const MIN_SHARE = 0.1;
/** A chat template's opening, which every prompt shares. */
const TEMPLATE_TOKENS = 48;
/** vLLM caches whole blocks of 16 tokens, and never a prompt's last token. */
const BLOCK_TOKENS = 16;
/** A GPU reads a few hundred prompt tokens in the time of one decode step, which is bound by memory. */
export const FAST_TOKENS_A_STEP = 500;

/** Tokens that came from the cache, for each request on average. */
interface Hits {
  cachedTokens: number;
  promptTokens: number;
  isCounter: boolean;
}

type Change = [before: number, now: number];

export type PrefixCacheFacts =
  /** `repeatedRows` is there when a short dataset is to blame, and not an earlier run. */
  | ({ variant: 'measured'; repeatedRows?: number; ofFirstTurns: boolean } & Hits)
  | { variant: 'fast-prefill'; promptTokens: number; ttftMs: number; decodeSteps: number }
  | { variant: 'logged'; hitRate: number }
  | { variant: 'faster-repeat'; earlierRun: number; medianTtftMs: Change; meanTpotMs: Change; inputTokens: number };

type Found = BiasClaim<PrefixCacheFacts> | undefined;

function hitsOf({ succeeded, timeline: { change } }: Evidence, meanTokens: number): Hits | undefined {
  // vLLM leaves the count out when it is 0.
  if (succeeded.some(({ usage }) => usage?.cachedTokens !== undefined)) {
    const cached = succeeded.reduce((sum, { usage }) => sum + (usage?.cachedTokens ?? 0), 0);
    return { cachedTokens: cached / succeeded.length, promptTokens: meanTokens, isCounter: false };
  }
  const { prefixHitTokens, prefixQueryTokens } = change.counters;
  if (change.sinceStart || prefixHitTokens === undefined || !prefixQueryTokens) return undefined;
  return {
    cachedTokens: (meanTokens * prefixHitTokens) / prefixQueryTokens,
    promptTokens: meanTokens,
    isCounter: true,
  };
}

/** The requests whose prompt was new to this run. */
function firstsOf(requests: readonly RequestRecord[]): RequestRecord[] {
  // Sorted hashes take a tenth of the memory of a set, so only those that repeat go into one.
  const hashes = sortedOf(requests, ({ promptHash }) => promptHash);
  const repeated = new Set(hashes.filter((hash, i) => hash === hashes[i + 1]));
  const unseen = new Set(repeated);
  return requests.filter(({ promptHash = Number.NaN }) => !repeated.has(promptHash) || unseen.delete(promptHash));
}

function isWhollyCached(request: RequestRecord): boolean {
  const cached = request.usage?.cachedTokens ?? 0;
  return cached > TEMPLATE_TOKENS && cached >= (inputTokensOf(request) ?? Infinity) - BLOCK_TOKENS;
}

/** The share of the prompt tokens that the cache gave and the workload's own sharing does not explain. */
function unintended({ run, succeeded }: Evidence, hits: Hits, firsts: RequestRecord[]): [number, Confidence] {
  const { dataset, prefixLen = 0, sharedShare, overflow } = run.setup.workload ?? {};
  const { cachedTokens, promptTokens, isCounter } = hits;
  const repeated = succeeded.length > 0 ? 1 - firsts.length / succeeded.length : 0;
  const beyondRepeats = cachedTokens - repeated * promptTokens;
  if (dataset === 'random' || dataset === 'random-mm') {
    const tokens = beyondRepeats - (1 - repeated) * prefixLen;
    const template = run.setup.backend === 'openai' ? 4 : TEMPLATE_TOKENS;
    return [tokens > template ? tokens / promptTokens : 0, 'confirmed'];
  }
  if (sharedShare !== undefined) {
    // The share is that of the whole plan, and says little of a part of it.
    if (sharedShare > 0 && (overflow || succeeded.length < (run.setup.planned ?? 0))) return [0, 'confirmed'];
    const tokens = beyondRepeats - (1 - repeated) * sharedShare * promptTokens;
    return [tokens > TEMPLATE_TOKENS ? tokens / promptTokens : 0, 'confirmed'];
  }
  // A file's prompts may share a long opening. Only a hit on a new prompt's very end shows an earlier run,
  // and a short question after that opening mimics it in all but the first request.
  if (isCounter) {
    const missed = promptTokens - cachedTokens;
    const isWhole = cachedTokens > TEMPLATE_TOKENS && missed <= BLOCK_TOKENS;
    const paidOnce = missed * succeeded.length >= promptTokens + (firsts.length * BLOCK_TOKENS * 3) / 4;
    return [isWhole && !paidOnce ? beyondRepeats / promptTokens : 0, 'likely'];
  }
  const warm = firsts.filter(isWhollyCached);
  const isProven = warm.length > 0 && (warm[0] === firsts[0] || warm.length < firsts.length / 2);
  const tokens = warm.reduce((sum, { usage }) => sum + (usage?.cachedTokens ?? 0), 0) / succeeded.length;
  return [isProven ? tokens / promptTokens : 0, warm[0] === firsts[0] ? 'confirmed' : 'likely'];
}

/** Either one will do: other prompts, or no cache. */
function actionsOf({ run: { setup, server } }: Evidence): Action[] {
  const { dataset, sharedShare } = setup.workload ?? {};
  const isSeeded = dataset === 'random' || dataset === 'random-mm' || sharedShare !== undefined;
  const off = dialectOf(server).remedies.noPrefixCache ?? [];
  return isSeeded ? [onClient('--seed', (setup.seed ?? 0) + 1), ...off] : off;
}

function measuredClaim(evidence: Evidence, hits: Hits, firsts: RequestRecord[], ofFirstTurns: boolean): Found {
  const [share, confidence] = unintended(evidence, hits, firsts);
  const { repeatedRows = 0 } = evidence.run.setup.workload ?? {};
  const padding = Math.min(hits.cachedTokens / hits.promptTokens, repeatedRows / evidence.counts.planned);
  const isWarm = share >= MIN_SHARE;
  if (!isWarm && !(padding >= MIN_SHARE)) return undefined;
  return {
    confidence: isWarm ? confidence : 'confirmed',
    facts: { variant: 'measured', ...hits, repeatedRows: isWarm ? undefined : repeatedRows, ofFirstTurns },
    actions: isWarm ? actionsOf(evidence) : [onClient('--no-oversample', true)],
    effects: [
      { figures: ['ttft'], verdict: share >= 0.5 ? 'invalid' : 'caution', reads: 'low' },
      { figures: ['e2el'], verdict: 'caution', reads: 'low' },
      { figures: ['throughput'], verdict: 'caution', reads: 'high' },
    ],
  };
}

function fastPrefill({ run, metrics }: Evidence, promptTokens: number, newShare: number): PrefixCacheFacts | undefined {
  const ttftMs = figureOf(metrics, 'mean_ttft_ms');
  const decodeSteps = ttftMs / figureOf(metrics, 'mean_tpot_ms');
  const { prefixLen = 0, sharedShare = 0 } = run.setup.workload ?? {};
  const tokens = (promptTokens - Math.max(prefixLen, sharedShare * promptTokens)) * newShare;
  const isFast = figureOf(metrics, 'median_ttft_ms') > 0 && tokens >= FAST_TOKENS_A_STEP * Math.max(1, decodeSteps);
  if (!isFast || run.server.prefixCaching === false) return undefined;
  return { variant: 'fast-prefill', promptTokens, ttftMs, decodeSteps };
}

/** A logged rate covers the last thousand requests or so, of whatever run. Random prompts should never hit. */
function loggedHits({ run }: Evidence): PrefixCacheFacts | undefined {
  const { dataset, prefixLen = 0, inputLen = 1024 } = run.setup.workload ?? {};
  const hitRate = run.samples?.findLast(({ rates }) => rates?.prefixHitRate !== undefined)?.rates?.prefixHitRate ?? 0;
  const shared = (prefixLen + TEMPLATE_TOKENS) / (prefixLen + inputLen);
  if (dataset !== 'random' || hitRate < shared + MIN_SHARE || hasFullAccount(run)) return undefined;
  return { variant: 'logged', hitRate };
}

/** A change of settings between the two runs could do the same. */
function fasterRepeat({ run, metrics, earlierRuns = [] }: Evidence): PrefixCacheFacts | undefined {
  const repeat = run.server.prefixCaching === false ? undefined : repeatOf(run, earlierRuns);
  if (!repeat) return undefined;
  const change = (key: string): Change => [figureOf(repeat.metrics, key), figureOf(metrics, key)];
  return {
    variant: 'faster-repeat',
    earlierRun: repeat.number,
    medianTtftMs: change('median_ttft_ms'),
    meanTpotMs: change('mean_tpot_ms'),
    inputTokens: figureOf(metrics, 'total_input_tokens'),
  };
}

export const prefixCacheInflation: BiasRule<PrefixCacheFacts> = (all) => {
  const evidence = openingsOf(all);
  const { succeeded, metrics } = evidence;
  const meanTokens = meanTokensOf(metrics, 'input');
  const hits = meanTokens > 0 ? hitsOf(evidence, meanTokens) : undefined;
  const firsts = firstsOf(succeeded);
  if (hits) return measuredClaim(evidence, hits, firsts, evidence !== all);
  const newShare = succeeded.length > 0 ? firsts.length / succeeded.length : 1;
  const facts = fasterRepeat(evidence) ?? loggedHits(evidence) ?? fastPrefill(evidence, meanTokens, newShare);
  if (!facts) return undefined;
  // Speed alone is a hunch, so it leaves the verdict alone.
  const effect: Effect =
    facts.variant === 'fast-prefill'
      ? { figures: ['ttft'], verdict: 'trusted' }
      : { figures: ['ttft'], verdict: 'caution', reads: 'low' };
  return { confidence: 'possible', facts, actions: actionsOf(evidence), effects: [effect] };
};
