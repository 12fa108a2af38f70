// Chooses the readings that go into the record, so that it stays small over days.
import type { ServerSample } from '../record/sample.js';
import type { Reading } from './window.js';

/** A short watch keeps every reading of a busy server. */
const FULL_READINGS = 600;
const BUSY_STEP_MS = 5000;
const IDLE_STEP_MS = 300_000;
/** Buckets are most of a sample. */
const BUCKETS_STEP_MS = 30_000;
const EARLY_BUCKETS_STEP_MS = 5000;
/** A queue is a finding from this many readings in a row. They are kept, so that the record tells it too. */
const QUEUE_READINGS = 3;
/** A queue that comes sooner after one that was kept belongs to the same incident. */
const QUEUE_STEP_MS = 30_000;

function withoutBuckets({ histograms, ...sample }: ServerSample): ServerSample {
  if (!histograms) return sample;
  const totals = Object.entries(histograms).map(([name, { count, sum }]) => [name, { count, sum }]);
  return { ...sample, histograms: Object.fromEntries(totals) };
}

/** Equal for two readings of an outage, or of an idle server that did nothing between them. A busy one has none. */
function restOf(reading: Reading): string | undefined {
  if (reading.some(({ running, waiting }) => running || waiting)) return undefined;
  return JSON.stringify(reading.map(({ engine, missed, counters }) => [engine, missed, counters]));
}

export const tokensOf = (reading: Reading): number =>
  reading.reduce((total, { counters }) => total + (counters?.generationTokens ?? 0), 0);

/** An outage, a restart or a change of engines: the readings on both sides of it are kept whole. */
function breaks(before: Reading, after: Reading): boolean {
  return before[0].missed !== after[0].missed || before.length !== after.length || tokensOf(after) < tokensOf(before);
}

export function createThinner(write: (sample: ServerSample) => void): { add(reading: Reading): void; flush(): void } {
  let last: { reading: Reading; rest?: string; isWritten: boolean; wasResting: boolean } | undefined;
  let leftOut = 0;
  let written = 0;
  let writtenMs = -Infinity;
  let bucketsMs = -Infinity;
  let queued: Reading[] = [];
  let queueMs = -Infinity;

  function put(reading: Reading, isWhole: boolean): void {
    writtenMs = reading[0].atMs;
    const hasBuckets =
      isWhole || writtenMs - bucketsMs >= (written < FULL_READINGS ? EARLY_BUCKETS_STEP_MS : BUCKETS_STEP_MS);
    if (hasBuckets) bucketsMs = writtenMs;
    for (const sample of reading)
      write({ ...(hasBuckets ? sample : withoutBuckets(sample)), ...(leftOut > 0 && { leftOut }) });
    leftOut = 0;
    written++;
  }

  function putLast(isWhole: boolean): void {
    if (!last || last.isWritten) return;
    leftOut--;
    put(last.reading, isWhole);
    last.isWritten = true;
  }

  /** Whether this reading shows a new queue to be lasting. Those before it that were left out are then written. */
  function keepsQueue(reading: Reading): boolean {
    queued = reading.some(({ waiting }) => waiting) ? [...queued.slice(-QUEUE_READINGS), reading] : [];
    if (queued.length !== QUEUE_READINGS || reading[0].atMs - queueMs < QUEUE_STEP_MS) return false;
    queueMs = reading[0].atMs;
    const unwritten = queued.slice(0, -1).filter(([{ atMs }]) => atMs > writtenMs);
    leftOut -= unwritten.length;
    for (const one of unwritten) put(one, false);
    if (last) last.isWritten = true;
    return true;
  }

  return {
    flush: () => putLast(true),
    add(reading) {
      const rest = restOf(reading);
      const isResting = rest !== undefined && rest === last?.rest;
      const isBreak = !last || breaks(last.reading, reading);
      const sinceMs = reading[0].atMs - writtenMs;
      const isEarly = written < FULL_READINGS;
      // The end of a long rest is kept, or the first rates after it would be spread over all of it.
      const wakes = !isResting && last?.wasResting && (isEarly || sinceMs >= BUSY_STEP_MS);
      const isQueue = keepsQueue(reading);
      if (isBreak || wakes) putLast(isBreak);
      const isDue = isQueue || (isResting ? sinceMs >= IDLE_STEP_MS : isEarly || sinceMs >= BUSY_STEP_MS);
      if (isBreak || isDue) put(reading, isBreak);
      else leftOut++;
      last = { reading, rest, isWritten: isBreak || isDue, wasResting: isResting };
    },
  };
}
