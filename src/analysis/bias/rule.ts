import type { Evidence } from '../evidence.js';
import type { Claim, Finding } from '../finding.js';

/** A rule about the run as a whole. It may build on the findings that came before it. */
export type BiasRule<Facts = object> = (evidence: Evidence, earlier: readonly Finding[]) => Claim<Facts> | undefined;
