// The flags of prefix_repetition, sonnet, burstgpt, timed_trace and hf.
import { InputError } from '../../errors/errors.js';
import type { StandardDataset } from '../../workload/standard/options.js';
import { type FlagValues, grouped } from '../table.js';
import { integer, number, SWITCH, text } from '../values.js';
import type { Reading } from './reading.js';

const TOKENS = integer({ min: 1, max: 20_000_000 });
const TOKENS_OR_NONE = integer({ min: 0, max: 20_000_000 });

export const PREFIX_REPETITION_FLAGS = grouped('Dataset prefix_repetition', {
  'prefix-repetition-prefix-len': { type: TOKENS_OR_NONE, default: 256, help: 'Tokens of each shared prefix.' },
  'prefix-repetition-suffix-len': { type: TOKENS_OR_NONE, default: 256, help: "Tokens of each prompt's own end." },
  'prefix-repetition-num-prefixes': { type: integer({ min: 1 }), default: 10, help: 'How many prefixes there are.' },
  'prefix-repetition-output-len': { type: TOKENS, default: 128, help: 'Tokens to generate.' },
});

export const SONNET_FLAGS = grouped('Dataset sonnet', {
  'sonnet-input-len': { type: TOKENS, default: 550, origin: 'old', help: 'The most tokens in a prompt.' },
  'sonnet-output-len': { type: TOKENS, default: 150, origin: 'old', help: 'Tokens to generate.' },
  'sonnet-prefix-len': { type: TOKENS_OR_NONE, default: 200, origin: 'old', help: 'Tokens of it that are shared.' },
});

const label = (name: string) => ({ type: text('NAME'), default: name, help: "That field's name in the trace." });

export const TIMED_TRACE_FLAGS = grouped('Dataset timed_trace', {
  'timed-trace-chunk-hash-size': { type: TOKENS, default: 16, help: 'Tokens for each hash id; 512 for Mooncake.' },
  'timed-trace-sec-multiplier': {
    type: number({ min: 0, max: 1e6 }),
    default: 1,
    help: 'Seconds in one unit of a timestamp; 0.001 for Mooncake.',
  },
  'timed-trace-label-timestamp': label('timestamp'),
  'timed-trace-label-input-length': label('input_length'),
  'timed-trace-label-output-length': label('output_length'),
  'timed-trace-label-hash-ids': label('hash_ids'),
});

export const HF_FLAGS = grouped('Dataset hf', {
  'hf-split': { type: text('NAME'), help: 'The split. Default: train, or the only one.' },
  'hf-subset': { type: text('NAME'), help: 'The subset. Default: default, or the only one.' },
  'hf-name': { type: text('NAME'), help: "The dataset's name on the hub, when --dataset-path is a local copy." },
  'hf-output-len': { type: TOKENS, help: "Tokens to generate. Default: as many as each row's answer has, or 256." },
});

export const STANDARD_FLAGS = {
  ...PREFIX_REPETITION_FLAGS,
  ...SONNET_FLAGS,
  ...grouped('Dataset timed_trace', {
    'self-timed': {
      type: SWITCH,
      negatable: true,
      help: "Send at the trace's own times: the default for timed_trace, and a choice for burstgpt.",
    },
  }),
  ...TIMED_TRACE_FLAGS,
  ...HF_FLAGS,
};

type Values = FlagValues<typeof STANDARD_FLAGS> & {
  'dataset-path'?: string;
  'input-len'?: number;
  'output-len'?: number;
  'num-prompts': number;
};

export function readStandard(name: StandardDataset['name'], values: Values, given: ReadonlySet<string>) {
  const { 'dataset-path': path, 'output-len': outputLen, 'num-prompts': numPrompts } = values;
  if (name === 'prefix_repetition') {
    const prefixLen = values['prefix-repetition-prefix-len'];
    const suffixLen = values['prefix-repetition-suffix-len'];
    const numPrefixes = values['prefix-repetition-num-prefixes'];
    if (prefixLen + suffixLen === 0) {
      throw new InputError('--prefix-repetition-prefix-len and --prefix-repetition-suffix-len cannot both be 0.');
    }
    if (numPrompts < numPrefixes) {
      throw new InputError(`--num-prompts must be at least --prefix-repetition-num-prefixes, which is ${numPrefixes}.`);
    }
    return { name, prefixLen, suffixLen, numPrefixes, outputLen: outputLen ?? values['prefix-repetition-output-len'] };
  }
  if (path === undefined) throw new InputError(`--dataset-name ${name} needs --dataset-path.`);
  switch (name) {
    case 'sonnet': {
      const inputLen = values['input-len'] ?? values['sonnet-input-len'];
      const prefixLen = values['sonnet-prefix-len'];
      if (numPrompts < 1) throw new InputError('--num-prompts must be at least 1 with --dataset-name sonnet.');
      if (prefixLen >= inputLen) {
        throw new InputError(`--sonnet-prefix-len ${prefixLen} must be below the input length, ${inputLen}.`);
      }
      return { name, path, inputLen, prefixLen, outputLen: outputLen ?? values['sonnet-output-len'] };
    }
    case 'burstgpt':
      return { name, path, outputLen };
    case 'timed_trace':
      return {
        name,
        path,
        outputLen,
        blockTokens: values['timed-trace-chunk-hash-size'],
        secMultiplier: given.has('timed-trace-sec-multiplier') ? values['timed-trace-sec-multiplier'] : undefined,
        labels: {
          timestamp: values['timed-trace-label-timestamp'],
          inputLength: values['timed-trace-label-input-length'],
          outputLength: values['timed-trace-label-output-length'],
          hashIds: values['timed-trace-label-hash-ids'],
        },
      };
    case 'hf': {
      const { 'hf-split': split, 'hf-subset': subset, 'hf-name': hubName } = values;
      return { name, path, split, subset, hubName, outputLen: outputLen ?? values['hf-output-len'] };
    }
  }
}

/** As in vLLM, a trace's own timing wins over a rate until `--no-self-timed` is given. */
export function readSelfTimed(
  name: string,
  { values, given, noEffect }: Reading<typeof STANDARD_FLAGS>,
): { ownTiming?: boolean } {
  if (name !== 'timed_trace' && name !== 'burstgpt') {
    if (!values['self-timed']) return {};
    throw new InputError('--self-timed needs --dataset-name timed_trace or burstgpt.');
  }
  const ownTiming = given.has('self-timed') ? values['self-timed'] : name === 'timed_trace';
  if (ownTiming) noEffect(['request-rate', 'ramp-up-strategy'], 'the trace gives the timing; pass --no-self-timed');
  else noEffect(['timed-trace-sec-multiplier'], "the trace's timing is not used");
  return { ownTiming };
}
