// Whether one point of a sweep met its limits.
import { outcomeOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Setup, SweepSetup } from '../../record/run.js';
import type { Analysis } from '../analyse.js';
import { abandonedTurnsOf, arrivalShareOf, conversationCountsOf, conversationSpansMsOf } from '../conversations.js';
import { e2elMsOf, lastTokenMsOf } from '../latency.js';
import { breaks, hasGoodputLimits, LIMITED, type Limited, READINGS } from '../metrics.js';
import { peakConcurrency } from '../peaks.js';
import { sampleOf, sortedOf } from '../sorted.js';
import { median, percentile } from '../statistics.js';

/**
 * - `overloaded`: stopped early, with far more misses than allowed
 * - `queue-growing`: within the limits, but only because it ended
 * - `too-short`: within the limits, but it never held its load
 * - `measured`: there are no limits to meet
 */
export type Verdict = 'met' | 'missed' | 'overloaded' | 'queue-growing' | 'too-short' | 'unfinished' | 'measured';

export interface Point {
  analysis: Analysis;
  load: number;
  verdict: Verdict;
  /** Absent: it settles nothing. */
  passed?: boolean;
  /** The share of the planned requests that succeeded within every limit. */
  attainment?: number;
  /** Requests that failed or broke a limit. */
  missed: RequestRecord[];
  /** Each latency of the successes, at the percentile that `--attainment` names. */
  latencyMs: Partial<Record<Limited, number>>;
  hint?: number;
}

/** A rate is held only once requests have come for several times as long as one lasts. */
export const MIN_LIFETIMES = 3;
/** Seconds of wait gained each second. It is also the share by which the rate exceeds what is served. */
const MIN_GROWTH = 0.03;
const MIN_RISE_MS = 50;
const MIN_MISSES_TO_STOP = 8;

export function isMiss(request: RequestRecord, limits: Setup['goodputMs']): boolean {
  const outcome = outcomeOf(request);
  return outcome === 'succeeded' ? LIMITED.some((metric) => breaks(request, metric, limits)) : outcome === 'failed';
}

export function allowedMisses(planned: number, attainment: number): number {
  // 10 × (1 - 0.9) is just under 1 in floating point.
  return Math.floor(planned * (1 - attainment) + 1e-9);
}

/** It can no longer pass, it is not close, and enough has ended to show why. */
export function isPlainlyOverloaded(misses: number, ended: number, planned: number, attainment: number): boolean {
  const isLost = misses > allowedMisses(planned, attainment);
  return isLost && misses >= Math.max(MIN_MISSES_TO_STOP, ended / 4) && ended < planned;
}

/** The wait for a first token, from the due time, rose through every quarter of the plan. */
function isQueueGrowing(requests: readonly RequestRecord[]): boolean {
  const timed = requests.flatMap(({ dueMs, firstTokenMs, endMs }) => {
    const answeredMs = firstTokenMs ?? endMs;
    return dueMs === undefined || answeredMs === undefined ? [] : { dueMs, waitMs: answeredMs - dueMs };
  });
  if (timed.length < 8) return false;
  const quarters = [0, 1, 2, 3].map((i) => timed.slice((i * timed.length) / 4, ((i + 1) * timed.length) / 4));
  const mediansOf = (key: 'dueMs' | 'waitMs') =>
    quarters.map((part) => median(part.map((one) => one[key]))) as [number, number, number, number];
  const [waits, dues] = [mediansOf('waitMs'), mediansOf('dueMs')];
  const riseMs = waits[3] - waits[0];
  const isSteady = waits[2] > Math.max(waits[0], waits[1]) && waits[3] > waits[2] && waits[2] - waits[0] > riseMs / 5;
  return isSteady && riseMs >= Math.max(MIN_RISE_MS, MIN_GROWTH * (dues[3] - dues[0]));
}

/** A load counts conversations where there are any, and else requests. */
export function arrivalsOf(analysis: Analysis): number {
  return conversationCountsOf(analysis).planned || analysis.counts.planned;
}

/** How long one arrival stays. */
export function lifetimeMsOf(analysis: Analysis): number {
  return median(conversationSpansMsOf(analysis)) || median(sampleOf(analysis.succeeded, e2elMsOf)) || 0;
}

function verdictOf(analysis: Analysis, load: number, misses: number, { axis, attainment }: SweepSetup): Verdict {
  const { run, counts, succeeded } = analysis;
  if (run.end?.stopped === 'overloaded') return 'overloaded';
  // A turn that a failure left unsent is a miss, and no sign of an interruption.
  const abandoned = abandonedTurnsOf(analysis).length;
  if (!run.end || run.end.stopped || counts.unfinished > abandoned) return 'unfinished';
  if (!hasGoodputLimits(run.setup)) return 'measured';
  if (misses + abandoned > allowedMisses(counts.planned, attainment)) return 'missed';
  if (axis === 'concurrency') return arrivalsOf(analysis) < load ? 'too-short' : 'met';
  // Later turns are due when the server lets them be, and have longer prompts.
  if (isQueueGrowing(succeeded.filter(({ turn = 1 }) => turn === 1))) return 'queue-growing';
  return (1000 * arrivalsOf(analysis)) / load < MIN_LIFETIMES * lifetimeMsOf(analysis) ? 'too-short' : 'met';
}

/** The most answers that streamed at once. */
export function streamingOf({ measured }: Analysis): number | undefined {
  return peakConcurrency(measured, ({ firstTokenMs }) => firstTokenMs, lastTokenMsOf);
}

/** What the server took on, where that is less than it was offered. */
function hintOf(analysis: Analysis, load: number, { axis }: SweepSetup): number | undefined {
  if (axis === 'concurrency') {
    const running = streamingOf(analysis);
    return running !== undefined && running < load ? running : undefined;
  }
  const endsMs = sortedOf(analysis.succeeded, ({ endMs }) => endMs);
  const served = (1000 * arrivalShareOf(analysis) * (endsMs.length - 1)) / ((endsMs.at(-1) ?? 0) - (endsMs[0] ?? 0));
  return endsMs.length >= 4 && served < 0.9 * load ? served : undefined;
}

const PASSED: Partial<Record<Verdict, boolean>> = {
  met: true,
  missed: false,
  overloaded: false,
  'queue-growing': false,
};

export function pointOf(analysis: Analysis, sweep: SweepSetup): Point {
  const { run, measured, succeeded, counts } = analysis;
  const { goodputMs, maxConcurrency, requestRate } = run.setup;
  const load = (sweep.axis === 'concurrency' ? maxConcurrency : requestRate) ?? Infinity;
  const missed = measured.filter((request) => isMiss(request, goodputMs));
  const verdict = verdictOf(analysis, load, missed.length, sweep);
  const good = succeeded.length + counts.failed - missed.length;
  const latencies = LIMITED.map((metric): [Limited, number] => [
    metric,
    percentile(sampleOf(succeeded, READINGS[metric]), 100 * sweep.attainment),
  ]);
  return {
    analysis,
    load,
    verdict,
    passed: PASSED[verdict],
    attainment: hasGoodputLimits(run.setup) && counts.planned > 0 ? good / counts.planned : undefined,
    missed,
    latencyMs: Object.fromEntries(latencies.filter(([, ms]) => Number.isFinite(ms))),
    hint: PASSED[verdict] === false ? hintOf(analysis, load, sweep) : undefined,
  };
}
