import { type Dialect, serve } from './dialect.js';

export const TENSORRT_LLM: Dialect = {
  kind: 'tensorrt-llm',
  name: 'TensorRT-LLM',
  defaultPort: 8000,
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
    embed: null,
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
};
