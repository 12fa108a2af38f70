import type { Cause, Claim, Finding } from './bridge.js';
import type { Evidence } from './evidence.js';

/** A rule about the run as a whole. It may build on the findings that came before it. */
export interface RunRule extends Cause {
  find(evidence: Evidence, earlier: readonly Finding[]): Claim | undefined;
}
