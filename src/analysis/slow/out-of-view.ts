// The server's samples show episodes of all its traffic. One stands as a finding unless the requests in view tell it.
import { dialectOf } from '../../dialects/index.js';
import { outcomeOf } from '../../record/outcome.js';
import type { Evidence } from '../evidence.js';
import type { CauseId, Finding } from '../finding.js';
import { overlapMs } from '../ledger/entry.js';
import { firstMsOf, lastMsOf, sentMsOf } from '../model/traffic.js';
import { counterOf } from '../sorted.js';
import { sum } from '../statistics.js';
import { pointsBetween } from '../timeline.js';

/** The requests may put one wait down to any of these. */
const WAITS: CauseId[] = ['queue-overload', 'kv-cache-pressure', 'client-connection-cap'];

export function outOfView(
  sampled: Finding[],
  told: Finding[],
  { run, timeline, ledger: { books } }: Evidence,
): Finding[] {
  if (sampled.length === 0) return [];
  const streams = books.flatMap(({ traffic }) => traffic.streams);
  const failed = run.requests.filter((request) => outcomeOf(request) === 'failed').length;
  const hasTimes = streams.length > failed / 2 && streams.some((stream) => lastMsOf(stream) > firstMsOf(stream));
  const streamsAt = counterOf(streams, sentMsOf, lastMsOf);
  const inFlightAt = (atMs: number): number => sum(books.map(({ traffic }) => traffic.inFlightAt(atMs)));
  const seenAt = (cause: CauseId, atMs: number): number =>
    // The proxy reads an answer that comes whole too, though only a stream shows where its time went.
    cause === 'runaway-generation' && run.setup.watched ? inFlightAt(atMs) : streamsAt(atMs);

  return sampled.filter(({ cause, span: given }) => {
    const span = run.log?.unaligned && hasTimes ? undefined : given;
    const isSame = (other: Finding): boolean =>
      (other.cause === cause || (WAITS.includes(cause) && WAITS.includes(other.cause))) &&
      (!span || !other.span || (span.fromMs <= other.span.toMs && span.toMs >= other.span.fromMs));
    const same = told.filter(isSame);
    // One request that met a long queue does not tell of all that waited out of view.
    const toldMs = sum(same.map((other) => (span && other.span ? overlapMs(span, other.span) : Infinity)));
    const isGlimpse = WAITS.includes(cause) && span && toldMs < (span.toMs - span.fromMs) / 2;
    if (same.length > 0 && !isGlimpse) return false;
    const during = span ? pointsBetween(timeline, span.fromMs, span.toMs) : [];
    const points = during.filter(({ running, waiting }) => running || waiting);
    if (points.length === 0) return cause === 'engine-hang' || !hasTimes;
    // Counters that move only when a request ends stand still through any long answer, so one live stream rules out a hang.
    const inView = points.filter(
      ({ atMs, running = 0, waiting = 0 }) =>
        (same.length > 0 ? inFlightAt(atMs) : seenAt(cause, atMs)) >
        (cause === 'engine-hang' ? 0 : (running + waiting) / 2),
    );
    return inView.length <= points.length / 2 || (cause === 'engine-hang' && dialectOf(run.server).countsEveryStep);
  });
}
