import type { CauseOf } from '../../../analysis/finding.js';
import type { Words } from '../voice.js';

export const SLOW_WORDS: Partial<Record<CauseOf<'slow'> | 'undetermined', Words>> = {};
