import { inputTokensOf } from '../../record/outcome.js';
import { firstOutputMsOf } from '../latency.js';
import { type Range, rangeOf } from '../sorted.js';
import { aloneOf, lengthsOf, ruledOutBy, type SlowRule } from './incident.js';

export interface LongPromptFacts {
  inputTokens: Range;
  usualTokens: number;
  ttftMs: Range;
  isTimed: boolean;
  cameWhole: boolean;
}

export const longPrompt: SlowRule<LongPromptFacts> = (incident) => {
  const { entries, struck, loss, book } = incident;
  const isTimed = struck.every(({ source }) => source === 'timings');
  const lengths = lengthsOf(incident);
  return {
    confidence: isTimed || aloneOf(loss) === 'slow' ? 'confirmed' : 'likely',
    facts: {
      inputTokens: rangeOf(entries, ({ request }) => inputTokensOf(request)),
      usualTokens: entries[0]?.peers.inputTokens ?? 0,
      ttftMs: rangeOf(entries, ({ request }) => firstOutputMsOf(request)),
      isTimed,
      cameWhole: entries.some(({ request }) => book.traffic.cameWhole(request)),
    },
    ruledOut: ruledOutBy({ ...lengths, neverWaited: isTimed && lengths.neverWaited }),
  };
};
