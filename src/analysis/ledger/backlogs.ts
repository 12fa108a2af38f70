// The stretches in which requests came faster than they were served, so that each waited longer than the one before.
import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import { firstMsOf, NOISE_MS, sentMsOf, waitMsOf } from '../model/traffic.js';
import { middleOf } from '../sorted.js';
import { isOpenLoop, type Replica } from './replica.js';

/** Fewer requests come in a clump by chance. */
const MIN_BACKLOG = 10;
/** Requests that were all sent within this time are a burst, and have no rate. */
const MIN_SENDING_MS = 600;

export interface Backlog extends Span {
  /** TTFT as it began to grow, and near its peak. */
  earlyMs: number;
  lateMs: number;
  offeredPerSecond: number;
  servedPerSecond: number;
}

function backlogOf(wave: RequestRecord[], toMs: number): Backlog[] {
  const peak = wave.reduce((worst, one, i) => (waitMsOf(one) > waitMsOf(wave[worst] as RequestRecord) ? i : worst), 0);
  if (peak < MIN_BACKLOG) return [];
  const quarter = Math.ceil(peak / 4);
  const [early, late] = [wave.slice(0, quarter), wave.slice(peak - quarter + 1, peak + 1)];
  const [earlyMs = 0, lateMs = 0] = [middleOf(early, waitMsOf), middleOf(late, waitMsOf)];
  const sendingMs = (middleOf(late, sentMsOf) ?? 0) - (middleOf(early, sentMsOf) ?? 0);
  if (sendingMs < MIN_SENDING_MS || lateMs - earlyMs < Math.max(NOISE_MS, earlyMs / 2)) return [];
  const perSecond = (ms: number): number => ((peak - quarter + 1) * 1000) / ms;
  const rates = { offeredPerSecond: perSecond(sendingMs), servedPerSecond: perSecond(sendingMs + lateMs - earlyMs) };
  return [{ fromMs: sentMsOf(wave[0] as RequestRecord), toMs, earlyMs, lateMs, ...rates }];
}

/** In order of time. Each is a wave of waits that overlap. */
export function backlogsOf({ setup, traffic, model }: Replica): Backlog[] {
  if (!isOpenLoop(setup)) return [];
  const late = traffic.streams
    .filter((stream) => waitMsOf(stream) - model.promptMsOf(stream) >= NOISE_MS / 2)
    .sort((a, b) => sentMsOf(a) - sentMsOf(b));
  const backlogs: Backlog[] = [];
  let [from, untilMs] = [0, -Infinity];
  late.forEach((stream, i) => {
    untilMs = Math.max(untilMs, firstMsOf(stream));
    const next = late[i + 1];
    if (next && sentMsOf(next) <= untilMs) return;
    backlogs.push(...backlogOf(late.slice(from, i + 1), untilMs));
    from = i + 1;
  });
  return backlogs;
}
