import type { Confidence } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { percent, plural, whole } from '../phrases.js';
import { moreCacheOf, serverFlag } from '../server-flags.js';
import { type Delay, delayRule, spreadOf } from './load/delays.js';
import { type Episode, episodesOf, FULL_KV, gaugeSentences, highest, lastingOf } from './load/episodes.js';
import { preemptionsOf } from './load/preemptions.js';
import { waitsOf } from './load/waits.js';
import { loggedPreemptionsOf } from './logged/preemptions.js';
import type { SlowRule } from './rule.js';

const TITLE = 'the KV cache was full';

function shortagesOf(evidence: Evidence): Episode[] {
  return episodesOf(evidence).filter(({ limit }) => limit === 'cache');
}

function serverSentences(episodes: Episode[], evidence: Evidence): string[] {
  const { counters, sinceStart } = evidence.timeline.change;
  const { kvCacheTokens } = evidence.run.server;
  const sentences = episodes.length > 0 ? gaugeSentences(episodes, evidence) : [];
  if (counters.preemptions) {
    sentences.push(
      `The server counted ${plural(counters.preemptions, 'preemption')}${sinceStart ? ' since it started' : ''}.`,
    );
  }
  const logged = loggedPreemptionsOf(evidence.run);
  if (logged) sentences.push(logged.sentence);
  if (kvCacheTokens !== undefined) sentences.push(`Its cache holds ${whole(kvCacheTokens)} tokens.`);
  return sentences;
}

function fixOf({ run }: Evidence): string {
  const { kind } = run.server;
  return `enlarge the cache (${moreCacheOf(kind)}), or run fewer or shorter sequences at once (${serverFlag(kind, 'running')}).`;
}

function delaysOf(evidence: Evidence): Delay[] {
  const pauses = preemptionsOf(evidence).map(({ stream, fromMs, toMs }) => ({
    stream,
    fromMs,
    waitMs: toMs - fromMs,
  }));
  return [...waitsOf(evidence).filter(({ limit }) => limit === 'cache'), ...pauses];
}

function argue(delays: Delay[], evidence: Evidence) {
  const { change, points } = evidence.timeline;
  const episodes = shortagesOf(evidence);
  const waits = delays.filter(({ fromMs }) => fromMs === undefined);
  const pauses = delays.filter(({ fromMs }) => fromMs !== undefined);
  const sentences: string[] = [];
  if (waits.length > 0) sentences.push(`${whole(waits.length)} waited ${spreadOf(waits)} to start.`);
  if (pauses.length > 0) {
    sentences.push(
      `${plural(pauses.length, 'pause')} in mid-answer lasted ${spreadOf(pauses)}, while other streams ran on.`,
    );
  }
  const isCounted = (change.counters.preemptions && !change.sinceStart) || loggedPreemptionsOf(evidence.run);
  const wasFull = highest(points, 'kvUsage') >= FULL_KV;
  let confidence: Confidence = episodes.length > 0 || wasFull ? 'likely' : 'possible';
  if (isCounted || (episodes.length > 0 && wasFull)) confidence = 'confirmed';
  if (confidence === 'possible') {
    sentences.push(
      "Paused streams resumed as others ended, as preempted ones do. The server's /metrics would settle it.",
    );
  }
  return {
    title: TITLE,
    confidence,
    evidence: [...sentences, ...serverSentences(episodes, evidence)],
    ruledOut: pauses.length > 0 ? ['prefill-interference', 'engine-hang'] : [],
    fix: fixOf(evidence),
  };
}

/** High usage with nothing waiting is harmless, and so are one sample of a long log and a stray preemption. */
function findWithoutRequests(evidence: Evidence) {
  const { points, change } = evidence.timeline;
  const all = shortagesOf(evidence);
  const queued = all.flatMap((episode) => episode.points);
  const isSeen = queued.length >= Math.min(3, points.length) || all.some((episode) => episode.points.length > 1);
  const episodes = isSeen ? all : [];
  const { preemptions = 0, finished = {} } = change.counters;
  const ended = Object.values(finished).reduce((a, b) => a + b, 0);
  const isPreempting = preemptions >= Math.max(2, ended / 100);
  const logged = loggedPreemptionsOf(evidence.run)?.count ?? 0;
  if (episodes.length === 0 && !isPreempting && logged === 0) return undefined;
  const sentences = serverSentences(episodes, evidence);
  if (isPreempting && ended >= preemptions)
    sentences.push(`That is ${percent(preemptions / ended)} of ${plural(ended, 'finished request')}.`);
  const isMeasured = (isPreempting && !change.sinceStart) || (queued.length > 1 && highest(queued, 'kvUsage') >= 0.95);
  const what =
    episodes.length > 0
      ? `waited ${lastingOf(episodes, evidence)}`
      : `were preempted ${plural(Math.max(preemptions, logged), 'time')}`;
  const confidence: Confidence = isMeasured || logged > 1 ? 'confirmed' : 'likely';
  return { summary: `Requests ${what}: ${TITLE}`, confidence, evidence: sentences, fix: fixOf(evidence) };
}

export const kvCachePressure: SlowRule = {
  cause: 'kv-cache-pressure',
  title: TITLE,
  signal: 'Requests wait while the KV cache is full, or single streams pause as the preemption counter rises.',
  ...delayRule({ delaysOf, argue, hasHolders: true, findWithoutRequests }),
};
