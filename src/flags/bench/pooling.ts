import type { BenchOptions } from '../../bench/options.js';
import { InputError } from '../../errors/errors.js';
import { isPoolingBackend } from '../../record/pooling.js';
import { grouped } from '../table.js';
import { choice, integer, many, SWITCH, text } from '../values.js';
import type { DATASET_FLAGS } from './dataset.js';
import type { Reading } from './reading.js';
import { SAMPLING_FLAGS } from './sampling.js';

export const POOLING_FLAGS = {
  ...grouped('Embeddings and rerank', {
    'random-batch-size': {
      type: integer({ min: 1 }),
      default: 1,
      help: 'Inputs in each request. --num-prompts counts the inputs.',
    },
    'no-reranker': { type: SWITCH, help: 'The model embeds the query and each document apart (random-rerank).' },
  }),
  ...grouped('LoRA', {
    'lora-modules': { type: many(text('NAME')), help: "The server's adapters. Each request names one as its model." },
    'lora-assignment': {
      type: choice(['random', 'round-robin']),
      default: 'random',
      help: 'How a request gets its adapter.',
    },
  }),
};

type PoolingReading = Reading<typeof POOLING_FLAGS & typeof DATASET_FLAGS & typeof SAMPLING_FLAGS>;

const ROUTED_DATASETS = ['request', 'recorded'];

export function readLora({ values, noEffect }: PoolingReading): Pick<BenchOptions, 'lora'> {
  const { 'lora-modules': modules, 'lora-assignment': assignment } = values;
  if (modules) return { lora: { modules, assignment } };
  if (assignment !== 'random') noEffect(['lora-assignment'], 'no --lora-modules are given');
  return {};
}

function checkInputs({ values }: PoolingReading, { backend, workload }: BenchOptions): void {
  const { 'random-batch-size': batchSize, 'dataset-name': name } = values;
  const { dataset } = workload;
  if ((name === 'random-rerank') !== (backend === 'vllm-rerank')) {
    throw new InputError('--backend vllm-rerank and --dataset-name random-rerank need each other. Pass both.');
  }
  if (batchSize > 1 && dataset.name === 'random' && (!isPoolingBackend(backend) || workload.chat)) {
    throw new InputError(
      `--random-batch-size needs a backend that takes a list, such as openai-embeddings, not ${backend}.`,
    );
  }
  if (isPoolingBackend(backend) && ROUTED_DATASETS.includes(dataset.name)) {
    throw new InputError(`--backend ${backend} cannot send saved or recorded requests, which generate text.`);
  }
  if (name !== 'random-rerank' || dataset.name !== 'random') return;
  if (dataset.inputLen < 8) throw new InputError('--random-input-len must be at least 8, for a query and a document.');
  if (values['no-reranker'] && Math.min(batchSize, workload.numPrompts) < 2) {
    throw new InputError(
      '--no-reranker counts the query as an input, so --random-batch-size and --num-prompts must be at least 2.',
    );
  }
}

/** What a pooling backend changes in the options that the other flags gave. */
export function readPooling(reading: PoolingReading, options: BenchOptions): Partial<BenchOptions> {
  const { values, given, noEffect } = reading;
  const { backend, workload, goodputMs } = options;
  const { dataset } = workload;
  checkInputs(reading, options);
  const isRerank = backend === 'vllm-rerank';
  if (!isRerank) noEffect(['no-reranker'], 'the dataset is not random-rerank');
  if (dataset.name !== 'random') noEffect(['random-batch-size'], `the dataset is ${dataset.name}`);
  if (!isPoolingBackend(backend)) return {};

  const noTokens = `--backend ${backend} generates no tokens`;
  if (goodputMs && goodputMs.e2el === undefined)
    throw new InputError(`--goodput needs an e2el limit, since ${noTokens}.`);
  if (goodputMs && Object.keys(goodputMs).length > 1)
    reading.say(`Note: --goodput keeps only e2el, since ${noTokens}.`);
  const extra = values['extra-body'] ?? {};
  if (String(extra.encoding_format).startsWith('bytes')) {
    throw new InputError('--extra-body: an encoding_format of bytes cannot be checked. Use float or base64.');
  }
  const ofSampling = Object.keys(SAMPLING_FLAGS).filter((name) => name !== 'extra-body');
  noEffect([...ofSampling, 'output-len', `${dataset.name}-output-len`], noTokens);
  if (given.has('percentile-metrics') && options.percentileMetrics?.some((name) => name !== 'e2el')) {
    reading.say(`Note: --percentile-metrics keeps only e2el, since ${noTokens}.`);
  }
  if (isRerank) noEffect(['random-prefix-len'], 'the dataset is random-rerank');
  const { chatTemplateKwargs: kwargs, chat } = workload;
  return {
    pooling: {
      batchSize: dataset.name === 'random' ? values['random-batch-size'] : 1,
      ...(isRerank && { query: values['no-reranker'] ? 'apart' : 'paired' }),
    },
    workload: {
      ...workload,
      skipChatTemplate: true,
      dataset: isRerank && dataset.name === 'random' ? { ...dataset, prefixLen: 0 } : dataset,
    },
    ignoreEos: false,
    extraBody: { ...(chat && kwargs && { chat_template_kwargs: kwargs }), ...extra },
    percentileMetrics: ['e2el'],
    goodputMs: goodputMs && { e2el: goodputMs.e2el },
  };
}
