import type { RequestRecord } from '../record/request.js';
import type { Setup } from '../record/run.js';
import { shardAt, slotsOf } from '../record/share.js';
import { sortedOf } from './sorted.js';

/** Whether the plan gave each request a time of its own. At an infinite rate all are due at the start. */
export function isPaced({ requestRate, rampUp }: Setup): boolean {
  return Number.isFinite(requestRate) || rampUp !== undefined;
}

export interface SendDelays {
  /** From its due time until a concurrency slot was free. */
  slotMs: Float64Array;
  /** From then until the client began. */
  lateMs: Float64Array;
}

/** A conversation holds its slot from its first turn to its last, and gets it at the latest end before its start. */
function turnDelaysOf(sent: readonly RequestRecord[], cap: number): SendDelays {
  const lastEnds = new Map(sent.map(({ conversation, endMs }) => [conversation, endMs ?? Infinity]));
  const ends = Float64Array.from(lastEnds.values()).sort();
  const delays = { slotMs: new Float64Array(sent.length), lateMs: new Float64Array(sent.length) };
  let begun = 0;
  let ended = 0;
  sent.forEach(({ dueMs = 0, startMs = 0, turn }, i) => {
    while ((ends[ended] ?? Infinity) <= startMs) ended++;
    const hasWaited = turn === 1 && begun++ >= cap && (ends[begun - 1 - cap] ?? 0) > dueMs;
    const readyMs = hasWaited ? Math.max(dueMs, ends[ended - 1] ?? dueMs) : dueMs;
    delays.slotMs[i] = readyMs - dueMs;
    delays.lateMs[i] = Math.max(0, startMs - readyMs);
  });
  return delays;
}

/** Each shard has slots of its own, and cannot use those that are free elsewhere. The delays come shard by shard. */
function shardDelaysOf(measured: readonly RequestRecord[], count: number, setup: Setup): SendDelays {
  const split = { count, maxConcurrency: setup.maxConcurrency };
  const shares = Array.from({ length: count }, (): RequestRecord[] => []);
  for (const request of measured) shares[shardAt(split, request.conversation ?? request.index)]?.push(request);
  const each = shares.map((own, index) =>
    sendDelaysOf(own, { thinkMs: setup.thinkMs, maxConcurrency: slotsOf({ ...split, index }) }),
  );
  const all = (key: keyof SendDelays) => Float64Array.from(each.flatMap((delays) => [...delays[key]]));
  return { slotMs: all('slotMs'), lateMs: all('lateMs') };
}

/** Under a cap of c, the request that starts in place k + c gets its slot at the k-th end. */
export function sendDelaysOf(measured: readonly RequestRecord[], setup: Setup): SendDelays {
  const { maxConcurrency, thinkMs, shards } = setup;
  if (shards && maxConcurrency) return shardDelaysOf(measured, shards.length, setup);
  const sent = measured.filter(({ dueMs, startMs }) => dueMs !== undefined && startMs !== undefined);
  sent.sort((a, b) => (a.startMs as number) - (b.startMs as number));
  if (thinkMs !== undefined) return turnDelaysOf(sent, maxConcurrency ?? Infinity);
  const ends = sortedOf(sent, ({ endMs }) => endMs ?? Infinity);
  const slotMs = new Float64Array(sent.length);
  const lateMs = new Float64Array(sent.length);
  sent.forEach(({ dueMs = 0, startMs = 0 }, i) => {
    const freeMs = maxConcurrency && i >= maxConcurrency ? (ends[i - maxConcurrency] as number) : -Infinity;
    const readyMs = Math.max(dueMs, Math.min(freeMs, startMs));
    slotMs[i] = readyMs - dueMs;
    lateMs[i] = Math.max(0, startMs - readyMs);
  });
  return { slotMs, lateMs };
}
