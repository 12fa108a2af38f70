// What the rules about waiting share: which slow requests a set of delays explains, and whether it marks the whole run.
import type { RequestRecord } from '../../../record/request.js';
import type { Argument, Claim } from '../../bridge.js';
import type { Evidence } from '../../evidence.js';
import { duration, plural, span, whole } from '../../phrases.js';
import { median } from '../../statistics.js';
import type { SlowRule } from '../rule.js';
import type { SlowRequest } from '../slow-request.js';
import { oncePerRun } from './once.js';
import { holdersAt, type Stream, streamsOf } from './streams.js';

export interface Delay {
  stream: Stream;
  waitMs: number;
  /** When it began, if not as the request was sent. */
  fromMs?: number;
  freedBy?: RequestRecord;
}

interface DelayCause<T extends Delay> {
  delaysOf(evidence: Evidence): T[];
  /** A run-wide finding's summary already gives the range of the waits. */
  argue(delays: T[], evidence: Evidence, isRunWide?: boolean): Argument & { title: string };
  /** Other requests held what these waited for. */
  hasHolders: boolean;
  /** The case from the server's samples or a bare summary, when the requests make none. */
  findWithoutRequests(evidence: Evidence): Omit<Claim, 'requests'> | undefined;
}

/** The time that each request lost. */
type Totals = Map<RequestRecord, number>;

function totalsOf(delays: readonly Delay[]): Totals {
  const totals: Totals = new Map();
  for (const { stream, waitMs } of delays) totals.set(stream.request, (totals.get(stream.request) ?? 0) + waitMs);
  return totals;
}

/** A quarter of the requests, and at least three, lost a fifth of their time. */
function marksRun(totals: Totals, evidence: Evidence): boolean {
  if (totals.size < 3) return false;
  const { all } = streamsOf(evidence);
  const hurt = all.filter(({ request, startMs, endMs }) => (totals.get(request) ?? -Infinity) >= (endMs - startMs) / 5);
  return hurt.length >= Math.max(3, all.length / 4);
}

function explainedBy(delays: readonly Delay[], totals: Totals, open: readonly SlowRequest[]): SlowRequest[] {
  const paused = new Set(delays.filter(({ fromMs }) => fromMs !== undefined).map(({ stream }) => stream.request));
  return open.filter(({ request, mainPart, excessMs }) => {
    const isWait = mainPart === 'queue' || (mainPart === 'stalls' && paused.has(request));
    return isWait && (totals.get(request) ?? -Infinity) >= excessMs[mainPart] / 2;
  });
}

function nameHolders(slow: readonly SlowRequest[], delays: readonly Delay[], evidence: Evidence): void {
  const longest = new Map<RequestRecord, Delay>();
  for (const delay of delays) {
    const { request } = delay.stream;
    if (delay.waitMs >= (longest.get(request)?.waitMs ?? -Infinity)) longest.set(request, delay);
  }
  const own = slow.map(({ request }) => longest.get(request) as Delay);
  const middles = own.map(({ stream, fromMs = stream.startMs, waitMs }) => fromMs + waitMs / 2);
  const holders = holdersAt(streamsOf(evidence), middles);
  slow.forEach((one, i) => {
    const named = new Set(holders[i]).add(own[i]?.freedBy ?? one.request);
    named.delete(one.request);
    one.delayedBy = [...named];
  });
}

/** "1.2 s to 4.0 s (median 2.5 s)". */
export function spreadOf(delays: readonly Delay[]): string {
  const waitsMs = delays.map(({ waitMs }) => waitMs);
  return span(waitsMs, duration) + (waitsMs.length > 2 ? ` (median ${duration(median(waitsMs))})` : '');
}

/** One finding for a cause: about the run where it delayed much of it, else about the slow requests that it explains. */
export function delayRule<T extends Delay>(cause: DelayCause<T>): Pick<SlowRule, 'explain' | 'find'> {
  const delaysOf = oncePerRun(cause.delaysOf);
  const lostOf = oncePerRun((evidence) => totalsOf(delaysOf(evidence)));
  const isRunWide = oncePerRun((evidence) => marksRun(lostOf(evidence), evidence));
  const claim = (open: readonly SlowRequest[], evidence: Evidence) => {
    const slow = explainedBy(delaysOf(evidence), lostOf(evidence), open);
    if (cause.hasHolders) nameHolders(slow, delaysOf(evidence), evidence);
    return slow;
  };
  return {
    explain(open, evidence) {
      const delays = delaysOf(evidence);
      if (delays.length === 0 || isRunWide(evidence)) return undefined;
      const slow = claim(open, evidence);
      const requests = new Set(slow.map(({ request }) => request));
      const own = delays.filter(({ stream }) => requests.has(stream.request));
      return slow.length === 0 ? undefined : { ...cause.argue(own, evidence), slow };
    },
    find(evidence, _earlier, open) {
      const delays = delaysOf(evidence);
      if (!isRunWide(evidence)) {
        const found = hasTimedRequests(evidence) ? undefined : cause.findWithoutRequests(evidence);
        return found && { ...found, requests: [] };
      }
      const totals = lostOf(evidence);
      const explained = new Set(claim(open, evidence));
      const otherwiseSlow = new Set(open.filter((slow) => !explained.has(slow)).map(({ request }) => request));
      const { title, ...argument } = cause.argue(delays, evidence, true);
      const count = `${whole(totals.size)} of ${plural(evidence.counts.planned, 'request')}`;
      return {
        ...argument,
        summary: `${count} lost ${span([...totals.values()], duration)}: ${title}`,
        requests: evidence.measured.filter((request) => totals.has(request) && !otherwiseSlow.has(request)),
      };
    },
  };
}

/** Requests that streamed show who was hurt. Without them, the server's samples must. */
export function hasTimedRequests(evidence: Evidence): boolean {
  const { all } = streamsOf(evidence);
  return all.length > evidence.counts.failed / 2 && all.some(({ firstMs, endMs }) => endMs > firstMs);
}
