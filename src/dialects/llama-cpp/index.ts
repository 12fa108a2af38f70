import { asLimit, asObject, asString } from '../../json/values.js';
import { type Dialect, type ReadFacts, serve } from '../dialect.js';
import { LLAMA_CPP_COMMAND } from './command.js';
import { LLAMA_CPP_LOG } from './log.js';
import { llamaCppRoutes } from './tokenize.js';

/** `n_ctx` here is one slot's. The model list's `n_ctx_train` is the training length, which is not what is served. */
const readFacts: ReadFacts = async (get) => {
  const props = await get('/props');
  const settings = asObject(props?.default_generation_settings);
  if (!settings) return {};
  return {
    kind: 'llama.cpp',
    version: asString(props?.build_info),
    maxModelLen: asLimit(settings.n_ctx),
    maxNumSeqs: asLimit(props?.total_slots),
  };
};

export const LLAMA_CPP: Dialect = {
  kind: 'llama.cpp',
  name: 'llama.cpp',
  article: 'a',
  // Builds newer than b9222 may listen on 9931.
  defaultPort: 8080,
  signs: { owner: 'llamacpp', serverHeader: 'llama.cpp', ownRoute: true },
  readFacts,
  tokenize: llamaCppRoutes,
  prefixCache: { reset: null, saltField: null, reuseField: 'cache_prompt' },
  models: { hubNames: true, defaultTag: null, adaptersByName: false, load: null },
  command: LLAMA_CPP_COMMAND,
  log: LLAMA_CPP_LOG,
  settings: {
    context: { name: '--ctx-size' },
    running: { name: '--parallel', most: 256 },
    stepTokens: { name: '--batch-size', coversRunning: true },
    batchTokens: { name: '--ubatch-size' },
    memoryShare: { name: '--n-gpu-layers' },
    apiProcesses: null,
    keepAlive: null,
  },
  remedies: {
    moreCache: [[serve('--ctx-size')]],
    smallerSteps: { tokens: 128, also: [] },
    lessMemory: ['context', 'running'],
    noGraphs: null,
    noPrefixCache: [{ on: 'request', setting: 'cache_prompt', value: false }],
    logRequests: null,
    reportCachedTokens: null,
    chatTemplate: [serve('--chat-template')],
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
  // It announces keep-alive, yet closes after a stream, and gives each open connection one of its few threads.
  reusesConnections: false,
  needsMaxTokens: false,
  metrics: {
    prefixes: ['llamacpp:', 'llamacpp_'],
    // Its two `_seconds` gauges are the speed of one slot while it works, not the server's throughput.
    values: {
      running: ['requests_processing'],
      waiting: ['requests_deferred'],
      kvUsage: ['kv_cache_usage_ratio'],
      promptTokens: ['prompt_tokens_total'],
      generationTokens: ['tokens_predicted_total'],
    },
    histograms: {},
    finished: {},
    cache: null,
  },
  objections: [
    // Both come with a 500.
    { to: 'media', words: /\b(?:image|audio|video) input is not supported/i, flags: ['--mmproj'] },
    {
      to: 'batch',
      words: /input (?:\((\d{1,9}) tokens\) )?is too large to process\. increase the physical batch size/,
      flags: ['--ubatch-size', '--batch-size'],
    },
  ],
  overflows: [
    ['({P} tokens) exceeds the available context size ({L} tokens)', { promptOnly: true }],
    ['input ({P} tokens) is larger than the max context size ({L} tokens)', { promptOnly: true }],
    ['"n_prompt_tokens":{P},"n_ctx":{L}', { promptOnly: true }],
    ['exceeds the available context size', { promptOnly: true }],
    ['Context size has been exceeded', { shared: true }],
  ],
};
