// One episode of one cause, and the figures that every slow finding gives of it.
import { isRunning, outputTokensOf } from '../../record/outcome.js';
import { spanOver } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import { type CauseId, type Claim, causesIf, type Span } from '../finding.js';
import type { Book } from '../ledger/book.js';
import { type Entry, extraMsOf, overlapMs, type Part } from '../ledger/entry.js';
import { NOISE_MS } from '../model/traffic.js';
import { recheckOf } from '../recheck.js';
import { type GaugeFacts, gaugeFactsOf, type Queue } from '../sampled/queues.js';
import { type Range, rangeOf, valueAt } from '../sorted.js';
import type { Struck } from './verdicts.js';

/** A client this late was short of processor time, and a server on the same machine may have been too. */
const STARVED_LAG_MS = 25;
/** A delay of this many of the client's lags is past what a starved machine does. */
const STARVED_LAGS = 50;
/** The details of a long incident are read from this many of its requests, spread evenly. */
const MAX_READ = 2000;

export interface Incident extends Span {
  book: Book;
  struck: Struck[];
  entries: Entry[];
  loss: Loss;
}

/** A query over one incident. Its requests, its span and its `Loss` are added to what it gives. */
export type SlowRule<Facts> = (incident: Incident, evidence: Evidence) => Omit<Claim<Facts>, 'requests' | 'span'>;

export interface Loss {
  requests: number;
  /** All of a test's that ended, or those of an app that were in flight during the incident. */
  among: number;
  /** What the cause cost each of them. */
  lostMs: Range;
  medianLostMs: number;
  /** Over those that were read: what the cause cost, and all their time beyond their peers'. */
  causeMs: number;
  extraMs: number;
  tookMs: Range;
  /** Of the first of them. With no `peers`, nothing shows what it should have taken. */
  first: { index: number; isRunning: boolean; peers: number; identicalPeers: boolean; peersTookMs: number };
  slowAlone: number;
  passedAlone: number;
  /** The client's P99 lag, where a starved machine could have made the delay. */
  starvedLagMs?: number;
}

/** `struck` is not empty, is of one book, and is in plan order. */
export function incidentOf(struck: Struck[], evidence: Evidence): Incident {
  const { book, request } = struck[0] as Struck;
  // An overload strikes every request of a long run, so each has a place in an array and no entry in a map.
  const own: Struck['request'][] = [];
  const totalsMs = new Float64Array(struck.length);
  for (const one of struck) {
    if (own.at(-1) !== one.request) own.push(one.request);
    (totalsMs[own.length - 1] as number) += one.lostMs;
  }
  const stride = Math.ceil(own.length / MAX_READ);
  const lostMs = new Map<Struck['request'], number>();
  for (let i = 0; i < own.length; i += stride) lostMs.set(own[i] as Struck['request'], totalsMs[i] as number);
  const entries = [...lostMs.keys()].flatMap((one) => book.entryOf(one) ?? []);
  const { peers } = entries[0] as Entry;
  const rechecks = own.flatMap((one) => recheckOf(evidence, one) ?? []);
  const sortedMs = totalsMs.subarray(0, own.length).sort();
  const medianLostMs = valueAt(sortedMs, 0.5) ?? 0;
  const span = spanOver(struck);
  const { requests, endMsOf } = book.traffic;
  const among = evidence.run.setup.watched
    ? requests.filter((one) => (one.startMs ?? 0) <= span.toMs && endMsOf(one) >= span.fromMs).length
    : Math.max(evidence.counts.succeeded + evidence.counts.failed, own.length);
  const lagMs = evidence.run.end?.client?.p99LagMs ?? 0;
  return {
    book,
    struck,
    entries,
    ...span,
    loss: {
      requests: own.length,
      among,
      lostMs: [sortedMs[0] ?? 0, sortedMs.at(-1) ?? 0],
      medianLostMs,
      causeMs: entries.reduce((totalMs, entry) => totalMs + (lostMs.get(entry.request) ?? 0), 0),
      extraMs: entries.reduce((totalMs, entry) => totalMs + extraMsOf(entry), 0),
      tookMs: rangeOf(entries, (entry) => entry.peers.tookMs + extraMsOf(entry)),
      first: {
        index: request.index,
        isRunning: isRunning(request),
        peers: peers.count,
        identicalPeers: peers.identical,
        peersTookMs: peers.tookMs,
      },
      slowAlone: rechecks.filter((result) => result === 'slow-alone').length,
      passedAlone: rechecks.filter((result) => result === 'passes-alone').length,
      starvedLagMs: lagMs >= STARVED_LAG_MS && medianLostMs <= STARVED_LAGS * lagMs ? lagMs : undefined,
    },
  };
}

/** What every resent request did alone, when they agree. */
export function aloneOf({ slowAlone, passedAlone }: Loss): 'slow' | 'fast' | undefined {
  if (slowAlone > 0) return passedAlone > 0 ? undefined : 'slow';
  return passedAlone > 0 ? 'fast' : undefined;
}

export const isSourced = ({ struck }: Incident, ...sources: Struck['source'][]): boolean =>
  struck.some(({ source }) => sources.includes(source));

/** The answers' lengths, and what else was normal about requests that their length made slow. */
export interface Lengths {
  outputTokens: Range;
  /** Absent where no peer shows a usual length. */
  peersTokens?: Range;
  neverWaited: boolean;
  /** Only where it was normal. */
  paceMs?: Range;
}

export function lengthsOf({ entries }: Incident): Lengths {
  const isSeen = entries.every(({ paceMs }) => paceMs !== undefined);
  const lostLittle = (...parts: Part[]): boolean =>
    isSeen &&
    entries.every(({ delays }) => delays.every(({ part, lostMs }) => !parts.includes(part) || lostMs < NOISE_MS));
  const hasPeers = entries.every(({ peers }) => peers.count > 0);
  return {
    outputTokens: rangeOf(entries, ({ request }) => outputTokensOf(request)),
    peersTokens: hasPeers ? rangeOf(entries, ({ peers }) => peers.outputTokens) : undefined,
    neverWaited: lostLittle('queue'),
    paceMs: lostLittle('stalls', 'slower_pace') ? rangeOf(entries, ({ paceMs }) => paceMs) : undefined,
  };
}

export function ruledOutBy({ neverWaited, paceMs }: Lengths): CauseId[] {
  return [
    ...causesIf(neverWaited, 'queue-overload'),
    ...causesIf(paceMs, 'kv-cache-pressure', 'engine-hang', 'slow-decode'),
  ];
}

/** The queues that the gauges show during the incident. */
export function queuesIn(incident: Incident): Queue[] {
  return incident.book.witnesses.queues.filter((queue) => overlapMs(queue, incident) > 0);
}

/** Readings can miss the start of a queue, so its times are the requests'. */
export function gaugesOf(queues: Queue[], incident: Incident, { timeline }: Evidence): GaugeFacts | undefined {
  const waiting = { fromMs: incident.fromMs, lastedMs: incident.toMs - incident.fromMs, stretches: 1 };
  return queues[0] && { ...gaugeFactsOf(queues, timeline), waiting };
}
