import { causesIf } from '../finding.js';
import { pausedTogether } from '../ledger/pauses.js';
import { type Range, rangeOf } from '../sorted.js';
import type { SlowRule } from './incident.js';

export interface StallFacts {
  gaps: number;
  gapMs: Range;
  paceMs: Range;
  /** During the longest. */
  openStreams: number;
  pausedStreams: number;
  /** The server's counter of preemptions was read, and stood still. */
  preemptedNothing: boolean;
  requestId: string;
}

export const streamStall: SlowRule<StallFacts> = ({ struck, entries, loss, book }) => {
  const gaps = entries.flatMap(({ delays }) => delays.filter(({ holder }) => holder === 'stall'));
  const longest = struck.reduce((a, b) => (b.lostMs > a.lostMs ? b : a));
  const { openStreams = 1, pausedStreams = 1 } = longest;
  const points = book.witnesses.around(longest);
  const preemptedNothing = points.some(({ preemptions }) => preemptions === 0);
  const isShared = openStreams > 1 && pausedTogether(longest);
  return {
    // The gap is measured, but without the server's counters a preemption or a short hang looks the same.
    confidence: !loss.starvedLagMs && (preemptedNothing || !isShared) ? 'likely' : 'possible',
    facts: {
      gaps: gaps.length,
      gapMs: rangeOf(gaps, ({ lostMs }) => lostMs),
      paceMs: rangeOf(entries, ({ paceMs }) => paceMs),
      openStreams,
      pausedStreams,
      preemptedNothing,
      requestId: longest.request.id,
    },
    ruledOut: [
      'slow-decode',
      ...causesIf(preemptedNothing, 'kv-cache-pressure'),
      ...causesIf(openStreams > 1 && !isShared, 'engine-hang', 'prefill-interference'),
    ],
  };
};
