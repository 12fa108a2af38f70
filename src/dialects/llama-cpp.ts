import { type Dialect, serve } from './dialect.js';

export const LLAMA_CPP: Dialect = {
  kind: 'llama.cpp',
  name: 'llama.cpp',
  defaultPort: 8080,
  settings: {
    context: { name: '--ctx-size' },
    running: { name: '--parallel', most: 256 },
    stepTokens: { name: '--batch-size' },
    batchTokens: { name: '--ubatch-size' },
    memoryShare: { name: '--n-gpu-layers' },
    apiProcesses: null,
    keepAlive: null,
  },
  remedies: {
    moreCache: [[serve('--ctx-size')]],
    smallerSteps: [serve('--batch-size', 128)],
    lessMemory: ['context', 'running'],
    noGraphs: null,
    noPrefixCache: [{ on: 'request', setting: 'cache_prompt', value: false }],
    embed: [serve('--embeddings', true), serve('--pooling', 'mean')],
    rerank: [serve('--reranking', true)],
  },
  countsEveryStep: false,
  preempts: false,
  sendsHeadersBeforeQueue: false,
  servesInOrder: false,
  contextIsShared: true,
  cacheGrowsWithGpus: false,
  canForceLength: true,
  onOverflow: 'ends-early',
};
