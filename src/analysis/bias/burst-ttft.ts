import { hasFullAccount } from '../../record/holds.js';
import { inputTokensOf } from '../../record/outcome.js';
import { openingsOf } from '../conversations.js';
import type { Evidence } from '../evidence.js';
import type { Confidence } from '../finding.js';
import { ttftMsOf } from '../latency.js';
import { median } from '../statistics.js';
import { type BiasRule, rateBelow } from './rule.js';
import { figureOf, meanE2elMsOf, meanTokensOf } from './totals.js';

export const MIN_WAIT_MS = 150;
const MIN_REQUESTS = 4;
/** A handful of requests is ordinary load, unless it makes a wait that a person would notice. */
export const HANDFUL = 10;
const HANDFUL_WAIT_MS = 1000;

type Pile = { waitMs: number } & (
  | { variant: 'rising'; firstThirdMs: number; lastThirdMs: number }
  | { variant: 'spread'; quickestMs: number; typicalMs: number }
  | { variant: 'totals'; decodeSteps: number }
);

export type BurstFacts = Pile & { atOnce: number; isRateKnown: boolean };

function timedPile({ succeeded, metrics }: Evidence, ttfts: number[]): Pile | undefined {
  const typicalMs = median(ttfts);
  const quickestMs = ttfts.reduce((a, b) => Math.min(a, b));
  const waitMs = typicalMs - quickestMs;
  if (waitMs < Math.max(MIN_WAIT_MS, quickestMs)) return undefined;
  const third = Math.ceil(ttfts.length / 3);
  const firstMs = median(ttfts.slice(0, third));
  const lastMs = median(ttfts.slice(-third));
  if (lastMs - firstMs >= waitMs / 2) return { variant: 'rising', waitMs, firstThirdMs: firstMs, lastThirdMs: lastMs };
  // With no order in it, the quickest may only have had a short prompt.
  const quickest = succeeded.find((request) => ttftMsOf(request) === quickestMs);
  const scale = Math.max(1, meanTokensOf(metrics, 'input') / ((quickest && inputTokensOf(quickest)) ?? Number.NaN));
  if (!(typicalMs >= 2 * scale * quickestMs)) return undefined;
  return { variant: 'spread', waitMs, quickestMs, typicalMs };
}

function inferredPile({ metrics }: Evidence): Pile | undefined {
  const waitMs = figureOf(metrics, 'mean_ttft_ms');
  const steps = waitMs / (metrics.median_itl_ms ?? figureOf(metrics, 'mean_tpot_ms'));
  // One prefill alone costs at most about a decode step for each 50 tokens.
  if (!(waitMs >= 2 * MIN_WAIT_MS && steps >= Math.max(5, meanTokensOf(metrics, 'input') / 50 || 0))) return undefined;
  return { variant: 'totals', waitMs, decodeSteps: Math.round(steps) };
}

export const burstTtft: BiasRule<BurstFacts> = (all) => {
  const evidence = openingsOf(all);
  const { run, counts, succeeded, metrics } = evidence;
  const { requestRate, rampUp, maxConcurrency } = run.setup;
  const count = counts.planned || counts.succeeded;
  const atOnce = Math.min(count, maxConcurrency ?? Infinity);
  // With the rate unknown, requests that each last half of the run must have been in flight together.
  const seemsSo =
    requestRate === undefined && !hasFullAccount(run) && meanE2elMsOf(metrics) >= 450 * figureOf(metrics, 'duration');
  const isBurst = (requestRate === null || requestRate === Infinity || seemsSo) && !rampUp && atOnce > count / 2;
  if (!isBurst || Math.min(atOnce, counts.succeeded) < MIN_REQUESTS) return undefined;
  const ttfts = succeeded.map(ttftMsOf).filter((ms) => ms !== undefined);
  const pile = ttfts.length >= MIN_REQUESTS ? timedPile(evidence, ttfts) : inferredPile(evidence);
  if (!pile || (atOnce <= HANDFUL && pile.waitMs < HANDFUL_WAIT_MS)) return undefined;
  const isGuess = seemsSo || (pile.variant === 'totals' && counts.succeeded < 20);
  const confidence: Confidence = pile.variant === 'rising' ? 'confirmed' : 'likely';
  const figures = pile.waitMs < 0.1 * meanE2elMsOf(metrics) ? (['ttft'] as const) : (['ttft', 'e2el'] as const);
  return {
    confidence: isGuess ? 'possible' : confidence,
    facts: { ...pile, atOnce, isRateKnown: !seemsSo },
    actions: [rateBelow(figureOf(metrics, 'request_throughput'))],
    effects: [{ figures, verdict: 'caution', reads: 'high' }],
  };
};
