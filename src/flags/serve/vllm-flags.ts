// What a pasted `vllm serve` command may hold besides the flags that this server acts on.
import { InputError } from '../../errors/errors.js';
import type { Flag, FlagTable, ValueType } from '../table.js';
import { many, SWITCH, text } from '../values.js';
import { API, GPU, OLD_GPU, OLD_UNUSED, TEXT, TLS, TRANSPORT, UNUSED } from './vllm-names.js';

// The value is never used, so it is not checked. Any of them may be JSON that is given key by key.
const ANY: ValueType<string> = { ...text('VALUE', { allowEmpty: true }), dotted: true };

function tableOf(names: string, fate: Partial<Flag>): FlagTable {
  const entries = names
    .trim()
    .split(/\s+/)
    .map((entry): [string, Flag] => {
      const [first = '', ...aliases] = entry.split('|');
      const type = first.endsWith('=') ? ANY : first.endsWith('+') ? many(ANY) : SWITCH;
      return [first.replace(/[=+]$/, ''), { type, aliases, negatable: type === SWITCH, ...fate }];
    });
  return Object.fromEntries(entries);
}

const NO_GPU = "this server has neither vLLM's GPU workers nor its model loader";
const NO_FEATURE = 'this server lacks that feature';
const MADE_UP = 'simulated text has no template, tool call or reasoning to apply it to';
const OTHER_API = 'it would change what the API accepts or answers';
const NO_TLS = 'this server speaks plain HTTP, so put a TLS proxy in front of it';
const ONLY_GENERATES = 'this server only generates text';

/** `generate` and `auto` mean the same here. */
const TASK: ValueType<string> = { ...ANY, read: ([word = '']) => (/^(generate|none)$/.test(word) ? 'auto' : word) };

export const VLLM_FLAGS: FlagTable = {
  ...tableOf(GPU, { noEffect: NO_GPU }),
  ...tableOf(OLD_GPU, { noEffect: NO_GPU, origin: 'old' }),
  ...tableOf(UNUSED, { noEffect: NO_FEATURE }),
  ...tableOf(OLD_UNUSED, { noEffect: NO_FEATURE, origin: 'old' }),
  ...tableOf(TEXT, { noEffect: MADE_UP }),
  ...tableOf(TLS, { refused: NO_TLS }),
  ...tableOf(TRANSPORT, { refused: 'this server has one HTTP front end, on --host and --port' }),
  ...tableOf(API, { refused: OTHER_API }),
  'hf-token': { type: { ...ANY, allowNone: true }, noEffect: 'the token is read from HF_TOKEN' },
  'enable-chunked-prefill': { type: SWITCH, negatable: true, default: true, noEffect: 'prefill is always chunked' },
  'scheduling-policy': { type: ANY, default: 'fcfs', refused: 'requests are served in order of arrival' },
  'ssl-cert-reqs': { type: ANY, default: '0', refused: NO_TLS },
  'response-role': { type: ANY, default: 'assistant', refused: OTHER_API },
  'stream-interval': { type: ANY, default: '1', refused: OTHER_API },
  'sse-keep-alive-interval': { type: ANY, default: '0', refused: OTHER_API },
  runner: { type: TASK, default: 'auto', refused: ONLY_GENERATES },
  convert: { type: TASK, default: 'auto', refused: ONLY_GENERATES },
  task: { type: TASK, default: 'auto', refused: ONLY_GENERATES, origin: 'old' },
};

/** vLLM takes `--disable-x` for `--no-enable-x`, and `--enable-x` for `--no-disable-x`. This respells them. */
export function withNegations(argv: string[], flags: FlagTable): string[] {
  return argv.map((word) => {
    const [, verb, rest] = /^--(enable|disable)-([\w-]+)$/.exec(word.replaceAll('_', '-')) ?? [];
    const opposite = `${verb === 'enable' ? 'disable' : 'enable'}-${rest}`;
    return verb && !flags[`${verb}-${rest}`] && flags[opposite]?.negatable ? `--no-${opposite}` : word;
  });
}

/** Templates and parsers change nothing in made-up text, but would change a real model's answers. */
export function refuseTextFlags(flags: FlagTable, values: Record<string, unknown>): void {
  const names = Object.keys(flags).filter((name) => flags[name]?.noEffect === MADE_UP && values[name]);
  if (names.length === 0) return;
  const list = names.map((name) => `--${name}`).join(', ');
  throw new InputError(
    `${list} cannot be honoured with real weights: replies are plain text, in the model's own template.`,
  );
}
