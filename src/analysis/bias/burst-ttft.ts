import { inputTokensOf } from '../../record/outcome.js';
import type { Confidence } from '../bridge.js';
import { openingsOf } from '../conversations.js';
import type { Evidence } from '../evidence.js';
import { ttftMsOf } from '../latency.js';
import { duration, plural } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { median } from '../statistics.js';
import { figureOf, meanE2elMsOf, meanTokensOf } from './totals.js';

const MIN_WAIT_MS = 150;
const MIN_REQUESTS = 4;
/** A handful of requests is ordinary load, unless it makes a wait that a person would notice. */
const HANDFUL = 10;
const HANDFUL_WAIT_MS = 1000;

interface Pile {
  confidence: Confidence;
  waitMs: number;
  sentence: string;
}

function timedPile({ succeeded, metrics }: Evidence, ttfts: number[]): Pile | undefined {
  const typicalMs = median(ttfts);
  const quickestMs = ttfts.reduce((a, b) => Math.min(a, b));
  const waitMs = typicalMs - quickestMs;
  if (waitMs < Math.max(MIN_WAIT_MS, quickestMs)) return undefined;
  const third = Math.ceil(ttfts.length / 3);
  const firstMs = median(ttfts.slice(0, third));
  const lastMs = median(ttfts.slice(-third));
  if (lastMs - firstMs >= waitMs / 2) {
    const sentence = `TTFT rises with position: ${duration(firstMs)} for the first third, ${duration(lastMs)} for the last.`;
    return { confidence: 'confirmed', waitMs, sentence };
  }
  // With no order in it, the quickest may only have had a short prompt.
  const quickest = succeeded.find((request) => ttftMsOf(request) === quickestMs);
  const scale = Math.max(1, meanTokensOf(metrics, 'input') / ((quickest && inputTokensOf(quickest)) ?? Number.NaN));
  if (!(typicalMs >= 2 * scale * quickestMs)) return undefined;
  const sentence = `The quickest first token took ${duration(quickestMs)}, and the typical one ${duration(typicalMs)}.`;
  return { confidence: 'likely', waitMs, sentence };
}

function inferredPile({ metrics, counts }: Evidence): Pile | undefined {
  const waitMs = figureOf(metrics, 'mean_ttft_ms');
  const steps = waitMs / (metrics.median_itl_ms ?? figureOf(metrics, 'mean_tpot_ms'));
  // One prefill alone costs at most about a decode step for each 50 tokens.
  if (!(waitMs >= 2 * MIN_WAIT_MS && steps >= Math.max(5, meanTokensOf(metrics, 'input') / 50 || 0))) return undefined;
  const sentence = `A first token took ${duration(waitMs)} on average, as long as ${plural(Math.round(steps), 'decode step')}.`;
  return { confidence: counts.succeeded >= 20 ? 'likely' : 'possible', waitMs, sentence };
}

export const burstTtft: RunRule = {
  cause: 'burst-ttft',
  title: 'TTFT measures the queue that the test itself made',
  signal: `Most requests sent at once, and a median TTFT at least twice the quickest and ${MIN_WAIT_MS} ms above it (1 s for up to ${HANDFUL} requests).`,
  find(all) {
    const evidence = openingsOf(all);
    const { run, counts, succeeded, metrics } = evidence;
    const { requestRate, rampUp, maxConcurrency } = run.setup;
    const count = counts.planned || counts.succeeded;
    const atOnce = Math.min(count, maxConcurrency ?? Infinity);
    // With the rate unknown, requests that each last half of the run must have been in flight together.
    const seemsSo =
      requestRate === undefined && run.reported && meanE2elMsOf(metrics) >= 450 * figureOf(metrics, 'duration');
    const isBurst = (requestRate === null || requestRate === Infinity || seemsSo) && !rampUp && atOnce > count / 2;
    if (!isBurst || Math.min(atOnce, counts.succeeded) < MIN_REQUESTS) return undefined;
    const ttfts = succeeded.flatMap((request) => ttftMsOf(request) ?? []);
    const pile = ttfts.length >= MIN_REQUESTS ? timedPile(evidence, ttfts) : inferredPile(evidence);
    if (!pile || (atOnce <= HANDFUL && pile.waitMs < HANDFUL_WAIT_MS)) return undefined;
    const rate = Number((0.7 * figureOf(metrics, 'request_throughput')).toPrecision(2));
    return {
      summary: `${plural(atOnce, 'request')} went out at once, so TTFT mostly measures their queue`,
      confidence: seemsSo ? 'possible' : pile.confidence,
      evidence: [
        pile.sentence,
        ...(seemsSo ? ['The rate is not given, but a request lasted about half of the run or more.'] : []),
      ],
      fix: `use this run for throughput only; for latency, pass ${rate > 0 ? `--request-rate ${rate}` : 'a finite --request-rate'}.`,
      requests: [],
      effects: [
        {
          figures: pile.waitMs < 0.1 * meanE2elMsOf(metrics) ? ['ttft'] : ['ttft', 'e2el'],
          verdict: 'caution',
          reason: 'it includes the queue of the opening burst',
          reads: 'high',
        },
      ],
    };
  },
};
