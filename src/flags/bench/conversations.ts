import { InputError } from '../../errors/errors.js';
import { MAX_PLANNED } from '../../record/shape.js';
import type { WorkloadOptions } from '../../workload/options.js';
import { grouped } from '../table.js';
import { integer, number, SWITCH } from '../values.js';
import type { LOAD_FLAGS } from './load.js';
import type { Reading } from './reading.js';
import type { SERVER_FLAGS } from './server.js';

const MAX_TURNS = 10_000;
const NO_HISTORY = 'every turn carries its real history; for a shared opening, pass --random-prefix-len';

/** The flags of vLLM's Rust client, where 0 leaves a number unset. */
export const CONVERSATION_FLAGS = grouped('Conversations', {
  'multi-turn': {
    type: SWITCH,
    help: "Hold conversations that carry the server's answers forward. --num-prompts, the rate and the cap count them.",
  },
  'multi-turn-num-turns': {
    type: integer({ min: 1, max: MAX_TURNS }),
    default: 3,
    help: 'Turns in each random conversation.',
  },
  'multi-turn-min-turns': {
    type: integer({ min: 0, max: MAX_TURNS }),
    help: "The fewest turns. A file's shorter rows are left out.",
  },
  'multi-turn-max-turns': {
    type: integer({ min: 0, max: MAX_TURNS }),
    help: "The most turns. A file's longer rows are cut.",
  },
  'multi-turn-delay-ms': {
    type: number({ min: 0, max: 86_400_000 }, 'MS'),
    default: 0,
    help: "Think time, from an answer's end to the next turn.",
  },
  'multi-turn-concurrency': { type: integer({ min: 1 }), help: 'Overrides --max-concurrency.' },
  'per-turn-input-len': {
    origin: 'rust',
    type: integer({ min: 0, max: 20_000_000 }),
    help: 'Tokens in each random turn after the first. Default: --random-input-len.',
  },
  'multi-turn-prefix-global-ratio': { type: number(), refused: NO_HISTORY },
  'multi-turn-prefix-conversation-ratio': { type: number(), refused: NO_HISTORY },
});

type Flags = typeof CONVERSATION_FLAGS & typeof SERVER_FLAGS & typeof LOAD_FLAGS;

/** Conversations need the chat route, and have a cap of their own. */
export function impliedByMultiTurn({ values, given, noEffect }: Reading<Flags>): Partial<Reading<Flags>['values']> {
  if (!values['multi-turn']) return {};
  const isChosen = given.has('backend') || given.has('endpoint-type');
  if (isChosen && (values['endpoint-type'] ?? values.backend) !== 'openai-chat') {
    throw new InputError('--multi-turn needs --backend openai-chat.');
  }
  const cap = values['multi-turn-concurrency'];
  if (cap !== undefined) noEffect(['max-concurrency'], '--multi-turn-concurrency overrides it');
  return { backend: 'openai-chat', 'max-concurrency': cap ?? values['max-concurrency'] };
}

export function withMultiTurn(workload: WorkloadOptions, reading: Reading<typeof CONVERSATION_FLAGS>): WorkloadOptions {
  const { values, noEffect } = reading;
  if (!values['multi-turn']) {
    noEffect(Object.keys(CONVERSATION_FLAGS), '--multi-turn is not given');
    return workload;
  }
  const { dataset } = workload;
  if (dataset.name !== 'random' && dataset.name !== 'sharegpt' && dataset.name !== 'custom') {
    throw new InputError(`--multi-turn takes the datasets random, sharegpt and custom, not ${dataset.name}.`);
  }
  if ('media' in dataset ? dataset.media : 'vision' in dataset && dataset.vision) {
    throw new InputError('--multi-turn sends text alone. Pass --dataset-name random, sharegpt or custom.');
  }
  if (dataset.outputLen === -1) throw new InputError('--multi-turn needs an output length of 1 or more, not -1.');
  const least = values['multi-turn-min-turns'] || undefined;
  const most = values['multi-turn-max-turns'] || undefined;
  if (least && most && least > most) {
    throw new InputError(`--multi-turn-min-turns (${least}) must not be above --multi-turn-max-turns (${most}).`);
  }
  const thinkMs = values['multi-turn-delay-ms'];
  if (dataset.name !== 'random') {
    noEffect(['multi-turn-num-turns', 'per-turn-input-len'], 'the file gives the turns (see --multi-turn-max-turns)');
    const minTurns = least ?? Math.min(dataset.name === 'sharegpt' ? 2 : 1, most ?? Infinity);
    return { ...workload, multiTurn: { minTurns, maxTurns: most, thinkMs } };
  }
  const usual = values['multi-turn-num-turns'];
  if (least && most) noEffect(['multi-turn-num-turns'], 'the fewest and the most turns are given');
  const minTurns = least ?? Math.min(usual, most ?? Infinity);
  const maxTurns = most ?? Math.max(usual, minTurns);
  if (workload.numPrompts * maxTurns > MAX_PLANNED) {
    throw new InputError(`--num-prompts times ${maxTurns} turns must be at most ${MAX_PLANNED} requests.`);
  }
  const inputLen = values['per-turn-input-len'] || undefined;
  return { ...workload, multiTurn: { minTurns, maxTurns, inputLen, thinkMs } };
}
