import { createHash } from 'node:crypto';
import type { BenchOptions } from '../../bench/options.js';
import { InputError } from '../../errors/errors.js';
import { MAX_SHARDS, type Share } from '../../record/share.js';
import { grouped } from '../table.js';
import { one, quoted } from '../values.js';
import { launchedShare, shareOf } from './launchers.js';
import type { Reading } from './reading.js';

const SHARD = one('I/N|auto', (word): Share | { index?: undefined; count?: number } => {
  if (word === 'auto') return {};
  const [index, count, ...more] = word.split('/');
  const share = more.length === 0 ? shareOf(index === 'auto' ? '0' : index, count) : undefined;
  if (share) return index === 'auto' ? { count: share.count } : share;
  throw new Error(`must be auto, auto/N or I/N, with I from 0 to N-1 and N up to ${MAX_SHARDS}, not ${quoted(word)}`);
});

// Machines may be in different time zones, so a time must name its own.
const START_AT = one('ISO-TIME', (word) => {
  const day = /^(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d([.,]\d+)?)?(Z|[+-]\d\d:?\d\d)$/i.exec(word)?.[1];
  const epochMs = Date.parse(word.replace(',', '.'));
  // Date.parse takes 30 February for a day in March.
  if (day && Number.isFinite(epochMs) && new Date(day).toJSON()?.startsWith(day)) return epochMs;
  throw new Error(`must be a time with its zone, such as 2030-01-31T14:05:00Z, not ${quoted(word)}`);
});

export const SHARD_FLAGS = grouped('Many machines', {
  shard: {
    type: SHARD,
    origin: 'ours',
    help: 'Send share I (from 0) of N of the plan. auto reads both from Kubernetes, Slurm or MPI.',
  },
  'start-at': { type: START_AT, origin: 'ours', help: 'Prepare and warm up, then start measuring at this time.' },
});

/** What `--shard` and `--start-at` change in the options that the other flags gave. */
export function readShard(
  { values, given, noEffect }: Reading<typeof SHARD_FLAGS>,
  options: BenchOptions,
  env: NodeJS.ProcessEnv,
): Partial<BenchOptions> {
  const { shard: wanted, 'start-at': startAtMs } = values;
  const start = startAtMs === undefined ? {} : { startAtMs };
  if (!wanted) return start;
  const shard = wanted.index === undefined ? launchedShare(env, wanted.count) : wanted;
  const { maxConcurrency = Infinity, numRuns, arrivals, workload } = options;
  if (maxConcurrency < shard.count) {
    throw new InputError(
      `--max-concurrency ${maxConcurrency} is the whole run's, and is too few for the ${shard.count} shards of --shard.`,
    );
  }
  if (numRuns) throw new InputError('--num-runs cannot be given with --shard. Launch the shards once for each run.');
  if (options.recheck !== 'none') noEffect(['recheck'], 'a shard cannot know when a request would run alone');
  // Shards that share a start can agree on a prefix, and so name the requests of one whose record is lost.
  const mark = JSON.stringify([startAtMs, shard.count, maxConcurrency, arrivals, workload.seed, workload.numPrompts]);
  const prefix = `bench-${createHash('sha256').update(mark).digest('hex').slice(0, 8)}-`;
  return {
    ...start,
    shard,
    recheck: 'none',
    profile: options.profile && shard.index === 0,
    ...(startAtMs !== undefined && !given.has('request-id-prefix') && { requestIdPrefix: prefix }),
  };
}

const OUTPUTS = ['record', 'html', 'csv', 'result-filename'] as const;
type Outputs = Partial<Record<(typeof OUTPUTS)[number], string>>;

/** A launcher gives every rank the same words, so `{shard}` in the name of an output stands for the rank. */
export function shardPaths(
  { values, say }: Pick<Reading<typeof SHARD_FLAGS>, 'values' | 'say'> & { values: Outputs },
  shard: Share | undefined,
): Outputs {
  const paths: Outputs = {};
  for (const flag of OUTPUTS) {
    const path = values[flag];
    if (!shard || !path) continue;
    paths[flag] = path.replaceAll('{shard}', String(shard.index));
    if (paths[flag] === path && values.shard?.index === undefined && shard.count > 1)
      say(`Warning: shards that share a folder will all write --${flag} ${path}. Put {shard} in the name.`);
  }
  return paths;
}
