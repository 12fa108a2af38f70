import { inputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Claim, Confidence } from '../bridge.js';
import { openingsOf } from '../conversations.js';
import type { Evidence } from '../evidence.js';
import { duration, percent, plural, whole } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { repeatOf } from './repeated-run.js';
import { figureOf, meanTokensOf } from './totals.js';

const MIN_SHARE = 0.1;
/** A chat template's opening, which every prompt shares. */
const TEMPLATE_TOKENS = 48;
/** vLLM caches whole blocks of 16 tokens, and never a prompt's last token. */
const BLOCK_TOKENS = 16;
/** A GPU reads a few hundred prompt tokens in the time of one decode step, which is bound by memory. */
const FAST_TOKENS_A_STEP = 500;

/** Tokens that came from the cache, for each request on average. */
interface Hits {
  cachedTokens: number;
  promptTokens: number;
  isCounter: boolean;
}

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
  const seen = new Set<number>();
  return requests.filter(({ promptHash }) => promptHash === undefined || seen.size < seen.add(promptHash).size);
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

function fixOf({ run: { setup, server } }: Evidence): string {
  const off = {
    'llama.cpp': `pass --extra-body '{"cache_prompt": false}'`,
    sglang: 'serve with --disable-radix-cache',
  }[server.kind as string];
  const fresh =
    setup.workload?.dataset === 'random' ||
    setup.workload?.dataset === 'random-mm' ||
    setup.workload?.sharedShare !== undefined
      ? `pass a new seed, such as --seed ${(setup.seed ?? 0) + 1}`
      : 'restart the server before each run';
  return `${fresh}, or ${off ?? 'serve with --no-enable-prefix-caching'}.`;
}

function measuredClaim(evidence: Evidence, hits: Hits, firsts: RequestRecord[]): Claim | undefined {
  const [share, confidence] = unintended(evidence, hits, firsts);
  const total = hits.cachedTokens / hits.promptTokens;
  const { repeatedRows = 0 } = evidence.run.setup.workload ?? {};
  const padding = Math.min(total, repeatedRows / evidence.counts.planned);
  const isWarm = share >= MIN_SHARE;
  if (!isWarm && !(padding >= MIN_SHARE)) return undefined;
  const reason = `${percent(total)} of the prompt tokens were cached`;
  return {
    summary: `The prefix cache spared the server ${percent(total)} of the prompt tokens`,
    confidence: isWarm ? confidence : 'confirmed',
    evidence: [
      isWarm
        ? 'Prompts that were new to this run were already cached, as after an earlier run of the same prompts.'
        : `The dataset was too short, so ${plural(repeatedRows, 'request')} repeated an earlier prompt.`,
      `By the server's ${hits.isCounter ? 'counters over this run' : 'usage'}, ${whole(hits.cachedTokens)} of ${whole(hits.promptTokens)} tokens a prompt were hits.`,
    ],
    fix: isWarm ? fixOf(evidence) : 'use a dataset with more prompts, or pass --no-oversample.',
    requests: [],
    effects: [
      { figures: ['ttft'], verdict: share >= 0.5 ? 'invalid' : 'caution', reason, reads: 'low' },
      { figures: ['e2el'], verdict: 'caution', reason, reads: 'low' },
      { figures: ['throughput'], verdict: 'caution', reason, reads: 'high' },
    ],
  };
}

/** A hunch, so it leaves the verdict alone. */
function suspicion(evidence: Evidence, meanTokens: number, newShare: number): Claim | undefined {
  const { run, metrics } = evidence;
  const ttftMs = figureOf(metrics, 'mean_ttft_ms');
  const steps = ttftMs / figureOf(metrics, 'mean_tpot_ms');
  const { prefixLen = 0, sharedShare = 0 } = run.setup.workload ?? {};
  const tokens = (meanTokens - Math.max(prefixLen, sharedShare * meanTokens)) * newShare;
  const isFast = figureOf(metrics, 'median_ttft_ms') > 0 && tokens >= FAST_TOKENS_A_STEP * Math.max(1, steps);
  if (!isFast || run.server.prefixCaching === false) return undefined;
  return {
    summary: 'Prefill was so fast that the prompts may have been cached',
    confidence: 'possible',
    evidence: [
      `${whole(meanTokens)} tokens took ${duration(ttftMs)}, the time of ${steps.toFixed(1)} decode steps.`,
      "The server's cached-token counts or its /metrics would settle it.",
    ],
    fix: fixOf(evidence),
    requests: [],
    effects: [{ figures: ['ttft'], verdict: 'trusted', reason: 'unless the prompts were cached' }],
  };
}

/** A logged rate covers the last thousand requests or so, of whatever run. Random prompts should never hit. */
function loggedHits(evidence: Evidence): Claim | undefined {
  const { setup, samples = [], reported } = evidence.run;
  const { dataset, prefixLen = 0, inputLen = 1024 } = setup.workload ?? {};
  const rate = samples.findLast(({ rates }) => rates?.prefixHitRate !== undefined)?.rates?.prefixHitRate ?? 0;
  const shared = (prefixLen + TEMPLATE_TOKENS) / (prefixLen + inputLen);
  if (!reported || dataset !== 'random' || rate < shared + MIN_SHARE) return undefined;
  return {
    summary: `The log shows ${percent(rate)} prefix cache hits, on prompts that should be random`,
    confidence: 'possible',
    evidence: ['An earlier run with the same seed sends the same prompts. The logged rate also covers earlier runs.'],
    fix: fixOf(evidence),
    requests: [],
    effects: [{ figures: ['ttft'], verdict: 'caution', reason: 'prompts may have been cached', reads: 'low' }],
  };
}

/** A change of settings between the two runs could do the same, so it is only possible. */
function fasterRepeat(evidence: Evidence): Claim | undefined {
  const { run, metrics, earlierRuns = [] } = evidence;
  const repeat = run.server.prefixCaching === false ? undefined : repeatOf(run, earlierRuns);
  if (!repeat) return undefined;
  const change = (key: string): string =>
    `from ${duration(figureOf(repeat.metrics, key))} to ${duration(figureOf(metrics, key))}`;
  const times = figureOf(repeat.metrics, 'median_ttft_ms') / figureOf(metrics, 'median_ttft_ms');
  return {
    summary: `First tokens came ${times.toFixed(1)} times sooner than in run ${repeat.number}, which may have left its prompts in the prefix cache`,
    confidence: 'possible',
    evidence: [
      `The median TTFT fell ${change('median_ttft_ms')}, while TPOT went ${change('mean_tpot_ms')}.`,
      `Both sent ${whole(figureOf(metrics, 'total_input_tokens'))} prompt tokens at the same load, and nothing shows a new seed. A restart in between would rule it out.`,
    ],
    fix: fixOf(evidence),
    requests: [],
    effects: [{ figures: ['ttft'], verdict: 'caution', reason: 'prompts may have been cached', reads: 'low' }],
  };
}

export const prefixCacheInflation: RunRule = {
  cause: 'prefix-cache-inflation',
  title: 'a warm prefix cache did part of the work',
  signal: `Cached tokens or cache counters show over 10% hits beyond what the workload shares on purpose. With neither, a prefill of over ${FAST_TOKENS_A_STEP} tokens a decode step makes it possible.`,
  find(all) {
    const evidence = openingsOf(all);
    const { succeeded, metrics } = evidence;
    const meanTokens = meanTokensOf(metrics, 'input');
    if (!(meanTokens > 0)) return loggedHits(evidence);
    const hits = hitsOf(evidence, meanTokens);
    const firsts = firstsOf(succeeded);
    if (hits) {
      const claim = measuredClaim(evidence, hits, firsts);
      return claim && evidence !== all ? { ...claim, summary: `${claim.summary} of first turns` } : claim;
    }
    return (
      fasterRepeat(evidence) ??
      loggedHits(evidence) ??
      suspicion(evidence, meanTokens, succeeded.length > 0 ? firsts.length / succeeded.length : 1)
    );
  },
};
