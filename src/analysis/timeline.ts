// The server's samples as series over time. What the server did not say is absent, never 0.
import type { ServerSample } from '../record/sample.js';
import { addGrowth, growthOf, hasReset, noTotals, type Totals } from './counter-change.js';
import { countUntil, groupBy } from './sorted.js';
import { median } from './statistics.js';

export interface Point {
  atMs: number;
  /** Why the server gave nothing. Such a point has no figures. */
  missed?: string;
  /** The last answer before this one. Rates from counters, and `preemptions`, cover the time since then. */
  sinceMs?: number;
  /** Samples are missing before this point: draw no line to it. */
  afterGap?: true;
  /** The samples before this point were seen, and left out to save space. */
  thinned?: true;
  /** The server restarted since its last answer, so the counters give no rates. */
  reset?: true;
  /** Some engine said nothing at this moment, so the sums leave it out. */
  partial?: true;
  running?: number;
  waiting?: number;
  /** From 0 to 1. Of several engines the fullest, since each has a cache of its own. */
  kvUsage?: number;
  promptTokensPerSecond?: number;
  generationTokensPerSecond?: number;
  preemptions?: number;
}

/** Counter and histogram differences, summed over engines and across restarts. */
interface Change extends Totals {
  /** There was one sample, so these are totals since the server started, and not those of a run. */
  sinceStart: boolean;
  restarts: number;
}

export interface Timeline {
  /** Summed over engines, in order of time. */
  points: Point[];
  /** Each engine's own points. Limits bind, and hangs happen, one engine at a time. */
  engines: { engine?: string; points: Point[] }[];
  /** The usual time between samples. Absent with fewer than two, or when they have no times. */
  intervalMs?: number;
  change: Change;
}

const SUMMED = ['running', 'waiting', 'promptTokensPerSecond', 'generationTokensPerSecond', 'preemptions'] as const;
const GAP_INTERVALS = 3.5;
/** A step this much shorter than the one before, and than the usual one, follows a reading that came late. */
const SHORT_STEP = 0.75;
/** Over less time, a rate mostly shows where the readings fell among the engine's steps. */
const LEAST_RATE_MS = 200;
const RATES = ['promptTokensPerSecond', 'generationTokensPerSecond'] as const;

/** The points whose rates came from counters, each with the time that they cover. */
type Covers = Map<Point, number>;

function pointOf(
  sample: ServerSample,
  before: ServerSample | undefined,
  counted: ServerSample | undefined,
  covers: Covers,
): Point {
  const { atMs, running, waiting, kvUsage, counters, rates } = sample;
  const point: Point = { atMs, sinceMs: before?.atMs, running, waiting, kvUsage };
  if (sample.leftOut) point.thinned = true;
  if (counted && hasReset(counted, sample)) point.reset = true;
  else if (counted?.counters && (sample.untimed || counted.untimed)) {
    point.preemptions = growthOf('preemptions', counted.counters, counters);
  } else if (counted?.counters && atMs > counted.atMs) {
    const perSecond = (tokens?: number) => (tokens === undefined ? undefined : (tokens * 1000) / (atMs - counted.atMs));
    point.promptTokensPerSecond = perSecond(growthOf('promptTokens', counted.counters, counters));
    point.generationTokensPerSecond = perSecond(growthOf('generationTokens', counted.counters, counters));
    point.preemptions = growthOf('preemptions', counted.counters, counters);
    if (RATES.some((name) => point[name] !== undefined)) covers.set(point, atMs - counted.atMs);
  }
  point.promptTokensPerSecond ??= rates?.promptTokensPerSecond;
  point.generationTokensPerSecond ??= rates?.generationTokensPerSecond;
  return point;
}

/** One engine's points. What its totals did is added to `change`. */
function seriesOf(samples: ServerSample[], change: Change, covers: Covers): Point[] {
  const points: Point[] = [];
  let before: ServerSample | undefined;
  let counted: ServerSample | undefined;
  let base: ServerSample | undefined;
  for (const sample of samples) {
    const point = pointOf(sample, before, counted, covers);
    points.push(point);
    before = sample;
    if (!sample.counters && !sample.histograms) continue;
    if (counted === undefined) base = change.sinceStart ? undefined : sample;
    else if (point.reset) {
      addGrowth(change, base, counted);
      base = undefined;
    }
    counted = sample;
  }
  if (counted) addGrowth(change, base, counted);
  return points;
}

/**
 * A reading is stamped when it arrives, and the server may have taken it well before. So readings that lie close
 * together share one rate, over all the time that they cover. Where even that is too little, they have none.
 */
function shareRates(points: Point[], covers: Covers, intervalMs = Infinity): void {
  const groups: { points: Point[]; ms: number }[] = [];
  points.forEach((point, i) => {
    const [ms, beforeMs] = [covers.get(point), covers.get(points[i - 1] as Point)];
    if (ms === undefined) return;
    const last = beforeMs === undefined ? undefined : groups.at(-1);
    const isShort = ms < SHORT_STEP * Math.min(beforeMs ?? 0, intervalMs);
    const isStub = ms < LEAST_RATE_MS && !covers.has(points[i + 1] as Point);
    if (last && (isShort || isStub || last.ms < LEAST_RATE_MS)) {
      last.points.push(point);
      last.ms += ms;
    } else groups.push({ points: [point], ms });
  });
  for (const { points: own, ms } of groups) {
    if (own.length === 1 && ms >= LEAST_RATE_MS) continue;
    for (const name of RATES) {
      const area = own.reduce((total, point) => total + (point[name] ?? Number.NaN) * (covers.get(point) ?? 0), 0);
      for (const point of own) point[name] = ms < LEAST_RATE_MS || Number.isNaN(area) ? undefined : area / ms;
    }
  }
}

function sumOf(parts: Point[], engines: number): Point {
  const total: Point = { ...(parts[0] as Point) };
  for (const part of parts.slice(1)) {
    for (const name of SUMMED) {
      const [a, b] = [total[name], part[name]];
      total[name] = a === undefined || b === undefined ? undefined : a + b;
    }
    if (part.kvUsage !== undefined) total.kvUsage = Math.max(total.kvUsage ?? 0, part.kvUsage);
    if (part.reset) total.reset = true;
  }
  if (parts.length < engines) total.partial = true;
  return total;
}

function byTime(a: { atMs: number }, b: { atMs: number }): number {
  return a.atMs - b.atMs;
}

function markGaps(points: Point[], intervalMs = Infinity): void {
  points.forEach((point, i) => {
    const before = points[i - 1];
    if (before === undefined || point.missed !== undefined) return;
    const isLate = !point.thinned && point.atMs - before.atMs > GAP_INTERVALS * intervalMs;
    if (before.missed !== undefined || isLate) point.afterGap = true;
  });
}

export function timelineOf(samples: readonly ServerSample[] = []): Timeline {
  const answered = samples.filter(({ missed }) => missed === undefined).sort(byTime);
  const counted = answered.filter(({ counters, histograms }) => counters || histograms);
  const sinceStart = counted.length > 0 && counted[0]?.atMs === counted.at(-1)?.atMs;
  const change: Change = { ...noTotals(), sinceStart, restarts: 0 };
  const covers: Covers = new Map();
  const misses = samples.filter(({ missed }) => missed !== undefined);
  const withMisses = (points: Point[], own: ServerSample[]) =>
    points.concat(own.map(({ atMs, missed }) => ({ atMs, missed }))).sort(byTime);

  // Totals of the whole server, such as its HTTP responses, may come in a sample with no engine and no gauges.
  const series = [...groupBy(answered, ({ engine }) => engine)]
    .map(([engine, own]) => ({ engine, points: seriesOf(own, change, covers) }))
    .filter(
      ({ engine, points }, _, all) =>
        engine !== undefined || all.length === 1 || points.some(({ running }) => running !== undefined),
    );
  const engines = series.map(({ engine, points }) => ({
    engine,
    points: withMisses(
      points,
      misses.filter((miss) => miss.engine === undefined || miss.engine === engine),
    ),
  }));
  const steps = (engines.length > 0 ? engines : [{ points: withMisses([], misses) }]).flatMap(({ points }) =>
    points
      .slice(1)
      .map(({ atMs, thinned, running }, i) => (thinned && !running ? 0 : atMs - (points[i] as Point).atMs)),
  );
  const moving = steps.filter((ms) => ms > 0);
  const intervalMs = moving.length > 0 && !answered.every(({ untimed }) => untimed) ? median(moving) : undefined;
  for (const own of series) shareRates(own.points, covers, intervalMs);
  const moments = groupBy(
    // A log's stamps are whole seconds, which several lines of one engine can share. The last stands for them.
    series.flatMap(({ points }) => points.filter(({ atMs }, i) => atMs !== points[i + 1]?.atMs)),
    ({ atMs }) => atMs,
  );
  const sums = [...moments.values()].map((parts) => sumOf(parts, series.length));
  const silences = groupBy(misses, ({ atMs }) => atMs);
  const points = withMisses(
    sums,
    [...silences].flatMap(([atMs, own]) => (moments.has(atMs) ? [] : own.slice(0, 1))),
  );
  for (const own of [points, ...engines.map((engine) => engine.points)]) markGaps(own, intervalMs);
  change.restarts = points.filter(({ reset }) => reset).length;
  return { points, engines, intervalMs, change };
}

/** The index of the first point at or after `atMs`. */
export function pointIndexAt(points: readonly Point[], atMs: number): number {
  return countUntil(points, (point) => point.atMs >= atMs);
}

/** The points from `fromMs` to `toMs`, both included, of a timeline or of one of its engines. */
export function pointsBetween({ points }: { points: readonly Point[] }, fromMs: number, toMs: number): Point[] {
  const end = countUntil(points, ({ atMs }) => atMs > toMs);
  return points.slice(pointIndexAt(points, fromMs), end);
}

/** The requests that the server held. */
export const heldAt = ({ running = 0, waiting = 0 }: Point): number => running + waiting;
