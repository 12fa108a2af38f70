// The rest of `vllm bench serve`. Every name is known, so that an abbreviation means what it means there.
import type { Flag, FlagTable } from '../table.js';
import { integer, number, partialChoice, SWITCH, text } from '../values.js';

export const REFUSED_BACKENDS = [
  'openai-responses',
  'openai-decisions',
  'openai-audio',
  'openai-embeddings-clip',
  'openai-embeddings-vlm2vec',
  'infinity-embeddings-clip',
  'vllm-systemone',
  'tgi',
  'tensorrt-llm',
  'deepspeed-mii',
  'sglang',
  'lmdeploy',
  'scalellm',
];

export const REFUSED_DATASETS = ['custom_audio', 'spec_bench', 'speed_bench'];

const REFUSED_FLAGS = {
  'best-of': { type: integer(), default: 1, origin: 'old', refused: 'each request is timed as one answer' },
  dataset: { type: text(), origin: 'old', refused: 'pass --dataset-name, and --dataset-path for a file' },
  'plot-dataset-stats': {
    type: SWITCH,
    refused: "--html FILE draws the charts, and --csv FILE gives each request's lengths",
  },
  'plot-timeline': { type: SWITCH, refused: '--html FILE draws the timeline' },
  'probe-request-rate': { type: number(), default: 0, refused: 'no probes are sent beside the load' },
} satisfies FlagTable;

const IDLE_FLAGS = {
  'custom-ensure-client-side-data': {
    type: SWITCH,
    noEffect: 'local media is always inlined, and a remote URL is left for the server to fetch',
  },
  'enable-multimodal-chat': { type: SWITCH, noEffect: 'images and videos are always sent in chat messages' },
  'no-stream': { type: SWITCH, noEffect: 'hf datasets are always cached, and answers always streamed' },
  'timeline-itl-thresholds': {
    type: text(),
    default: '25,50',
    noEffect: 'the timeline of --html finds stalls by itself',
  },
  'tokenizer-mode': {
    type: partialChoice(['auto', 'hf', 'slow'], ['mistral', 'custom', 'deepseek_v32', 'deepseek_v4']),
    default: 'auto',
    noEffect: 'a tokenizer is always read from its tokenizer.json',
  },
  'trust-remote-code': { type: SWITCH, noEffect: "a model's own code is never run" },
  'use-beam-search': { type: SWITCH, noEffect: 'it is not sent, as in vLLM' },
} satisfies FlagTable;

const ANOTHER_DATASET = 'the run uses another dataset';

function ofRefusedDatasets(type: Flag['type'], names: string[]): FlagTable {
  return Object.fromEntries(names.map((name) => [name, { type, noEffect: ANOTHER_DATASET }]));
}

export const UNSUPPORTED_FLAGS: FlagTable = {
  ...REFUSED_FLAGS,
  ...IDLE_FLAGS,
  ...ofRefusedDatasets(text(), [
    'asr-max-audio-len-sec',
    'asr-min-audio-len-sec',
    'bfcl-categories',
    'blazedit-max-distance',
    'blazedit-min-distance',
    'spec-bench-category',
    'spec-bench-output-len',
    'speed-bench-category',
    'speed-bench-dataset-subset',
    'speed-bench-output-len',
  ]),
};
