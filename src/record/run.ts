import type { LogFacts, ServerEvent } from './event.js';
import type { Reported } from './reported.js';
import type { RequestRecord } from './request.js';
import type { ServerSample } from './sample.js';
import type { Share } from './share.js';

/** Where the client's token counts came from. Only `estimate` is inexact by design. */
type TokenSource = 'local' | 'server' | 'hub' | 'estimate';

export type LatencyMetric = 'ttft' | 'tpot' | 'itl' | 'e2el';

export interface RampUp {
  strategy: 'linear' | 'exponential';
  startRps: number;
  endRps: number;
}

/** What kept a run of a series from the prefix cache that earlier runs filled. */
export type Isolation = 'cache-off' | 'reset' | 'salt' | 'no-reuse' | 'seed' | 'none';

/** What was sent. */
export interface Workload {
  dataset?: string;
  path?: string;
  tokenizer?: string;
  tokenSource?: TokenSource;
  /** Nominal lengths, where the flags give them. */
  inputLen?: number;
  outputLen?: number;
  prefixLen?: number;
  rangeRatio?: number;
  /** The range ratio of SGLang and older vLLM: lengths are drawn between this share of the nominal one and all of it. */
  rangeFloor?: number;
  /** Inputs in each pooling request, where there are several. `inputLen` is that of one. */
  batchSize?: number;
  /** The dataset line of each planned request, so that a killed run can still name the ones it never sent. */
  lines?: number[];
  /** The turns of each planned conversation, for the same purpose. Absent in a run of a set duration. */
  turns?: number[];
  /** Rows of the file that the dataset's own rules leave out. */
  droppedRows?: number;
  /** Requests that repeat a row because the file was short. */
  repeatedRows?: number;
  /** Images and videos inlined in the planned requests. Present, also as 0, when a dataset gave whole requests. */
  mediaItems?: number;
  /** The share of all prompt tokens that repeat the start of an earlier prompt, by the workload's design. */
  sharedShare?: number;
  /** The dataset gave each request's due time, and `Setup.requestRate` is their mean rate. */
  ownTiming?: boolean;
  /** Prompts too long for the server that `--on-overflow` took out of the plan or cut. */
  overflow?: { action: 'skip' | 'truncate'; prompts: { line?: number; promptTokens: number }[] };
}

export type SweepAxis = 'concurrency' | 'rate';

/** The sweep of which a run is one point. The point's load is its `maxConcurrency` or its `requestRate`. */
export interface SweepSetup {
  /** The same for every point. */
  id: string;
  axis: SweepAxis;
  /** The share of the planned requests that must succeed within `goodputMs`. */
  attainment: number;
  /** Absent in a search. */
  loads?: number[];
}

/** The server's clock is ahead of the client's by something between these. */
export interface ClockOffset {
  lowMs: number;
  highMs: number;
}

/** One machine's share of a run. The count, rate and cap here are the whole run's, and those in `Setup` its own. */
export interface Shard extends Share, Pick<Setup, 'planned' | 'requestRate' | 'rampUp'> {
  /** A digest of the whole plan. Absent when the shard stopped before it had one. */
  plan?: string;
  serverClock?: ClockOffset;
}

/** One shard of a merged run. */
export interface MergedShard {
  state: 'complete' | 'stopped' | 'missing';
  startMs?: number;
  /** How far its clock was ahead of the others': 0 when no skew showed, and absent when nothing could show it. */
  skewMs?: number;
}

/** What was asked for. An absent field is unknown, and `null` means "no limit". */
export interface Setup {
  /** The moment at which the run's clock reads 0, in milliseconds since 1970. */
  epochMs?: number;
  backend?: string;
  /** The generation URL, with no credentials. */
  url?: string;
  /** The proxy from the environment that requests went through, with no credentials. */
  proxy?: string;
  /** The name that requests carried. */
  model?: string;
  /** What `--model` named, or the served model's root, where that differs from `model`. */
  modelId?: string;
  planned?: number;
  /** Sending stopped after this long. `planned` then starts at 0, and grows with what the record shows came due. */
  durationMs?: number;
  /** Only in a multi-turn run, whose rate and cap count conversations: the wait from an answer to the next turn. */
  thinkMs?: number;
  /** A measured request's id is this prefix and its index. */
  requestIdPrefix?: string;
  seed?: number;
  isolation?: Isolation;
  /** Requests a second. */
  requestRate?: number | null;
  /** The shape of the gamma distribution of gaps; `null` gives even gaps. */
  burstiness?: number | null;
  rampUp?: RampUp;
  maxConcurrency?: number | null;
  requestTimeoutMs?: number;
  ignoreEos?: boolean;
  goodputMs?: Partial<Record<Exclude<LatencyMetric, 'itl'>, number>>;
  percentileMetrics?: LatencyMetric[];
  percentiles?: number[];
  workload?: Workload;
  sweep?: SweepSetup;
  /** When the measured part was to start, in milliseconds since 1970. */
  startAtMs?: number;
  shard?: Shard;
  /** Only in a run merged from shards, by their index. */
  shards?: MergedShard[];
  /** An app's own traffic and a live server, seen by `watch`: there is no plan, and no load of our choosing. */
  watched?: boolean;
}

/** What is known about the server. */
export interface ServerFacts {
  kind?: 'vllm' | 'sglang' | 'llama.cpp' | 'tgi' | 'ollama' | 'tensorrt-llm';
  version?: string;
  /** It says that it runs no real model. */
  simulated?: boolean;
  models?: string[];
  /** The most tokens that one request may hold, prompt and output together. */
  maxModelLen?: number;
  /** The most requests that run at once. */
  maxNumSeqs?: number;
  /** The size of one engine's KV cache. */
  kvCacheTokens?: number;
  prefixCaching?: boolean;
  /** The flags of its command, by their names with underscores. Keys are masked. */
  flags?: Reported['flags'];
}

type ThreadLoad = Pick<ClientLoad, 'busy' | 'meanLagMs' | 'p99LagMs'>;

/** The client's account of itself over the measured part. With `--workers`, each figure is the worst thread's. */
export interface ClientLoad {
  /** The share of the time that its thread was busy, from 0 to 1. */
  busy: number;
  /** How late its event loop ran. A stamp can be this late. */
  meanLagMs: number;
  p99LagMs: number;
  /** Its longest stretches without reading a socket. They look like stalls of every open stream. */
  pauses: { atMs: number; durationMs: number }[];
  /** The cores that the process could use. */
  cores?: number;
  /** With `--workers`: the main thread, which keeps the schedule, and then each worker that lived to the end. */
  threads?: ThreadLoad[];
  /** Workers that died. */
  lostThreads?: number;
}

/**
 * `cannot-run`: the server refused the first requests. `overloaded`: a sweep saw that its point had plainly failed.
 * `limit`: the client was near the most requests, or the most memory, that it could report on.
 */
export type StopReason = 'interrupted' | 'cannot-run' | 'overloaded' | 'limit';

/** How the measured part of a run ended. Absent when the process was killed. */
export interface RunEnd {
  /** From just before the first arrival wait until the last request ended. */
  startMs: number;
  endMs: number;
  /** Why the run stopped before its plan was done. */
  stopped?: StopReason;
  /** Whether the server still answered afterwards. Asked only when a request failed. */
  serverAlive?: boolean;
  /** In a run of a set duration: the requests that came due, and the prompts that repeated an earlier one. */
  planned?: number;
  repeatedRows?: number;
  client?: ClientLoad;
}

/** The gaps between the token events of many requests, in bins. It is derived as a record is read, and never stored. */
export interface GapTally {
  /** Of requests that ended one after another, about `stretchGaps` gaps in each. */
  stretches: { count: number; totalMs: number; bins: Uint32Array }[];
  stretchGaps: number;
  squaresMs2: number;
  leastMs: number;
  mostMs: number;
  /** Output tokens, by the whole seconds since `originMs`. */
  originMs: number;
  tokensBySecond: Map<number, number>;
}

/** All the evidence about one run. */
export interface Run {
  setup: Setup;
  /** As it last was. */
  server: ServerFacts;
  /** Only where a watched server came back with other settings: what it was until then, the earliest first. */
  earlierServers?: { untilMs: number; server: ServerFacts }[];
  /** Every phase, in the order in which they ended. */
  requests: RequestRecord[];
  /** Only in a run too long to hold its `gapsMs`: those of every measured success, in one tally for each shard. */
  tallies?: GapTally[];
  /** In order of time. */
  samples?: ServerSample[];
  /** From the server's log, in its order. */
  events?: ServerEvent[];
  log?: LogFacts;
  /** Present when another tool made the run. */
  reported?: Reported;
  end?: RunEnd;
}
