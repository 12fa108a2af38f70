// One request's line in the ledger: where its time went, and how that is known.
import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';

/** In the order in which a request meets them. The names are the keys of `excess_ms` in the report. */
export const PARTS = ['client_wait', 'connect', 'queue', 'prefill', 'extra_tokens', 'slower_pace', 'stalls'] as const;
export type Part = (typeof PARTS)[number];

/**
 * What took the time.
 * - Before the first token: `cold` (a server that had yet to give any), a full set of `slots`, a full `cache`, prompts
 *   that come faster than they are computed (`compute`), a `pool` of connections, the `front` end, its own long `prompt`
 * - At any time: a `freeze` of the whole engine, another's `long-prefill`
 * - In mid-answer: it was `preempted`, or met a `stall` of its own
 * - Its pace: a `crowd`, a long `context`, a `drift` of the server
 * - Its length: a `loop`, its `length`, or an answer not yet seen that the server is still `writing`
 * - Placed, with nothing to say why: `connect`, `wait`, `prefill`, `pace`, an answer that came `whole` or is `unanswered`
 */
export type Holder =
  | ('cold' | 'slots' | 'cache' | 'compute' | 'pool' | 'front' | 'prompt')
  | ('freeze' | 'long-prefill' | 'preempted' | 'stall')
  | ('crowd' | 'context' | 'drift' | 'loop' | 'length' | 'writing')
  | ('connect' | 'wait' | 'prefill' | 'pace' | 'whole' | 'unanswered');

/** The server timed this request, its metrics show it, or only the client's times and the model do. */
export type Source = 'timings' | 'metrics' | 'client';

export interface Delay extends Span {
  holder: Holder;
  part: Part;
  lostMs: number;
  source: Source;
  /** The long prompts in its way, or the request whose end let it in. */
  by?: readonly RequestRecord[];
  /** Of a pause: the streams that were open, and those of them that paused too. Both count this one. */
  openStreams?: number;
  pausedStreams?: number;
  /** Of a pause: its longest single gap. */
  gapMs?: number;
}

/** What a comparable request does. */
export interface Peers {
  count: number;
  /** They had the same prompt and output limit. Otherwise the figures are the model's. */
  identical: boolean;
  inputTokens?: number;
  outputTokens: number;
  /** The usual length of an answer that ends by itself. Absent when half of them or more were cut by their limits. */
  uncutTokens?: number;
  ttftMs: number;
  /** Milliseconds a token, stalls left out. */
  paceMs: number;
  tookMs: number;
}

/** The server's three phases, as it would have timed them. */
export interface Times {
  queueMs: number;
  prefillMs: number;
  decodeMs: number;
}

export interface Entry extends Times {
  request: RequestRecord;
  peers: Peers;
  /** Its time beyond `peers.tookMs`. A part is negative where it beat its peers. */
  excessMs: Record<Part, number>;
  /** The stretches of that time that stand out from the server's ordinary work. */
  delays: Delay[];
  /** Its own milliseconds a token, stalls left out. Absent for an answer that came whole. */
  paceMs?: number;
}

export function overlapMs(a: Span, b: Span): number {
  return Math.max(0, Math.min(a.toMs, b.toMs) - Math.max(a.fromMs, b.fromMs));
}

export const lengthMsOf = ({ fromMs, toMs }: Span): number => toMs - fromMs;
export const middleMsOf = ({ fromMs, toMs }: Span): number => (fromMs + toMs) / 2;

export const extraMsOf = ({ excessMs }: Entry): number => PARTS.reduce((ms, part) => ms + excessMs[part], 0);
