import { dialectOf } from '../dialects/index.js';
import { InputError } from '../errors/errors.js';
import type { ServerFacts, Workload } from '../record/run.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import type { Prompt } from '../workload/options.js';
import { overflows, truncatePrompt } from '../workload/overflow.js';
import type { BenchOptions } from './options.js';

export interface Loaded {
  prompts: Prompt[];
  workload: Workload;
}

const NAMED_LINES = 20;

const figure = (value: number): string => value.toLocaleString('en-US');

function range(values: number[]): string {
  const low = values.reduce((a, b) => Math.min(a, b));
  const high = values.reduce((a, b) => Math.max(a, b));
  return low === high ? figure(low) : `${figure(low)} to ${figure(high)}`;
}

function nameLines(prompts: Prompt[], path = 'dataset'): string {
  const noun = prompts.some(({ item = 0, line = 0 }) => item > line) ? 'item' : 'line';
  const lines = [...new Set(prompts.flatMap((prompt) => prompt[noun] ?? []))].sort((a, b) => a - b);
  if (lines.length === 0) return '';
  const more = lines.length > NAMED_LINES ? ` and ${figure(lines.length - NAMED_LINES)} more` : '';
  return ` (${path} ${noun}${lines.length === 1 ? '' : 's'} ${lines.slice(0, NAMED_LINES).join(', ')}${more})`;
}

function describe(tooLong: Prompt[], { prompts, workload }: Loaded, limit: number): string {
  const estimated = workload.tokenSource === 'estimate';
  const one = tooLong.length === 1;
  const verb = estimated ? 'may not fit' : 'cannot fit';
  return [
    `${figure(tooLong.length)} of ${figure(prompts.length)} prompt${prompts.length === 1 ? '' : 's'} ${verb} the server's limit of ${figure(limit)} tokens:`,
    ` ${one ? 'it has' : 'they have'} ${range(tooLong.map((prompt) => prompt.promptTokens))}`,
    tooLong.some((prompt) => prompt.maxTokens > 0)
      ? ` and ${one ? 'asks' : 'ask'} for ${range(tooLong.map((prompt) => prompt.maxTokens))} more`
      : '',
    `${nameLines(tooLong, workload.path)}.`,
    estimated
      ? ` The counts are estimates${workload.mediaItems === undefined ? '; --tokenizer makes them exact' : ''}.`
      : '',
  ].join('');
}

/** A server that ends answers early refuses only a prompt that fills the context by itself. */
function forecast(tooLong: Prompt[], kind: ServerFacts['kind'], limit: number): string {
  const { name, onOverflow } = dialectOf({ kind });
  if (onOverflow === 'halves') return `${name} may cut them without saying so.`;
  if (onOverflow === 'refuses' && tooLong.every((prompt) => prompt.maxTokens === 0)) {
    return 'Expect the server to refuse them, or to cut them.';
  }
  if (onOverflow === 'refuses') return 'Expect the server to refuse them, or to end their answers early.';
  const refused = tooLong.filter((prompt) => prompt.promptTokens >= limit).length;
  if (refused === tooLong.length) return `${name} will refuse them.`;
  if (refused === 0) return `${name} will take them, and end their answers early.`;
  return `${name} will refuse ${figure(refused)}, and end the answers of the other ${figure(tooLong.length - refused)} early.`;
}

/** Warns about prompts that cannot fit the server's limit with their output, then follows `--on-overflow`. */
export async function fitPrompts(
  loaded: Loaded,
  { maxModelLen: limit, kind }: ServerFacts,
  tokenizer: Tokenizer,
  options: Pick<BenchOptions, 'onOverflow' | 'workload'>,
  say: (line: string) => void,
): Promise<Loaded> {
  const action = options.onOverflow;
  if (limit === undefined) {
    if (action !== 'send') {
      say(`Warning: the server does not tell its context limit, so --on-overflow ${action} cannot be applied.`);
    }
    return loaded;
  }
  const tooLong = loaded.prompts.filter((prompt) => overflows(prompt, limit));
  if (tooLong.length === 0) return loaded;

  const problem = describe(tooLong, loaded, limit);
  const refuse = (advice: string): InputError => new InputError(`--on-overflow ${action}: ${problem} ${advice}`);
  if (action === 'stop') throw refuse('Nothing was sent.');
  if (action === 'skip' && tooLong.length === loaded.prompts.length) throw refuse('That leaves nothing to send.');
  if (action === 'send') {
    say(`Warning: ${problem}`);
    say(
      `${forecast(tooLong, kind, limit)} They are sent as they are; --on-overflow can ${tooLong.some(({ body }) => body) ? 'skip' : 'skip, truncate'} or stop.`,
    );
    return loaded;
  }

  const prompts: Prompt[] = [];
  for (const prompt of loaded.prompts) {
    if (!overflows(prompt, limit)) prompts.push(prompt);
    else if (action === 'truncate') prompts.push(await truncatePrompt(prompt, limit, tokenizer, options.workload));
  }
  if (prompts.some((prompt) => overflows(prompt, limit))) {
    throw refuse('The output leaves no room for a prompt, so cutting cannot help; lower --output-len.');
  }
  say(`Warning: ${problem}`);
  const subject = tooLong.length === 1 ? 'It is' : 'They are';
  say(action === 'skip' ? `${subject} skipped, which leaves ${figure(prompts.length)}.` : `${subject} cut to fit.`);
  const workload: Workload = {
    ...loaded.workload,
    overflow: { action, prompts: tooLong.map(({ line, promptTokens }) => ({ line, promptTokens })) },
  };
  if (workload.lines) workload.lines = prompts.flatMap((prompt) => prompt.line ?? []);
  return { prompts, workload };
}
