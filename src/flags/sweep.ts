import { randomBytes } from 'node:crypto';
import { hasGoodputLimits } from '../analysis/metrics.js';
import { InputError } from '../errors/errors.js';
import type { SweepOptions } from '../jobs/sweep/options.js';
import { BENCH_COMMAND } from './bench/command.js';
import { type BenchOutput, readParsedFlags } from './bench/read.js';
import { parseFlags, sayOnStderr } from './parse.js';
import { grouped, type ValueType } from './table.js';
import { commaList, integer, number, one } from './values.js';

const MAX_LOAD = 100_000;
const DEFAULT_ATTAINMENT = 0.99;

const loads = (type: ValueType<number>) =>
  one('LIST|auto', (word) => (word === 'auto' ? word : commaList(type).read([word])));

const SWEEP_COMMAND = {
  name: 'sweep',
  usage: '(--sweep-max-concurrency | --sweep-request-rate) LIST|auto [flags]',
  summary:
    'Run one benchmark for each load, or search for the highest load that meets --goodput, and name what limits it. ' +
    "Takes bench's flags. --num-prompts is for each point, and by default follows its load.",
  flags: {
    ...grouped('Sweep', {
      'sweep-max-concurrency': {
        type: loads(integer({ min: 1, max: MAX_LOAD })),
        origin: 'ours',
        help: 'Concurrencies to run, such as 1,4,16, or auto to find the highest that meets --goodput.',
      },
      'sweep-request-rate': {
        type: loads(number({ above: 0, max: MAX_LOAD })),
        origin: 'ours',
        help: 'Requests a second to run, or auto to find the highest rate to within 5%.',
      },
      attainment: {
        type: number({ above: 0, max: 1 }, 'FRACTION'),
        default: DEFAULT_ATTAINMENT,
        origin: 'ours',
        help: 'The share of the planned requests that must succeed within the --goodput limits.',
      },
    } as const),
    ...BENCH_COMMAND.flags,
  },
  examples: [
    {
      about: 'The most users at once who get a first token within 500 ms',
      command: 'inquest sweep --sweep-max-concurrency auto --goodput ttft:500',
    },
    {
      about: 'Throughput against latency at four rates',
      command: 'inquest sweep --sweep-request-rate 1,2,4,8 --html sweep.html',
    },
  ],
  footer:
    'Exit codes: 0 it ran; 1 it could not run, no request succeeded, or the server went down; 2 bad flags or input, ' +
    'and nothing was sent; 3 --fail-on was met; 130 interrupted.',
};

const isBenchFlag = (name: string): name is keyof typeof BENCH_COMMAND.flags => name in BENCH_COMMAND.flags;

type SweepFlags = SweepOptions & { output: BenchOutput };

/** Checks every flag of `inquest sweep`. Returns nothing when it has printed `--help`. */
export function readSweepFlags(argv: string[], env: NodeJS.ProcessEnv): SweepFlags | undefined {
  const notices: string[] = [];
  const note = (line: string): void => void notices.push(line);
  const parsed = parseFlags(SWEEP_COMMAND, argv, note);
  if (!parsed) return undefined;
  const { values, given } = parsed;
  const { 'sweep-max-concurrency': concurrencies, 'sweep-request-rate': rates, attainment } = values;
  const wanted = concurrencies ?? rates;
  if (!wanted || (concurrencies && rates)) {
    throw new InputError(
      'pass one of --sweep-max-concurrency and --sweep-request-rate, with a list such as 1,4,16, or auto.',
    );
  }
  const named: ReadonlySet<string> = given;
  const swept = rates ? 'request-rate' : 'max-concurrency';
  const rivals = [swept, ...(rates ? [] : ['multi-turn-concurrency']), 'ramp-up-strategy', 'duration'];
  for (const flag of rivals.filter((name) => named.has(name))) {
    const what = flag === 'duration' ? 'length' : 'load';
    throw new InputError(`--sweep-${swept} sets the ${what} of each point, so it cannot be given with --${flag}.`);
  }
  for (const flag of ['shard', 'start-at'].filter((name) => named.has(name))) {
    throw new InputError(`--${flag} is for bench: the points of a sweep have no start that machines could share.`);
  }
  if (values['self-timed'] && given.has('self-timed')) {
    throw new InputError(`--sweep-${swept} sets the load of each point, so it cannot be given with --self-timed.`);
  }
  if (values['num-runs'] > 1) throw new InputError('--num-runs is for bench: a sweep runs each point once.');

  // The other flags are read as they are for a run at some rate, so that a trace gives up its own timing.
  const paced = { ...values, 'self-timed': false, ...(rates && { 'request-rate': 1 }) };
  const { options, output } = readParsedFlags(
    { ...parsed, values: paced, given: new Set([...given, 'request-rate', 'self-timed'].filter(isBenchFlag)) },
    env,
    note,
  );
  if (!hasGoodputLimits(options) && (wanted === 'auto' || given.has('attainment'))) {
    const flag = wanted === 'auto' ? `--sweep-${swept} auto` : '--attainment';
    throw new InputError(`${flag} needs limits to meet, such as --goodput ttft:500 tpot:50.`);
  }
  for (const [metric, limitMs] of Object.entries(options.goodputMs ?? {})) {
    if (limitMs === 0)
      throw new InputError(`--goodput ${metric}:0 cannot be met at any load. Limits are in milliseconds.`);
  }
  for (const line of notices) sayOnStderr(line);
  return {
    options,
    output,
    sweep: {
      id: randomBytes(4).toString('hex'),
      axis: rates ? 'rate' : 'concurrency',
      attainment,
      loads: wanted === 'auto' ? undefined : wanted,
    },
    numPrompts: given.has('num-prompts') ? values['num-prompts'] : undefined,
    // A cold start in the first point would send the whole search the wrong way.
    firstWarmups: wanted === 'auto' && !given.has('num-warmups') ? 1 : options.numWarmups,
  };
}
