// Reads a fleet's samples, past or present, from a Prometheus that already scrapes it.
import type { Environment } from '../client/proxy.js';
import { GENERATION_ROUTE, METERED, RESPONSES, samplesOf } from '../dialects/from-series.js';
import type { Metrics } from '../dialects/metrics.js';
import { RunError } from '../errors/errors.js';
import type { Series } from '../prometheus/parse.js';
import { roundMs } from '../record/precision.js';
import type { ServerSample } from '../record/sample.js';
import {
  createQuery,
  type Grid,
  type Labels,
  matchersOf,
  type PrometheusSource,
  prometheusAddress,
  type Query,
  type Stream,
} from './prometheus-api.js';

export interface PrometheusRange extends PrometheusSource {
  /** Label matchers, such as `job="vllm"`. */
  selector?: string;
  fromEpochMs: number;
  toEpochMs: number;
  /** The least step. A long range, a large fleet or a slow scrape makes it longer. */
  stepMs?: number;
  /** The time at which `atMs` is 0. */
  epochMs: number;
  signal?: AbortSignal;
  /** For its proxy settings. */
  env?: Environment;
}

/** One scraped server. */
interface Target {
  name: string;
  labels: Labels;
  /** The gauges of running requests that it was found by: one for each engine. */
  gauges: Series[];
}

const MINUTE_MS = 60_000;
/** A server that fell silent up to this long before the range is still one of the fleet. */
const MEMORY_MS = 60 * MINUTE_MS;
const DEFAULT_SCRAPE_MS = 15_000;
const MAX_ENGINES = 256;
/** A sample is some 250 series, or 6 kB of a reply. */
const SAMPLES_PER_READ = 4000;
const SAMPLES_PER_QUERY = 1000;
const [MIN_STEPS, MAX_STEPS] = [30, 480];
/** Keeps a query's URL under the 8 kB that proxies allow. */
const TARGETS_PER_QUERY = 16;

const prefixed = ({ prefixes }: Metrics, names: string[]) => `(${prefixes.join('|')})(${names.join('|')})`;
const named = (patterns: string[]) => `__name__=~"${patterns.join('|')}"`;
const RUNNING = named(METERED.map((dialect) => prefixed(dialect, dialect.values.running ?? [])));

function patternOf(dialect: Metrics): string {
  const histograms = Object.values(dialect.histograms).flat();
  const parts = histograms.length > 0 ? [`(${histograms.join('|')})_(bucket|sum|count)`] : [];
  return prefixed(dialect, [...Object.values(dialect.values).flat(), ...Object.keys(dialect.finished), ...parts]);
}

function oneOf(label: string, targets: Target[]): string {
  const values = new Set(targets.map(({ labels }) => (labels[label] ?? '').replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')));
  return `${label}=~${JSON.stringify([...values].join('|'))}`;
}

const keyOf = ({ job, instance }: Labels): string => JSON.stringify([job, instance]);
const seriesOf = (labels: Labels, value: number): Series => ({ name: labels.__name__ ?? '', labels, value });

function targetsOf(found: Stream[]): Target[] {
  const byKey = new Map<string, Target>();
  for (const { labels } of found) {
    const target = byKey.get(keyOf(labels)) ?? { name: labels.instance ?? labels.job ?? 'server', labels, gauges: [] };
    target.gauges.push(seriesOf(labels, 0));
    byKey.set(keyOf(labels), target);
  }
  const all = [...byKey.values()];
  const isShared = (target: Target) => all.some((other) => other !== target && other.name === target.name);
  return all
    .map((target) => (isShared(target) ? { ...target, name: `${target.labels.job}/${target.name}` } : target))
    .sort((a, b) => a.name.localeCompare(b.name, 'en', { numeric: true }));
}

/** The longest scrape interval in the fleet, from the latest raw samples. */
async function scrapeMsOf(query: Query, gauges: string, toEpochMs: number, reachMs: number): Promise<number> {
  for (let spanMs = 5 * MINUTE_MS; spanMs < 4 * reachMs; spanMs *= 4) {
    const usual = (await query(`${gauges}[${spanMs}ms]`, toEpochMs)).flatMap(({ points }) => {
      const steps = points.slice(1).map(([atMs], i) => atMs - (points[i]?.[0] ?? atMs));
      return steps.sort((a, b) => a - b)[(steps.length - 1) >> 1] ?? [];
    });
    if (usual.length === 0) continue;
    const longestMs = Math.max(...usual);
    const unitMs = longestMs > 2000 ? 500 : 50;
    return Math.max(1, Math.round(longestMs / unitMs)) * unitMs;
  }
  return DEFAULT_SCRAPE_MS;
}

/**
 * A step is a whole number of scrapes, or rates would alternate between too low and too high. Steps fall on multiples
 * of their length, so reads that overlap agree.
 */
export function gridOf(
  { fromEpochMs, toEpochMs, stepMs: leastMs = 0 }: Pick<PrometheusRange, 'fromEpochMs' | 'toEpochMs' | 'stepMs'>,
  scrapeMs: number,
  engines: number,
): Grid {
  const steps = Math.min(MAX_STEPS, Math.max(MIN_STEPS, SAMPLES_PER_READ / engines));
  const stepMs = scrapeMs * Math.max(1, Math.ceil(Math.max(leastMs, (toEpochMs - fromEpochMs) / steps) / scrapeMs));
  return { startMs: Math.ceil(fromEpochMs / stepMs) * stepMs, endMs: Math.floor(toEpochMs / stepMs) * stepMs, stepMs };
}

function batchesOf(targets: Target[], steps: number): Target[][] {
  const batches: Target[][] = [];
  for (const target of targets) {
    const last = batches.at(-1);
    const engines = [...(last ?? []), target].flatMap(({ gauges }) => gauges).length;
    if (last && last.length < TARGETS_PER_QUERY && engines * steps <= SAMPLES_PER_QUERY) last.push(target);
    else batches.push([target]);
  }
  return batches;
}

/** One target's series at each time. */
function momentsOf(streams: Stream[], target: Target): Map<number, Series[]> {
  const moments = new Map<number, Series[]>();
  for (const { labels, points } of streams.filter(({ labels }) => keyOf(labels) === keyOf(target.labels))) {
    for (const [atMs, value] of points) {
      const series = seriesOf(labels, value);
      if (!moments.get(atMs)?.push(series)) moments.set(atMs, [series]);
    }
  }
  return moments;
}

/** What the queries said of one target. */
interface Replies {
  series: Map<number, Series[]>;
  /** When the values of each step were scraped. */
  scraped: Map<number, Series[]>;
  /** 0 when a scrape failed in the step. */
  up: Map<number, Series[]>;
}

/** The target's samples at each time. `late`: it has nothing new, and from `unsettledMs` a scrape may yet arrive. */
function readingsOf(
  target: Target,
  replies: Replies,
  timesMs: number[],
  stepMs: number,
  unsettledMs: number,
): (ServerSample[] | 'late')[] {
  const enginesAt = (series: Series[], atMs: number) =>
    samplesOf(series, atMs).samples.map((sample) => ({
      ...sample,
      engine: sample.engine ? `${target.name}/${sample.engine}` : target.name,
    }));
  const answers = timesMs.map((atMs) => enginesAt(replies.series.get(atMs) ?? [], atMs));
  let engines = answers.find(({ length }) => length > 0) ?? enginesAt(target.gauges, 0);
  return timesMs.map((atMs, i) => {
    const answer = answers[i] ?? [];
    if (answer.length > 0) engines = answer;
    if (replies.up.get(atMs)?.[0]?.value === 0) {
      return engines.map(({ engine }) => ({ atMs, engine, missed: `Prometheus could not scrape ${target.name}` }));
    }
    const [now, before] = [atMs, atMs - stepMs].map((ms) => replies.scraped.get(ms)?.[0]?.value);
    const isLate = now !== undefined && (answer.length > 0 ? now === before : atMs > unsettledMs);
    return isLate ? 'late' : answer;
  });
}

/**
 * Samples in order of time, with `engine` set to the instance. Empty when no step falls in the range. Rejects with an
 * InputError for a bad URL or selector, and with a RunError when Prometheus fails or knows no such server.
 */
export async function readPrometheus(range: PrometheusRange): Promise<ServerSample[]> {
  const { selector, fromEpochMs, toEpochMs, epochMs, signal, env = process.env } = range;
  const address = prometheusAddress(range, env);
  const query = createQuery(address, signal);
  const matchers = matchersOf(selector);
  const select = (...own: string[]) => `{${[...own, ...matchers].join(',')}}`;

  const reachMs = Math.ceil(Math.max(0, toEpochMs - fromEpochMs)) + MEMORY_MS;
  const found = await query(`last_over_time(${select(RUNNING)}[${reachMs}ms])`, toEpochMs);
  const matching = matchers.length > 0 ? ` that match {${matchers.join(',')}}` : '';
  if (found.length === 0) {
    throw new RunError(
      `Prometheus at ${address.baseUrl} has no series of vLLM, SGLang, llama.cpp or TGI${matching} in this range. ` +
        `Check ${matching && '--prometheus-selector, and '}that it scrapes the server's /metrics.`,
    );
  }
  if (found.length > MAX_ENGINES) {
    throw new RunError(
      `Prometheus at ${address.baseUrl} has ${found.length} engines${matching} in this range. ` +
        `Choose up to ${MAX_ENGINES} with --prometheus-selector.`,
    );
  }
  const scrapeMs = await scrapeMsOf(query, select(RUNNING), toEpochMs, reachMs);
  const grid = gridOf(range, scrapeMs, found.length);
  const { startMs, endMs, stepMs } = grid;
  if (endMs < startMs) return [];
  const timesMs = Array.from({ length: (endMs - startMs) / stepMs + 1 }, (_, i) => startMs + i * stepMs);

  // A bare selector repeats a value for five minutes after the last scrape, and `last_over_time` alone overlooks the
  // marker that ends a series. Each covers for the other.
  const fresh = (series: string) => `(${series} and last_over_time(${series}[${Math.ceil(1.5 * scrapeMs)}ms]))`;
  const readings: (ServerSample[] | 'late')[][] = [];
  for (const batch of batchesOf(targetsOf(found), timesMs.length)) {
    const own = [oneOf('job', batch), oneOf('instance', batch)];
    const kinds = batch.flatMap(({ gauges }) => gauges.map((gauge) => samplesOf([gauge], 0).server.kind));
    const names = named(METERED.filter(({ kind }) => kinds.includes(kind)).map(patternOf));
    // Responses and `up` have no model among their labels, so the selector is not put to them.
    const responses = `${RESPONSES}{${own},handler=~${JSON.stringify(`.*${GENERATION_ROUTE.source}`)}}`;
    const [series, scraped, up] = await Promise.all([
      query(`${fresh(select(names, ...own))} or ${fresh(responses)}`, grid),
      query(`max by (job, instance) (timestamp(${select(RUNNING, ...own)}))`, { ...grid, startMs: startMs - stepMs }),
      query(`min by (job, instance) (min_over_time(up{${own}}[${stepMs}ms]))`, grid),
    ]);
    for (const target of batch) {
      const of = (streams: Stream[]) => momentsOf(streams, target);
      const replies = { series: of(series), scraped: of(scraped), up: of(up) };
      readings.push(readingsOf(target, replies, timesMs, stepMs, toEpochMs - 2 * scrapeMs));
    }
  }

  return timesMs.flatMap((atEpochMs, i) => {
    const atMs = roundMs(atEpochMs - epochMs);
    const parts = readings.map((own) => own[i] ?? []);
    // A repeated value would read as a stall, and leaving one server out as a dip. The next step covers both.
    if (parts.includes('late')) return [];
    const samples = (parts as ServerSample[][]).flat().map((sample) => ({ ...sample, atMs }));
    return samples.length > 0 ? samples : [{ atMs, missed: 'Prometheus has no scrape of this time' }];
  });
}
