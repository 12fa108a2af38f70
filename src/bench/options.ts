import type { Address, Backend } from '../client/api.js';
import type { MetricsSource } from '../client/scrape.js';
import type { Setup } from '../record/run.js';
import type { Share } from '../record/share.js';
import type { ArrivalOptions, WorkloadOptions } from '../workload/options.js';
import type { LoraOptions } from './adapters.js';

export const OVERFLOW_ACTIONS = ['send', 'skip', 'truncate', 'stop'] as const;
export const RECHECK_MODES = ['auto', 'all', 'none'] as const;

export interface PoolingOptions {
  batchSize: number;
  /** For `random-rerank`. A reranker reads the query with each document; an embedding model reads it once. */
  query?: 'paired' | 'apart';
}

/** One run, as plain data. */
export interface BenchOptions
  extends Pick<Setup, 'goodputMs' | 'startAtMs' | 'percentileMetrics' | 'percentiles' | 'sweep'> {
  address: Address;
  backend: Backend;
  /** The generation route's path under `address.baseUrl`. */
  endpoint: string;
  /** Absent: the first model that the server lists. */
  model?: string;
  servedModelName?: string;
  /** A folder, a file or a hub name. */
  tokenizer?: string;
  /** Load no local tokenizer: ask the server, else estimate. */
  skipTokenizerInit: boolean;
  workload: WorkloadOptions;
  /** Present with a pooling backend. */
  pooling?: PoolingOptions;
  lora?: LoraOptions;
  arrivals: ArrivalOptions;
  maxConcurrency?: number;
  /** Threads that send and read. Absent: the main thread does. */
  workers?: number;
  /** Send for this long, or until `maxPrompts` are sent if that is sooner. It replaces `workload.numPrompts`. */
  duration?: { ms: number; maxPrompts?: number };
  /** Send only this share. The count, rate, cap and warm-ups stay those of the whole run. */
  shard?: Share;
  numWarmups: number;
  /** For whoever repeats the run. Absent: once. */
  numRuns?: number;
  /** How long to wait for a server that is not ready yet. */
  readyCheckTimeoutMs: number;
  requestTimeoutMs: number;
  onOverflow: (typeof OVERFLOW_ACTIONS)[number];
  requestIdPrefix: string;
  /** Set by `freshRun` for one of several runs. `withColdCache` adds the rest. */
  series?: { number: number; isolation?: Setup['isolation']; arrivalSeed?: number };
  ignoreEos: boolean;
  /** Sampling flags and `--extra-body`, merged over the body. */
  extraBody: Record<string, unknown>;
  /** Call `/start_profile` and `/stop_profile` around the run. */
  profile: boolean;
  /** Absent: no scraping. `expected`: the user named the place, so finding nothing there deserves a warning. */
  metrics?: MetricsSource & { expected?: boolean };
  /** For whoever supplies `RunContext.chooseRechecks`. */
  recheck?: (typeof RECHECK_MODES)[number];
}
