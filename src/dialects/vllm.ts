import { type Dialect, serve } from './dialect.js';

export const VLLM: Dialect = {
  kind: 'vllm',
  name: 'vLLM',
  defaultPort: 8000,
  settings: {
    context: { name: '--max-model-len' },
    running: { name: '--max-num-seqs' },
    stepTokens: { name: '--max-num-batched-tokens', coversRunning: true },
    batchTokens: { name: '--max-num-batched-tokens', coversRunning: true },
    memoryShare: { name: '--gpu-memory-utilization', most: 1 },
    apiProcesses: { name: '--api-server-count' },
    keepAlive: { name: 'VLLM_HTTP_TIMEOUT_KEEP_ALIVE' },
  },
  remedies: {
    moreCache: [[serve('--kv-cache-dtype', 'fp8')], [serve('--gpu-memory-utilization')]],
    smallerSteps: [serve('--max-num-batched-tokens', 512)],
    lessMemory: ['memoryShare', 'running'],
    noGraphs: [serve('--enforce-eager', true)],
    noPrefixCache: [serve('--no-enable-prefix-caching', true)],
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
};
