import type { Evidence } from '../evidence.js';
import { type Range, rangeOver } from '../sorted.js';
import { percentile } from '../statistics.js';
import { type Failure, isTraced, silenceMsOf, tokensOf, wasCut } from './failure.js';
import { stayedUp, TOGETHER_MS } from './outages.js';
import { MIN_TIMER_MS } from './proxy-interference.js';
import { type Argument, areIsolated, byEpisode, type FailureRule } from './rule.js';

export interface StreamCutFacts {
  /** Absent where the evidence keeps only the error. */
  tokens?: Range;
  tookMs?: Range;
  stayedUp?: boolean;
  /** What else fits: a server that stopped, or a gateway's timer. */
  doubt?: 'stop' | 'timer';
}

/** Signs that fall short of naming a timer: near-equal times, at different tokens or after a silence. */
function mayBeTimer(failures: Failure[], [fewest, most]: Range = [0, 0]): boolean {
  const tookMs = failures.map((failure) => failure.tookMs ?? 0);
  const isAlike = percentile(tookMs, 90) <= 1.2 * percentile(tookMs, 10) && percentile(tookMs, 10) >= MIN_TIMER_MS;
  return isAlike && (fewest < most || failures.every((failure) => silenceMsOf(failure) >= MIN_TIMER_MS));
}

function argue(failures: Failure[], evidence: Evidence): Argument<StreamCutFacts> {
  if (!failures.some(isTraced)) {
    const isRare = areIsolated(failures, evidence);
    return { confidence: isRare ? 'likely' : 'possible', facts: {}, ruledOut: isRare ? ['engine-died'] : [] };
  }
  const tokens = rangeOver(failures, tokensOf);
  const [firstMs = 0, lastMs = 0] = rangeOver(failures, ({ request }) => request.endMs) ?? [];
  const isUp = stayedUp(failures, evidence);
  const rival = !isUp && lastMs - firstMs < TOGETHER_MS ? 'stop' : mayBeTimer(failures, tokens) ? 'timer' : undefined;
  const doubt = failures.length > 1 ? rival : undefined;
  return {
    confidence: doubt ? 'possible' : isUp ? 'confirmed' : 'likely',
    facts: { tokens, tookMs: rangeOver(failures, ({ tookMs }) => tookMs), stayedUp: isUp, doubt },
    ruledOut: isUp ? ['engine-died'] : [],
  };
}

export const streamCut: FailureRule<StreamCutFacts> = {
  cause: 'stream-cut',
  explain(open, evidence) {
    const cuts = open.filter((failure) => wasCut(failure) && failure.request.status !== undefined);
    return byEpisode(cuts, evidence, argue);
  },
};
