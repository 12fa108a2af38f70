// Which delays a person would mind, and the cause that each is put down to.
import { digestOf } from '../../record/digest.js';
import { outcomeOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { CauseId } from '../finding.js';
import type { Book } from '../ledger/book.js';
import { type Delay, type Entry, extraMsOf, type Holder } from '../ledger/entry.js';
import type { Ledger } from '../ledger/ledger.js';
import { isCutOff } from '../ledger/lengths.js';
import { LedgerVerdict, type SlowRequest } from './slow-request.js';

/** Nobody minds less than this, and a busy machine alone can cost nearly as much. */
const MIN_LOST_MS = 500;
/** This much is noticed however long the answer is. Less must be half of what its peers took. */
const NOTICED_MS = 900;
/** A client that ran late shared a starved machine, on which a delay must be this many of its lags longer. */
const LAGS = 8;
/** Longer lags are on record as pauses, and are taken out one by one. */
const MAX_LAG_MS = 120;
/** A delay that is less of a request's lost time than this is no second cause. */
const MIN_SHARE = 0.1;

const CAUSES = {
  loop: 'runaway-generation',
  writing: 'runaway-generation',
  length: 'long-output',
  cold: 'cold-start',
  freeze: 'engine-hang',
  cache: 'kv-cache-pressure',
  preempted: 'kv-cache-pressure',
  'long-prefill': 'prefill-interference',
  prompt: 'long-prompt',
  slots: 'queue-overload',
  compute: 'queue-overload',
  pool: 'client-connection-cap',
  stall: 'stream-stall',
  drift: 'server-degrading',
  crowd: 'slow-decode',
  context: 'slow-decode',
  pace: 'slow-decode',
  front: 'frontend-bottleneck',
  connect: 'undetermined',
  wait: 'undetermined',
  prefill: 'undetermined',
  whole: 'undetermined',
  unanswered: 'undetermined',
} as const satisfies Record<Holder, CauseId>;

export type SlowCause = (typeof CAUSES)[Holder];

/** States of the server. A request that met one belongs to its incident, however little it lost. */
const STANDING: readonly Holder[] = ['slots', 'compute', 'cache', 'preempted', 'pool', 'drift', 'freeze', 'cold'];

/** What one cause cost one request. Its span is that of the longest of those delays. */
export interface Struck extends Delay {
  request: RequestRecord;
  book: Book;
  cause: SlowCause;
  isMinded: boolean;
}

export interface Verdicts {
  /** The requests that were slower than comparable ones, in plan order. */
  slow: SlowRequest[];
  struck: Struck[];
}

/** The proxy searches the text that it does not keep. */
export function wasRead(request: RequestRecord, { setup }: Book): boolean {
  const { textChars, reasoningChars } = digestOf(request);
  return Boolean(textChars || reasoningChars || setup.watched);
}

const HANDED_OVER: readonly RequestRecord[] = [];

/**
 * An overload keeps one of these for every request. So it is written out, since V8 gives each spread copy a shape of
 * its own, its times are whole milliseconds, which need no box, and the request that let it in stays in the ledger.
 */
function struckBy(delay: Delay, request: RequestRecord, book: Book, cause: SlowCause): Struck {
  const { holder, part, source } = delay;
  const [lostMs, fromMs, toMs] = [Math.round(delay.lostMs), Math.floor(delay.fromMs), Math.ceil(delay.toMs)];
  const by = holder === 'long-prefill' ? delay.by : delay.by && HANDED_OVER;
  const struck = { request, book, cause, isMinded: false, holder, part, source, by, lostMs, fromMs, toMs };
  const { gapMs, openStreams, pausedStreams } = delay;
  return part === 'stalls' ? Object.assign(struck, { gapMs, openStreams, pausedStreams }) : struck;
}

function struckOf({ request, delays }: Entry, book: Book): Struck[] {
  const struck: Struck[] = [];
  for (const delay of delays.toSorted((a, b) => b.lostMs - a.lostMs)) {
    // Only its limit ended an answer whose text nobody saw.
    const mayLoop = delay.holder === 'length' && request.finishReason === 'length' && !wasRead(request, book);
    const cause = CAUSES[mayLoop ? 'loop' : delay.holder];
    const same = struck.find((one) => one.holder === delay.holder && one.part === delay.part);
    if (!same) struck.push(struckBy(delay, request, book, cause));
    else {
      same.lostMs += Math.round(delay.lostMs);
      same.by &&= [...new Set([...same.by, ...(delay.by ?? [])])];
    }
  }
  return struck.sort((a, b) => b.lostMs - a.lostMs);
}

export function verdictsOf({ books }: Ledger, lagMs = 0): Verdicts {
  const verdicts: Verdicts = { slow: [], struck: [] };
  const starvedMs = Math.min(MAX_LAG_MS, lagMs);
  for (const book of books) {
    for (const request of book.traffic.requests) {
      const hasSucceeded = outcomeOf(request) === 'succeeded';
      const entry = hasSucceeded || isCutOff(request) ? book.entryOf(request) : undefined;
      if (!entry?.delays.length) continue;
      const extraMs = extraMsOf(entry);
      const lostMs = extraMs - entry.excessMs.client_wait;
      const isMinded = (one: Struck): boolean => {
        if (one.holder === 'loop') return true;
        // A slower pace is spread thin, and a starved machine can be late with every token.
        const paceMs = one.part === 'slower_pace' ? Math.max(NOTICED_MS, entry.peers.outputTokens * starvedMs) : 0;
        const floorMs = MIN_LOST_MS + (one.part === 'extra_tokens' ? 0 : LAGS * starvedMs);
        const leastMs = Math.max(floorMs, paceMs, Math.min(NOTICED_MS, entry.peers.tookMs / 2));
        // Time that it won back, as when held tokens arrive in a burst, was not lost, though a long silence still shows.
        const wasWonBack = lostMs < one.lostMs / 2 && one.lostMs < NOTICED_MS;
        return entry.peers.count > 0 && one.lostMs >= Math.max(leastMs, MIN_SHARE * lostMs) && !wasWonBack;
      };
      // How slow a request that was cut off would have been is unknown, but a loop or a length so far is plain.
      const isPlain = ({ holder }: Struck): boolean =>
        hasSucceeded ||
        request.firstTokenMs === undefined ||
        holder === 'loop' ||
        (holder === 'length' && entry.peers.identical);
      const struck = struckOf(entry, book).filter(isPlain);
      for (const one of struck) one.isMinded = isMinded(one);
      verdicts.struck.push(...struck.filter((one) => one.isMinded || STANDING.includes(one.holder)));
      const main = struck.find(({ holder }) => holder === 'loop') ?? struck.find((one) => one.isMinded);
      if (main) verdicts.slow.push(new LedgerVerdict(main, Math.round(extraMs)));
    }
  }
  verdicts.slow.sort((a, b) => a.request.index - b.request.index);
  return verdicts;
}
