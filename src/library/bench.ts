import { InputError } from '../errors/errors.js';
import { BENCH_COMMAND } from '../flags/bench/command.js';
import { OUTPUT_FLAGS } from '../flags/bench/output.js';
import { readParsedFlags } from '../flags/bench/read.js';
import { parseFlags } from '../flags/parse.js';
import { bench as measure } from '../jobs/bench.js';
import { type Report, reportOf } from '../report/json.js';
import { printable } from '../terminal/text.js';
import { argvOf } from './flags.js';

/** But for the last three, each is the flag of `inquest bench` with the same name, and has its default. */
export interface BenchOptions {
  baseUrl?: string;
  apiKey?: string;
  model?: string;
  /** The request format, such as `openai` or `openai-chat`. */
  backend?: string;
  datasetName?: string;
  datasetPath?: string;
  numPrompts?: number;
  inputLen?: number;
  outputLen?: number;
  maxConcurrency?: number;
  /** Requests a second. */
  requestRate?: number;
  seed?: number;
  /** Where to write the record. Without it, none is written. */
  record?: string;
  /** Any other flags, a word an item: `['--goodput', 'ttft:500']`. The named options win over them. */
  args?: readonly string[];
  /** Stops the run. The report so far is still returned. */
  signal?: AbortSignal;
  /** Takes each notice and warning that the command would print. */
  onMessage?: (line: string) => void;
}

const FLAGS = {
  baseUrl: '--base-url',
  apiKey: '--api-key',
  model: '--model',
  backend: '--backend',
  datasetName: '--dataset-name',
  datasetPath: '--dataset-path',
  numPrompts: '--num-prompts',
  inputLen: '--input-len',
  outputLen: '--output-len',
  maxConcurrency: '--max-concurrency',
  requestRate: '--request-rate',
  seed: '--seed',
  record: '--record',
};

/** The other output flags print, write a file or set an exit code. */
const HONOURED = ['percentile-metrics', 'metric-percentiles', 'goodput', 'record', 'disable-tqdm'];

function readOptions(argv: string[], say: (line: string) => void) {
  const parsed = parseFlags({ ...BENCH_COMMAND, maxPositionals: 0 }, argv, say, () => {});
  const refused = parsed ? [...parsed.given].find((name) => name in OUTPUT_FLAGS && !HONOURED.includes(name)) : 'help';
  if (!parsed || refused) throw new InputError(`--${refused} works only in the command, not in the library.`);
  return readParsedFlags(parsed, process.env, say);
}

/**
 * Load-tests a server, and gives the report of `inquest bench --json`. Failed requests, and a server that is down, are
 * findings in it. Bad options reject with an InputError, before any load is sent.
 */
export async function bench({ args = [], signal, onMessage, ...named }: BenchOptions): Promise<Report> {
  const say = (line: string): void => onMessage?.(printable(line));
  const { options, output } = readOptions([...args, ...argvOf(named, FLAGS)], say);
  const { analyses, record } = await measure(
    options,
    { recordPath: output.recordPath, unrecorded: true },
    { say, signal },
  );
  if (record?.hasFailed()) say(record.lastLine());
  return reportOf(analyses);
}
