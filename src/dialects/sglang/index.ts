import { asLimit, asString } from '../../json/values.js';
import { type Dialect, type ReadFacts, serve } from '../dialect.js';
import { vllmRoutes } from '../vllm/tokenize.js';
import { SGLANG_COMMAND } from './command.js';
import { SGLANG_LOG } from './log.js';

const readFacts: ReadFacts = async (get) => {
  // A current server logs a warning at each use of the older route.
  const info = (await get('/server_info')) ?? (await get('/get_server_info'));
  return {
    version: asString(info?.version),
    maxModelLen: asLimit(info?.context_length),
    maxNumSeqs: asLimit(info?.max_running_requests),
  };
};

export const SGLANG: Dialect = {
  kind: 'sglang',
  name: 'SGLang',
  article: 'an',
  defaultPort: 30_000,
  signs: { owner: 'sglang', serverHeader: null, ownRoute: false },
  readFacts,
  tokenize: vllmRoutes,
  prefixCache: { reset: { route: '/flush_cache', isDone: () => true, also: [] }, saltField: null, reuseField: null },
  // An adapter's name is written BASE:ADAPTER.
  models: { hubNames: true, defaultTag: null, adaptersByName: true, load: null },
  command: SGLANG_COMMAND,
  log: SGLANG_LOG,
  settings: {
    context: { name: '--context-length' },
    running: { name: '--max-running-requests' },
    stepTokens: { name: '--chunked-prefill-size' },
    batchTokens: { name: '--chunked-prefill-size' },
    memoryShare: { name: '--mem-fraction-static', most: 1 },
    apiProcesses: { name: '--tokenizer-worker-num' },
    keepAlive: { name: 'SGLANG_TIMEOUT_KEEP_ALIVE' },
  },
  remedies: {
    moreCache: [[serve('--kv-cache-dtype', 'fp8_e4m3')], [serve('--mem-fraction-static')]],
    // Unless chunks are mixed, it prefills them all before the next decode step.
    smallerSteps: { tokens: 512, also: [serve('--enable-mixed-chunk', true)] },
    lessMemory: ['memoryShare', 'running'],
    noGraphs: [serve('--disable-decode-cuda-graph', true), serve('--disable-prefill-cuda-graph', true)],
    noPrefixCache: [serve('--disable-radix-cache', true)],
    // --log-requests would log whole prompts and answers.
    logRequests: null,
    reportCachedTokens: [serve('--enable-cache-report', true)],
    chatTemplate: [serve('--chat-template')],
    embed: [serve('--is-embedding', true)],
    // A cross-encoder needs --is-embedding, and a decoder such as Qwen3-Reranker fails with it.
    rerank: null,
  },
  countsEveryStep: false,
  preempts: true,
  sendsHeadersBeforeQueue: false,
  servesInOrder: true,
  contextIsShared: false,
  cacheGrowsWithGpus: true,
  canForceLength: true,
  onOverflow: 'refuses',
  reusesConnections: true,
  needsMaxTokens: false,
  metrics: {
    prefixes: ['sglang:', 'sglang_'],
    values: {
      running: ['num_running_reqs'],
      waiting: ['num_queue_reqs'],
      kvUsage: ['token_usage'],
      promptTokens: ['prompt_tokens_total'],
      generationTokens: ['generation_tokens_total'],
      preemptions: ['num_retracted_requests_total'],
      prefixQueryTokens: ['prompt_tokens_total'],
      prefixHitTokens: ['cached_tokens_total'],
      generationTokensPerSecond: ['gen_throughput'],
      prefixHitRate: ['cache_hit_rate'],
    },
    histograms: {
      ttftMs: ['time_to_first_token_seconds'],
      itlMs: ['inter_token_latency_seconds', 'time_per_output_token_seconds'],
      tpotMs: ['request_time_per_output_token_seconds'],
      e2elMs: ['e2e_request_latency_seconds'],
      queueMs: ['queue_time_seconds'],
      promptTokens: ['prompt_tokens_histogram'],
      generationTokens: ['generation_tokens_histogram'],
    },
    finished: { num_requests_total: 'unknown', num_aborted_requests_total: 'abort' },
    cache: { name: 'max_total_num_tokens', factsOf: ({ value }) => ({ kvCacheTokens: value }) },
  },
  objections: [],
  overflows: [
    ["input ({P} tokens) is longer than the model's context length ({L} tokens)"],
    [
      'context length of {L} tokens. You requested a total of {n} tokens: {P} tokens from the input messages and {O} tokens',
    ],
    [
      'context length is {L} tokens on this server. You requested a total of {n} tokens: {P} tokens from the input messages and {O} tokens',
    ],
    ['is too large: {O}...supports at most {L} completion tokens'],
    ['Input length ({P} tokens) exceeds the maximum allowed length ({L} tokens)', { promptOnly: true }],
  ],
};
