// What held the capacity where it is, from the findings of the points that failed.
import { outcomeOf } from '../../record/outcome.js';
import type { CauseId, Confidence, Finding } from '../finding.js';
import { breaks, LIMITED, type Limited } from '../metrics.js';
import { type GaugeFacts, gaugeFactsOf, queuesOf } from '../sampled/queues.js';
import { type DecodeFacts, decodeFactsOf } from './decode.js';
import { type Point, streamingOf } from './point.js';
import { type PrefillFacts, prefillFactsOf } from './prefill.js';

export interface Limiter {
  resource: 'running-cap' | 'kv-cache' | 'prefill' | 'decode' | 'client' | 'failures' | 'undetermined';
  /** The finding that shows it, where one does. */
  cause?: CauseId;
  confidence?: Confidence;
  /** The point that has that finding. */
  point: Point;
  facts:
    | { variant: 'finding'; finding: Finding }
    | { variant: 'gauges'; gauges: GaugeFacts }
    | PrefillFacts
    | DecodeFacts
    | { variant: 'undetermined'; risenTpotMs?: [before: number, now: number]; streaming?: number };
}

type Resource = Limiter['resource'];

const RESOURCES: Partial<Record<CauseId, Resource>> = {
  'kv-cache-pressure': 'kv-cache',
  'prefill-interference': 'prefill',
  'slow-decode': 'decode',
  'client-connection-cap': 'client',
  'client-bottleneck': 'client',
  'client-queue-hidden': 'client',
  'client-fd-limit': 'client',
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

function limiterAt(point: Point): Limiter | undefined {
  // The worst finding comes first, so the client is named only when the server shows no cause.
  for (const finding of point.analysis.findings) {
    const resource = resourceOf(finding, point);
    if (!resource || finding.confidence === 'possible' || !(shareOf(finding, point) >= 0.5)) continue;
    const { cause, confidence } = finding;
    return { resource, cause, confidence, point, facts: { variant: 'finding', finding } };
  }
  return undefined;
}

/** How many requests failed, and how many broke each limit. The commonest way comes first. */
export function missesOf({ missed, analysis }: Point): { way: Limited | 'failed'; count: number }[] {
  const { goodputMs } = analysis.run.setup;
  const late = missed.filter((request) => outcomeOf(request) === 'succeeded');
  const broken = LIMITED.map((way) => ({ way, count: late.filter((one) => breaks(one, way, goodputMs)).length }));
  return [{ way: 'failed' as const, count: missed.length - late.length }, ...broken]
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count);
}

/** Waits that are too short for a finding may still break a tight limit. The server's gauges show what they were for. */
function gaugedAt(point: Point): Limiter | undefined {
  const { analysis, missed, verdict } = point;
  const { setup } = analysis.run;
  const isGrowing = verdict === 'queue-growing';
  const judged = isGrowing ? analysis.succeeded.slice(analysis.succeeded.length / 2) : missed;
  const late = judged.filter((request) => isGrowing || breaks(request, 'ttft', setup.goodputMs));
  const queues = queuesOf(analysis.timeline, analysis.run);
  for (const limit of ['slots', 'cache'] as const) {
    const episodes = queues.filter((episode) => episode.limit === limit);
    const queued = late.filter(({ startMs = Infinity, firstTokenMs = -Infinity }) =>
      episodes.some(({ fromMs, toMs }) => fromMs < firstTokenMs && toMs > startMs),
    );
    if (queued.length === 0 || queued.length < judged.length / 2) continue;
    const resource = limit === 'slots' ? 'running-cap' : 'kv-cache';
    const gauges = gaugeFactsOf(episodes, analysis.timeline);
    return { resource, confidence: 'likely', point, facts: { variant: 'gauges', gauges } };
  }
  return undefined;
}

function decodeAt(point: Point, passing: Point | undefined): Limiter | undefined {
  const facts = decodeFactsOf(point, passing);
  return facts && { resource: 'decode', confidence: 'likely', point, facts };
}

function undetermined(point: Point, passing: Point | undefined): Limiter {
  const [before, now] = [passing?.latencyMs.tpot, point.latencyMs.tpot];
  const risenTpotMs: [number, number] | undefined = before && now && now > 1.1 * before ? [before, now] : undefined;
  const facts = { variant: 'undetermined', risenTpotMs, streaming: streamingOf(point.analysis) } as const;
  return { resource: 'undetermined', cause: 'undetermined', point, facts };
}

/** Just past the boundary a cause may be too faint to name, so a load up to twice as high may speak for it. */
export function limiterOf(failing: readonly Point[], passing: Point | undefined): Limiter | undefined {
  const [first, ...higher] = failing.toSorted((a, b) => a.load - b.load);
  if (!first) return undefined;
  const own = limiterAt(first);
  if (own) return own;
  const facts = prefillFactsOf(first, passing);
  if (facts) return { resource: 'prefill', confidence: 'likely', point: first, facts };
  // It must have missed in the same way: a higher load may meet a limit that the first never reached.
  const wayOf = (point: Point) => missesOf(point)[0]?.way;
  const alike = higher.filter((one) => one.load <= 2 * first.load && (!wayOf(first) || wayOf(one) === wayOf(first)));
  const borrowed = alike.map(limiterAt).find(Boolean);
  return borrowed
    ? { ...borrowed, confidence: 'likely' }
    : (gaugedAt(first) ?? decodeAt(first, passing) ?? undetermined(first, passing));
}
