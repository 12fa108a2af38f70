// Makes one run of the records of its shards. Every request is kept, so percentiles are as exact as one run's.
import { InputError } from '../errors/errors.js';
import { digestOf } from '../record/digest.js';
import { tallyOf } from '../record/gap-tally.js';
import { isMeasuredSuccess } from '../record/outcome.js';
import { createPacker } from '../record/packed.js';
import { MOMENTS, roundTimes } from '../record/precision.js';
import type { RequestRecord } from '../record/request.js';
import type { ClientLoad, ClockOffset, MergedShard, Run, RunEnd, Setup, Shard } from '../record/run.js';
import { countAmong, plannedIndexes } from '../record/share.js';
import { shifted } from './join-log.js';

export interface ShardRecord {
  /** Stands for it in messages. */
  name: string;
  run: Run;
}

const shardOf = ({ run }: ShardRecord): Shard => run.setup.shard as Shard;
const middleOf = ({ lowMs, highMs }: ClockOffset): number => (lowMs + highMs) / 2;

function highest<T>(items: readonly T[], score: (item: T) => number): T | undefined {
  return items.reduce<T | undefined>((best, one) => (best && score(best) >= score(one) ? best : one), undefined);
}

function conflictOf(base: ShardRecord, other: ShardRecord): string | undefined {
  const [a, b] = [shardOf(base), shardOf(other)];
  const [one, two] = [base.run.setup, other.run.setup];
  if (a.count !== b.count) return `they are of ${a.count} and of ${b.count} shards`;
  // A shard that could not reach the server made no plan.
  if (one.seed !== two.seed) return `their plans have the seeds ${one.seed} and ${two.seed}`;
  if (a.plan && b.plan && a.plan !== b.plan) return 'their plans differ in flags, model, dataset or tokenizer';
  if (one.startAtMs !== two.startAtMs) return 'their --start-at differs';
  return undefined;
}

function check(records: readonly ShardRecord[], base: ShardRecord): void {
  const seen = new Map<number, string>();
  for (const record of records) {
    const { index, count } = shardOf(record);
    const conflict = conflictOf(base, record);
    if (conflict) throw new InputError(`${base.name} and ${record.name} are not shards of one run: ${conflict}.`);
    const other = seen.get(index);
    if (other !== undefined) {
      throw new InputError(`${other} and ${record.name} are both shard ${index}/${count}. Give each shard once.`);
    }
    seen.set(index, record.name);
  }
}

/** How far each clock is ahead of the middle one, where the server's Date header proves that they differ. */
function skewsOf(records: readonly ShardRecord[]): (number | undefined)[] {
  const offsets = records.map((record) => shardOf(record).serverClock);
  // Of two in the middle, the one nearer the server's clock is believed.
  const sorted = offsets.filter((offset) => offset !== undefined).sort((a, b) => middleOf(a) - middleOf(b));
  const middle = sorted.slice((sorted.length - 1) >> 1, (sorted.length >> 1) + 1);
  const usual = highest(middle, (offset) => -Math.abs(middleOf(offset)));
  return offsets.map((offset) => {
    if (!offset || !usual) return undefined;
    return offset.lowMs > usual.highMs || offset.highMs < usual.lowMs ? middleOf(usual) - middleOf(offset) : 0;
  });
}

/** The same run, on a clock that reads `shiftMs` more. */
function moved(run: Run, shiftMs: number): Run {
  const { end } = run;
  const packer = createPacker();
  const requests = run.requests.map((request) => {
    const copy = { ...request };
    for (const key of MOMENTS) if (copy[key] !== undefined) copy[key] += shiftMs;
    return packer.pack(roundTimes(copy), digestOf(request), { gaps: true, text: true });
  });
  packer.close();
  const tallies = run.tallies?.map((tally) => ({ ...tally, originMs: tally.originMs + shiftMs }));
  const { samples, events, log } = shifted(run, shiftMs);
  const client = end?.client && {
    ...end.client,
    pauses: end.client.pauses.map((pause) => ({ ...pause, atMs: pause.atMs + shiftMs })),
  };
  return {
    ...run,
    requests,
    tallies,
    samples,
    events,
    log: run.log && log,
    end: end && { ...end, startMs: end.startMs + shiftMs, endMs: end.endMs + shiftMs, client },
  };
}

/** A killed shard's span is that of its requests. One that made no plan has none. */
function spanOf({ setup, requests, end }: Run): Pick<RunEnd, 'startMs' | 'endMs'> | undefined {
  if (end) return setup.shard?.plan ? end : undefined;
  let [startMs, endMs] = [Infinity, -Infinity];
  for (const request of requests) {
    if (request.phase !== 'measured') continue;
    startMs = Math.min(startMs, request.dueMs ?? Infinity);
    endMs = Math.max(endMs, request.endMs ?? -Infinity);
  }
  return startMs <= endMs ? { startMs, endMs } : undefined;
}

/** One lagging client is enough to spoil the figures, so the worst speaks for all. */
function clientOf(loads: ClientLoad[]): ClientLoad | undefined {
  const paused = highest(loads, ({ pauses }) => pauses.reduce((sum, { durationMs }) => sum + durationMs, 0));
  // The advice is drawn from the threads and cores, so they must be those of the shard whose load is quoted.
  const busiest = highest(loads, ({ busy }) => busy);
  if (!paused || !busiest) return undefined;
  const most = (key: 'meanLagMs' | 'p99LagMs'): number => Math.max(...loads.map((load) => load[key]));
  const lostThreads = loads.reduce((sum, load) => sum + (load.lostThreads ?? 0), 0) || undefined;
  return { ...busiest, meanLagMs: most('meanLagMs'), p99LagMs: most('p99LagMs'), pauses: paused.pauses, lostThreads };
}

function endOf(runs: Run[]): RunEnd | undefined {
  const ends = runs.flatMap(({ end }) => end ?? []);
  const spans = runs.flatMap((run) => spanOf(run) ?? []);
  if (spans.length === 0 || ends.length === 0) return ends[0];
  const asked = ends.filter(({ serverAlive }) => serverAlive !== undefined);
  const couldRun = ends.length < runs.length || ends.some(({ stopped }) => stopped !== 'cannot-run');
  return {
    startMs: Math.min(...spans.map(({ startMs }) => startMs)),
    endMs: Math.max(...spans.map(({ endMs }) => endMs)),
    stopped: couldRun
      ? ends.find(({ stopped }) => stopped === 'interrupted' || stopped === 'limit')?.stopped
      : 'cannot-run',
    serverAlive: highest(asked, ({ endMs }) => endMs)?.serverAlive,
    client: clientOf(ends.flatMap(({ client }) => client ?? [])),
  };
}

/** Shards of a timed run get unequally far, so its indexes have gaps, and what was lost must be listed here. */
function lostInTime(base: Setup, runs: (Run | undefined)[]): RequestRecord[] {
  return runs.flatMap((run, index) => {
    const shard = { ...(base.shard as Shard), index };
    const isWhole = run?.end && run.setup.shard?.plan;
    const planned = Math.max(run?.setup.planned ?? 0, isWhole ? 0 : countAmong(shard, shard.planned ?? 0));
    const seen = new Set(run?.requests.filter(({ phase }) => phase === 'measured').map((request) => request.index));
    const prefix = (run?.setup ?? base).requestIdPrefix ?? '';
    return [...plannedIndexes({ planned, shard })]
      .filter((at) => !seen.has(at))
      .map((at): RequestRecord => ({ id: `${prefix}${at}`, phase: 'measured', index: at }));
  });
}

function stateOf(run: Run | undefined): MergedShard['state'] {
  if (!run) return 'missing';
  return run.end && !run.end.stopped ? 'complete' : 'stopped';
}

/** Throws an InputError for a shard that is given twice, or is of another run. */
export function mergeShards(given: readonly ShardRecord[]): Run {
  const records = given.toSorted((a, b) => shardOf(a).index - shardOf(b).index);
  const base = records.find((record) => shardOf(record).plan) ?? (records[0] as ShardRecord);
  check(records, base);
  const { count, planned, requestRate, rampUp, maxConcurrency } = shardOf(base);
  const skews = skewsOf(records);
  const epochs = records.map(({ run }, i) => (run.setup.epochMs ?? 0) - (skews[i] ?? 0));
  const epochMs = Math.min(...epochs);
  const runs = records.map(({ run }, i) => moved(run, (epochs[i] as number) - epochMs));
  const places = new Map(records.map((record, i) => [shardOf(record).index, i]));
  const byIndex = Array.from({ length: count }, (_, index) => runs[places.get(index) ?? -1]);
  const shards = byIndex.map((run, index): MergedShard => {
    const skewMs = skews[places.get(index) ?? -1];
    return { state: stateOf(run), startMs: run && spanOf(run)?.startMs, skewMs };
  });

  const requests = runs.flatMap((run) => run.requests).sort((a, b) => (a.endMs ?? 0) - (b.endMs ?? 0));
  const setup: Setup = { ...base.run.setup, epochMs, planned, requestRate, rampUp, maxConcurrency, shards };
  delete setup.shard;
  if (setup.durationMs !== undefined) {
    for (const lost of lostInTime(base.run.setup, byIndex)) requests.push(lost);
    setup.planned = requests.filter(({ phase }) => phase === 'measured').length;
    const repeatedRows = runs.reduce((sum, { end }) => sum + (end?.repeatedRows ?? 0), 0);
    setup.workload = { ...setup.workload, repeatedRows };
  }
  // Every shard saw the same server, so one account of it is taken: the longest.
  const { samples } =
    highest(runs, (run) => {
      const read = run.samples?.filter(({ missed }) => missed === undefined) ?? [];
      return (read.at(-1)?.atMs ?? -1) - (read[0]?.atMs ?? 0);
    }) ?? {};
  const { log, events } = highest(runs, (run) => (run.log ? (run.events?.length ?? 0) : -1)) ?? {};
  const server = Object.assign({}, ...runs.map((run) => run.server).reverse());
  const isTallied = runs.some((run) => run.tallies);
  const tallies = isTallied
    ? runs.flatMap((run) => run.tallies ?? tallyOf(run.requests.filter(isMeasuredSuccess)))
    : undefined;
  return { setup, server, requests, tallies, samples, log, events, end: endOf(runs) };
}
