// The figures of vLLM's result file. docs/metrics.md gives each formula.

import { hasFullAccount, hasStartTimes } from '../record/holds.js';
import { inputTokensOf, knownOutputOf, outcomeOf } from '../record/outcome.js';
import { isPooling } from '../record/pooling.js';
import { roundMs } from '../record/precision.js';
import type { RequestRecord } from '../record/request.js';
import type { LatencyMetric, Run, Setup } from '../record/run.js';
import { e2elMsOf, lastTokenMsOf, tpotMsOf, ttftMsOf } from './latency.js';
import { peakConcurrency, peakTokensPerSecond } from './peaks.js';
import { sampleOf } from './sorted.js';
import { mean, percentilesInPlace, standardDeviation } from './statistics.js';
import { type Tallied, talliedOf } from './tallied.js';

/** `null` where the evidence gives no value. */
export type Metrics = Record<string, number | null>;

export const LATENCY_METRICS: readonly LatencyMetric[] = ['ttft', 'tpot', 'itl', 'e2el'];

/** The latency metrics that the summary and the result file show, in vLLM's fixed order. */
export function selectedMetricsOf({ percentileMetrics }: Setup): LatencyMetric[] {
  return LATENCY_METRICS.filter((metric) => percentileMetrics?.includes(metric) ?? metric !== 'e2el');
}

export function selectedPercentilesOf(setup: Setup): number[] {
  return setup.percentiles ?? [99];
}

/** Another tool's figures stand as it gave them, right or wrong. Its requests fill in only the latencies it left out. */
export function metricsOf(run: Run): Metrics {
  const own = measuredMetricsOf(run);
  if (hasFullAccount(run)) return own;
  const { succeeded, failed, metrics: given = {} } = run.reported ?? {};
  const isWhole = run.requests.length > 0 && run.requests.length >= (succeeded ?? 0);
  const metrics: Metrics = {};
  for (const [key, value] of Object.entries(own)) {
    metrics[key] = isWhole && (hasStartTimes(run) || /_ms$|_tokens$/.test(key)) && key !== 'failed' ? value : null;
  }
  for (const [key, value] of Object.entries({ completed: succeeded, failed, ...given })) {
    if (known(value) !== null) metrics[key] = known(value);
  }
  // With no success they print 0 for every latency.
  if (metrics.completed === 0) for (const key of Object.keys(metrics)) if (key.endsWith('_ms')) metrics[key] = null;
  return metrics;
}

/** Over the measured requests that succeeded. All four latency metrics are given, selected or not. */
function measuredMetricsOf(run: Run): Metrics {
  const measured = run.requests.filter((request) => request.phase === 'measured');
  const succeeded = measured.filter((request) => outcomeOf(request) === 'succeeded');
  const seconds = durationSecondsOf(run, measured);
  const perSecond = (total: number | null) => (total === null || seconds === null ? null : known(total / seconds));
  const inputTokens = totalOf(succeeded, inputTokensOf);
  const outputTokens = totalOf(succeeded, knownOutputOf);
  const inputs = totalOf(succeeded, ({ pooledInputs }) => pooledInputs);
  const percentiles = selectedPercentilesOf(run.setup);
  return {
    duration: seconds,
    completed: succeeded.length,
    failed: totalOf(measured, (request) => (outcomeOf(request) === 'failed' ? 1 : 0)),
    total_input_tokens: inputTokens,
    total_output_tokens: outputTokens,
    request_throughput: perSecond(succeeded.length),
    request_goodput: perSecond(countGood(succeeded, run.setup)),
    output_throughput: perSecond(outputTokens),
    total_token_throughput: perSecond(
      inputTokens === null || outputTokens === null ? null : inputTokens + outputTokens,
    ),
    max_output_tokens_per_s: outputTokens === null ? null : known(peakTokensPerSecond(succeeded, run.tallies)),
    max_concurrent_requests: known(peakConcurrency(succeeded)),
    ...(isPooling(run.setup) && {
      total_input_sequences: inputs,
      input_sequence_throughput: perSecond(inputs),
      total_output_tokens: null,
      output_throughput: null,
      max_output_tokens_per_s: null,
    }),
    ...describe('ttft', latenciesOf('ttft', succeeded, run.setup), percentiles),
    ...describe('tpot', latenciesOf('tpot', succeeded, run.setup), percentiles),
    ...describe('itl', run.tallies ? talliedOf(run.tallies) : pooledGapsMs(succeeded), percentiles),
    ...describe('e2el', latenciesOf('e2el', succeeded, run.setup), percentiles),
  };
}

/** A killed run has no end: it lasted from its earliest due or start time to the last moment on record. */
function durationSecondsOf({ end }: Run, measured: RequestRecord[]): number | null {
  if (end?.stopped === 'cannot-run' && measured.length === 0) return null;
  if (end) return end.endMs >= end.startMs ? roundMs(end.endMs - end.startMs) / 1000 : null;
  let fromMs = Infinity;
  let toMs = -Infinity;
  for (const request of measured) {
    fromMs = Math.min(fromMs, request.dueMs ?? Infinity, request.startMs ?? Infinity);
    toMs = Math.max(toMs, request.endMs ?? lastTokenMsOf(request) ?? -Infinity);
  }
  return toMs >= fromMs ? roundMs(toMs - fromMs) / 1000 : null;
}

function known(value: number | undefined): number | null {
  return Number.isFinite(value) ? (value as number) : null;
}

type Reading = (request: RequestRecord) => number | undefined;

/** A total with a part missing would read low, so it is unknown. */
function totalOf(requests: RequestRecord[], read: Reading): number | null {
  return known(requests.reduce((sum, request) => sum + (read(request) ?? Number.NaN), 0));
}

/** An infinite limit is none, which is also how the record stores it. */
export function hasGoodputLimits({ goodputMs }: Pick<Setup, 'goodputMs'>): boolean {
  return Object.values(goodputMs ?? {}).some(Number.isFinite);
}

export const LIMITED = ['ttft', 'tpot', 'e2el'] as const;
export type Limited = (typeof LIMITED)[number];
export const READINGS = { ttft: ttftMsOf, tpot: tpotMsOf, e2el: e2elMsOf };

/** As in vLLM, a request with no TPOT meets any limit on it. */
export function breaks(request: RequestRecord, metric: Limited, limits: Setup['goodputMs']): boolean {
  const limitMs = limits?.[metric] ?? Infinity;
  return limitMs < Infinity && (READINGS[metric](request) ?? (metric === 'tpot' ? 0 : Infinity)) > limitMs;
}

function countGood(succeeded: RequestRecord[], setup: Setup): number | null {
  if (!hasGoodputLimits(setup)) return null;
  return succeeded.filter((request) => !LIMITED.some((metric) => breaks(request, metric, setup.goodputMs))).length;
}

/** The requests that a run's TTFT is over. An app that asked for a whole answer saw no first token. */
export function firstTokenWitnessesOf(succeeded: RequestRecord[], { watched }: Setup): RequestRecord[] {
  return watched ? succeeded.filter(({ unstreamed }) => !unstreamed) : succeeded;
}

/** The values that a run's figures for one latency are over. A run with `tallies` has its ITL in those instead. */
export function latenciesOf(
  metric: LatencyMetric,
  succeeded: RequestRecord[],
  setup: Setup,
): Float32Array | Float64Array {
  if (metric === 'itl') return pooledGapsMs(succeeded);
  return sampleOf(metric === 'ttft' ? firstTokenWitnessesOf(succeeded, setup) : succeeded, READINGS[metric]);
}

/** A percentile of the gaps of a run's successes. */
export function gapPercentileMs({ run, succeeded }: { run: Run; succeeded: RequestRecord[] }, percent: number): number {
  const [ms] = run.tallies
    ? talliedOf(run.tallies).percentiles([percent])
    : percentilesInPlace(pooledGapsMs(succeeded), [percent]);
  return ms as number;
}

/** The only large allocation: 4 bytes a gap. */
function pooledGapsMs(requests: RequestRecord[]): Float32Array {
  const pool = new Float32Array(requests.reduce((count, { gapsMs }) => count + (gapsMs?.length ?? 0), 0));
  let count = 0;
  for (const { gapsMs } of requests) {
    if (!gapsMs) continue;
    pool.set(gapsMs, count);
    count += gapsMs.length;
  }
  return pool;
}

export function describe(
  metric: LatencyMetric,
  sample: Float32Array | Float64Array | Tallied,
  percents: number[],
): Metrics {
  const isTallied = 'bins' in sample;
  const centre = isTallied ? sample.meanMs : mean(sample);
  const spread = isTallied ? sample.deviationMs : standardDeviation(sample, centre);
  const wanted = [50, ...percents];
  const [middle, ...percentiles] = isTallied ? sample.percentiles(wanted) : percentilesInPlace(sample, wanted);
  const figures: [string, number | undefined][] = [
    ['mean', centre],
    ['median', middle],
    ['std', spread],
    ...percents.map((percent, i): [string, number | undefined] => [`p${percent}`, percentiles[i]]),
  ];
  return Object.fromEntries(figures.map(([name, value]) => [`${name}_${metric}_ms`, known(value)]));
}
