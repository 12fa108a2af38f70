import type { SlowRule } from './incident.js';

export interface UndeterminedFacts {
  /** Where the time went. */
  variant: 'connect' | 'wait' | 'prefill' | 'whole' | 'unanswered';
  /** An unanswered request's answer will come whole, or its stream has begun. */
  isStreamed: boolean;
  requestId: string;
}

export const undetermined: SlowRule<UndeterminedFacts> = (incident) => {
  const [first] = incident.struck;
  return {
    confidence: 'possible',
    facts: {
      variant: first?.holder as UndeterminedFacts['variant'],
      isStreamed: first?.part !== 'slower_pace',
      requestId: first?.request.id ?? '',
    },
  };
};
