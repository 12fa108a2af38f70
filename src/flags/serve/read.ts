import { InputError } from '../../errors/errors.js';
import { noEffectNotice, type ParsedFlags, parseFlags } from '../parse.js';
import { quoted } from '../values.js';
import { SERVE } from './command.js';
import { refuseTextFlags, withNegations } from './vllm-flags.js';

type ServeCommand = ParsedFlags<typeof SERVE.flags> & { model: string };

/** Reads the command line, and checks it against the engine that it picks. Returns nothing after `--help`. */
export function parseServe(argv: string[], say: (line: string) => void): ServeCommand | undefined {
  // Held back, so that a flag is never said to have no effect and then refused.
  const notices: string[] = [];
  const parsed = parseFlags(SERVE, withNegations(argv, SERVE.flags), (line) => notices.push(line));
  if (!parsed) return undefined;
  const { values, positionals, given } = parsed;
  const model = positionals[0] ?? values.model;
  if (!model) throw new InputError(`name a model. Usage: inquest serve ${SERVE.usage}`);
  if (values.model !== undefined && values.model !== model) {
    throw new InputError(`two models are named: ${quoted(model)} and --model ${quoted(values.model)}. Give one.`);
  }
  if (!values.simulate) refuseTextFlags(SERVE.flags, values);
  if (!values.simulate && values['lora-modules']) {
    throw new InputError('--lora-modules needs --simulate: no adapter is applied to real weights.');
  }

  const idle = [...given].filter((name) => (values.simulate ? name === 'threads' : name.startsWith('sim-')));
  const reason = values.simulate ? 'a simulated model runs no weights' : 'without --simulate, real weights are run';
  if (idle.length > 0) notices.push(noEffectNotice(idle, reason));
  for (const line of notices) say(line);
  return { ...parsed, model };
}
