// What stands beside vLLM's figures. docs/metrics.md gives each method.

import { gapCountOf } from '../record/outcome.js';
import type { LatencyMetric } from '../record/run.js';
import type { Evidence } from './evidence.js';
import { BATCHES, type Batched, batchedOf, type Interval, intervalsOf, MIN_REQUESTS } from './intervals.js';
import { describe, LATENCY_METRICS, latenciesOf, type Metrics, READINGS, selectedPercentilesOf } from './metrics.js';
import { isPaced } from './send-delays.js';
import { sampleOf } from './sorted.js';
import { type SteadyState, steadyStateOf } from './steady-state.js';
import { talliedOf } from './tallied.js';

export interface Estimates {
  /** By the keys of `Metrics`; `null` where there are too few samples. */
  intervals: Record<string, Interval | null>;
  /** TTFT and E2EL with the wait before sending, by the keys of `Metrics`. Only a paced run has them. */
  fromDue?: Metrics;
  steadyState?: SteadyState;
}

/** Nothing when too few requests give a value. */
function batchesOf(metric: LatencyMetric, { run, succeeded }: Evidence): Batched | undefined {
  if (metric === 'itl' && run.tallies) {
    const tallied = talliedOf(run.tallies);
    return tallied.sizes.length < MIN_REQUESTS ? undefined : tallied;
  }
  const values = latenciesOf(metric, succeeded, run.setup);
  // How many values each request gives.
  const sizes = metric === 'itl' ? sampleOf(succeeded, (request) => gapCountOf(request) || undefined) : undefined;
  const requests = (sizes ?? values).length;
  if (requests < MIN_REQUESTS) return undefined;

  const ends: number[] = [];
  const batches = Math.min(BATCHES, requests);
  for (let i = 0, count = 0; i < requests; i++) {
    count += sizes?.[i] ?? 1;
    ends[Math.floor((i * batches) / requests)] = count;
  }
  return batchedOf(values, ends);
}

function intervalEntries(metric: LatencyMetric, evidence: Evidence): [string, Interval | null][] {
  const { run, metrics } = evidence;
  const named = [['median', 50] as const, ...selectedPercentilesOf(run.setup).map((p) => [`p${p}`, p] as const)];
  const keys = ['mean', ...named.map(([name]) => name)].map((name) => `${name}_${metric}_ms`);
  const sample = batchesOf(metric, evidence);
  if (!sample) return keys.map((key) => [key, null]);
  const { mean, percentiles } = intervalsOf(
    sample,
    named.map(([name, percent]) => ({ percent, value: metrics[`${name}_${metric}_ms`] ?? Number.NaN })),
  );
  return keys.map((key, i) => [key, i === 0 ? mean : (percentiles[i - 1] ?? null)]);
}

function fromDueOf({ run, succeeded }: Evidence): Metrics | undefined {
  const timed = succeeded.filter(({ dueMs, startMs }) => dueMs !== undefined && startMs !== undefined);
  if (!isPaced(run.setup) || timed.length === 0) return undefined;
  const figuresOf = (metric: 'ttft' | 'e2el'): Metrics => {
    const sample = sampleOf(timed, (request) => {
      const ms = READINGS[metric](request);
      return ms === undefined ? undefined : ms + Math.max(0, (request.startMs ?? 0) - (request.dueMs ?? 0));
    });
    return describe(metric, sample, selectedPercentilesOf(run.setup));
  };
  return { ...figuresOf('ttft'), ...figuresOf('e2el') };
}

export function estimatesOf(evidence: Evidence): Estimates {
  return {
    intervals: Object.fromEntries(LATENCY_METRICS.flatMap((metric) => intervalEntries(metric, evidence))),
    fromDue: fromDueOf(evidence),
    steadyState: steadyStateOf(evidence),
  };
}
