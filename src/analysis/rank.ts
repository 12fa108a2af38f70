import type { Evidence } from './evidence.js';
import type { Finding } from './finding.js';

/** Fewer failures than this share matter less than a slowdown with a known cause. */
const RARE_FAILURES = 0.01;

function tierOf({ kind, confidence, requests, effects = [] }: Finding, planned: number): number {
  if (kind === 'failure') return requests.length > 0 && requests.length < RARE_FAILURES * planned ? 2 : 0;
  if (kind === 'slow') return confidence === 'possible' ? 4 : 1;
  return effects.some(({ verdict }) => verdict === 'invalid') ? 3 : 5;
}

/** Failures by their number, slowdowns by the time lost, then what only misleads. Ties keep the order of the rules. */
export function worstFirst(findings: Finding[], { counts, struck }: Evidence): Finding[] {
  const harmOf = ({ kind, cause, requests, span }: Finding): number => {
    if (kind !== 'slow') return kind === 'failure' ? requests.length : 0;
    // An episode with no request in view struck all that the server held.
    if (requests.length === 0 || !span) return Number.MAX_VALUE;
    const own = struck.filter((one) => one.cause === cause && one.fromMs >= span.fromMs && one.fromMs <= span.toMs);
    return own.reduce((totalMs, { lostMs }) => totalMs + lostMs, 0);
  };
  return findings
    .map((finding) => ({ finding, tier: tierOf(finding, counts.planned), harm: harmOf(finding) }))
    .sort((a, b) => a.tier - b.tier || b.harm - a.harm)
    .map(({ finding }) => finding);
}
