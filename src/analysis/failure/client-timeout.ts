import type { RequestRecord } from '../../record/request.js';
import { figureOf } from '../bias/totals.js';
import type { Evidence } from '../evidence.js';
import { causesIf } from '../finding.js';
import { type Range, rangeOf, rangeOver } from '../sorted.js';
import { type AbortFacts, inferFromAborts } from './aborts.js';
import { SHORTEST_TIMEOUT_MS } from './arithmetic.js';
import { codeOf, type Failure, isTraced, silenceMsOf, spanOfAll, tokensOf } from './failure.js';
import { type Argument, benchFlag, byEpisode, type FailureRule, standing } from './rule.js';

export interface TimedOutFacts {
  variant: 'timed-out';
  limitMs?: number;
  tokenless: number;
  /** The longest queue in the server's metrics meanwhile. */
  mostWaiting?: number;
  silent: number;
  silenceMs?: Range;
  streaming: number;
  tokens?: Range;
}

export interface HungUpFacts {
  variant: 'cancelled' | 'gave-up';
  tookMs: Range;
  tokens: Range;
  mostWaiting?: number;
  /** Each had the head of its reply, so asking for a stream changes nothing. */
  wereStreamed: boolean;
}

export type TimeoutFacts =
  TimedOutFacts | HungUpFacts | AbortFacts | { variant: 'stated' } | { variant: 'run-length'; runMs: number };

const BENCHMARK_TIMEOUT_MS = 6 * 3_600_000;
/** Nobody gives up on a server over a shorter silence. */
const PATIENCE_MS = 2000;
const LONGER_BY = 4;

/** The longest queue that the server showed while these were open. */
function mostWaitingOf(failures: Failure[], { timeline, run }: Evidence): number | undefined {
  const { fromMs, toMs } = spanOfAll(failures);
  const points = run.log?.unaligned ? [] : timeline.points.filter(({ atMs }) => atMs >= fromMs && atMs <= toMs);
  return rangeOver(points, ({ waiting }) => waiting)?.[1];
}

/** It was being served, or had only just asked: a user's stop button, and no trouble of the server's. */
export function wasCancelled(request: RequestRecord): boolean {
  return request.transportError?.code === 'APP_HUNG_UP' && silenceMsOf({ request }) < PATIENCE_MS;
}

/** The proxy saw who hung up, so this comes first: no pattern among the other failures may claim those. */
export const appHungUp: FailureRule<HungUpFacts> = {
  cause: 'client-timeout',
  explain(open, evidence) {
    const all = open.filter((one) => codeOf(one) === 'APP_HUNG_UP' && one.status === undefined);
    const waited = all.filter(({ request }) => !wasCancelled(request));
    const gaveUp = waited.length > 0;
    const argue = (failures: Failure[]): Argument<HungUpFacts> => ({
      confidence: 'confirmed',
      facts: {
        variant: gaveUp ? 'gave-up' : 'cancelled',
        tookMs: rangeOf(failures, ({ tookMs = 0 }) => tookMs),
        tokens: rangeOf(failures, tokensOf),
        mostWaiting: mostWaitingOf(failures, evidence),
        wereStreamed: failures.every(({ request }) => request.status !== undefined && !request.unstreamed),
      },
      ruledOut: ['stream-cut', 'server-error', ...causesIf(!gaveUp, 'engine-hang')],
      actions:
        gaveUp && failures.some((one) => !one.request.maxTokens) ? [{ on: 'request', setting: 'max_tokens' }] : [],
    });
    return gaveUp ? byEpisode(waited, evidence, argue) : standing(all, evidence, argue);
  },
};

function argueTimeout(failures: Failure[], evidence: Evidence): Argument<TimeoutFacts> {
  if (!failures.some(isTraced)) return { confidence: 'confirmed', facts: { variant: 'stated' } };
  const limitMs = evidence.run.setup.requestTimeoutMs ?? failures[0]?.tookMs;
  const begun = failures.filter(({ request }) => request.firstTokenMs !== undefined);
  const isSilent = (failure: Failure): boolean => silenceMsOf(failure) > (failure.tookMs ?? Infinity) / 4;
  const [silent, streaming] = [begun.filter(isSilent), begun.filter((one) => !isSilent(one))];
  return {
    confidence: 'confirmed',
    facts: {
      variant: 'timed-out',
      limitMs,
      tokenless: failures.length - begun.length,
      mostWaiting: mostWaitingOf(failures, evidence),
      silent: silent.length,
      silenceMs: rangeOver(silent, silenceMsOf),
      streaming: streaming.length,
      tokens: rangeOver(streaming, tokensOf),
    },
    actions: benchFlag(evidence, '--request-timeout', limitMs && Math.ceil((LONGER_BY * limitMs) / 1000)),
  };
}

export const clientTimeout: FailureRule<TimeoutFacts> = {
  cause: 'client-timeout',
  infer(losses, evidence) {
    const aborts = inferFromAborts(losses, evidence);
    if (aborts || !losses.count || losses.failures.length > 0) return aborts;
    // Requests that start together also time out together, which ends the run.
    const runMs = figureOf(evidence.metrics, 'duration') * 1000;
    const limitMs = [SHORTEST_TIMEOUT_MS, BENCHMARK_TIMEOUT_MS].find((ms) => runMs >= ms && runMs <= 1.01 * ms);
    if (limitMs === undefined) return undefined;
    return {
      confidence: limitMs === BENCHMARK_TIMEOUT_MS ? 'likely' : 'possible',
      facts: { variant: 'run-length', runMs },
    };
  },
  explain(open, evidence) {
    const timedOut = open.filter(({ request, status }) => request.transportError?.kind === 'timeout' && !status);
    return byEpisode(timedOut, evidence, argueTimeout);
  },
};
