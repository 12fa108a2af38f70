// The programs whose command lines are read, and the piece that each makes.

import { GAP, type ServeCommand } from '../../dialects/command.js';
import type { Dialect } from '../../dialects/dialect.js';
import { DIALECTS } from '../../dialects/index.js';
import type { Piece } from '../piece.js';
import { flagsOf, isFlag, isModel, type Spelling } from './command-flags.js';
import { type Client, DEFAULTS, setupOf } from './setup.js';
import { known } from './values.js';

type Server = ServeCommand & { server: Dialect['kind'] };
export type Program = { start: RegExp; about: string; client: Client } | Server;

const VLLM_BENCH: Program = {
  start: new RegExp(`(?<![a-z])bench${GAP}serve|(?<![\\w=-])vllm-bench`),
  about: 'a vllm bench serve command',
  client: 'vllm',
};
const SERVERS: Server[] = DIALECTS.flatMap(({ kind, command }) => (command ? { ...command, server: kind } : []));

export const PROGRAMS: Program[] = [
  VLLM_BENCH,
  { start: /benchmark_serving(?:\.py)?/, about: 'a benchmark_serving.py command', client: 'script' },
  {
    start: /bench_serving(?:\.py)?|sglang\.benchmark\.serving/,
    about: 'an SGLang benchmark command',
    client: 'sglang',
  },
  ...SERVERS,
];

const names = (list: string) => list.split(/\s+/);

const BENCH: Spelling = {
  names:
    names(`backend base_url endpoint endpoint_type model served_model_name tokenizer dataset dataset_name dataset_path
    num_prompts num_warmups request_rate request_id_prefix burstiness max_concurrency input_len output_len ignore_eos
    random_input_len random_output_len random_range_ratio random_prefix_len custom_output_len sharegpt_output_len
    sonnet_input_len sonnet_output_len hf_output_len save_result save_detailed append_result result_dir result_filename
    percentile_metrics metric_percentiles goodput header api_key`),
  aliases: {},
};

/** Flags with no program before them, as in a Kubernetes manifest, are known by those that only one program has. */
function programOfFlags(words: string[]): Program | undefined {
  const has = (pattern: RegExp) => words.some((word) => pattern.test(word.replaceAll('_', '-')));
  if (has(/^--num-prompts?(?:=|$)/)) {
    return has(/^--(?:request-rate|max-concurrency|base-url|endpoint)(?:=|$)/) ? VLLM_BENCH : undefined;
  }
  return SERVERS.find(({ ownFlags }) => ownFlags && has(ownFlags));
}

export interface Command {
  program?: Program;
  words: string[];
  line: number;
  /** It broke off after a continuation mark. */
  isCut?: boolean;
  /** Only a prompt or variables stand before it, so it is no part of a sentence. */
  beginsLine?: boolean;
}

/** In `vllm serve mistral --flag`, only its place shows that the word is a model. */
function withModelFlag({ program, words, beginsLine }: Command): string[] {
  const [first = '', second = ''] = words;
  const isWord = /^[a-z][\w.]*$/i.test(first) && !/^(?:with|without|using|and|or|has|needs|ignores)$/i.test(first);
  const isBare = program && 'server' in program && program.takesBareModel;
  return isBare && beginsLine && isWord && isFlag(second) ? ['--model', ...words] : words;
}

/** `undefined` when the program was only mentioned. */
export function pieceOfCommand(command: Command): Piece | undefined {
  const { program: named, line, isCut } = command;
  const words = withModelFlag(command);
  const program = named ?? programOfFlags(words);
  const [first = ''] = words;
  if (!program || !(isFlag(first) || ('server' in program && isModel(first)))) return undefined;
  const { flags, isWhole } = flagsOf(words, 'server' in program ? program : BENCH);
  if (flags.help || flags.h || flags.version) return undefined;
  const about = named ? program.about : `the flags of ${program.about}`;
  if ('server' in program) {
    // A lone word after a program's name is its model only when it has the shape of a path or a Hub id.
    if (!words.some(isFlag) && !(program.takesBareModel && first.includes('/'))) return undefined;
    const server = known({ kind: program.server, ...program.factsOf(flags), flags });
    return { kind: 'serve-command', about, line, run: { server } };
  }
  const { client } = program;
  const showsAll = named && isWhole && !isCut && flags.config === undefined;
  const defaults = showsAll ? { ...DEFAULTS[client], ignore_eos: false, disable_ignore_eos: false } : {};
  // Without --dataset-name, a path meant ShareGPT in the versions that accepted one.
  const dataset = showsAll && flags.dataset_path !== undefined ? { dataset_name: 'sharegpt' } : {};
  const setup = setupOf({ ...defaults, ...dataset, ...flags }, named ? client : 'script');
  const reported = { tool: client === 'sglang' ? ('sglang' as const) : ('vllm' as const), flags };
  return { kind: 'bench-command', about, line, run: { setup, reported } };
}
