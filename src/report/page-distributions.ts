import type { Analysis } from '../analysis/analyse.js';
import { describe, LATENCY_METRICS, latenciesOf } from '../analysis/metrics.js';
import { talliedOf } from '../analysis/tallied.js';
import type { Distribution } from './page-types.js';

const FIGURES = ['mean', 'median', 'p90', 'p95', 'p99'];
/** A logarithmic axis cannot reach the gap of 0 between two events of one packet. The first bin takes those. */
const LEAST_MS = 0.01;

/** With `weights`, each value of the sample stands for that many. */
function binsOf(sample: ArrayLike<number>, weights?: number[]): Pick<Distribution, 'edgesMs' | 'counts' | 'isLog'> {
  if (sample.length === 0) return { edgesMs: [], counts: [], isLog: false };
  let [low, high] = [Infinity, 0];
  for (let i = 0; i < sample.length; i++) {
    low = Math.min(low, sample[i] as number);
    high = Math.max(high, sample[i] as number);
  }
  const isLog = high > 20 * Math.max(low, LEAST_MS);
  if (isLog) low = Math.max(low, LEAST_MS);
  if (high - low < LEAST_MS) [low, high] = [Math.max(0, 0.9 * low), 1.1 * Math.max(high, LEAST_MS)];
  const counts = new Array<number>(sample.length < 200 && !weights ? 20 : 40).fill(0);
  const [from, to] = isLog ? [Math.log(low), Math.log(high)] : [low, high];
  const width = (to - from) / counts.length;
  for (let i = 0; i < sample.length; i++) {
    const ms = Math.max(low, sample[i] as number);
    const bin = Math.min(counts.length - 1, Math.floor(((isLog ? Math.log(ms) : ms) - from) / width));
    counts[bin] = (counts[bin] as number) + (weights?.[i] ?? 1);
  }
  const edgesMs = [...counts, 0].map((_, i) => (isLog ? Math.exp(from + i * width) : from + i * width));
  return { edgesMs, counts, isLog };
}

/** Over the requests that succeeded. With none on record, the figures are those that another tool gave. */
export function distributionsOf({ run, succeeded, metrics }: Analysis): Distribution[] {
  return LATENCY_METRICS.flatMap((metric) => {
    const sample = metric === 'itl' && run.tallies ? talliedOf(run.tallies) : latenciesOf(metric, succeeded, run.setup);
    const bins =
      'bins' in sample
        ? binsOf(
            sample.bins.map(([ms]) => ms),
            sample.bins.map(([, count]) => count),
          )
        : binsOf(sample);
    const source = bins.counts.length > 0 ? describe(metric, sample, [90, 95, 99]) : metrics;
    const figures = FIGURES.flatMap((name) => {
      const ms = source[`${name}_${metric}_ms`];
      return typeof ms === 'number' ? [[name, ms] as const] : [];
    });
    return figures.length === 0 ? [] : { metric, figuresMs: Object.fromEntries(figures), ...bins };
  });
}
