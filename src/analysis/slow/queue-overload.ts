import type { Confidence } from '../bridge.js';
import { arrivalShareOf } from '../conversations.js';
import type { Evidence } from '../evidence.js';
import { duration, percent, plural, whole } from '../phrases.js';
import { serverFlag } from '../server-flags.js';
import { median } from '../statistics.js';
import { delayRule, spreadOf } from './load/delays.js';
import { type Episode, episodesOf, FULL_KV, gaugeSentences, highest, lastingOf } from './load/episodes.js';
import { handoversOf } from './load/handovers.js';
import { backlogOf, type Wait, waitsOf } from './load/waits.js';
import { queueInSummary } from './logged/summary.js';
import type { SlowRule } from './rule.js';

const LONG_QUEUE_MS = 1000;

function queuesOf(evidence: Evidence): Episode[] {
  return episodesOf(evidence).filter(({ limit }) => limit !== 'cache');
}

function slotsOf(episodes: Episode[]): number | undefined {
  const points = episodes.flatMap((episode) => (episode.limit === 'slots' ? episode.points : []));
  return points.length === 0 ? undefined : highest(points, 'running');
}

function hasCacheToSpare({ timeline: { points, change } }: Evidence): boolean {
  const isKnown = points.some(({ kvUsage, running }) => kvUsage !== undefined && running);
  return isKnown && highest(points, 'kvUsage') < FULL_KV && !change.counters.preemptions;
}

function fixOf(slots: number | undefined, episodes: Episode[], evidence: Evidence): string {
  const { server, setup } = evidence.run;
  const served = (backlogOf(evidence)?.served ?? evidence.metrics.request_throughput ?? 0) * arrivalShareOf(evidence);
  const less =
    setup.requestRate && served && served < setup.requestRate
      ? `send less (--request-rate ${Number((0.8 * served).toPrecision(2))})`
      : `send less${slots !== undefined && evidence.measured.length > 0 ? ` (--max-concurrency ${slots})` : ''}`;
  if (slots === undefined) return `${less}, or add replicas.`;
  const points = episodes.flatMap((episode) => episode.points);
  const usage = highest(points, 'kvUsage');
  // A slot for all that waited, as far as the cache would hold. An open loop's backlog says nothing of the need.
  const waiting = usage > 0 && setup.maxConcurrency ? highest(points, 'waiting') : 0;
  const raised = Math.floor(Math.min(slots + (waiting || slots), usage > 0 ? (slots * FULL_KV) / usage : Infinity));
  if (raised <= slots) return `${less}, or add replicas: the KV cache has no room for more slots.`;
  const context = server.kind === 'llama.cpp' ? ` (and raise ${serverFlag(server.kind, 'context')} in step)` : '';
  return `serve with ${serverFlag(server.kind, 'running', raised)}${context}, ${less}, or add replicas.`;
}

function titleOf(slots: number | undefined): string {
  return slots === undefined
    ? 'more load than the server can take'
    : `queued for the server's ${plural(slots, 'slot')}`;
}

function argue(waits: Wait[], evidence: Evidence, isRunWide = false) {
  const { server } = evidence.run;
  const episodes = queuesOf(evidence);
  const handed = waits.filter(({ freedBy }) => freedBy).length;
  const seen = handed > 0 ? handoversOf(evidence)?.slots : undefined;
  const isCapped = waits.filter(({ limit }) => limit === 'slots').length >= waits.length / 2;
  const slots = isCapped ? (slotsOf(episodes) ?? seen) : undefined;
  const isTimed = waits.every(({ source }) => source === 'timings');
  const isShown = waits.some(({ source }) => source !== 'client');
  const isKnownCap = slots !== undefined && slots === server.maxNumSeqs;
  const isNotCache = isKnownCap || hasCacheToSpare(evidence);
  const backlog = backlogOf(evidence);
  const spread = isRunWide ? `${duration(median(waits.map(({ waitMs }) => waitMs)))} at the median` : spreadOf(waits);
  const sentences = [`${isTimed ? 'The server timed the wait in its queue at' : 'The wait was'} ${spread}.`];
  if (seen !== undefined) {
    sentences.push(`${whole(handed)} began just as another request ended, with ${whole(seen)} streaming at a time.`);
  }
  if (isKnownCap) sentences.push(`That is the server's limit, ${serverFlag(server.kind, 'running', slots)}.`);
  const waited = waits.flatMap(({ stream: { startMs }, waitMs, freedBy }) =>
    freedBy ? { fromMs: startMs, toMs: startMs + waitMs } : [],
  );
  if (episodes.length > 0) sentences.push(...gaugeSentences(episodes, evidence, waited));
  if (backlog) {
    sentences.push(
      `Requests came at ${backlog.offered.toFixed(1)} a second and were served at ${backlog.served.toFixed(1)}, ` +
        `so TTFT rose from ${duration(backlog.earlyMs)} to ${duration(backlog.lateMs)}.`,
    );
  }
  if (!isNotCache) sentences.push("A full KV cache makes the same queue: the server's /metrics or log would tell.");
  let confidence: Confidence = isShown || isKnownCap ? 'likely' : 'possible';
  if (isShown && isNotCache) confidence = 'confirmed';
  return {
    title: titleOf(slots),
    confidence,
    evidence: sentences,
    ruledOut: [...(isNotCache ? ['kv-cache-pressure'] : []), ...(isShown ? ['client-connection-cap'] : [])],
    fix: fixOf(slots, episodes, evidence),
  };
}

/** A few moments of waiting while prompts are prefilled are no queue. */
function isLasting({ points, limit, fromMs, toMs }: Episode): boolean {
  if (limit === 'slots') return points.length >= 2 && toMs - fromMs >= 3000;
  return points.length >= 3 && toMs - fromMs >= 20_000 && highest(points, 'waiting') >= 4;
}

function fromSamples(evidence: Evidence) {
  const { points, change } = evidence.timeline;
  const isDump = points.length <= 2;
  const isDeep = ({ points: own }: Episode) => highest(own, 'waiting') >= Math.max(4, highest(own, 'running') / 2);
  const episodes = queuesOf(evidence).filter((episode) => isLasting(episode) || (isDump && isDeep(episode)));
  const [queueMs = 0, ttftMs = 0] = [change.histograms.queueMs, change.histograms.ttftMs].map((histogram) =>
    histogram?.count ? histogram.sum / histogram.count : undefined,
  );
  const isCache = Boolean(change.counters.preemptions) || episodesOf(evidence).some(({ limit }) => limit === 'cache');
  const isTimed = queueMs >= LONG_QUEUE_MS && queueMs >= ttftMs / 2;
  if (episodes.length === 0 && (!isTimed || isCache)) return undefined;
  const slots = slotsOf(episodes);
  const sentences = episodes.length > 0 ? gaugeSentences(episodes, evidence) : [];
  if (isTimed) {
    const share = ttftMs >= queueMs ? `, ${percent(queueMs / ttftMs)} of TTFT` : '';
    sentences.push(
      `Mean queue time${change.sinceStart ? ' since the server started' : ''} is ${duration(queueMs)}${share}.`,
    );
  }
  const isSpare = hasCacheToSpare(evidence);
  const isLong = episodes.some(isLasting);
  let confidence: Confidence = isTimed || isLong ? 'likely' : 'possible';
  if (isLong && isSpare && slots !== undefined) confidence = 'confirmed';
  const lasting = episodes.length > 0 ? lastingOf(episodes, evidence) : `${duration(queueMs)} on average`;
  return {
    summary: `Requests waited ${lasting}: ${titleOf(slots)}`,
    confidence,
    evidence: sentences,
    ruledOut: isSpare ? ['kv-cache-pressure'] : [],
    fix: fixOf(slots, episodes, evidence),
  };
}

/** A backlog makes the run outlast its sending, and the median request waits for about half of that overrun. */
function fromSummary(evidence: Evidence) {
  const { requestRate: rate, maxConcurrency } = evidence.run.setup;
  const { request_throughput: served, median_ttft_ms: ttftMs, duration: seconds } = evidence.metrics;
  if (evidence.run.setup.thinkMs !== undefined) return undefined;
  if (!rate || !served || !ttftMs || !seconds || evidence.timeline.points.length > 2) return undefined;
  const overrunMs = (seconds - evidence.counts.planned / rate) * 1000;
  const isBehind = served < 0.8 * rate && overrunMs > 200 * seconds;
  if (!isBehind || ttftMs < Math.max(LONG_QUEUE_MS, overrunMs / (maxConcurrency ? 3 : 5))) return undefined;
  return {
    summary: `The server finished ${served.toFixed(1)} of the ${rate} requests offered a second: ${titleOf(undefined)}`,
    confidence: 'likely' as const,
    evidence: [
      `The run outlasted its sending by ${duration(overrunMs)}, and the median TTFT is ${duration(ttftMs)}.`,
      "A summary cannot say whether slots, the KV cache or compute ran out: the server's /metrics or log would.",
    ],
    fix: fixOf(undefined, [], evidence),
  };
}

function fromTotals(evidence: Evidence) {
  const found = evidence.timeline.points.length > 2 ? undefined : queueInSummary(evidence);
  return found && { ...found, fix: fixOf(undefined, [], evidence) };
}

export const queueOverload: SlowRule = {
  cause: 'queue-overload',
  title: 'waiting in the queue',
  signal:
    'Requests wait with KV cache to spare: running sits at its limit, first tokens come as other requests end, or TTFT rises with send time.',
  ...delayRule({
    delaysOf: (evidence) => waitsOf(evidence).filter(({ limit }) => limit === 'slots' || limit === 'compute'),
    argue,
    hasHolders: true,
    findWithoutRequests: (evidence) => fromSamples(evidence) ?? fromSummary(evidence) ?? fromTotals(evidence),
  }),
};
