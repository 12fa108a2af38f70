// When the server was there, by its answers and by the readings of its metrics.
import { episodesOf } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import type { Span } from '../finding.js';
import { loneResetsOf } from '../sampled/queues.js';
import { countUpTo, sortedOf } from '../sorted.js';
import { type Failure, isTraced, spanOfAll, timeOf } from './failure.js';

/** Streams that one event cuts, and the answers that just escaped it, reach the client within this time. */
export const TOGETHER_MS = 1000;
/** A server whose engine is dead may go on giving metrics while it shuts down. */
const LINGER_MS = 30_000;
/** No server that loads a model is back this soon. */
const RESTART_MS = 3000;

export function servedBetween(fromMs: number, toMs: number, { succeeded, run }: Evidence): boolean {
  const isWithin = (atMs = Number.NaN): boolean => atMs > fromMs && atMs < toMs;
  if (succeeded.length > 0) return succeeded.some(({ endMs }) => isWithin(endMs));
  return (run.events ?? []).some(({ status, kind, atMs }) => (status === 200 || kind === 'finished') && isWithin(atMs));
}

/** It answered right after the last of these, or was there when the run ended. */
export function stayedUp(failures: Failure[], { run, succeeded, timeline }: Evidence): boolean {
  const lastMs = failures.reduce((last, one) => Math.max(last, isTraced(one) ? timeOf(one).toMs : Infinity), 0);
  const isSoon = (atMs = Number.NaN): boolean => atMs > lastMs && atMs < lastMs + RESTART_MS;
  return (
    run.end?.serverAlive === true ||
    timeline.points.some(({ atMs, missed }) => missed === undefined && isSoon(atMs - TOGETHER_MS)) ||
    succeeded.some(({ startMs, firstTokenMs }) => isSoon(startMs) && isSoon(firstTokenMs))
  );
}

/** From the last reading before a refused one, or before counters that fell, to the next that it gave. */
export function absencesOf({ timeline, run }: Evidence): Span[] {
  const absences: Span[] = [];
  const resetsMs = new Set(loneResetsOf(timeline.points));
  let [seenMs, isGone] = [Number.NaN, false];
  for (const { atMs, missed } of run.log?.unaligned ? [] : timeline.points) {
    if (missed !== undefined) isGone ||= missed.includes('ECONNREFUSED');
    else {
      if (isGone || resetsMs.has(atMs)) absences.push({ fromMs: seenMs, toMs: atMs });
      [seenMs, isGone] = [atMs, false];
    }
  }
  return [...absences, ...(isGone ? [{ fromMs: seenMs, toMs: Infinity }] : [])].filter(({ fromMs }) => fromMs >= 0);
}

/**
 * The candidates that fell in the same outage as one of `anchors`, an outage at a time. An outage is a stretch in which
 * no answer was completed, no request that began was later answered, and the server did not come back.
 */
export function outagesOf(candidates: Failure[], anchors: Failure[], evidence: Evidence): Failure[][] {
  if (anchors.length === 0) return [];
  const { succeeded, timeline } = evidence;
  const returnsMs = absencesOf(evidence).flatMap(({ toMs }) => (toMs < Infinity ? toMs : []));
  const momentsOf = (key: 'startMs' | 'endMs'): Float64Array =>
    Float64Array.from(returnsMs.concat(succeeded.map((request) => request[key] ?? -Infinity))).sort();
  const [starts, ends] = [momentsOf('startMs'), momentsOf('endMs')];
  const readings = sortedOf(timeline.points, ({ atMs, missed }) => (missed ? undefined : atMs));
  const endOf = ({ request }: Failure): number => request.endMs ?? Infinity;
  const lastOf = (sorted: Float64Array, one: Failure): number => sorted[countUpTo(sorted, endOf(one)) - 1] ?? -Infinity;
  const outages = new Map<number, { fromMs: number; failures: Failure[] }>();
  for (const anchor of anchors) {
    const stretch = countUpTo(starts, endOf(anchor));
    const fromMs = Math.max(lastOf(ends, anchor) - TOGETHER_MS, lastOf(readings, anchor) - LINGER_MS);
    outages.set(stretch, { fromMs: Math.min(outages.get(stretch)?.fromMs ?? Infinity, fromMs), failures: [] });
  }
  for (const failure of candidates) {
    const outage = outages.get(countUpTo(starts, endOf(failure)));
    if (outage && endOf(failure) >= outage.fromMs) outage.failures.push(failure);
  }
  // Of a server that keeps failing, the nearest outages are told together.
  const each = [...outages.values()].map(({ failures }) => failures);
  return episodesOf(each, spanOfAll, { quietMs: 0 }).map((joined) => joined.flat());
}
