import { DEFAULT_ANSWER_TOKENS } from '../../server/simulated/engine.js';
import { DEFAULT_COSTS } from '../../server/simulated/pace.js';
import { DEFAULTS } from '../../server/start.js';
import { type Command, grouped, type ValueType } from '../table.js';
import { choice, commaList, integer, many, number, one, SWITCH, text } from '../values.js';
import { FAULT_FLAGS } from './faults.js';
import { VLLM_FLAGS } from './vllm-flags.js';

const COUNT = integer({ min: 1 });
const COST = number({ min: 0, max: 60_000 }, 'MS');

/** As in vLLM, `8k` is 8,000 and `8K` is 8,192. */
const TOKENS = one('N', (word) => {
  const [, digits, unit] = /^(\d+(?:\.\d+)?)([kKmM])$/.exec(word) ?? [];
  const scale = { k: 1000, K: 1024, m: 1000 ** 2, M: 1024 ** 2 }[unit ?? ''];
  return COUNT.read([scale ? String(Math.round(Number(digits) * scale)) : word]);
});

const MODEL_LEN: ValueType<number | undefined> = one('N|auto', (word) =>
  word === 'auto' || word === '-1' ? undefined : TOKENS.read([word]),
);

const LORA_MODULE = one('NAME=PATH', (word) => {
  const [, name, path] = /^([^={]+)=(.+)$/.exec(word) ?? [];
  if (name === undefined || path === undefined) throw new Error('takes pairs such as sql=/adapters/sql');
  return { name, path };
});

const flags = {
  ...VLLM_FLAGS,
  ...grouped('Server', {
    model: { type: text('NAME') },
    host: { type: text('HOST'), default: DEFAULTS.host, help: 'The address to listen on.' },
    port: { type: integer({ min: 0, max: 65_535 }), default: DEFAULTS.port, help: '0 picks a free port.' },
    'served-model-name': { type: many(text('NAME')), help: 'The names that requests use, in place of MODEL.' },
    'lora-modules': { type: many(LORA_MODULE), help: 'Adapter names that requests may use. Only with --simulate.' },
    'api-key': { type: many(text('KEY')), help: 'Require one of these keys on /v1 routes. Also from VLLM_API_KEY.' },
    'enable-per-request-metrics': { type: SWITCH, negatable: true, help: 'Add queue and generation times to replies.' },
    'enable-prompt-tokens-details': { type: SWITCH, negatable: true, help: 'Add cached tokens to usage.' },
    'enable-force-include-usage': { type: SWITCH, negatable: true, help: 'Add usage to every streamed chunk.' },
    'enable-request-id-headers': { type: SWITCH, negatable: true, help: 'Answer with an X-Request-Id header.' },
  }),
  ...grouped('Log', {
    'uvicorn-log-level': {
      type: choice(['critical', 'error', 'warning', 'info', 'debug', 'trace']),
      default: 'info',
      help: 'Above info, no access line is written.',
    },
    'disable-uvicorn-access-log': { type: SWITCH, negatable: true, help: 'Write no access lines.' },
    'disable-access-log-for-endpoints': {
      type: commaList(text('PATH', { allowEmpty: true })),
      help: 'Write none for these paths.',
    },
    'enable-log-requests': { type: SWITCH, negatable: true, help: 'Log the start, abort or failure of each request.' },
    'disable-log-stats': { type: SWITCH, negatable: true, help: 'Leave out the stats line and the vllm: metrics.' },
  }),
  ...grouped('Scheduler', {
    'max-model-len': {
      type: MODEL_LEN,
      help: `The most tokens of prompt and output. Default: up to 4096, or up to ${DEFAULTS.maxModelLen} simulated.`,
    },
    'max-num-seqs': {
      type: COUNT,
      help: `The most requests that run at once. Default: up to 8, or ${DEFAULTS.maxNumSeqs} simulated.`,
    },
    'max-num-batched-tokens': {
      type: TOKENS,
      help: `The tokens of one step. Default: 512, or ${DEFAULTS.maxNumBatchedTokens} simulated.`,
    },
    'long-prefill-token-threshold': {
      type: integer({ min: 0 }),
      default: 0,
      help: 'The most tokens of one prompt in a step, unless it is alone. 0 sets no cap.',
    },
    'block-size': { type: COUNT, default: DEFAULTS.blockSize, help: 'The tokens of one KV block.' },
    'num-gpu-blocks-override': {
      type: COUNT,
      help: `The blocks of the KV cache. Default: enough for every running request, or ${DEFAULTS.kvCacheTokens} tokens simulated.`,
    },
    'enable-prefix-caching': { type: SWITCH, negatable: true, default: true, help: 'Reuse the blocks of a prefix.' },
  }),
  ...grouped('Real model', {
    threads: {
      type: integer({ min: 1, max: 512 }),
      origin: 'ours',
      help: 'The CPU threads that run the weights. Default: one a core.',
    },
  }),
  ...grouped('Simulation', {
    simulate: { type: SWITCH, origin: 'ours', help: 'Load no weights: make up the text and the timings.' },
    seed: { type: integer(), default: 0, help: "Seeds the text, and a real model's sampling." },
    'sim-speed': {
      type: number({ min: 0.001 }),
      origin: 'ours',
      default: 1,
      help: 'Run this many times as fast.',
    },
    'sim-answer-tokens': {
      type: COUNT,
      origin: 'ours',
      default: DEFAULT_ANSWER_TOKENS,
      help: 'The median length of an answer that ends by itself.',
    },
    'sim-step-ms': { type: COST, origin: 'ours', default: DEFAULT_COSTS.stepMs, help: 'The cost of any step.' },
    'sim-prefill-token-ms': {
      type: COST,
      origin: 'ours',
      default: DEFAULT_COSTS.prefillTokenMs,
      help: 'The cost of each token that a step prefills.',
    },
    'sim-sequence-ms': {
      type: COST,
      origin: 'ours',
      default: DEFAULT_COSTS.sequenceMs,
      help: 'The cost of each request in a step.',
    },
    'sim-encoder-token-ms': {
      type: COST,
      origin: 'ours',
      default: DEFAULT_COSTS.encoderTokenMs,
      help: 'The cost of encoding each token of an image or a video.',
    },
    'sim-context-ms': {
      type: COST,
      origin: 'ours',
      default: DEFAULT_COSTS.contextMsPer1k,
      help: 'The cost of each 1,000 tokens of context in a step.',
    },
  }),
  ...FAULT_FLAGS,
} as const;

export const SERVE = {
  name: 'serve',
  usage: 'MODEL [flags]',
  summary: "Run a server with vLLM's API and scheduler, over a GGUF model or a simulated one.",
  flags,
  maxPositionals: 1,
  examples: [
    { about: 'Real weights, from a file or as org/repo:QUANT from the hub', command: 'inquest serve model.gguf' },
    {
      about: 'A short context window and 8 slots',
      command: 'inquest serve meta-llama/Llama-3.1-8B --simulate --max-model-len 2400 --max-num-seqs 8',
    },
  ],
} satisfies Command;
