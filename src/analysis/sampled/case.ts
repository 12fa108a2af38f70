// What the rules in this folder read, and what each gives: a finding with no request in view.
import type { Run } from '../../record/run.js';
import type { Counts, KnownCounts } from '../counts.js';
import type { Finding } from '../finding.js';
import type { Metrics } from '../metrics.js';
import type { Timeline } from '../timeline.js';

export interface Sampled {
  run: Run;
  timeline: Timeline;
  metrics: Metrics;
  counts: Counts;
  known: KnownCounts;
}

export type Case<Facts> = Omit<Finding<Facts>, 'kind' | 'requests'>;
