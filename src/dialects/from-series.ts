// Turns the series of one moment, from a scrape, a dump or a query, into samples.
import type { Series } from '../prometheus/parse.js';
import type { ServerFacts } from '../record/run.js';
import { HISTOGRAMS, type Histogram, type ServerSample } from '../record/sample.js';
import { DIALECTS } from './index.js';
import { COUNTERS, GAUGES, type Metrics } from './metrics.js';

export const RESPONSES = 'http_requests_total';
export const GENERATION_ROUTE = /\/(completions|responses|messages|generate)$/;
const RATES = ['promptTokensPerSecond', 'generationTokensPerSecond', 'prefixHitRate'] as const;
const SHARES = new Set(['kvUsage', 'prefixHitRate']);
const ENGINE_LABELS = ['instance', 'model_name', 'engine', 'dp_rank'];

type Metered = Metrics & Pick<ServerFacts, 'kind'>;

/** The metrics of each server that has any. */
export const METERED: Metered[] = DIALECTS.flatMap(({ kind, metrics }) => (metrics ? { kind, ...metrics } : []));

/** From a series' full name to its dialect and its name there. */
const KNOWN = new Map(
  METERED.flatMap((dialect) => {
    const parts = Object.values(dialect.histograms).flatMap((names) =>
      names.flatMap((name) => [`${name}_bucket`, `${name}_sum`, `${name}_count`]),
    );
    const names = [...Object.values(dialect.values), parts, Object.keys(dialect.finished), dialect.cache?.name ?? []];
    return names
      .flat()
      .flatMap((name) => dialect.prefixes.map((prefix) => [prefix + name, { dialect, name }] as const));
  }),
);

/** Whether `samplesOf` reads a series of this name. */
export function isServerSeries(name: string): boolean {
  return name === RESPONSES || KNOWN.has(name);
}

/** One engine's series, by their names in the dialect. */
type Families = Map<string, Series[]>;

const sumOf = (series: Series[]): number => series.reduce((sum, { value }) => sum + value, 0);
const rankOf = ({ labels }: Series): number => Number(labels.tp_rank ?? 0) + Number(labels.pp_rank ?? 0) || 0;

/** SGLang may repeat a value for each parallel rank, and list it by priority beside the total, whose priority is "". */
function withoutRepeats(series: Series[]): Series[] {
  const lowest = series.reduce((least, each) => Math.min(least, rankOf(each)), Infinity);
  const first = series.filter((each) => rankOf(each) === lowest);
  const totals = first.filter(({ labels }) => !labels.priority);
  return totals.length > 0 ? totals : first;
}

/** Engines are told apart by the labels that vary. A series of the whole server goes to its first engine. */
function byEngine(series: Series[]): Map<string, Families> {
  const varying = ENGINE_LABELS.filter((key) => new Set(series.flatMap(({ labels }) => labels[key] ?? [])).size > 1);
  const isPlaced = ({ labels }: Series): boolean => varying.every((key) => labels[key] !== undefined);
  const placed = series.filter(isPlaced);
  const engines = new Map<string, Families>();
  for (const each of series) {
    const fits = (other: Series) => varying.every((key) => [undefined, other.labels[key]].includes(each.labels[key]));
    const { labels } = isPlaced(each) ? each : (placed.find(fits) ?? each);
    const engine = varying.flatMap((key) => labels[key] ?? []).join('/');
    const families: Families = engines.get(engine) ?? new Map();
    const name = KNOWN.get(each.name)?.name ?? each.name;
    const family = families.get(name) ?? [];
    family.push(each);
    engines.set(engine, families.set(name, family));
  }
  return engines;
}

function tally<Key>(series: Series[], keyOf: (series: Series) => Key): Map<Key, number> {
  const totals = new Map<Key, number>();
  for (const each of series) totals.set(keyOf(each), (totals.get(keyOf(each)) ?? 0) + each.value);
  return totals;
}

function histogramOf(get: (name: string) => Series[], name: string, scale: number): Histogram {
  const scaled = (value: number): number => Math.round(value * scale * 1000) / 1000;
  const buckets = [...tally(get(`${name}_bucket`), ({ labels }) => scaled(Number(labels.le)))]
    .filter(([bound]) => Number.isFinite(bound))
    .sort(([a], [b]) => a - b);
  const totals = { count: sumOf(get(`${name}_count`)), sum: scaled(sumOf(get(`${name}_sum`))) };
  return buckets.length > 0 ? { ...totals, buckets } : totals;
}

function sampleOf(families: Families, dialect: Metrics): Omit<ServerSample, 'atMs'> {
  const get = (name: string): Series[] => withoutRepeats(families.get(name) ?? []);
  function values<Key extends keyof Metrics['values']>(keys: readonly Key[]): Partial<Record<Key, number>> {
    const found: Partial<Record<Key, number>> = {};
    for (const key of keys) {
      const name = dialect.values[key]?.find((each) => families.has(each));
      if (name === undefined) continue;
      const series = get(name);
      found[key] = SHARES.has(key) ? Math.min(1, sumOf(series) / series.length) : sumOf(series);
    }
    return found;
  }
  const ended = Object.keys(dialect.finished).flatMap(get);
  const reasonOf = ({ name, labels }: Series): string =>
    labels.finished_reason ?? dialect.finished[KNOWN.get(name)?.name ?? ''] ?? 'unknown';
  const responses = get(RESPONSES).filter(({ labels }) => labels.status && GENERATION_ROUTE.test(labels.handler ?? ''));
  const counters = {
    ...values(COUNTERS),
    ...ifAny('finished', Object.fromEntries(tally(ended, reasonOf))),
    ...ifAny('responses', Object.fromEntries(tally(responses, ({ labels }) => `${labels.status?.[0]}xx`))),
  };
  const histograms: NonNullable<ServerSample['histograms']> = {};
  for (const key of HISTOGRAMS) {
    const name = dialect.histograms[key]?.find((each) => families.has(`${each}_count`) && families.has(`${each}_sum`));
    if (name !== undefined) histograms[key] = histogramOf(get, name, key.endsWith('Ms') ? 1000 : 1);
  }
  return {
    ...values(GAUGES),
    ...ifAny('counters', counters),
    ...ifAny('rates', values(RATES)),
    ...ifAny('histograms', histograms),
  };
}

function ifAny<Key extends string, Part extends object>(key: Key, part: Part): Partial<Record<Key, Part>> {
  return Object.keys(part).length > 0 ? ({ [key]: part } as Record<Key, Part>) : {};
}

function factsOf(series: Series[], { kind, cache }: Metered): ServerFacts {
  const facts: ServerFacts = { kind };
  const info = cache && series.find(({ name }) => KNOWN.get(name)?.name === cache.name);
  if (!info) return facts;
  const { kvCacheTokens = 0, prefixCaching } = cache.factsOf(info);
  if (kvCacheTokens > 0 && Number.isFinite(kvCacheTokens)) facts.kvCacheTokens = kvCacheTokens;
  if (prefixCaching !== undefined) facts.prefixCaching = prefixCaching;
  return facts;
}

/** One sample for each engine, and what the series say of the server. No samples when no dialect is known. */
export function samplesOf(series: readonly Series[], atMs: number): { samples: ServerSample[]; server: ServerFacts } {
  // NaN and -1 stand for "not measured".
  const sound = series.filter(({ value }) => value >= 0 && value <= Number.MAX_SAFE_INTEGER);
  const dialect = METERED.find((each) => sound.some(({ name }) => KNOWN.get(name)?.dialect === each));
  if (!dialect) return { samples: [], server: {} };
  const own = sound.filter(({ name }) => name === RESPONSES || KNOWN.get(name)?.dialect === dialect);
  const engines = [...byEngine(own)];
  const samples = engines.map(([engine, families]) => ({
    atMs,
    ...(engines.length > 1 && { engine }),
    ...sampleOf(families, dialect),
  }));
  return { samples, server: factsOf(own, dialect) };
}
