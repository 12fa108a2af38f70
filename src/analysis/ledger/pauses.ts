// Each pause in a stream, set beside what the client, the engine and the other streams were doing.
import { dialectOf } from '../../dialects/index.js';
import { digestOf } from '../../record/digest.js';
import type { Pause } from '../../record/gaps.js';
import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import { hasGap, isSilence } from '../model/model.js';
import { firstMsOf, gapOf, NOISE_MS, PREFILL_SLACK, STAMP_MS } from '../model/traffic.js';
import { FULL_KV } from '../sampled/queues.js';
import { countUpTo } from '../sorted.js';
import { type Delay, lengthMsOf, middleMsOf } from './entry.js';
import { type Freeze, frozenDuring } from './freezes.js';
import { MAX_HOLDERS, type Prompts } from './prompts.js';
import type { Replica } from './replica.js';

/** A preempted stream resumes within this share of its pause after another ends: its tokens are computed anew. */
const RESUME_SHARE = 0.15;

export interface Paused {
  delays: Delay[];
  /** Lost while the client itself was not reading. */
  unreadMs: number;
  /** Lost to prompts of the usual size. That is what batching costs every request. */
  batchingMs: number;
}

const spanOf = (stream: RequestRecord, { fromMs, toMs }: Pause): Span => ({
  fromMs: firstMsOf(stream) + fromMs,
  toMs: firstMsOf(stream) + toMs,
});

/** Of three moments, the one with most streams flowing: those beside a lone stall may end before it does. */
function companyCounterOf({ traffic }: Replica) {
  const count = traffic.streams.reduce((total, stream) => total + digestOf(stream).pauses.length, 0);
  const [fromsMs, tosMs] = [new Float64Array(count), new Float64Array(count)];
  let place = 0;
  for (const stream of traffic.streams) {
    for (const pause of digestOf(stream).pauses) {
      fromsMs[place] = firstMsOf(stream) + pause.fromMs;
      tosMs[place++] = firstMsOf(stream) + pause.toMs;
    }
  }
  fromsMs.sort();
  tosMs.sort();
  return (gap: Span) => {
    const marginMs = Math.min(NOISE_MS / 2, lengthMsOf(gap) / 4);
    return [gap.fromMs + marginMs, middleMsOf(gap), gap.toMs - marginMs]
      .map((atMs) => ({
        openStreams: traffic.openAt(atMs),
        pausedStreams: countUpTo(fromsMs, atMs) - countUpTo(tosMs, atMs),
      }))
      .reduce((a, b) => (b.openStreams - b.pausedStreams > a.openStreams - a.pausedStreams ? b : a));
  };
}

export const pausedTogether = ({ openStreams = 0, pausedStreams = 0 }: Partial<Delay>): boolean =>
  pausedStreams > openStreams / 2;

/**
 * The newest request is preempted first, and then heads the queue: no younger stream runs through its pause, nobody
 * new starts before it, and it resumes when another frees its blocks.
 */
function looksPreempted(
  { traffic: { streams, firstsMs, endsMs, endMsOf } }: Replica,
  stream: RequestRecord,
  gap: Span,
) {
  const marginMs = Math.max(NOISE_MS / 2, RESUME_SHARE * lengthMsOf(gap));
  const ended = countUpTo(endsMs, gap.toMs - marginMs) - countUpTo(endsMs, gap.fromMs);
  // Where requests end all the time, any pause ends just after one.
  if (ended * marginMs > lengthMsOf(gap) / 2 || countUpTo(endsMs, gap.toMs) === countUpTo(endsMs, gap.toMs - marginMs))
    return false;
  if (countUpTo(firstsMs, gap.toMs - marginMs) > countUpTo(firstsMs, gap.fromMs + marginMs)) return false;
  const atMs = middleMsOf(gap);
  const isPaused = (other: RequestRecord) =>
    digestOf(other).pauses.some((pause) => spanOf(other, pause).fromMs <= atMs && atMs <= spanOf(other, pause).toMs);
  const next = countUpTo(firstsMs, firstMsOf(stream) + STAMP_MS);
  return !streams
    .slice(next, next + MAX_HOLDERS)
    .some((other) => firstMsOf(other) < atMs && endMsOf(other) > atMs && !isPaused(other));
}

export interface PauseReader {
  (stream: RequestRecord): Paused;
  /** With no metrics: most lone pauses have a preemption's shape. One can have it by chance. */
  seemsToPreempt: boolean;
}

export function pauseReaderOf(replica: Replica, prompts: Prompts, freezes: Freeze[]): PauseReader {
  const { traffic, witnesses, server } = replica;
  const companyOf = companyCounterOf(replica);
  const isFilled = (stream: RequestRecord, pause: Pause): boolean => {
    const { usualMs, decodeMs } = digestOf(stream);
    // A prompt's last chunk may be too small to lengthen its step, or come after this stream has ended.
    const afterMs = pause.toMs < decodeMs ? PREFILL_SLACK * usualMs : pause.gapMs;
    return prompts.couldFill(gapOf(stream, pause), spanOf(stream, pause).toMs + afterMs);
  };
  let [lone, shaped] = [0, 0];
  for (const stream of dialectOf(server).preempts ? traffic.streams : []) {
    const { pauses, usualMs } = digestOf(stream);
    for (const pause of pauses) {
      const gap = gapOf(stream, pause);
      if (!hasGap(pause, usualMs) || witnesses.around(gap).some((one) => one.preemptions !== undefined)) continue;
      const { openStreams, pausedStreams } = companyOf(gap);
      if (pausedStreams === openStreams || isFilled(stream, pause)) continue;
      lone++;
      if (looksPreempted(replica, stream, gap)) shaped++;
    }
  }
  const seemsToPreempt = shaped > Math.max(1, lone / 2);

  function preemptionOf(stream: RequestRecord, gap: Span): Delay['source'] | undefined {
    const points = witnesses.around(gap);
    if (points.some(({ preemptions }) => preemptions !== undefined))
      return points.some(({ preemptions = 0, atMs }) => preemptions > 0 && atMs > gap.fromMs) ? 'metrics' : undefined;
    const wasFull = points.some(({ kvUsage = 0 }) => kvUsage >= FULL_KV);
    if (wasFull && witnesses.queueDuring(gap)?.limit === 'cache') return 'metrics';
    const mayBe = points.some(({ kvUsage }) => kvUsage !== undefined) ? wasFull : seemsToPreempt;
    return mayBe && looksPreempted(replica, stream, gap) ? (wasFull ? 'metrics' : 'client') : undefined;
  }

  const read = (stream: RequestRecord): Paused => {
    const { pauses, usualMs } = digestOf(stream);
    const paused: Paused = { delays: [], unreadMs: 0, batchingMs: 0 };
    for (const pause of pauses) {
      const [span, gap, { lostMs }] = [spanOf(stream, pause), gapOf(stream, pause), pause];
      const company = companyOf(gap);
      const isShared = pausedTogether(company);
      const add = (holder: Delay['holder'], source: Delay['source'] = 'client', by?: RequestRecord[]) =>
        paused.delays.push({ holder, part: 'stalls', lostMs, gapMs: pause.gapMs, ...span, source, by, ...company });
      const blockers = isShared ? prompts.longOver(span) : [];
      const isGap = isSilence(pause, usualMs);
      const frozen = frozenDuring(freezes, gap);
      const preempted = isGap && preemptionOf(stream, gap);
      if (witnesses.clientPausedMs(span) > lostMs / 2) paused.unreadMs += lostMs;
      else if (blockers.length > 0) add('long-prefill', 'client', blockers);
      else if (frozen && lengthMsOf(frozen) > pause.gapMs / 2) add('freeze');
      else if (company.pausedStreams === company.openStreams && isFilled(stream, pause)) paused.batchingMs += lostMs;
      else if (preempted) add('preempted', preempted);
      else if (isShared && isFilled(stream, pause)) paused.batchingMs += lostMs;
      else if (isGap) add('stall');
    }
    return paused;
  };
  return Object.assign(read, { seemsToPreempt });
}
