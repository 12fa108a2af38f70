// What held the capacity where it is, from the findings of the points that failed.
import { outcomeOf } from '../../record/outcome.js';
import type { Confidence, Finding } from '../finding.js';
import { breaks, LIMITED } from '../metrics.js';
import { duration, plural, whole } from '../phrases.js';
import { highest, queuesOf } from '../sampled/queues.js';
import { moreCacheOf, serverFlag } from '../server-flags.js';
import { decodeEvidenceOf } from './decode.js';
import { type Point, streamingOf } from './point.js';
import { prefillEvidenceOf } from './prefill.js';

export interface Limiter {
  resource: 'running-cap' | 'kv-cache' | 'prefill' | 'decode' | 'client' | 'failures' | 'undetermined';
  /** The finding that shows it, where one does. */
  cause?: string;
  confidence?: Confidence;
  /** The point that has that finding. */
  point: Point;
  title: string;
  finding?: Finding;
  evidence?: string[];
  fix?: string;
}

type Resource = Limiter['resource'];

const RESOURCES: Record<string, Resource> = {
  'kv-cache-pressure': 'kv-cache',
  'prefill-interference': 'prefill',
  'slow-decode': 'decode',
  'client-connection-cap': 'client',
  'client-bottleneck': 'client',
  'client-queue-hidden': 'client',
  'client-fd-limit': 'client',
};

const TITLES: Record<Resource, string> = {
  'running-cap': 'the cap on running requests',
  'kv-cache': 'the KV cache',
  prefill: 'prefill',
  decode: 'decode, which slows as the batch grows',
  client: 'the client, not the server',
  failures: 'failed requests',
  undetermined: 'undetermined',
};

/** A queue forms behind full slots, or behind prompts that are still being prefilled. */
function queuedFor({ analysis }: Point): Resource {
  const waitedMs = (limit: string) =>
    analysis.struck.reduce((totalMs, { holder, lostMs }) => totalMs + (holder === limit ? lostMs : 0), 0);
  return waitedMs('compute') > waitedMs('slots') ? 'prefill' : 'running-cap';
}

function resourceOf({ cause, kind }: Finding, point: Point): Resource | undefined {
  if (cause === 'queue-overload') return queuedFor(point);
  return RESOURCES[cause] ?? (kind === 'failure' && cause !== 'undetermined' ? 'failures' : undefined);
}

/** The share of the point's misses that a finding can account for. */
function shareOf(finding: Finding, { missed, verdict, analysis }: Point): number {
  const { cause, kind, requests } = finding;
  // A wait for a slot in the client is in no latency, so it can only make a queue grow.
  if (cause === 'client-queue-hidden') return verdict === 'queue-growing' ? 1 : 0;
  if (verdict === 'queue-growing') return kind === 'failure' || cause === 'slow-decode' ? 0 : 1;
  const { goodputMs } = analysis.run.setup;
  const own = new Set(requests);
  const covered = missed.filter((request) => {
    if ((outcomeOf(request) === 'failed') !== (kind === 'failure')) return false;
    // A queue is over before the first token, so it cannot break a limit on TPOT.
    const metrics = cause === 'queue-overload' ? (['ttft', 'e2el'] as const) : LIMITED;
    const fits = kind === 'failure' || metrics.some((metric) => breaks(request, metric, goodputMs));
    return fits && (own.size === 0 || own.has(request));
  });
  return covered.length / missed.length;
}

function prefillFixOf({ analysis }: Point): string {
  const { kind = 'vllm' } = analysis.run.server;
  const flags: Record<string, string> = { vllm: '--max-num-batched-tokens', 'llama.cpp': '--ubatch-size' };
  const step = `${flags[kind] ?? 'the tokens of one step'} (higher favours TTFT, lower TPOT)`;
  return `shorten the prompts or share their prefixes, tune ${step}, or add replicas.`;
}

function limiterAt(point: Point): Limiter | undefined {
  // The worst finding comes first, so the client is named only when the server shows no cause.
  for (const finding of point.analysis.findings) {
    const resource = resourceOf(finding, point);
    if (!resource || finding.confidence === 'possible' || !(shareOf(finding, point) >= 0.5)) continue;
    const { cause, confidence } = finding;
    const fix = resource === 'prefill' && cause === 'queue-overload' ? prefillFixOf(point) : undefined;
    return { resource, cause, confidence, point, title: TITLES[resource], finding, fix };
  }
  return undefined;
}

/** What the misses were: "12 of 40 requests broke ttft:200". */
export function missesOf({ missed, analysis }: Point): string[] {
  const { goodputMs } = analysis.run.setup;
  const late = missed.filter((request) => outcomeOf(request) === 'succeeded');
  const kinds: [number, string][] = [
    [missed.length - late.length, 'failed'],
    ...LIMITED.map((metric): [number, string] => [
      late.filter((request) => breaks(request, metric, goodputMs)).length,
      `broke ${metric}:${goodputMs?.[metric]}`,
    ]),
  ];
  const ended = plural(analysis.counts.succeeded + analysis.counts.failed, 'request');
  return kinds
    .filter(([count]) => count > 0)
    .sort(([a], [b]) => b - a)
    .map(([count, what]) => `${whole(count)} of ${ended} ${what}`);
}

/** Waits that are too short for a finding may still break a tight limit. The server's gauges show what they were for. */
function gaugedAt(point: Point): Limiter | undefined {
  const { analysis, missed, verdict } = point;
  const { setup, server } = analysis.run;
  const isGrowing = verdict === 'queue-growing';
  const judged = isGrowing ? analysis.succeeded.slice(analysis.succeeded.length / 2) : missed;
  const late = judged.filter((request) => isGrowing || breaks(request, 'ttft', setup.goodputMs));
  const fixes = {
    slots: `raise ${serverFlag(server.kind, 'running')}, or add replicas.`,
    cache: `enlarge the cache (${moreCacheOf(server.kind)}), or add replicas.`,
  };
  for (const limit of ['slots', 'cache'] as const) {
    const episodes = queuesOf(analysis.timeline, analysis.run).filter((episode) => episode.limit === limit);
    const queued = late.filter(({ startMs = Infinity, firstTokenMs = -Infinity }) =>
      episodes.some(({ fromMs, toMs }) => fromMs < firstTokenMs && toMs > startMs),
    );
    if (queued.length === 0 || queued.length < judged.length / 2) continue;
    const resource = limit === 'slots' ? 'running-cap' : 'kv-cache';
    const evidence = [
      `The server showed up to ${whole(
        highest(
          episodes.flatMap(({ points }) => points),
          'waiting',
        ),
      )} waiting.`,
    ];
    return { resource, confidence: 'likely', point, title: TITLES[resource], evidence, fix: fixes[limit] };
  }
  return undefined;
}

function decodeAt(point: Point, passing: Point | undefined): Limiter | undefined {
  const evidence = decodeEvidenceOf(point, passing);
  const fix =
    'allow a higher tpot in --goodput, decode faster (a smaller or quantised model, faster hardware), or add replicas.';
  return evidence && { resource: 'decode', confidence: 'likely', point, title: TITLES.decode, evidence, fix };
}

function undetermined(point: Point, passing: Point | undefined): Limiter {
  const { run, timeline } = point.analysis;
  const evidence = missesOf(point).map((text) => `${text}.`);
  const [before, now] = [passing?.latencyMs.tpot, point.latencyMs.tpot];
  if (before && now && now > 1.1 * before) evidence.push(`TPOT rose from ${duration(before)} to ${duration(now)}.`);
  const streaming = streamingOf(point.analysis);
  if (streaming) evidence.push(`At most ${whole(streaming)} streamed at once.`);
  const fix =
    timeline.points.length === 0
      ? `the server's metrics would settle it: pass --server-metrics or --server-log.`
      : `sweep again with another ${serverFlag(run.server.kind, 'running')}, or with shorter prompts, and see which moves the capacity.`;
  return { resource: 'undetermined', cause: 'undetermined', point, title: TITLES.undetermined, evidence, fix };
}

/** Just past the boundary a cause may be too faint to name, so a load up to twice as high may speak for it. */
export function limiterOf(failing: readonly Point[], passing: Point | undefined): Limiter | undefined {
  const [first, ...higher] = failing.toSorted((a, b) => a.load - b.load);
  if (!first) return undefined;
  const own = limiterAt(first);
  if (own) return own;
  const evidence = prefillEvidenceOf(first, passing);
  if (evidence) {
    const fix = prefillFixOf(first);
    return { resource: 'prefill', confidence: 'likely', point: first, title: TITLES.prefill, evidence, fix };
  }
  // It must have missed in the same way: a higher load may meet a limit that the first never reached.
  const wayOf = (point: Point) => missesOf(point)[0]?.split(' ').at(-1);
  const alike = higher.filter((one) => one.load <= 2 * first.load && (!wayOf(first) || wayOf(one) === wayOf(first)));
  const borrowed = alike.map(limiterAt).find(Boolean);
  return borrowed
    ? { ...borrowed, confidence: 'likely' }
    : (gaugedAt(first) ?? decodeAt(first, passing) ?? undetermined(first, passing));
}
