import type { CauseOf } from '../../../analysis/finding.js';
import type { Words } from '../voice.js';
import { clientQueueHidden } from './client.js';

export const BIAS_WORDS: Partial<Record<CauseOf<'bias'>, Words>> = {
  'client-queue-hidden': clientQueueHidden,
};
