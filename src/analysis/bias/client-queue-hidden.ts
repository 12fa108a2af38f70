import { arrivalShareOf } from '../conversations.js';
import type { Evidence } from '../evidence.js';
import { isPaced, sendDelaysOf } from '../send-delays.js';
import { mean } from '../statistics.js';
import { type BiasRule, rateBelow } from './rule.js';
import { figureOf, meanE2elMsOf, meanInFlightOf } from './totals.js';

export interface ClientQueueFacts {
  /** The mean wait for a slot: timed, or inferred from the totals. */
  waitMs: number;
  isTimed: boolean;
  ttftMs: number;
  maxConcurrency: number;
  /** Requests a second. */
  offeredRate?: number;
  achievedRate: number;
}

export const MIN_WAIT_MS = 100;
const MIN_SHARE = 0.2;

/** With every slot busy (Little's law) the backlog grows evenly, so the mean wait is half of the last request's. */
function inferredWaitMs({ run: { setup }, metrics, counts }: Evidence, cap: number): number {
  const e2elMs = meanE2elMsOf(metrics);

  const count = counts.planned || counts.succeeded;
  // Poisson arrivals may take three standard deviations longer than their mean.
  const arrivalsMs = ((count + 3 * Math.sqrt(count)) / (setup.requestRate ?? Number.NaN)) * 1000;
  return meanInFlightOf(metrics) >= 0.8 * cap ? (figureOf(metrics, 'duration') * 1000 - e2elMs - arrivalsMs) / 2 : 0;
}

export const clientQueueHidden: BiasRule<ClientQueueFacts> = (evidence) => {
  const { run, measured, metrics } = evidence;
  const { maxConcurrency, requestRate } = run.setup;
  if (!maxConcurrency || !isPaced(run.setup)) return undefined;
  const { slotMs } = sendDelaysOf(measured, run.setup);
  const isTimed = slotMs.length > 0;
  const waitMs = isTimed ? mean(slotMs) : inferredWaitMs(evidence, maxConcurrency);
  const ttftMs = figureOf(metrics, 'mean_ttft_ms');
  if (!(waitMs >= Math.max(MIN_WAIT_MS, MIN_SHARE * ttftMs))) return undefined;

  const achievedRate = Number((figureOf(metrics, 'request_throughput') * arrivalShareOf(evidence)).toPrecision(3));
  const isMuchOfE2el = waitMs >= MIN_SHARE * meanE2elMsOf(metrics);
  return {
    confidence: isTimed ? 'confirmed' : 'likely',
    facts: { waitMs, isTimed, ttftMs, maxConcurrency, offeredRate: requestRate || undefined, achievedRate },
    actions: [rateBelow(achievedRate)],
    effects: [
      { figures: isMuchOfE2el ? ['ttft', 'e2el'] : ['ttft'], verdict: 'caution', reads: 'low' },
      { figures: ['throughput'], verdict: 'trusted' },
    ],
  };
};
