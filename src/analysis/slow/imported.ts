// Another tool's result keeps no output limits and no finish reasons, and often no start times.

import { hasStartTimes } from '../../record/holds.js';
import { outputTokensOf } from '../../record/outcome.js';
import type { Claim } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { percentile } from '../statistics.js';
import type { SlowExplanation } from './rule.js';

/** An answer this many times longer than nearly all others was not one of a dataset's assorted lengths. */
const APART_TIMES = 3;

const UNPLACED = 'The file has no start times, so which requests ran together is a guess.';

function standsApart({ slow }: SlowExplanation, { succeeded }: Evidence): boolean {
  const own = new Set(slow.map(({ request }) => request));
  const others = succeeded.filter((request) => !own.has(request)).map(outputTokensOf);
  const longest = slow.reduce((most, { request }) => Math.max(most, outputTokensOf(request)), 0);
  return longest >= APART_TIMES * percentile(others, 99);
}

/** Lowers a claim about imported requests to what their file can bear out. */
export function tempered(explanation: SlowExplanation, evidence: Evidence): SlowExplanation {
  const { slow } = explanation;
  if (!slow.some(({ request }) => request.imported)) return explanation;
  const isLength = slow.every(({ mainPart }) => mainPart === 'extra_tokens');
  if (isLength && slow.some(({ runaway }) => runaway) && standsApart(explanation, evidence)) return explanation;
  let doubt = 'The file keeps no finish reasons and no timings of the client or the server, which would settle it.';
  if (isLength) doubt = 'The file does not keep the output length that each request asked for, which may explain it.';
  else if (!hasStartTimes(evidence.run)) doubt = UNPLACED;
  return { ...explanation, confidence: 'possible', evidence: [...explanation.evidence, doubt] };
}

/** A claim about the run that names requests rests on their times. One from its totals or its server does not. */
export function temperedClaim(claim: Claim, { run }: Evidence): Claim {
  if (claim.requests.length === 0 || hasStartTimes(run)) return claim;
  return { ...claim, confidence: 'possible', evidence: [...claim.evidence, UNPLACED] };
}
