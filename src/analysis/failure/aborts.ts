// A server aborts a request when its caller leaves, so aborts in a log point to a timeout in front of it.

import type { Evidence } from '../evidence.js';
import { type Range, rangeOver } from '../sorted.js';
import { median } from '../statistics.js';
import { eventsWhileUp } from './loose.js';
import type { Argument, Losses } from './rule.js';

export interface AbortFacts {
  variant: 'aborts';
  aborted: number;
  /** Of the requests that the log shows. */
  abortedShare: number;
  /** Those that had all run for one time. */
  timer?: { count: number; tookMs?: Range; ms: number };
}

const ROUND_SECONDS = [5, 10, 15, 20, 30, 45, 60, 90, 100, 120, 180, 240, 300, 600, 900, 1200, 1800, 3600, 21_600];
/** Logs stamp whole seconds, and the server notices a closed connection a little late. */
const toleranceOf = (ms: number): number => 1500 + ms / 100;
const isRound = (ms: number): boolean => ROUND_SECONDS.some((s) => Math.abs(ms - s * 1000) <= toleranceOf(ms));

export function inferFromAborts({ count: lost }: Losses, { run }: Evidence): Argument<AbortFacts> | undefined {
  const receivedMs = new Map<string, number>();
  const seen = new Set<string>();
  const lives: { endMs: number; tookMs: number }[] = [];
  const totals = { received: 0, response: 0, aborted: 0 };
  for (const { kind, requestId, atMs, count = 1 } of eventsWhileUp(run)) {
    // The front end and the engine each log one abort.
    if (kind === 'aborted' && requestId !== undefined && seen.size === seen.add(requestId).size) continue;
    if (kind === 'received' || kind === 'response' || kind === 'aborted') totals[kind] += count;
    if (requestId === undefined || atMs === undefined) continue;
    if (kind === 'received') receivedMs.set(requestId, atMs);
    const fromMs = kind === 'aborted' ? receivedMs.get(requestId) : undefined;
    if (fromMs !== undefined) lives.push({ endMs: atMs, tookMs: atMs - fromMs });
  }
  const { aborted } = totals;
  const share = aborted / Math.max(totals.received, totals.response, aborted);
  const timerMs = median(lives.map(({ tookMs }) => tookMs));
  const timed = lives.filter(({ tookMs }) => timerMs >= 4000 && Math.abs(tookMs - timerMs) <= toleranceOf(timerMs));
  // Requests that began together also end together when someone stops the client.
  const areApart = timed.some(({ endMs }) => Math.abs(endMs - (timed[0]?.endMs ?? 0)) > 2 * toleranceOf(timerMs));
  const isTimer =
    timed.length >= lives.length / 2 && timed.length >= 2 && (isRound(timerMs) || (areApart && timed.length >= 4));
  const isOneLong = timed.length === 1 && lives.length === 1 && timerMs >= 28_000 && isRound(timerMs);
  if (!isTimer && !isOneLong && !(aborted >= 2 && (share >= 0.02 || lost))) return undefined;
  const timer = { count: timed.length, tookMs: rangeOver(timed, ({ tookMs }) => tookMs), ms: timerMs };
  return {
    confidence: isTimer ? 'likely' : 'possible',
    facts: { variant: 'aborts', aborted, abortedShare: share, timer: isTimer || isOneLong ? timer : undefined },
    ruledOut: isTimer ? ['server-error'] : [],
  };
}
