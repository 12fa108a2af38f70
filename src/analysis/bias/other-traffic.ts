// The server's counters against the most that our own requests can have added to them.
import { dialectOf } from '../../dialects/index.js';
import { hasFullAccount } from '../../record/holds.js';
import { outcomeOf, outputTokensOf } from '../../record/outcome.js';
import { isPooling } from '../../record/pooling.js';
import type { RequestRecord } from '../../record/request.js';
import type { Run } from '../../record/run.js';
import type { Evidence } from '../evidence.js';
import type { Effect, Span } from '../finding.js';
import { LATENCY_METRICS } from '../metrics.js';
import { counterOf, countUpTo, sortedOf } from '../sorted.js';
import { sum } from '../statistics.js';
import { heldAt, type Point, timelineOf } from '../timeline.js';
import type { BiasRule } from './rule.js';

/** Each pair is there when the server's count is clearly above ours. Ours has every phase, warm-ups and rechecks too. */
export interface OtherTrafficFacts {
  requests?: { server: number; ours: number };
  outputTokens?: { server: number; ours: number };
  /** The most requests that the server held beyond ours. */
  mostAtOnce?: number;
}

/** Less than this share of our own work moves no figure beyond its noise. */
export const MIN_SHARE = 0.1;
/** A gateway's health checks are fewer and shorter than these. */
const MIN_REQUESTS = 3;
const MIN_TOKENS = 64;
/** A stop string or a step scheduled ahead makes tokens that no usage counts. */
const UNCOUNTED_TOKENS = 2;
/** A run's first and last scrapes lie this close to it. */
const EDGE_MS = 2000;
/** Counters that come through Prometheus may be two of its scrapes behind. */
const STALE_MS = 30_000;
/** A gauge is set at a step's end, and read some time before its sample is stamped. */
const GAUGE_LAG_MS = 500;

/** Whether the record has all that we sent to this server. One shard's lacks the others'. */
function holdsAllOurs(run: Run): boolean {
  const { shard, shards = [] } = run.setup;
  return hasFullAccount(run) && (shard?.count ?? 1) === 1 && shards.every(({ state }) => state === 'complete');
}

/** A watch forgets its oldest requests, so only what follows the first end that it holds is accounted for. */
function stretchOf({ run, measured }: Evidence): Span {
  const first = (key: 'startMs' | 'endMs') => measured.reduce((ms, one) => Math.min(ms, one[key] ?? ms), Infinity);
  if (run.setup.watched) return { fromMs: first('endMs'), toMs: Infinity };
  const lastMs = measured.reduce((ms, { endMs = ms }) => Math.max(ms, endMs), -Infinity);
  return { fromMs: first('startMs') - EDGE_MS, toMs: lastMs + EDGE_MS };
}

/** For each sample, what the server held beyond the most of ours around then. It may go on with one that failed. */
function surplusOf(points: readonly Point[], ours: readonly RequestRecord[]): number[] {
  const startMsOf = ({ startMs = 0 }: RequestRecord): number => startMs;
  const endMsOf = (one: RequestRecord): number => (outcomeOf(one) === 'succeeded' ? (one.endMs ?? Infinity) : Infinity);
  const [startsMs, inFlightAt] = [sortedOf(ours, startMsOf), counterOf(ours, startMsOf, endMsOf)];
  return points.map((point) => {
    const { atMs } = point;
    const near = startsMs.subarray(countUpTo(startsMs, atMs - GAUGE_LAG_MS), countUpTo(startsMs, atMs + GAUGE_LAG_MS));
    return heldAt(point) - near.reduce((most, ms) => Math.max(most, inFlightAt(ms)), inFlightAt(atMs - GAUGE_LAG_MS));
  });
}

/** A server that mostly shows fewer running than we were streaming is not the one that served us. */
function isAnotherServer(points: readonly Point[], ours: readonly RequestRecord[]): boolean {
  const streams = ours.filter(({ firstTokenMs = Infinity, endMs = 0 }) => endMs - firstTokenMs > 2 * GAUGE_LAG_MS);
  const streamingAt = counterOf(
    streams,
    ({ firstTokenMs = 0 }) => firstTokenMs + GAUGE_LAG_MS,
    ({ endMs = 0 }) => endMs - GAUGE_LAG_MS,
  );
  const judged = points.filter(({ atMs, running }) => running !== undefined && streamingAt(atMs) > 0);
  return judged.filter(({ atMs, running = 0 }) => running < streamingAt(atMs)).length > judged.length / 2;
}

/** The most tokens between two scrapes. An excess that fits into one step may be a switch to a busier replica. */
function largestStepOf(points: readonly Point[]): number {
  const stepOf = ({ atMs, sinceMs = atMs, generationTokensPerSecond = 0 }: Point): number =>
    Math.round((generationTokensPerSecond * (atMs - sinceMs)) / 1000);
  return points.reduce((most, point) => Math.max(most, stepOf(point)), 0);
}

export const otherTraffic: BiasRule<OtherTrafficFacts> = (evidence) => {
  const { run, succeeded } = evidence;
  if (succeeded.length === 0 || !run.samples || !holdsAllOurs(run)) return undefined;
  const { fromMs, toMs } = stretchOf(evidence);
  const samples = run.samples.filter(({ atMs, untimed }) => !untimed && atMs >= fromMs && atMs <= toMs);
  const { points, change } = samples.length === run.samples.length ? evidence.timeline : timelineOf(samples);
  const [first, last] = [points[0], points.at(-1)];
  // Behind a balancer each scrape may reach another replica, so the totals jump and fall.
  if (!first || !last || change.sinceStart || change.restarts > 0) return undefined;

  // A request that a scrape cuts through counts in full.
  const ours = run.requests.filter(
    (one) => one.startMs !== undefined && (outcomeOf(one) !== 'succeeded' || (one.endMs ?? 0) >= first.atMs - STALE_MS),
  );
  let [sent, seenTokens, mostTokens] = [0, 0, 0];
  for (const request of ours) {
    const isRefused = request.status !== undefined && request.status >= 400 && request.status < 500;
    const isCounted = outcomeOf(request) === 'succeeded' && Boolean(request.usage?.completionTokens);
    const limit = request.maxTokens ?? run.server.maxModelLen ?? Infinity;
    sent += request.pooledInputs ?? (isPooling(run.setup) ? (run.setup.workload?.batchSize ?? 1) : 1);
    seenTokens += outputTokensOf(request);
    if (!isRefused) mostTokens += (isCounted ? outputTokensOf(request) : limit) + UNCOUNTED_TOKENS;
  }

  const { finished, generationTokens: tokens = Number.NaN } = change.counters;
  const ended = finished ? sum(Object.values(finished)) : (change.histograms.e2elMs?.count ?? Number.NaN);
  if (!(tokens > seenTokens || ended > sent)) return undefined;
  const surplus = surplusOf(points, ours);
  const seen = points.filter((_, i) => (surplus[i] as number) > 0);
  // What was under way at the first scrape may be left over from an earlier run, and about to end.
  const drained = surplus.findIndex((count) => count <= 0);
  const isSeen = seen.length - Math.max(0, drained) >= 2 || seen.length >= Math.max(2, points.length / 4);
  const leftOver = Math.max(0, heldAt(first));
  const isFromBefore = (surplus[0] ?? 0) > 0 && !isSeen;
  // Each choice of a request with n > 1 counts as a request, and its tokens are in our usage.
  const hasMoreRequests =
    ended - sent - (isFromBefore ? leftOver : 0) >= Math.max(MIN_REQUESTS, MIN_SHARE * sent) &&
    (isPooling(run.setup) || tokens - seenTokens >= ended - sent);
  // With no end on record, requests that were still running are missing from it, though their tokens were counted.
  const hasAllTokens = (run.end !== undefined && !run.setup.watched) || !dialectOf(run.server).countsEveryStep;
  // Where the gauges show the others too, the count needs no margin for error.
  const hasMoreTokens = isSeen
    ? tokens > mostTokens && tokens - seenTokens >= MIN_SHARE * seenTokens
    : tokens - mostTokens >= Math.max(MIN_TOKENS, MIN_SHARE * mostTokens);
  if (!hasMoreRequests && !(hasMoreTokens && hasAllTokens && !isFromBefore)) return undefined;
  const isOneJump = isPooling(run.setup) ? points.length < 4 : largestStepOf(points) >= tokens - seenTokens;
  if ((isOneJump && !isSeen) || isAnotherServer(points, ours)) return undefined;

  const mostAtOnce = surplus.reduce((most, count) => Math.max(most, count), 0);
  // An app's latencies are what its users met, whoever else was there.
  const effects: Effect[] = run.setup.watched ? [] : [{ figures: LATENCY_METRICS, verdict: 'caution', reads: 'high' }];
  return {
    confidence: isSeen || (hasMoreRequests && hasMoreTokens) ? 'confirmed' : 'likely',
    facts: {
      requests: hasMoreRequests ? { server: ended, ours: sent } : undefined,
      outputTokens: hasMoreTokens ? { server: tokens, ours: seenTokens } : undefined,
      mostAtOnce: mostAtOnce || undefined,
    },
    span: { fromMs: (seen[0] ?? first).atMs, toMs: (seen.at(-1) ?? last).atMs },
    effects: [...effects, { figures: ['throughput'], verdict: 'caution', reads: 'low' }],
  };
};
