// The stretches in which the server's own gauges show a queue, and the limit behind each.
import { dialectOf } from '../../dialects/index.js';
import { type Servers, serverAt } from '../../record/restarts.js';
import type { Run, ServerFacts } from '../../record/run.js';
import { coveredMs, QUIET_MS } from '../episodes.js';
import { countUntil, groupBy, type Range, rangeOf, rangeOver } from '../sorted.js';
import { heldAt, type Point, type Timeline } from '../timeline.js';

/** Servers keep the last blocks of the cache in reserve, and stop admitting short of 100%. */
export const FULL_KV = 0.9;
/** A gauge may be read between one request's end and the next one's start. */
const FULL_SLOTS = 0.97;
/** The share of a queue's samples at the limit of slots that names it. The queue's ends are ragged. */
const SLOTS_SHARE = 0.6;
/** A full cache saws up and down as requests are preempted, so fewer samples find it full. */
const CACHE_SHARE = 0.4;
/** Preemptions in this share of the samples are no stray ones. */
const PREEMPTING_SHARE = 0.1;

/** `compute`: slots and cache were free, and prompts came faster than the engine could prefill them. */
export type Limit = 'slots' | 'cache' | 'compute';

export interface Queue {
  fromMs: number;
  toMs: number;
  /** Only where there are several. */
  engine?: string;
  points: Point[];
  limit: Limit;
}

export function isStill(point: Point): boolean {
  return point.generationTokensPerSecond === 0 && !point.promptTokensPerSecond;
}

export function highest(points: readonly Point[], name: 'running' | 'waiting' | 'kvUsage'): number {
  return points.reduce((most, point) => Math.max(most, point[name] ?? 0), 0);
}

/** The runs of neighbouring points that pass a test. A gap or a restart ends a run. */
export function runsOf(points: readonly Point[], passes: (point: Point) => boolean): Point[][] {
  const runs: Point[][] = [];
  let run: Point[] | undefined;
  for (const point of points) {
    if (!passes(point)) run = undefined;
    else if (run && !point.afterGap && !point.reset) run.push(point);
    else {
      run = [point];
      runs.push(run);
    }
  }
  return runs;
}

/** Counters that fall again and again are those of several servers behind one address, and none of them restarted. */
export function loneResetsOf(points: readonly Point[]): number[] {
  const fallsMs = points.flatMap(({ atMs, reset }) => (reset ? atMs : []));
  const isRow = (first: number): boolean => (fallsMs[first + 2] ?? Infinity) - (fallsMs[first] ?? -Infinity) < QUIET_MS;
  return fallsMs.filter((_, i) => ![i - 2, i - 1, i].some(isRow));
}

/** When the server started anew, in order: its counters fell, its settings changed, or its log says so. */
export function restartsOf({ points }: Timeline, run: Pick<Run, 'earlierServers' | 'events' | 'log'>): number[] {
  const firstMs = points[0]?.atMs ?? Infinity;
  const logged = run.log?.unaligned ? [] : (run.events ?? []);
  return [
    ...loneResetsOf(points),
    ...(run.earlierServers ?? []).map(({ untilMs }) => untilMs),
    ...logged.flatMap(({ kind, atMs = firstMs }) => (kind === 'starting' && atMs > firstMs ? atMs : [])),
  ].sort((a, b) => a - b);
}

/** A cache is also full when one more request of the running ones' size would not fit. */
function isCacheFull({ kvUsage = 0, running = 0 }: Point): boolean {
  return kvUsage >= FULL_KV || (running > 0 && kvUsage + kvUsage / running > 1);
}

function limitOf(points: Point[], peakRunning: number, { maxNumSeqs }: ServerFacts): Limit {
  const shareOf = (passes: (point: Point) => boolean) => points.filter(passes).length / points.length;
  const slots = maxNumSeqs ?? peakRunning;
  const isCapped = shareOf(({ running = 0 }) => running > 0 && running >= FULL_SLOTS * slots) >= SLOTS_SHARE;
  if (isCapped && maxNumSeqs !== undefined) return 'slots';
  const isPreempting = shareOf(({ preemptions = 0 }) => preemptions > 0) >= PREEMPTING_SHARE;
  if (isPreempting || shareOf(isCacheFull) >= CACHE_SHARE) return 'cache';
  return isCapped && points.length > 1 ? 'slots' : 'compute';
}

/** In order of time. Each reaches half an interval past its first and last samples. */
export function queuesOf(timeline: Timeline, run: Servers & Pick<Run, 'events' | 'log'>): Queue[] {
  const marginMs = (timeline.intervalMs ?? 0) / 2;
  const restartsMs = restartsOf(timeline, run);
  const lifeOf = ({ atMs }: Point): number => countUntil(restartsMs, (ms) => ms > atMs);
  const queuesIn = (life: Point[], engine?: string): Queue[] => {
    const server = serverAt(run, (life[0] as Point).atMs);
    const peakRunning = highest(life, 'running');
    const { countsEveryStep } = dialectOf(server);
    const isQueued = (point: Point) => (point.waiting ?? 0) > 0 && !(countsEveryStep && isStill(point));
    return runsOf(life, isQueued).map((points) => ({
      engine: timeline.engines.length > 1 ? engine : undefined,
      points,
      fromMs: (points[0] as Point).atMs - marginMs,
      toMs: (points.at(-1) as Point).atMs + marginMs,
      limit: limitOf(points, peakRunning, server),
    }));
  };
  return timeline.engines
    .flatMap(({ engine, points }) => [...groupBy(points, lifeOf).values()].flatMap((life) => queuesIn(life, engine)))
    .sort((a, b) => a.fromMs - b.fromMs);
}

/** What the gauges read while requests waited. */
export interface GaugeFacts {
  mostWaiting: number;
  running?: Range;
  kvUsage?: Range;
  samples: number;
  /** Absent where the samples have no times. */
  waiting?: { fromMs: number; lastedMs: number; stretches: number };
  /** Only where some engines had no queue. */
  engines?: { queued: number; all: number };
}

/** The queues are in order of time, and there is at least one. */
export function gaugeFactsOf(queues: readonly Queue[], timeline: Timeline): GaugeFacts {
  const points = queues.flatMap((queue) => queue.points);
  const queued = new Set(queues.flatMap(({ engine }) => engine ?? [])).size;
  const all = timeline.engines.length;

  const stretches = Math.ceil(queues.length / Math.max(1, queued));
  const waiting = { fromMs: (points[0] as Point).atMs, lastedMs: coveredMs(queues), stretches };
  return {
    mostWaiting: highest(points, 'waiting'),
    running: rangeOver(points, ({ running }) => running),
    kvUsage: rangeOver(points, ({ kvUsage }) => kvUsage),
    samples: points.length,
    waiting: timeline.intervalMs === undefined ? undefined : waiting,
    engines: queued > 0 && queued < all ? { queued, all } : undefined,
  };
}

/** Within this share of its peak, a load has arrived. */
const PEAK_SHARE = 0.9;
/** Requests that are sent together have all come within this time. */
const BURST_MS = 2000;
/** The step to take where the load does not say how far to go. With no reading of the cache, two such at most. */
const BLIND_TIMES = 2;

/** A backlog climbs for longer than it stays at its peak. A burst and a fixed number of users are there at once. */
function isBacklog(load: readonly Point[], peak: number): boolean {
  const top = load.filter((point) => heldAt(point) >= PEAK_SHARE * peak);
  const [startMs = 0, reachedMs = 0, leftMs = 0] = [load[0], top[0], top.at(-1)].map((point) => point?.atMs);
  return reachedMs - startMs > Math.max(BURST_MS, leftMs - reachedMs);
}

/** Down to 8, 12, 16, 24, 32 and so on, so that two readings of one cache give one answer. */
function roundedDown(count: number): number {
  const power = 2 ** Math.floor(Math.log2(count));
  return count >= power + power / 2 ? Math.floor(power + power / 2) : power;
}

/**
 * A slot for each request that was running or waiting at once, as far as the cache would hold them. `load` is the
 * moments of waiting, in order of time, from the gauges or counted from the requests. Absent: there is no room for more.
 */
export function slotsAdvice(slots: number, load: readonly Point[]): number | undefined {
  const [, peak] = rangeOf(load, heldAt);
  const usage = highest(load, 'kvUsage');
  // The size of a backlog tells how long the overload lasted, and nothing of the need.
  const wanted =
    peak > slots && !isBacklog(load, peak) ? peak : Math.min(peak > slots ? peak : Infinity, BLIND_TIMES * slots);
  const room = usage > 0 ? (slots * FULL_KV) / usage : BLIND_TIMES ** 2 * slots;
  const advised = wanted <= room ? wanted : roundedDown(room);
  return advised > slots ? advised : undefined;
}

/** What the gauges read while no token was processed. */
export type Still = Record<'running' | 'waiting' | 'samples', number>;

export function stillOf(points: readonly Point[]): Still {
  return { running: highest(points, 'running'), waiting: highest(points, 'waiting'), samples: points.length };
}
