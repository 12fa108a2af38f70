import { asLimit, asString } from '../../json/values.js';
import { type Dialect, type ReadFacts, serve } from '../dialect.js';
import { tgiRoutes } from './tokenize.js';

/** `max_concurrent_requests` counts waiting requests too, so it is not the number that run at once. */
const readFacts: ReadFacts = async (get) => {
  const info = await get('/info');
  const maxModelLen = asLimit(info?.max_total_tokens);
  if (!maxModelLen) return {};
  return { kind: 'tgi', version: asString(info?.version), maxModelLen };
};

export const TGI: Dialect = {
  kind: 'tgi',
  name: 'TGI',
  article: 'a',
  defaultPort: 3000,
  signs: { owner: null, serverHeader: null, ownRoute: true },
  readFacts,
  tokenize: tgiRoutes,
  prefixCache: { reset: null, saltField: null, reuseField: null },
  models: { hubNames: true, defaultTag: null, adaptersByName: true, load: null },
  command: null,
  log: null,
  settings: {
    context: { name: '--max-total-tokens' },
    running: { name: '--max-batch-size' },
    // Where it cannot chunk prompts, it does not start with --max-batch-prefill-tokens below its input limit.
    stepTokens: null,
    batchTokens: { name: '--max-batch-prefill-tokens' },
    memoryShare: { name: '--cuda-memory-fraction', most: 1 },
    apiProcesses: { name: '--validation-workers' },
    keepAlive: null,
  },
  remedies: {
    moreCache: [[serve('--kv-cache-dtype', 'fp8_e4m3fn')]],
    smallerSteps: null,
    lessMemory: null,
    noGraphs: null,
    noPrefixCache: [serve('PREFIX_CACHING', 0)],
    logRequests: null,
    reportCachedTokens: null,
    chatTemplate: null,
    embed: null,
    rerank: null,
  },
  countsEveryStep: false,
  preempts: false,
  sendsHeadersBeforeQueue: true,
  servesInOrder: true,
  contextIsShared: false,
  cacheGrowsWithGpus: true,
  canForceLength: false,
  onOverflow: 'refuses',
  reusesConnections: true,
  needsMaxTokens: false,
  metrics: {
    prefixes: ['tgi_'],
    values: {
      running: ['batch_current_size'],
      waiting: ['queue_size'],
      promptTokens: ['request_input_length_sum'],
      generationTokens: ['request_generated_tokens_sum'],
    },
    histograms: {
      tpotMs: ['request_mean_time_per_token_duration'],
      e2elMs: ['request_duration'],
      queueMs: ['request_queue_duration'],
      promptTokens: ['request_input_length'],
      generationTokens: ['request_generated_tokens'],
    },
    finished: { request_success: 'unknown', request_failure: 'error' },
    cache: null,
  },
  objections: [],
  overflows: [
    ['`max_new_tokens` must be <= {L}. Given: {P} `inputs` tokens and {O} `max_new_tokens`'],
    ['`inputs` must have less than {L} tokens. Given: {P}', { promptOnly: true }],
  ],
};
