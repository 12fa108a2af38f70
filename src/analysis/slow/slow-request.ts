import type { RequestRecord } from '../../record/request.js';
import type { CauseId } from '../finding.js';
import type { Book } from '../ledger/book.js';
import { type Delay, type Entry, middleMsOf, type Part, type Peers } from '../ledger/entry.js';
import { MAX_HOLDERS } from '../ledger/prompts.js';
import { countUpTo } from '../sorted.js';

export interface SlowRequest {
  request: RequestRecord;
  cause: CauseId;
  /** The part that made it slow. */
  mainPart: Part;
  /** Its time beyond `peers.tookMs`, which the parts of `excessMs` add up to. */
  extraMs: number;
  peers: Peers;
  excessMs: Record<Part, number>;
  /** Its pauses in mid-answer, other than those that batching costs everyone. */
  stalls: Delay[];
  /** The requests that held it up. */
  delayedBy: RequestRecord[];
}

const HELD_BY_STREAMS: Delay['holder'][] = ['slots', 'cache', 'compute', 'pool', 'preempted'];
/** The streams that hold slots at a moment are looked for among this many that end next. */
const SEARCHED = 64;

function streamingAt({ traffic: { byEnd, endsMs } }: Book, atMs: number): RequestRecord[] {
  const next = countUpTo(endsMs, atMs);
  const open = byEnd.slice(next, next + SEARCHED).filter(({ firstTokenMs = Infinity }) => firstTokenMs <= atMs);
  return open.sort((a, b) => a.index - b.index).slice(0, MAX_HOLDERS);
}

/** An overload makes every request of a long run slow, so the details stay in the ledger until they are read. */
export class LedgerVerdict implements SlowRequest {
  constructor(
    private readonly main: Delay & { request: RequestRecord; book: Book; cause: CauseId },
    readonly extraMs: number,
  ) {}

  get request(): RequestRecord {
    return this.main.request;
  }
  get cause(): CauseId {
    return this.main.cause;
  }
  private get entry(): Entry {
    return this.main.book.entryOf(this.request) as Entry;
  }
  get mainPart(): Part {
    return this.main.part;
  }
  get peers(): Peers {
    return this.entry.peers;
  }
  get excessMs(): Record<Part, number> {
    return this.entry.excessMs;
  }
  get stalls(): Delay[] {
    return this.entry.delays.filter(({ part }) => part === 'stalls');
  }
  get delayedBy(): RequestRecord[] {
    const { holder } = this.main;
    const by = this.entry.delays.flatMap((delay) => (delay.holder === holder && delay.by) || []);
    const holders = HELD_BY_STREAMS.includes(holder) ? streamingAt(this.main.book, middleMsOf(this.main)) : [];
    return [...new Set([...holders, ...by])].filter((other) => other !== this.request);
  }
}

/** A copy that does not keep its ledger alive. */
export function settled({
  request,
  cause,
  mainPart,
  extraMs,
  peers,
  excessMs,
  stalls,
  delayedBy,
}: SlowRequest): SlowRequest {
  return { request, cause, mainPart, extraMs, peers, excessMs, stalls, delayedBy };
}
