import type { SlowRule } from './incident.js';

export interface UndeterminedFacts {
  /** Where the time went. */
  variant: 'connect' | 'wait' | 'prefill' | 'whole' | 'unanswered';
  /** An unanswered request's answer will come whole, or its stream has begun. */
  isStreamed: boolean;
  hasMetrics: boolean;
  requestId: string;
}

export const undetermined: SlowRule<UndeterminedFacts> = (incident) => {
  const [first] = incident.struck;
  return {
    confidence: 'possible',
    facts: {
      variant: first?.holder as UndeterminedFacts['variant'],
      isStreamed: first?.part !== 'slower_pace',
      hasMetrics: incident.book.witnesses.around(incident).length > 0,
      requestId: first?.request.id ?? '',
    },
  };
};
