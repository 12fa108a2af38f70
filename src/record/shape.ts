// Checks on what a record's lines hold, so that no damaged file reaches the analysis. They are plain loops because
// they run on every request of a million. A field added to a type must be added to its table here, or it won't compile.

import { isObject } from '../json/values.js';
import type { LogFacts, ServerEvent } from './event.js';
import type { ImportedRequest, RequestRecord, SeenLoop, ServerTimings, TransportError, Usage } from './request.js';
import type {
  ClientLoad,
  ClockOffset,
  MergedShard,
  RampUp,
  RunEnd,
  ServerFacts,
  Setup,
  Shard,
  SweepSetup,
  Workload,
} from './run.js';
import { type Counters, HISTOGRAMS, type Histogram, type Rates, type ServerSample } from './sample.js';
import { MAX_SHARDS } from './share.js';

/** Gives `undefined` for a sound value, else the path to the fault inside it: '' for the value itself. */
type Check = (value: unknown) => string | undefined;

/** The range of a `Date`. Sums of such times stay finite. */
export const MAX_TIME_MS = 8.64e15;
/** The most requests that one process may send in a run. */
export const MAX_REQUESTS = 5_000_000;
/** Over all shards, and in evidence. The analysis lists every planned request, so a damaged count must not exhaust the memory. */
export const MAX_PLANNED = 20_000_000;

function where(isSound: (value: unknown) => boolean): Check {
  return (value) => (isSound(value) ? undefined : '');
}

const between = (low: number, high: number) => where((n) => typeof n === 'number' && n >= low && n <= high);
const countUpTo = (high: number) => where((n) => Number.isInteger(n) && (n as number) >= 0 && (n as number) <= high);
const oneOf = (...words: string[]) => where((word) => words.includes(word as string));
const text = where((value) => typeof value === 'string');
const flag = where((value) => typeof value === 'boolean');
const number = where(Number.isFinite);
const time = between(-MAX_TIME_MS, MAX_TIME_MS);
const amount = between(0, Number.MAX_VALUE);
const count = countUpTo(Number.MAX_SAFE_INTEGER);

function listOf(check: Check): Check {
  return (list) => {
    if (!Array.isArray(list)) return '';
    const at = list.findIndex((item) => check(item) !== undefined);
    return at < 0 ? undefined : `[${at}]${check(list[at])}`;
  };
}

/** Unknown keys pass. A `null` means the same as an absent key, and is removed, unless the key is `nullable`. */
function fields<T>(checks: Record<keyof T, Check>, required: (keyof T)[] = [], nullable: (keyof T)[] = []): Check {
  const table = Object.entries<Check>(checks);
  return (object) => {
    if (!isObject(object)) return '';
    for (const [key, check] of table) {
      const value = object[key];
      if (value === undefined || value === null) {
        if (required.includes(key as keyof T)) return `.${key}`;
        if (value === null && !nullable.includes(key as keyof T)) delete object[key];
        continue;
      }
      const fault = check(value);
      if (fault !== undefined) return `.${key}${fault}`;
    }
    return undefined;
  };
}

/** `gapsUs` is checked as it is converted. */
export const requestFault = fields<Omit<RequestRecord, 'gapsMs' | 'digest'>>(
  {
    id: text,
    phase: oneOf('measured', 'ready-check', 'warmup', 'recheck'),
    index: countUpTo(MAX_PLANNED),
    conversation: count,
    turn: count,
    line: count,
    item: count,
    promptHash: number,
    modelHash: number,
    promptTokens: count,
    maxTokens: number,
    countedOutputTokens: count,
    dueMs: time,
    startMs: time,
    connectedMs: time,
    sentMs: time,
    headersMs: time,
    firstTokenMs: time,
    endMs: time,
    idleMs: time,
    status: count,
    headers: where((headers) => isObject(headers) && Object.values(headers).every((v) => typeof v === 'string')),
    errorBody: text,
    transportError: fields<TransportError>(
      {
        kind: oneOf('connect', 'tls', 'proxy', 'closed', 'timeout', 'malformed', 'stopped', 'unknown'),
        code: text,
        message: text,
      },
      ['kind', 'message'],
    ),
    finishReason: text,
    done: flag,
    unstreamed: flag,
    pooledInputs: count,
    longestInputTokens: count,
    adapter: text,
    // A server's numbers are stored as it gave them, so an odd one must not make the record unreadable.
    usage: fields<Usage>({ promptTokens: number, completionTokens: number, cachedTokens: number }),
    serverTimings: fields<ServerTimings>({ queueMs: number, prefillMs: number, decodeMs: number }),
    text,
    reasoning: text,
    loop: fields<SeenLoop>(
      {
        inReasoning: flag,
        startToken: count,
        passageTokens: count,
        repeats: count,
        exact: flag,
        atMs: time,
        stopped: flag,
        passage: text,
      },
      ['inReasoning', 'startToken', 'passageTokens', 'repeats', 'exact', 'atMs', 'stopped'],
    ),
    body: where(isObject),
    ignoreEos: flag,
    imported: fields<ImportedRequest>({ succeeded: flag, error: text, outputTokens: count, unplaced: flag }, [
      'succeeded',
    ]),
  },
  ['id', 'phase', 'index'],
);

type Overflow = NonNullable<Workload['overflow']>;

const workloadFault = fields<Workload>({
  dataset: text,
  path: text,
  tokenizer: text,
  tokenSource: oneOf('local', 'server', 'hub', 'estimate'),
  inputLen: number,
  outputLen: number,
  prefixLen: number,
  rangeRatio: number,
  rangeFloor: number,
  batchSize: count,
  lines: listOf(count),
  turns: listOf(count),
  droppedRows: count,
  repeatedRows: count,
  mediaItems: count,
  sharedShare: number,
  ownTiming: flag,
  overflow: fields<Overflow>(
    {
      action: oneOf('skip', 'truncate'),
      prompts: listOf(fields<Overflow['prompts'][number]>({ line: count, promptTokens: count }, ['promptTokens'])),
    },
    ['action', 'prompts'],
  ),
});

const rampUpFault = fields<RampUp>({ strategy: oneOf('linear', 'exponential'), startRps: amount, endRps: amount }, [
  'strategy',
  'startRps',
  'endRps',
]);

const shardFields = fields<Shard>(
  {
    index: count,
    count: countUpTo(MAX_SHARDS),
    plan: text,
    planned: countUpTo(MAX_PLANNED),
    requestRate: amount,
    rampUp: rampUpFault,
    maxConcurrency: count,
    serverClock: fields<ClockOffset>({ lowMs: time, highMs: time }, ['lowMs', 'highMs']),
  },
  ['index', 'count'],
  ['requestRate', 'maxConcurrency'],
);
const isDealable = ({ index, count, maxConcurrency }: Shard) => index < count && (maxConcurrency ?? count) >= count;
const shardFault: Check = (shard) => shardFields(shard) ?? (isDealable(shard as Shard) ? undefined : '.count');

const setupFault = fields<Setup>(
  {
    epochMs: time,
    backend: text,
    url: text,
    proxy: text,
    model: text,
    modelId: text,
    planned: countUpTo(MAX_PLANNED),
    durationMs: amount,
    thinkMs: amount,
    requestIdPrefix: text,
    isolation: oneOf('cache-off', 'reset', 'salt', 'no-reuse', 'seed', 'none'),
    sweep: fields<SweepSetup>(
      { id: text, axis: oneOf('concurrency', 'rate'), attainment: between(0, 1), loads: listOf(amount) },
      ['id', 'axis', 'attainment'],
    ),
    watched: flag,
    seed: number,
    requestRate: amount,
    burstiness: amount,
    rampUp: rampUpFault,
    startAtMs: time,
    shard: shardFault,
    shards: listOf(fields<MergedShard>({ state: text, startMs: time, skewMs: time }, ['state'])),
    maxConcurrency: count,
    requestTimeoutMs: amount,
    ignoreEos: flag,
    goodputMs: fields<NonNullable<Setup['goodputMs']>>({ ttft: amount, tpot: amount, e2el: amount }),
    percentileMetrics: listOf(oneOf('ttft', 'tpot', 'itl', 'e2el')),
    percentiles: listOf(between(0, 100)),
    workload: workloadFault,
  },
  [],
  ['requestRate', 'burstiness', 'maxConcurrency'],
);

const serverFault = fields<ServerFacts>({
  kind: oneOf('vllm', 'sglang', 'llama.cpp', 'tgi', 'ollama', 'tensorrt-llm'),
  version: text,
  simulated: flag,
  models: listOf(text),
  maxModelLen: number,
  maxNumSeqs: number,
  kvCacheTokens: number,
  prefixCaching: flag,
  flags: where(isObject),
});

export const newsFault = fields({ server: serverFault, sinceMs: time }, ['server']);

export const runFault = fields({ setup: setupFault, server: serverFault }, ['setup', 'server']);

const share = between(0, 1);
const totals = where((object) => isObject(object) && Object.values(object).every((n) => amount(n) === undefined));
const bucket = where((pair) => Array.isArray(pair) && pair.length === 2 && pair.every(Number.isFinite));
const histogramFault = fields<Histogram>({ count: amount, sum: amount, buckets: listOf(bucket) }, ['count', 'sum']);

export const sampleFault = fields<ServerSample & { server: ServerFacts }>(
  {
    atMs: time,
    untimed: flag,
    engine: text,
    missed: text,
    leftOut: count,
    running: amount,
    waiting: amount,
    kvUsage: share,
    counters: fields<Counters>({
      promptTokens: amount,
      generationTokens: amount,
      preemptions: amount,
      prefixQueryTokens: amount,
      prefixHitTokens: amount,
      finished: totals,
      responses: totals,
    }),
    rates: fields<Rates>({ promptTokensPerSecond: amount, generationTokensPerSecond: amount, prefixHitRate: share }),
    histograms: fields(Object.fromEntries(HISTOGRAMS.map((name) => [name, histogramFault]))),
    server: serverFault,
  },
  ['atMs'],
);

// A kind from a later version passes, and no rule reads it.
const eventFault = fields<ServerEvent>(
  {
    kind: text,
    atMs: time,
    line: count,
    count,
    requestId: text,
    status: count,
    text,
    promptTokens: number,
    outputTokens: number,
    maxTokens: number,
  },
  ['kind'],
);

export const logFault = fields(
  {
    log: fields<LogFacts>({
      name: text,
      wallClockMs: time,
      unaligned: flag,
      firstMs: time,
      lastMs: time,
      hasYear: flag,
      unstamped: flag,
      thinned: flag,
      flags: where((flags) => isObject(flags) && Object.values(flags).every((v) => typeof v === 'string')),
    }),
    events: listOf(eventFault),
    server: serverFault,
    samples: listOf(sampleFault),
  },
  ['log', 'events', 'server'],
);

const pauseFault = fields({ atMs: time, durationMs: amount }, ['atMs', 'durationMs']);
const threadFault = fields({ busy: share, meanLagMs: amount, p99LagMs: amount }, ['busy', 'meanLagMs', 'p99LagMs']);
const clientFault = fields<ClientLoad>(
  {
    busy: share,
    meanLagMs: amount,
    p99LagMs: amount,
    pauses: listOf(pauseFault),
    cores: count,
    threads: listOf(threadFault),
    lostThreads: count,
  },
  ['busy', 'meanLagMs', 'p99LagMs', 'pauses'],
);

export const endFault = fields<RunEnd>(
  {
    startMs: time,
    endMs: time,
    stopped: oneOf('interrupted', 'cannot-run', 'overloaded', 'limit'),
    serverAlive: flag,
    planned: countUpTo(MAX_PLANNED),
    repeatedRows: count,
    client: clientFault,
  },
  ['startMs', 'endMs'],
);
