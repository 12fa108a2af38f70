import { asString } from '../../json/values.js';
import { type Dialect, serve } from '../dialect.js';
import { VLLM_COMMAND } from './command.js';
import { VLLM_LOG } from './log.js';
import { vllmRoutes } from './tokenize.js';

export const SUCCESS = /"success"\s*:\s*true/;

export const VLLM: Dialect = {
  kind: 'vllm',
  name: 'vLLM',
  article: 'a',
  defaultPort: 8000,
  signs: { owner: 'vllm', serverHeader: null, ownRoute: false },
  // It publishes `--max-num-seqs` only in development mode, so that stays unknown.
  readFacts: async (get) => ({ version: asString((await get('/version'))?.version) }),
  tokenize: vllmRoutes,
  prefixCache: {
    reset: {
      route: '/reset_prefix_cache',
      // It answers 200 with `success: false` while blocks are held. Older versions answer with no body.
      isDone: (text) => !text || SUCCESS.test(text),
      // Images are cached apart from the prompt's blocks.
      also: ['/reset_mm_cache', '/reset_encoder_cache'],
    },
    saltField: 'cache_salt',
    reuseField: null,
  },
  models: { hubNames: true, defaultTag: null, adaptersByName: true, load: null },
  command: VLLM_COMMAND,
  log: VLLM_LOG,
  settings: {
    context: { name: '--max-model-len' },
    running: { name: '--max-num-seqs' },
    // A small --max-num-batched-tokens lowers the default number of slots, and stops some vision models from starting.
    stepTokens: { name: '--long-prefill-token-threshold', withinContext: true },
    batchTokens: { name: '--max-num-batched-tokens', coversRunning: true },
    memoryShare: { name: '--gpu-memory-utilization', most: 1 },
    apiProcesses: { name: '--api-server-count' },
    keepAlive: { name: 'VLLM_HTTP_TIMEOUT_KEEP_ALIVE' },
  },
  remedies: {
    moreCache: [[serve('--kv-cache-dtype', 'fp8')], [serve('--gpu-memory-utilization')]],
    smallerSteps: { tokens: 512, also: [] },
    lessMemory: ['memoryShare', 'running'],
    noGraphs: [serve('--enforce-eager', true)],
    noPrefixCache: [serve('--no-enable-prefix-caching', true)],
    logRequests: [serve('--enable-log-requests', true)],
    reportCachedTokens: [serve('--enable-prompt-tokens-details', true)],
    chatTemplate: [serve('--chat-template')],
    embed: [serve('--runner', 'pooling')],
    rerank: [serve('--runner', 'pooling')],
  },
  countsEveryStep: true,
  preempts: true,
  sendsHeadersBeforeQueue: true,
  servesInOrder: true,
  contextIsShared: false,
  cacheGrowsWithGpus: true,
  canForceLength: true,
  onOverflow: 'refuses',
  reusesConnections: true,
  needsMaxTokens: false,
  metrics: {
    prefixes: ['vllm:', 'vllm_'],
    values: {
      running: ['num_requests_running'],
      waiting: ['num_requests_waiting'],
      kvUsage: ['kv_cache_usage_perc', 'gpu_cache_usage_perc'],
      promptTokens: ['prompt_tokens_total'],
      generationTokens: ['generation_tokens_total'],
      preemptions: ['num_preemptions_total'],
      prefixQueryTokens: ['prefix_cache_queries_total', 'gpu_prefix_cache_queries_total'],
      prefixHitTokens: ['prefix_cache_hits_total', 'gpu_prefix_cache_hits_total'],
      promptTokensPerSecond: ['avg_prompt_throughput_toks_per_s'],
      generationTokensPerSecond: ['avg_generation_throughput_toks_per_s'],
      prefixHitRate: ['gpu_prefix_cache_hit_rate'],
    },
    histograms: {
      ttftMs: ['time_to_first_token_seconds'],
      // Despite its name, the old one held each gap.
      itlMs: ['inter_token_latency_seconds', 'time_per_output_token_seconds'],
      tpotMs: ['request_time_per_output_token_seconds'],
      e2elMs: ['e2e_request_latency_seconds'],
      queueMs: ['request_queue_time_seconds', 'time_in_queue_requests'],
      prefillMs: ['request_prefill_time_seconds'],
      decodeMs: ['request_decode_time_seconds'],
      promptTokens: ['request_prompt_tokens'],
      generationTokens: ['request_generation_tokens'],
    },
    finished: { request_success_total: 'unknown' },
    cache: {
      name: 'cache_config_info',
      factsOf: ({ labels }) => ({
        kvCacheTokens: Number(labels.kv_cache_size_tokens) || Number(labels.num_gpu_blocks) * Number(labels.block_size),
        prefixCaching: /^(true|false)$/i.test(labels.enable_prefix_caching ?? '')
          ? /^t/i.test(labels.enable_prefix_caching ?? '')
          : undefined,
      }),
    },
  },
  objections: [{ to: 'items', words: /At most \d+ \w+\(s\) may be provided/, flags: ['--limit-mm-per-prompt'] }],
  overflows: [
    // vLLM 0.35 shortens the output to fit, and refuses only a prompt that is too long by itself.
    [
      'context length is {L} tokens. However, your prompt contains at least {P} input',
      { atLeast: true, promptOnly: true },
    ],
    ['context length is {L} tokens. However, your prompt contains {P} input', { promptOnly: true }],
    ['context length is {L} tokens. However, your prompt contains {n} characters', { promptOnly: true }],
  ],
};
