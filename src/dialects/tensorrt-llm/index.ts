import { asString } from '../../json/values.js';
import { type Dialect, serve } from '../dialect.js';

export const TENSORRT_LLM: Dialect = {
  kind: 'tensorrt-llm',
  name: 'TensorRT-LLM',
  article: 'a',
  defaultPort: 8000,
  signs: { owner: 'tensorrt_llm', serverHeader: null, ownRoute: false },
  readFacts: async (get) => ({ version: asString((await get('/version'))?.version) }),
  tokenize: null,
  prefixCache: { reset: null, saltField: null, reuseField: null },
  // A request chooses an adapter by its `lora_request` field.
  models: { hubNames: true, defaultTag: null, adaptersByName: false, load: null },
  command: null,
  log: null,
  settings: {
    context: { name: '--max_seq_len' },
    running: { name: '--max_batch_size' },
    // Unless chunked prefill is on, it refuses a prompt above --max_num_tokens, so that flag is no way to shorter steps.
    stepTokens: null,
    batchTokens: { name: '--max_num_tokens' },
    memoryShare: { name: '--kv_cache_free_gpu_memory_fraction', most: 1 },
    apiProcesses: null,
    keepAlive: null,
  },
  remedies: {
    moreCache: [[serve('--kv_cache_free_gpu_memory_fraction')]],
    smallerSteps: null,
    lessMemory: null,
    noGraphs: null,
    noPrefixCache: null,
    logRequests: null,
    reportCachedTokens: null,
    chatTemplate: null,
    embed: null,
    rerank: null,
  },
  countsEveryStep: false,
  // Its default policy, GUARANTEED_NO_EVICT, admits only what the cache can hold to the end.
  preempts: false,
  sendsHeadersBeforeQueue: false,
  servesInOrder: true,
  contextIsShared: false,
  cacheGrowsWithGpus: true,
  canForceLength: true,
  onOverflow: 'refuses',
  reusesConnections: true,
  needsMaxTokens: false,
  metrics: null,
  objections: [],
  overflows: [
    ['sum of prompt length ({P})...should not exceed max_num_tokens ({L})', { promptOnly: true }],
    ['Prompt length ({P}) exceeds maximum input length ({L})', { promptOnly: true }],
    ['Prompt length ({P}) exceeds maximum sequence length ({L})'],
    ['prompt length ({P})...max_seq_len ({L})'],
  ],
};
