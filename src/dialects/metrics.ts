// What a server calls the parts of a `ServerSample`.
import type { Series } from '../prometheus/parse.js';
import type { ServerFacts } from '../record/run.js';
import type { HistogramName, Rates } from '../record/sample.js';

export const GAUGES = ['running', 'waiting', 'kvUsage'] as const;
export const COUNTERS = [
  'promptTokens',
  'generationTokens',
  'preemptions',
  'prefixQueryTokens',
  'prefixHitTokens',
] as const;

type Value = (typeof GAUGES)[number] | (typeof COUNTERS)[number] | keyof Rates;

/** Names lack the prefix. Of several names, the first that the server has is used: some versions give old and new. */
export interface Metrics {
  /** Prometheus relabelling and some builds turn the colon into an underscore. */
  prefixes: string[];
  values: Partial<Record<Value, string[]>>;
  histograms: Partial<Record<HistogramName, string[]>>;
  /** Counters of ended requests, each with the reason to use where it has no `finished_reason` label. */
  finished: Record<string, string>;
  /** The series that tells of the KV cache. */
  cache: { name: string; factsOf(series: Series): Pick<ServerFacts, 'kvCacheTokens' | 'prefixCaching'> } | null;
}
