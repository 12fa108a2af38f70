import { type Dialect, serve } from './dialect.js';

export const SGLANG: Dialect = {
  kind: 'sglang',
  name: 'SGLang',
  defaultPort: 30_000,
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
    smallerSteps: [serve('--chunked-prefill-size', 512), serve('--enable-mixed-chunk', true)],
    lessMemory: ['memoryShare', 'running'],
    noGraphs: [serve('--disable-decode-cuda-graph', true), serve('--disable-prefill-cuda-graph', true)],
    noPrefixCache: [serve('--disable-radix-cache', true)],
    embed: [serve('--is-embedding', true)],
    rerank: [serve('--is-embedding', true)],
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
