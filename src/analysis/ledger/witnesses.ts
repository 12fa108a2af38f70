// What the server's own metrics, and the client's account of itself, say about a stretch of time.
import type { ClientLoad, Run } from '../../record/run.js';
import type { Span } from '../finding.js';
import { NOISE_MS, STAMP_MS } from '../model/traffic.js';
import { type Queue, queuesOf } from '../sampled/queues.js';
import { countUntil, runningTotals } from '../sorted.js';
import { type Point, pointIndexAt, pointsBetween, type Timeline } from '../timeline.js';
import { middleMsOf } from './entry.js';

/** The server's own mean TTFT over this run, and the part of it that was neither queue nor prefill. */
export interface ServerTtft {
  count: number;
  meanMs: number;
  queueMs?: number;
  frontMs?: number;
}

export interface Witnesses {
  /** How long the client was not reading. */
  clientPausedMs(span: Span): number;
  /** How long it had not been reading, if it woke just at this moment. */
  clientPausedUntil(atMs: number): number;
  /** The readings taken well inside the stretch. */
  inside(span: Span): Point[];
  /** Those, with the last one before it and the two after it: a counter can lag by a reading. */
  around(span: Span): Point[];
  /** The queue that the gauges show during a wait. */
  queueDuring(span: Span): Queue | undefined;
  queues: Queue[];
  ttft?: ServerTtft;
}

function clientPausesOf(client: ClientLoad | undefined): Pick<Witnesses, 'clientPausedMs' | 'clientPausedUntil'> {
  const pauses = (client?.pauses ?? []).toSorted((a, b) => a.atMs - b.atMs);
  const before = runningTotals(pauses, ({ durationMs }) => durationMs);
  const untilMs = (atMs: number): number => {
    const last = countUntil(pauses, (pause) => pause.atMs > atMs) - 1;
    const pause = pauses[last];
    return pause ? (before[last] as number) + Math.min(pause.durationMs, atMs - pause.atMs) : 0;
  };
  return {
    clientPausedMs: ({ fromMs, toMs }) => untilMs(toMs) - untilMs(fromMs),
    clientPausedUntil(atMs) {
      const pause = pauses[countUntil(pauses, (one) => one.atMs > atMs) - 1];
      return pause && atMs - pause.atMs <= pause.durationMs + STAMP_MS ? atMs - pause.atMs : 0;
    },
  };
}

export function serverTtftOf({ ttftMs, queueMs, prefillMs }: Timeline['change']['histograms']): ServerTtft | undefined {
  if (!ttftMs?.count) return undefined;
  const meanMs = ttftMs.sum / ttftMs.count;
  // TTFT is counted at the first token and the others at the end, so the means differ while many are in between.
  if (!queueMs || queueMs.count <= ttftMs.count / 2) return { count: ttftMs.count, meanMs };
  const waitMs = queueMs.sum / queueMs.count;
  const frontMs = prefillMs?.count ? meanMs - waitMs - prefillMs.sum / prefillMs.count : undefined;
  return { count: ttftMs.count, meanMs, queueMs: waitMs, frontMs };
}

export function witnessesOf(timeline: Timeline, run: Run): Witnesses {
  const queues = queuesOf(timeline, run);
  const read = { points: timeline.points.filter(({ missed, partial }) => missed === undefined && !partial) };
  const longestSoFar: Queue[] = [];
  for (const queue of queues) {
    const last = longestSoFar.at(-1);
    longestSoFar.push(last && last.toMs > queue.toMs ? last : queue);
  }
  const inside = ({ fromMs, toMs }: Span) => pointsBetween(read, fromMs + NOISE_MS / 2, toMs - NOISE_MS / 2);
  return {
    ...clientPausesOf(run.end?.client),
    inside,
    around: ({ fromMs, toMs }) =>
      read.points.slice(Math.max(0, pointIndexAt(read.points, fromMs) - 1), pointIndexAt(read.points, toMs) + 2),
    queueDuring(span) {
      // A request in the queue is in every reading. A moment's queue at the end of its wait does not explain the rest.
      const points = inside(span);
      if (points.filter(({ waiting }) => waiting === 0).length > points.length / 2) return undefined;
      return [middleMsOf(span), span.toMs]
        .map((atMs) => longestSoFar[countUntil(queues, ({ fromMs }) => fromMs > atMs) - 1])
        .find((queue) => queue !== undefined && queue.toMs >= span.fromMs);
    },
    queues,
    ttft: timeline.change.sinceStart ? undefined : serverTtftOf(timeline.change.histograms),
  };
}
