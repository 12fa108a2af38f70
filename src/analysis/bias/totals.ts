// What the rules read from a run's figures alone, so that they also work on a bare summary.
import type { Setup } from '../../record/run.js';
import type { Metrics } from '../metrics.js';

/** NaN where the evidence gives no value, so that every comparison with it fails. */
export function figureOf(metrics: Metrics, key: string): number {
  return metrics[key] ?? Number.NaN;
}

export function meanTokensOf(metrics: Metrics, side: 'input' | 'output'): number {
  return figureOf(metrics, `total_${side}_tokens`) / figureOf(metrics, 'completed');
}

/** vLLM leaves E2EL out of its summary unless asked, but the other figures give it. */
export function meanE2elMsOf(metrics: Metrics): number {
  const decodeMs = (metrics.mean_tpot_ms ?? 0) * (meanTokensOf(metrics, 'output') - 1);
  return metrics.mean_e2el_ms ?? figureOf(metrics, 'mean_ttft_ms') + decodeMs;
}

/** How far a mean of uniform lengths may stray from its centre by chance, as a share: three standard errors. */
export function lengthNoiseOf({ workload }: Setup, count: number): number {
  return (3 * (workload?.rangeRatio ?? 0)) / Math.sqrt(3 * count);
}

/** SGLang and older vLLM draw lengths from ratio x length up to the length. The prompts' mean shows when they did. */
export function isDrawnBelow({ workload = {} }: Setup, metrics: Metrics): boolean {
  const { inputLen = Number.NaN, prefixLen = 0, rangeRatio = 0, tokenSource } = workload;
  const share = (meanTokensOf(metrics, 'input') - prefixLen) / inputLen;
  return tokenSource === undefined && rangeRatio < 0.9 && Math.abs(share - (1 + rangeRatio) / 2) < 0.1 && share < 0.95;
}

/** Little's law: the mean number of requests in flight. */
export function meanInFlightOf(metrics: Metrics): number {
  return (figureOf(metrics, 'request_throughput') * meanE2elMsOf(metrics)) / 1000;
}
