import { arrivalShareOf } from '../conversations.js';
import { FIGURES } from '../finding.js';
import { MIN_REQUESTS } from '../intervals.js';
import { selectedPercentilesOf } from '../metrics.js';
import { type BiasRule, onClient } from './rule.js';

export interface SampleFacts {
  succeeded: number;
  failed: number;
  /** The percentiles that have no sample beyond them, with the requests that each needs. */
  thin: { percent: number; needs: number }[];
  neededRequests: number;
}

export const tooFewSamples: BiasRule<SampleFacts> = (evidence) => {
  const { setup } = evidence.run;
  const { succeeded, failed } = evidence.counts;
  const thin = selectedPercentilesOf(setup)
    .map((percent) => ({ percent, needs: Math.ceil(100 / Math.min(percent, 100 - percent) - 1e-6) }))
    .filter(({ percent, needs }) => percent > 0 && percent < 100 && succeeded < needs);
  if (!(succeeded > 0) || (succeeded >= MIN_REQUESTS && thin.length === 0)) return undefined;
  const neededRequests = Math.max(20, ...thin.map(({ needs }) => needs));
  const prompts = onClient('--num-prompts', Math.ceil(neededRequests * arrivalShareOf(evidence)));
  return {
    confidence: 'confirmed',
    facts: { succeeded, failed, thin, neededRequests },
    actions: setup.durationMs !== undefined ? [onClient('--duration')] : setup.workload?.ownTiming ? [] : [prompts],
    effects: succeeded < MIN_REQUESTS ? [{ figures: FIGURES, verdict: 'caution' }] : undefined,
  };
};
