import type { Argument, Cause, Claim, Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import type { SlowRequest } from './slow-request.js';

export interface SlowExplanation extends Argument {
  slow: SlowRequest[];
  /** Replaces the rule's title where the evidence allows narrower words. */
  title?: string;
}

export interface SlowRule extends Cause {
  /** Its `explain` also lists requests that have another cause, so it is asked even when none is open. */
  sharesRequests?: true;
  /** Claims some of the slow requests that no earlier rule explained. It is asked again while it claims some. */
  explain?(open: SlowRequest[], evidence: Evidence): SlowExplanation | undefined;
  /**
   * A claim about the run as a whole, asked after this rule's `explain`. `earlier` holds the failures and the slow
   * findings so far, this rule's own among them. A slow request that it lists counts as explained.
   */
  find?(evidence: Evidence, earlier: readonly Finding[], open: readonly SlowRequest[]): Claim | undefined;
}
