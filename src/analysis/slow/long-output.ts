import { digestOf } from '../../record/digest.js';
import { outcomeOf } from '../../record/outcome.js';
import { causesIf } from '../finding.js';
import { type Lengths, lengthsOf, ruledOutBy, type SlowRule } from './incident.js';
import { wasRead } from './verdicts.js';

export interface LongOutputFacts extends Lengths {
  /** The text was searched for a loop. */
  wasRead: boolean;
  endedByItself: boolean;
  isOpen: boolean;
  isReasoning: boolean;
}

export const longOutput: SlowRule<LongOutputFacts> = (incident) => {
  const requests = incident.entries.map(({ request }) => request);
  const facts = {
    ...lengthsOf(incident),
    wasRead: requests.every((request) => wasRead(request, incident.book)),
    endedByItself: requests.every(({ finishReason = 'length' }) => finishReason !== 'length'),
    isOpen: requests.some((request) => outcomeOf(request) === 'unfinished'),
    isReasoning: requests.map(digestOf).every(({ reasoningChars = 0, textChars = 0 }) => reasoningChars > textChars),
  };
  const isNoLoop = facts.wasRead && !facts.isOpen;
  return {
    confidence: isNoLoop ? 'confirmed' : facts.endedByItself || facts.wasRead ? 'likely' : 'possible',
    facts,
    ruledOut: [...ruledOutBy(facts), ...causesIf(isNoLoop, 'runaway-generation')],
    actions: [{ on: 'request', setting: 'max_tokens' }],
  };
};
