import { asLimit, asObjects, asString } from '../../json/values.js';
import { type Dialect, type ReadFacts, serve } from '../dialect.js';
import { OLLAMA_LOG } from './log.js';

const LATEST = ':latest';

/** The context length is known only while the model is loaded. */
const readFacts: ReadFacts = async (get, model) => {
  const [about, running] = await Promise.all([get('/api/version'), get('/api/ps')]);
  const version = asString(about?.version);
  if (!version || !running || !('models' in running)) return {};
  const loaded = asObjects(running.models).find(({ name }) => name === model || name === `${model}${LATEST}`);
  return { kind: 'ollama', version, maxModelLen: asLimit(loaded?.context_length) };
};

export const OLLAMA: Dialect = {
  kind: 'ollama',
  name: 'Ollama',
  article: 'an',
  defaultPort: 11_434,
  signs: { owner: null, serverHeader: null, ownRoute: true },
  readFacts,
  tokenize: null,
  prefixCache: { reset: null, saltField: null, reuseField: null },
  models: {
    hubNames: false,
    defaultTag: LATEST,
    adaptersByName: true,
    // A request with no prompt loads the model and generates nothing.
    load: (model, isPooling) =>
      isPooling ? { route: '/api/embed', body: { model, input: [] } } : { route: '/api/generate', body: { model } },
  },
  command: null,
  log: OLLAMA_LOG,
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
    logRequests: null,
    reportCachedTokens: null,
    chatTemplate: null,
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
  reusesConnections: true,
  needsMaxTokens: true,
  metrics: null,
  objections: [],
  overflows: [
    ['prompt is longer than the context length currently available'],
    ['input length exceeds the context length'],
  ],
};
