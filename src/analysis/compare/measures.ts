// The metrics that runs are compared by, and their spread over a series.
import type { Analysis } from '../analyse.js';
import { abandonedTurnsOf } from '../conversations.js';
import type { Figure } from '../finding.js';
import { LATENCY_METRICS } from '../metrics.js';
import { mean } from '../statistics.js';
import { sampleVariance } from './difference.js';
import { differingSettingsOf } from './obstacles.js';

export interface Measure {
  /** Its key in vLLM's result file. */
  key: string;
  figure: Figure;
}

const THROUGHPUTS: Measure[] = [
  { key: 'request_throughput', figure: 'throughput' },
  { key: 'request_goodput', figure: 'throughput' },
  { key: 'output_throughput', figure: 'throughput' },
];

/** A run with no successes has a throughput of 0, but no latency: the 0 in its summary only fills the place. */
export function valuesOf(runs: readonly Analysis[], key: string): number[] {
  const measured = key.endsWith('_ms') ? runs.filter(({ known }) => known.succeeded !== 0) : runs;
  return measured.flatMap(({ metrics }) => (Number.isFinite(metrics[key]) ? (metrics[key] as number) : []));
}

/** Those that any of the runs gives. */
export function measuresOf(runs: readonly Analysis[]): Measure[] {
  const keys = new Set(runs.flatMap(({ metrics }) => Object.keys(metrics)));
  const percents = [...new Set([...keys].flatMap((key) => /^p(\d+(?:\.\d+)?)_/.exec(key)?.[1] ?? []))]
    .filter((percent) => Number(percent) !== 50)
    .sort((a, b) => Number(a) - Number(b));
  const statistics = ['mean', 'median', ...percents.map((percent) => `p${percent}`)];
  const latencies = LATENCY_METRICS.flatMap((figure) =>
    statistics.map((name) => ({ key: `${name}_${figure}_ms`, figure })),
  );
  return [...THROUGHPUTS, ...latencies].filter(({ key }) => valuesOf(runs, key).length > 0);
}

/** A run that was interrupted or killed measured only part of its workload. One whose failures left turns unsent is whole. */
export function isPartial(analysis: Analysis): boolean {
  const { end, setup } = analysis.run;
  if (end?.stopped === 'cannot-run') return false;
  if (end?.stopped === 'interrupted' || end?.stopped === 'limit' || (!end && setup.durationMs !== undefined))
    return true;
  const unfinished = analysis.known.unfinished ?? 0;
  return unfinished > 0 && unfinished > abandonedTurnsOf(analysis).length;
}

export interface Spread extends Measure {
  runs: number;
  mean: number;
  /** The sample standard deviation between runs. */
  std: number;
  min: number;
  max: number;
}

function spreadOf(runs: readonly Analysis[]): Spread[] {
  return measuresOf(runs).flatMap((measure) => {
    const values = valuesOf(runs, measure.key);
    if (values.length < 2) return [];
    const range = { min: Math.min(...values), max: Math.max(...values) };
    return { ...measure, runs: values.length, mean: mean(values), std: Math.sqrt(sampleVariance(values)), ...range };
  });
}

/** The spread between the finished runs of `--num-runs`. Empty for runs that are no repeats of one test. */
export function seriesSpreadOf(analyses: readonly Analysis[]): Spread[] {
  const runs = analyses.filter((one) => !isPartial(one) && one.run.end?.stopped === undefined);
  const isSeries = runs.length > 1 && runs.every(({ run }) => run.setup.isolation);
  return isSeries && differingSettingsOf(runs).length === 0 ? spreadOf(runs) : [];
}
