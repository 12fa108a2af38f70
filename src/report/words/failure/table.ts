import type { CauseOf } from '../../../analysis/finding.js';
import type { Words } from '../voice.js';

export const FAILURE_WORDS: Partial<Record<CauseOf<'failure'> | 'undetermined', Words>> = {};
