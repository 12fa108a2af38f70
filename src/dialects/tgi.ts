import { type Dialect, serve } from './dialect.js';

export const TGI: Dialect = {
  kind: 'tgi',
  name: 'TGI',
  defaultPort: 3000,
  settings: {
    context: { name: '--max-total-tokens' },
    running: { name: '--max-batch-size' },
    stepTokens: { name: '--max-batch-prefill-tokens' },
    batchTokens: { name: '--max-batch-prefill-tokens' },
    memoryShare: { name: '--cuda-memory-fraction', most: 1 },
    apiProcesses: { name: '--validation-workers' },
    keepAlive: null,
  },
  remedies: {
    moreCache: [[serve('--kv-cache-dtype', 'fp8_e4m3fn')]],
    smallerSteps: [serve('--max-batch-prefill-tokens', 512)],
    lessMemory: null,
    noGraphs: null,
    noPrefixCache: [serve('PREFIX_CACHING', 0)],
    embed: null,
    rerank: null,
  },
  countsEveryStep: false,
  preempts: false,
  sendsHeadersBeforeQueue: false,
  servesInOrder: true,
  contextIsShared: false,
  cacheGrowsWithGpus: true,
  canForceLength: false,
  onOverflow: 'refuses',
};
