import { type Dialect, serve } from './dialect.js';

export const OLLAMA: Dialect = {
  kind: 'ollama',
  name: 'Ollama',
  defaultPort: 11_434,
  settings: {
    context: { name: 'OLLAMA_CONTEXT_LENGTH' },
    running: { name: 'OLLAMA_NUM_PARALLEL' },
    stepTokens: null,
    batchTokens: null,
    memoryShare: null,
    apiProcesses: null,
    // OLLAMA_KEEP_ALIVE is about loaded models, not connections.
    keepAlive: null,
  },
  remedies: {
    moreCache: [[serve('OLLAMA_KV_CACHE_TYPE', 'q8_0'), serve('OLLAMA_FLASH_ATTENTION', 1)]],
    smallerSteps: null,
    lessMemory: null,
    noGraphs: null,
    noPrefixCache: null,
    embed: null,
    rerank: null,
  },
  countsEveryStep: false,
  preempts: false,
  sendsHeadersBeforeQueue: false,
  servesInOrder: true,
  contextIsShared: false,
  cacheGrowsWithGpus: false,
  canForceLength: false,
  onOverflow: 'halves',
};
