import { InputError, reasonOf } from '../../errors/errors.js';
import type { ObserveOptions } from '../../server/observe/observer.js';
import type { ParsedFlags } from '../parse.js';
import type { FlagTable } from '../table.js';
import { number } from '../values.js';
import { SERVE } from './command.js';

type Parsed = ParsedFlags<typeof SERVE.flags>;

function statsIntervalMs(): number | undefined {
  const word = process.env.VLLM_LOG_STATS_INTERVAL;
  if (!word) return undefined;
  try {
    // As in vLLM, a value that is not positive means the default.
    const seconds = number({ max: 86_400 }).read([word]);
    return seconds > 0 ? seconds * 1000 : undefined;
  } catch (error) {
    throw new InputError(`VLLM_LOG_STATS_INTERVAL ${reasonOf(error)}.`);
  }
}

/** Only vLLM's flags that are in force. The others would mislead a reader of the log, and some hold tokens. */
function givenArgs({ values, given }: Parsed, model: string): Record<string, unknown> {
  const flags: FlagTable = SERVE.flags;
  const names = [...given].filter(
    (name) => !flags[name]?.noEffect && !flags[name]?.refused && flags[name]?.origin !== 'ours',
  );
  return { ...Object.fromEntries(names.map((name) => [name.replaceAll('-', '_'), values[name]])), model };
}

export function logOptions(parsed: Parsed, model: string): Omit<ObserveOptions, 'model'> {
  const { values } = parsed;
  if (values['disable-log-stats'] && values['enable-per-request-metrics']) {
    throw new InputError('--enable-per-request-metrics needs the statistics that --disable-log-stats turns off.');
  }
  return {
    log: (line) => void process.stdout.write(`${line}\n`),
    uvicornLogLevel: values['uvicorn-log-level'],
    disableAccessLog: values['disable-uvicorn-access-log'],
    unloggedPaths: values['disable-access-log-for-endpoints'],
    enableLogRequests: values['enable-log-requests'],
    disableLogStats: values['disable-log-stats'],
    statsIntervalMs: statsIntervalMs(),
    givenArgs: givenArgs(parsed, model),
  };
}
