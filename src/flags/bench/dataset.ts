import { InputError } from '../../errors/errors.js';
import { MAX_PLANNED } from '../../record/shape.js';
import type { DatasetOptions, WorkloadOptions } from '../../workload/options.js';
import { answersOf, isChatBody, readSavedRequest } from '../../workload/saved-request.js';
import { isStandardName, STANDARD_DATASETS } from '../../workload/standard/options.js';
import { type FlagTable, grouped, type ValueType } from '../table.js';
import { integer, JSON_OBJECT, number, one, partialChoice, SWITCH, text } from '../values.js';
import type { Reading } from './reading.js';
import type { SAMPLING_FLAGS } from './sampling.js';
import type { SERVER_FLAGS } from './server.js';
import {
  HF_FLAGS,
  PREFIX_REPETITION_FLAGS,
  readSelfTimed,
  readStandard,
  SONNET_FLAGS,
  STANDARD_FLAGS,
  TIMED_TRACE_FLAGS,
} from './standard-datasets.js';
import { REFUSED_DATASETS } from './unsupported.js';
import { RANDOM_MM_FLAGS, readRandomMedia, VISION_DATASETS } from './vision.js';

// Far beyond any real run: it turns a slip of the keyboard into a message instead of a full memory.
const MAX_TOKENS = 20_000_000;

const TOKENS = integer({ min: 1, max: MAX_TOKENS });
const TOKENS_OR_PER_ROW = one('N', (word) => (word.trim() === '-1' ? -1 : TOKENS.read([word])));
const RATIO = number({ min: 0, below: 1 });

const RANGE_RATIO: ValueType<{ input: number; output: number }> = one('R', (word) => {
  if (!word.trim().startsWith('{')) {
    if (Number(word) === 1) throw new Error('must be below 1. For fixed lengths, which 1 gave in old vLLM, pass 0');
    return { input: RATIO.read([word]), output: RATIO.read([word]) };
  }
  const { input, output, ...rest } = JSON_OBJECT.read([word]);
  if (typeof input !== 'number' || typeof output !== 'number' || Object.keys(rest).length > 0) {
    throw new Error(`must be a number or have the form '{"input": 0.3, "output": 0.5}'`);
  }
  return { input: RATIO.read([String(input)]), output: RATIO.read([String(output)]) };
});

const RANDOM_FLAGS = grouped('Dataset random', {
  'random-input-len': { type: TOKENS, default: 1024, help: 'Tokens in each prompt.' },
  'random-output-len': { type: TOKENS, default: 128, help: 'Tokens to generate.' },
  'random-range-ratio': {
    type: RANGE_RATIO,
    help: `Vary each length by up to this share of it, or '{"input": R, "output": R}'. Default: 0.`,
  },
  'random-prefix-len': {
    type: integer({ min: 0, max: MAX_TOKENS }),
    default: 0,
    help: 'Tokens of a shared prefix, added to each prompt.',
  },
  'input-len': { type: TOKENS, help: 'Overrides --random-input-len and --sonnet-input-len.' },
});

const FILE_FLAGS = grouped('Datasets from a file', {
  'dataset-path': {
    type: text('FILE'),
    help: 'JSON Lines with a "prompt" key (custom), ShareGPT JSON, a trace, Parquet, a hub name, or a record of watch.',
  },
  'disable-shuffle': { type: SWITCH, help: "Keep the file's order." },
  'no-oversample': { type: SWITCH, help: 'Do not repeat rows to reach --num-prompts.' },
});

const CUSTOM_FLAGS = grouped('Dataset custom', {
  'custom-output-len': {
    type: TOKENS_OR_PER_ROW,
    default: 256,
    help: `Tokens to generate; -1 reads each row's "output_tokens".`,
  },
  'skip-chat-template': {
    type: SWITCH,
    aliases: ['--custom-skip-chat-template'],
    help: 'Send prompts to a completions route as they are.',
  },
  'chat-template-kwargs': { type: JSON_OBJECT, help: 'Variables for the chat template.' },
});

const SHAREGPT_FLAGS = grouped('Dataset sharegpt', {
  'sharegpt-output-len': { type: TOKENS, help: "Tokens to generate. Default: as many as each row's answer has." },
});

const { 'custom-output-len': _, ...TEMPLATE_FLAGS } = CUSTOM_FLAGS;

/** The flags that each dataset reads. A new dataset needs a row here and a case in `readDataset`. */
const FLAGS_OF: Record<DatasetOptions['name'], FlagTable> = {
  random: RANDOM_FLAGS,
  custom: { ...FILE_FLAGS, ...CUSTOM_FLAGS },
  sharegpt: { ...FILE_FLAGS, ...SHAREGPT_FLAGS },
  recorded: { 'dataset-path': FILE_FLAGS['dataset-path'], 'no-oversample': FILE_FLAGS['no-oversample'] },
  request: {},
  prefix_repetition: { ...PREFIX_REPETITION_FLAGS, 'disable-shuffle': FILE_FLAGS['disable-shuffle'] },
  sonnet: {
    ...SONNET_FLAGS,
    ...TEMPLATE_FLAGS,
    'dataset-path': FILE_FLAGS['dataset-path'],
    'input-len': RANDOM_FLAGS['input-len'],
  },
  burstgpt: FILE_FLAGS,
  timed_trace: { ...TIMED_TRACE_FLAGS, 'dataset-path': FILE_FLAGS['dataset-path'] },
  hf: { ...FILE_FLAGS, ...TEMPLATE_FLAGS, ...HF_FLAGS },
};

/** Datasets that give each prompt a `dueMs`. They are sent whole and with that timing, unless flags say otherwise. */
const TRACES: DatasetOptions['name'][] = ['recorded'];

export const DATASET_FLAGS = {
  ...grouped('Prompts', {
    'dataset-name': {
      type: partialChoice(
        [
          'random',
          'random-rerank',
          'custom',
          'sharegpt',
          'recorded',
          ...VISION_DATASETS,
          ...STANDARD_DATASETS,
        ] as const,
        REFUSED_DATASETS,
      ),
      default: 'random',
      help: 'Where the prompts come from.',
    },
    request: {
      type: one('FILE', readSavedRequest),
      origin: 'ours',
      help: 'Send this saved JSON request body --num-prompts times, in place of a dataset.',
    },
    'num-prompts': {
      type: integer({ max: MAX_PLANNED }),
      default: 1000,
      help: 'Requests to send; 0 takes every row of a file, and is the default for recorded.',
    },
    seed: { type: integer({ min: 0 }), default: 0, help: 'Seeds the prompts, their order and their arrival times.' },
    'output-len': { type: TOKENS_OR_PER_ROW, help: "Overrides the dataset's own output length." },
  }),
  ...RANDOM_FLAGS,
  ...RANDOM_MM_FLAGS,
  ...FILE_FLAGS,
  ...CUSTOM_FLAGS,
  ...SHAREGPT_FLAGS,
  ...STANDARD_FLAGS,
};

type RequestFlags = typeof DATASET_FLAGS & typeof SERVER_FLAGS & typeof SAMPLING_FLAGS;

/** The flags that a saved request implies: its route, its model unless one is given, and its `ignore_eos`. */
export function impliedByRequest({
  values,
  noEffect,
}: Reading<RequestFlags>): Partial<Reading<RequestFlags>['values']> {
  if (!values.request) return {};
  const { body } = values.request;
  const implied = {
    model: values.model ?? (values['served-model-name'] ? undefined : (body.model as string | null) || undefined),
    'ignore-eos': values['ignore-eos'] || body.ignore_eos === true,
  };
  if (isChatBody(body) === ((values['endpoint-type'] ?? values.backend) === 'openai-chat')) return implied;
  noEffect(['backend', 'endpoint-type'], 'the body of --request chooses the route');
  return { ...implied, backend: isChatBody(body) ? 'openai-chat' : 'openai', 'endpoint-type': undefined };
}

export function readWorkload(reading: Reading<typeof DATASET_FLAGS>, chat: boolean): WorkloadOptions {
  const { values, given, noEffect } = reading;
  const dataset = readDataset(reading);
  const { name } = dataset;
  const source = name === 'request' ? '--request' : `--dataset-name ${values['dataset-name']}`;
  if (name === 'request') {
    noEffect(['dataset-name'], '--request gives the prompt');
    if (isChatBody(dataset.body) !== chat) {
      throw new InputError(`--request ${dataset.path} needs --backend ${chat ? 'openai' : 'openai-chat'}.`);
    }
    if (Math.abs(Number(dataset.body.seed)) > Number.MAX_SAFE_INTEGER) {
      reading.say(`Warning: the "seed" of ${dataset.path} is beyond 2^53, and is sent rounded.`);
    }
    const answers = answersOf(dataset.body);
    if (answers > 1) {
      reading.say(
        `Warning: ${dataset.path} asks for ${answers} answers in one stream. They are measured as one, so TPOT and ITL read low.`,
      );
    }
  }
  if (values['output-len'] === -1 && name !== 'custom') {
    throw new InputError(`--output-len must be at least 1 with ${source}.`);
  }
  if (values['num-prompts'] < 1 && (name === 'random' || name === 'request')) {
    throw new InputError(`--num-prompts must be at least 1 with ${source}.`);
  }

  const ofAnyDataset = new Set(Object.values(FLAGS_OF).flatMap(Object.keys));
  const ofOthers = [...ofAnyDataset].filter((flag) => !(flag in FLAGS_OF[name]));
  // On a chat route the server renders the template, and is sent its variables whatever the dataset.
  const idle = ofOthers.filter((flag) => !(chat && flag === 'chat-template-kwargs'));
  noEffect(idle, name === 'request' ? '--request gives the prompt' : `the dataset is ${name}`);
  if (!('media' in dataset)) noEffect(Object.keys(RANDOM_MM_FLAGS), 'the dataset is not random-mm');
  if (values['output-len'] !== undefined)
    noEffect([`${name.replace('_', '-')}-output-len`], '--output-len overrides it');
  if (values['input-len'] !== undefined) noEffect([`${name}-input-len`], '--input-len overrides it');
  if (name === 'custom' && !chat && values['skip-chat-template']) {
    noEffect(['chat-template-kwargs'], '--skip-chat-template is given');
  }
  if (name === 'recorded') noEffect(['backend', 'endpoint-type'], 'each recorded body chooses its route');
  const isTrace = TRACES.includes(name);
  return {
    dataset,
    numPrompts: isTrace && !given.has('num-prompts') ? 0 : values['num-prompts'],
    ...(isTrace && { ownTiming: !given.has('request-rate') && !given.has('ramp-up-strategy') }),
    ...readSelfTimed(name, reading),
    seed: values.seed,
    shuffle: !values['disable-shuffle'],
    oversample: !values['no-oversample'],
    chat,
    skipChatTemplate: values['skip-chat-template'],
    chatTemplateKwargs: values['chat-template-kwargs'],
  };
}

function readDataset(reading: Reading<typeof DATASET_FLAGS>): DatasetOptions {
  const { values, given } = reading;
  const { 'dataset-name': name, 'dataset-path': path, 'output-len': outputLen } = values;
  if (values.request) {
    if (path !== undefined) throw new InputError('--request and --dataset-path both give the prompts. Pass one.');
    return { name: 'request', ...values.request, outputLen };
  }
  if (isStandardName(name)) return readStandard(name, values, given);
  if (name === 'random' || name === 'random-mm' || name === 'random-rerank') {
    if (path !== undefined) {
      const likely = name === 'random-mm' ? 'custom_image' : /\.json$/i.test(path) ? 'sharegpt' : 'custom';
      throw new InputError(
        `--dataset-path cannot be used with the ${name} dataset, which reads no file. Pass --dataset-name ${likely}.`,
      );
    }
    return {
      name: 'random',
      ...(name === 'random-mm' && { media: readRandomMedia(reading) }),
      inputLen: values['input-len'] ?? values['random-input-len'],
      outputLen: outputLen ?? values['random-output-len'],
      prefixLen: values['random-prefix-len'],
      rangeRatio: values['random-range-ratio'] ?? { input: 0, output: 0 },
    };
  }
  if (path === undefined) throw new InputError(`--dataset-name ${name} needs --dataset-path.`);
  switch (name) {
    case 'custom':
    case 'custom_image':
    case 'custom_mm':
      return {
        name: 'custom',
        path,
        outputLen: outputLen ?? values['custom-output-len'],
        ...(name !== 'custom' && { vision: name }),
        given: {
          outputLen: given.has('output-len') || given.has('custom-output-len'),
          model: given.has('model') || given.has('served-model-name'),
          backend: given.has('backend') || given.has('endpoint-type'),
        },
      };
    case 'recorded':
      return { name, path, outputLen, keepModels: !given.has('model') && !given.has('served-model-name') };
    case 'sharegpt':
      return { name, path, outputLen: outputLen ?? values['sharegpt-output-len'] };
  }
}
