import type { Confidence } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { tpotMsOf } from '../latency.js';
import { duration, percent } from '../phrases.js';
import { percentile } from '../statistics.js';
import { pointIndexAt } from '../timeline.js';
import { type Delay, delayRule, spreadOf } from './load/delays.js';
import { isFrozenDuring, NOISE_MS, type Stream, streamsOf } from './load/streams.js';
import { ttftOf, waitsOf } from './load/waits.js';
import type { SlowRule } from './rule.js';
import { countUntil } from './sorted.js';
import { clientPausesOf } from './stalls.js';

const TITLE = 'held up before the engine';
/** Parsing, tokenizing and a distant network all take some time. */
const SLOW_FRONT_MS = 500;
/** A request is taken in between steps, so a slow engine adds a few of its own. */
const INTAKE_STEPS = 8;

interface FrontDelay extends Delay {
  source: 'timings' | 'histograms' | 'gauges' | 'client';
}

/** The part of the server's own mean TTFT that was neither queue nor prefill. */
function frontOf({ timeline }: Evidence) {
  const { ttftMs, queueMs, prefillMs } = timeline.change.histograms;
  if (!ttftMs?.count || !queueMs?.count || !prefillMs?.count) return undefined;
  // TTFT is counted at the first token and the others at the end, so the means differ while many are in between.
  if (queueMs.count < 0.8 * ttftMs.count) return undefined;
  const meanMs = ttftMs.sum / ttftMs.count;
  const frontMs = meanMs - queueMs.sum / queueMs.count - prefillMs.sum / prefillMs.count;
  return { meanMs, frontMs, totalMs: frontMs * ttftMs.count, isMost: frontMs >= Math.max(SLOW_FRONT_MS, meanMs / 2) };
}

function frontSentence({ meanMs, frontMs }: { meanMs: number; frontMs: number }): string {
  return `Of the server's own mean TTFT of ${duration(meanMs)}, ${duration(frontMs)} (${percent(frontMs / meanMs)}) was neither queue nor prefill.`;
}

/** Whether the gauges, read during this wait, had no room for it. They are stale unless the engine is stepping. */
function absenceOf(evidence: Evidence): (stream: Stream) => boolean | undefined {
  const { all, byEnd } = streamsOf(evidence);
  const starts = Float64Array.from(all, ({ startMs }) => startMs).sort();
  const points = evidence.timeline.points.filter(({ running, partial }) => running !== undefined && !partial);
  return ({ startMs, firstMs }) => {
    const point = points[pointIndexAt(points, startMs + (firstMs - startMs) / 4)];
    if (point === undefined || point.atMs > firstMs - NOISE_MS / 2) return undefined;
    const inFlight =
      countUntil(starts, (atMs) => atMs > point.atMs) - countUntil(byEnd, ({ endMs }) => endMs > point.atMs);
    if ((point.running ?? 0) + (point.waiting ?? 0) >= inFlight) return false;
    return point.generationTokensPerSecond && !point.waiting ? true : undefined;
  };
}

function delaysOf(evidence: Evidence): FrontDelay[] {
  const streams = streamsOf(evidence);
  const front = evidence.timeline.change.sinceStart ? undefined : frontOf(evidence);
  const quickMs = percentile(streams.all.map(ttftOf), 10);
  const usualTokens = percentile(
    streams.all.map(({ inputTokens }) => inputTokens),
    50,
  );
  const wasAbsent = absenceOf(evidence);
  const queued = new Set(waitsOf(evidence).flatMap(({ stream, limit }) => (limit === 'connections' ? [] : [stream])));
  const pausedMs = clientPausesOf(evidence.run.end?.client);
  const delayOf = (stream: Stream): Omit<FrontDelay, 'stream'> | undefined => {
    const { queueMs, prefillMs } = stream.request.serverTimings ?? {};
    const ttftMs = ttftOf(stream);
    if (queueMs !== undefined && prefillMs !== undefined)
      return { waitMs: ttftMs - queueMs - prefillMs, source: 'timings' };
    if (front?.isMost) return { waitMs: (ttftMs * front.frontMs) / front.meanMs, source: 'histograms' };
    if (queued.has(stream)) return undefined;
    const waitMs = ttftMs - (prefillMs ?? quickMs * Math.max(1, stream.inputTokens / usualTokens));
    const isAbsent = wasAbsent(stream);
    if (isAbsent === false) return undefined;
    if (isAbsent) return { waitMs, source: 'gauges' };
    if (front && front.totalMs > waitMs / 2 && front.frontMs > front.meanMs / 4)
      return { waitMs, source: 'histograms' };
    return stream.overtaken && evidence.run.server.kind !== 'llama.cpp' ? { waitMs, source: 'client' } : undefined;
  };
  const delays = streams.all.flatMap((stream) => {
    const delay = ttftOf(stream) >= SLOW_FRONT_MS ? delayOf(stream) : undefined;
    if (delay === undefined) return [];
    if (delay.waitMs < Math.max(SLOW_FRONT_MS, INTAKE_STEPS * (tpotMsOf(stream.request) ?? 0))) return [];
    // An engine in a long step takes no request in, and a paused client stamps none.
    const wait = { fromMs: stream.startMs, toMs: stream.firstMs };
    const isClient = pausedMs(wait.fromMs, wait.toMs) > delay.waitMs / 2;
    return isClient || isFrozenDuring(streams, wait) ? [] : [{ ...delay, stream }];
  });
  // Time that the server's own TTFT does not hold was lost on the way to it.
  const lostMs = delays.reduce((total, { waitMs }) => total + waitMs, 0);
  const { histograms, sinceStart } = evidence.timeline.change;
  const insideMs = front?.totalMs ?? (sinceStart || !histograms.ttftMs?.count ? Infinity : histograms.ttftMs.sum);
  return insideMs < lostMs / 3 ? [] : delays;
}

function fixOf({ run }: Evidence): string {
  const processes = (run.server.kind ?? 'vllm') === 'vllm' ? ' (--api-server-count 4)' : '';
  return `give the API server more CPU and processes${processes}, or send fewer pixels and frames.`;
}

function argue(delays: FrontDelay[], evidence: Evidence) {
  const has = (source: FrontDelay['source']) => delays.some((delay) => delay.source === source);
  const front = frontOf(evidence);
  const isShown = has('timings') || has('histograms') || has('gauges');
  const sentences = [
    `${has('timings') ? "Beyond the server's queue and prefill times, the" : 'The'} wait was ${spreadOf(delays)}.`,
  ];
  if (front && front.frontMs > 0) sentences.push(frontSentence(front));
  if (has('gauges'))
    sentences.push('Meanwhile the engine ran with no queue, and counted fewer requests than were in flight.');
  if (delays.some(({ stream }) => stream.overtaken)) sentences.push('Requests sent later were served first.');
  if (!front)
    sentences.push("A proxy or the network can do the same: the TTFT histogram in the server's /metrics would tell.");
  let confidence: Confidence = has('histograms') || has('gauges') ? 'likely' : 'possible';
  if (front && (front.isMost || has('timings'))) confidence = 'confirmed';
  return {
    title: TITLE,
    confidence,
    evidence: sentences,
    ruledOut: isShown ? ['queue-overload'] : [],
    fix: fixOf(evidence),
  };
}

function findWithoutRequests(evidence: Evidence) {
  const front = frontOf(evidence);
  if (!front?.isMost) return undefined;
  return {
    summary: `Requests lost ${duration(front.frontMs)} on average: ${TITLE}`,
    confidence: 'likely' as const,
    evidence: [frontSentence(front)],
    ruledOut: ['queue-overload'],
    fix: fixOf(evidence),
  };
}

export const frontendBottleneck: SlowRule = {
  cause: 'frontend-bottleneck',
  title: TITLE,
  signal: 'TTFT is far above queue time plus prefill time, or the engine counts fewer requests than are in flight.',
  ...delayRule({ delaysOf, argue, hasHolders: false, findWithoutRequests }),
};
