import { hasFullAccount } from '../../record/holds.js';
import type { BiasRule } from './rule.js';
import { figureOf } from './totals.js';

export interface PeakFacts {
  maxConcurrency: number;
  peakConcurrency: number;
}

export const settingsNotComparable: BiasRule<PeakFacts> = ({ run, metrics }) => {
  const { maxConcurrency } = run.setup;
  const peakConcurrency = figureOf(metrics, 'max_concurrent_requests');
  if (!maxConcurrency || !(peakConcurrency > maxConcurrency) || hasFullAccount(run)) return undefined;
  return { confidence: 'confirmed', facts: { maxConcurrency, peakConcurrency } };
};
