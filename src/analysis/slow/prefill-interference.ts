import { smallerStepsOf } from '../../dialects/actions.js';
import { inputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { MAX_HOLDERS } from '../ledger/prompts.js';
import { prefillTokensOf } from '../model/traffic.js';
import { type Range, rangeOf } from '../sorted.js';
import { sum } from '../statistics.js';
import { aloneOf, type SlowRule } from './incident.js';

export interface InterferenceFacts {
  paused: number;
  waited: number;
  wasShared: boolean;
  /** A step held about as few prompt tokens as would be advised. */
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
  const actions = smallerStepsOf(book.server);
  // The longest gap's share of a pause is one step's share of the prompts. A stream that ended early overstates it.
  const [stepTokens] = rangeOf(
    paused,
    ({ by = [], gapMs = 0, lostMs }) => (sum(by.map(prefillTokensOf)) * gapMs) / lostMs,
  );
  const inSmallSteps = paused.length > 0 && stepTokens < 2 * Number(actions[0]?.value);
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
    actions: inSmallSteps ? [] : actions,
  };
};
