import { smallerStepsOf } from '../../dialects/actions.js';
import { inputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { MAX_HOLDERS } from '../ledger/prompts.js';
import { NOISE_MS } from '../model/traffic.js';
import { type Range, rangeOf } from '../sorted.js';
import { aloneOf, type SlowRule } from './incident.js';

export interface InterferenceFacts {
  paused: number;
  waited: number;
  wasShared: boolean;
  /** No single gap was long, so smaller steps have nothing left to give. */
  inSmallSteps: boolean;
  promptTokens: Range;
  longPrompts: number;
  /** The first of the long prompts. */
  culprits: Pick<RequestRecord, 'index' | 'line' | 'item'>[];
}

export const prefillInterference: SlowRule<InterferenceFacts> = ({ struck, loss, book }) => {
  const culprits = [...new Set(struck.flatMap(({ by = [] }) => by))].sort((a, b) => a.index - b.index);
  const paused = struck.filter(({ part }) => part === 'stalls');
  const wasShared = paused.some(({ pausedStreams = 0 }) => pausedStreams > 1);
  const inSmallSteps =
    paused.length > 0 && paused.every(({ gapMs = 0, lostMs }) => gapMs < Math.min(2 * NOISE_MS, lostMs / 4));
  const alone = aloneOf(loss);
  return {
    confidence:
      alone === 'slow' || loss.starvedLagMs || paused.length === 0
        ? 'possible'
        : wasShared && alone === 'fast'
          ? 'confirmed'
          : 'likely',
    facts: {
      paused: paused.length,
      waited: loss.requests - paused.length,
      wasShared,
      inSmallSteps,
      promptTokens: rangeOf(culprits, inputTokensOf),
      longPrompts: culprits.length,
      culprits: culprits.slice(0, MAX_HOLDERS).map(({ index, line, item }) => ({ index, line, item })),
    },
    ruledOut: ['stream-stall', 'slow-decode'],
    actions: inSmallSteps ? [] : smallerStepsOf(book.server),
  };
};
