// The server's samples as the series that a dashboard draws. `null` is a gap: the server did not say.

import type { Totals } from '../analysis/counter-change.js';
import { mean } from '../analysis/statistics.js';
import { type Point, pointsBetween, timelineOf } from '../analysis/timeline.js';
import { histogramQuantile, windowsOf } from '../analysis/windows.js';
import type { Histogram, HistogramName, ServerSample } from '../record/sample.js';

export interface Range {
  fromMs: number;
  toMs: number;
}

export type Unit = 'ms' | 'tokens' | 'tokens/s' | 'requests' | 'share' | 'count';

interface Series {
  label: string;
  /** One for each of `Panels.atMs`. */
  values: (number | null)[];
}

export interface Panel {
  name: 'e2el' | 'throughput' | 'tpot' | 'scheduler' | 'ttft' | 'kv' | 'preemptions' | 'prefix' | 'finishes';
  title: string;
  unit: Unit;
  /** How the values were worked out, where the title does not say. */
  note?: string;
  /** Empty when the server does not offer the metric. */
  series: Series[];
}

export interface Panels {
  atMs: number[];
  /** Empty when no sample has a time. */
  panels: Panel[];
  /** When the server gave no answer. */
  gaps: Range[];
  restartsMs: number[];
  engines: number;
}

/** One place on the time axis: some neighbouring points, or none where the lines must break. */
interface Slot {
  atMs: number;
  points: Point[];
}

const MAX_SLOTS = 900;
const MAX_ENGINE_LINES = 6;
const QUANTILES = [99, 95, 90, 50];

function isSilent({ missed }: Point): boolean {
  return missed !== undefined;
}

/** Joins neighbours so that a long range stays drawable, but never across a gap. */
function slotsOf(points: Point[]): Slot[] {
  const size = Math.ceil(points.length / MAX_SLOTS);
  const slots: Slot[] = [];
  for (const point of points) {
    const last = slots.at(-1);
    const { atMs } = point;
    if (isSilent(point)) {
      if (last?.points.length !== 0) slots.push({ atMs, points: [] });
    } else if (last && last.points.length > 0 && last.points.length < size && !point.afterGap) {
      last.points.push(point);
      last.atMs = atMs;
    } else {
      if (point.afterGap && last?.points.length) slots.push({ atMs: (last.atMs + atMs) / 2, points: [] });
      slots.push({ atMs, points: [point] });
    }
  }
  return slots;
}

function gapsOf(points: Point[]): Range[] {
  const gaps: Range[] = [];
  let answeredMs = points[0]?.atMs ?? 0;
  for (const point of points) {
    if (isSilent(point)) continue;
    if (point.afterGap && point.atMs > answeredMs) gaps.push({ fromMs: answeredMs, toMs: point.atMs });
    answeredMs = point.atMs;
  }
  const last = points.at(-1);
  if (last && isSilent(last)) gaps.push({ fromMs: answeredMs, toMs: last.atMs });
  return gaps;
}

const peak = (values: number[]) => values.reduce((a, b) => Math.max(a, b));

function seriesOf(label: string, values: (number | undefined)[]): Series {
  const short = (value: number) => (Number.isInteger(value) ? value : Number(value.toPrecision(5)));
  return { label, values: values.map((value) => (Number.isFinite(value) ? short(value as number) : null)) };
}

function joined(slots: Slot[], read: (point: Point) => number | undefined, join: (values: number[]) => number) {
  return slots.map(({ points }) => {
    const values = points.flatMap((point) => read(point) ?? []);
    return values.length > 0 ? join(values) : undefined;
  });
}

function withValues(series: Series[]): Series[] {
  return series.filter(({ values }) => values.some((value) => value !== null));
}

function latencySeries(windows: (Totals | undefined)[], name: HistogramName, offered: Histogram[]): Series[] {
  if (offered.length === 0) return [];
  const histograms = windows.map((totals) => totals?.histograms[name]);
  const line = (label: string, read: (histogram: Histogram) => number | undefined) =>
    seriesOf(
      label,
      histograms.map((histogram) => (histogram && histogram.count > 0 ? read(histogram) : undefined)),
    );
  const filled = histograms.filter((histogram) => histogram?.count);
  const quantiles = (filled.length > 0 ? filled : offered).some((one) => one?.buckets?.length) ? QUANTILES : [];
  return [
    ...quantiles.map((rank) => line(`P${rank}`, (histogram) => histogramQuantile(rank / 100, histogram))),
    line('Mean', ({ sum, count }) => sum / count),
  ];
}

/**
 * The samples with buckets, where only some have them, as in a watch's record. A window needs them at both ends.
 * A benchmark keeps them only at its start and end, which is too few for a line.
 */
function thinnedBucketsOf(samples: ServerSample[]): ServerSample[] | undefined {
  const answered = samples.filter(({ histograms }) => histograms);
  const bucketed = answered.filter(({ histograms = {} }) =>
    Object.values(histograms).some((one) => one.buckets?.length),
  );
  return bucketed.length < answered.length && new Set(bucketed.map(({ atMs }) => atMs)).size > 3 ? bucketed : undefined;
}

/** Samples from before `range` fill the sliding window of its first points. */
export function panelsOf(samples: readonly ServerSample[] = [], range?: Range): Panels {
  const timed = samples.filter(({ untimed }) => !untimed);
  const timeline = timelineOf(timed);
  const points = range ? pointsBetween(timeline, range.fromMs, range.toMs) : timeline.points;
  const slots = slotsOf(points);
  const atMs = slots.map((slot) => slot.atMs);
  const spanMs = range ? range.toMs - range.fromMs : (atMs.at(-1) ?? 0) - (atMs[0] ?? 0);
  const windowMs = windowMsOf(spanMs, timeline.intervalMs ?? 0);
  const windowsIn = (own: ServerSample[], ms: number) =>
    windowsOf(own, atMs, ms).map((totals, i) => (slots[i]?.points.length ? totals : undefined));
  const windows = windowsIn(timed, windowMs);
  const bucketed = thinnedBucketsOf(timed);
  const latencyWindowMs = bucketed ? windowMsOf(spanMs, timelineOf(bucketed).intervalMs ?? 0) : windowMs;
  const latencyWindows = bucketed ? windowsIn(bucketed, latencyWindowMs) : windows;
  const over = overOf(windowMs);
  const engines = timeline.engines.length;
  const counted = timed.some(({ counters }) => counters?.generationTokens !== undefined);
  const summed = engines > 1 ? `sum of ${engines} engines` : undefined;
  const notes = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join(', ') || undefined;
  const partial = points.some((point) => point.partial) && 'some silent at times';

  const gauge = (label: string, field: keyof Point, join: (values: number[]) => number) =>
    seriesOf(
      label,
      joined(slots, (point) => point[field] as number | undefined, join),
    );
  // A rate that spans a silence is its average, and no fact about the moment that ends it.
  const rate = (label: string, field: `${'prompt' | 'generation'}TokensPerSecond`) =>
    seriesOf(
      label,
      joined(slots, (point) => (point.afterGap && counted ? undefined : point[field]), mean),
    );
  // Where the samples were cut off just before the range, a count over part of a window would read as a ramp.
  const firstMs = timeline.points[0]?.atMs ?? 0;
  const fullFromMs = range && firstMs < range.fromMs ? firstMs + windowMs - (timeline.intervalMs ?? 0) : -Infinity;
  const windowed = (label: string, read: (counters: Totals['counters']) => number | undefined) =>
    seriesOf(
      label,
      windows.map((totals, i) => (totals && (atMs[i] as number) >= fullFromMs ? read(totals.counters) : undefined)),
    );
  const offered = (name: HistogramName) => timed.flatMap(({ histograms }) => histograms?.[name] ?? []);
  const latency = (name: Panel['name'], title: string, histogram: HistogramName): Panel => {
    const series = latencySeries(latencyWindows, histogram, offered(histogram));
    return {
      name,
      title,
      unit: 'ms',
      series,
      note: notes(overOf(latencyWindowMs), series.length === 1 && 'mean only'),
    };
  };
  const kvOfEngines = () =>
    timeline.engines.map(({ engine, points }) => {
      const usage = new Map(points.map((point) => [point.atMs, point.kvUsage]));
      return seriesOf(
        `Engine ${engine ?? ''}`.trim(),
        joined(slots, (point) => usage.get(point.atMs), peak),
      );
    });
  const isByEngine = engines > 1 && engines <= MAX_ENGINE_LINES;
  const countsPrefix = timed.some(({ counters }) => counters?.prefixQueryTokens !== undefined);
  const ownHitRates = () => {
    const rates = new Map<number, number[]>();
    for (const { atMs, rates: own } of timed) {
      if (own?.prefixHitRate !== undefined) rates.set(atMs, [...(rates.get(atMs) ?? []), own.prefixHitRate]);
    }
    const values = joined(slots, ({ atMs }) => (rates.has(atMs) ? mean(rates.get(atMs) ?? []) : undefined), mean);
    return withValues([seriesOf('Hit rate', values)]);
  };
  const reasons = [...new Set(timed.flatMap(({ counters }) => Object.keys(counters?.finished ?? {})))];
  const countsTokens = (field: 'promptTokens' | 'generationTokens') =>
    timed.some(({ counters, rates }) => (counters?.[field] ?? rates?.[`${field}PerSecond`]) !== undefined);

  const panels: Panel[] = [
    latency('e2el', 'End-to-end latency', 'e2elMs'),
    {
      name: 'throughput',
      title: 'Token throughput',
      unit: 'tokens/s',
      note: notes(summed, partial),
      series: [
        ...(countsTokens('promptTokens') ? [rate('Prompt', 'promptTokensPerSecond')] : []),
        ...(countsTokens('generationTokens') ? [rate('Generation', 'generationTokensPerSecond')] : []),
      ],
    },
    // The histogram of single gaps moves while a long answer runs. The other one waits for its end.
    latency('tpot', 'Time per output token', offered('itlMs').length > 0 ? 'itlMs' : 'tpotMs'),
    {
      name: 'scheduler',
      title: 'Scheduler state',
      unit: 'requests',
      note: notes(summed, partial),
      series: withValues([gauge('Running', 'running', peak), gauge('Waiting', 'waiting', peak)]),
    },
    latency('ttft', 'Time to first token', 'ttftMs'),
    {
      name: 'kv',
      title: 'KV cache use',
      unit: 'share',
      note: engines > MAX_ENGINE_LINES ? `fullest of ${engines} engines` : undefined,
      series: withValues(isByEngine ? kvOfEngines() : [gauge('In use', 'kvUsage', peak)]),
    },
    {
      name: 'preemptions',
      title: 'Preemptions',
      unit: 'count',
      note: notes(over, summed),
      series: timed.some(({ counters }) => counters?.preemptions !== undefined)
        ? [windowed('Preempted', ({ preemptions }) => preemptions)]
        : [],
    },
    {
      name: 'prefix',
      title: 'Prefix-cache hits',
      unit: 'share',
      note: countsPrefix ? `of prompt tokens, ${over}` : "the server's own average",
      series: countsPrefix
        ? [windowed('Hit rate', (counters) => (counters.prefixHitTokens ?? NaN) / (counters.prefixQueryTokens ?? NaN))]
        : ownHitRates(),
    },
    {
      name: 'finishes',
      title: 'Finish reasons',
      unit: 'requests',
      note: notes(over, summed),
      series: reasons.map((reason) => windowed(reason, ({ finished }) => finished && (finished[reason] ?? 0))),
    },
  ];
  return {
    atMs,
    panels: points.some((point) => !isSilent(point)) ? panels : [],
    gaps: gapsOf(points),
    restartsMs: points.filter(({ reset }) => reset).map((point) => point.atMs),
    engines,
  };
}

function overOf(windowMs: number): string {
  return `over ${windowMs < 120_000 ? `${windowMs / 1000} s` : `${Math.round(windowMs / 60_000)} min`}`;
}

/** A round length: about a thirtieth of the range, and at least four samples. */
function windowMsOf(spanMs: number, intervalMs: number): number {
  const leastMs = Math.max(spanMs / 30, 3.9 * intervalMs);
  const roundMs = [1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800].map((seconds) => seconds * 1000);
  return roundMs.find((ms) => ms >= leastMs) ?? Math.ceil(leastMs / 3_600_000) * 3_600_000;
}
