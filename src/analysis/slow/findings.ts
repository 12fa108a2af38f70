import { isRunning } from '../../record/outcome.js';
import type { Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { duration, placeOf, plural, span, whole } from '../phrases.js';
import { appliesToWatched } from '../watched.js';
import { tempered, temperedClaim } from './imported.js';
import type { SlowExplanation, SlowRule } from './rule.js';
import { SLOW_RULES } from './rules.js';
import type { SlowRequest } from './slow-request.js';

function leadOf(slow: SlowRequest[], { counts }: Evidence): string {
  const [only] = slow;
  if (only === undefined || slow.length > 1) {
    const extra = slow.map(({ extraMs }) => extraMs);
    const some = `${whole(slow.length)} of ${plural(counts.planned, 'request')}`;
    const hasPeers = slow.every(({ peers }) => peers.count > 0);
    if (hasPeers) return `${some} took ${span(extra, duration)} longer than their peers`;
    return `${some} took ${span(
      slow.map(({ peers, extraMs }) => peers.tookMs + extraMs),
      duration,
    )}`;
  }
  const { request, peers, extraMs } = only;
  const tookMs = peers.tookMs + extraMs;
  const lead = `Request ${request.index} ${isRunning(request) ? 'has run for' : 'took'} ${duration(tookMs)}`;
  if (peers.count === 0 || peers.tookMs <= 0) return lead;
  const who = peers.identical ? `its ${plural(peers.count, 'identical peer')}` : 'a comparable request';
  const ratio = tookMs / peers.tookMs;
  return ratio < 1.5 ? `${lead}, ${duration(extraMs)} more than ${who}` : `${lead}, ${ratio.toFixed(1)} times ${who}`;
}

function findingOf(rule: SlowRule, explanation: SlowExplanation, evidence: Evidence): Finding {
  const { slow, title = rule.title, ...argument } = explanation;
  const requests = slow.map(({ request }) => request);
  const isPlaced =
    requests.length === evidence.counts.planned || (slow.length === 1 && requests[0]?.line === undefined);
  return {
    ...argument,
    cause: rule.cause,
    kind: 'slow',
    summary: `${leadOf(slow, evidence)}: ${title}`,
    evidence: isPlaced ? argument.evidence : [...argument.evidence, `Affected: ${placeOf(requests, evidence.run)}.`],
    requests,
  };
}

/** Gives every slow request a cause, and adds the causes that slow the whole run. */
export function slowFindings(evidence: Evidence, failures: readonly Finding[]): Finding[] {
  const findings: Finding[] = [];
  let open = evidence.slow;
  const add = (finding: Finding): void => {
    findings.push(finding);
    const explained = new Set(finding.requests);
    for (const one of open) if (explained.has(one.request)) one.cause = finding.cause;
    open = open.filter(({ request }) => !explained.has(request));
  };
  for (const rule of SLOW_RULES) {
    if (evidence.run.setup.watched && !appliesToWatched(rule.cause, evidence)) continue;
    const claimed = new Set<SlowRequest>();
    for (let isFirst = evidence.slow.length > 0; isFirst || open.length > 0; isFirst = false) {
      if (open.length === 0 && !rule.sharesRequests) break;
      const explanation = rule.explain?.(open, evidence);
      if (explanation === undefined || explanation.slow.every((one) => claimed.has(one))) break;
      for (const one of explanation.slow) claimed.add(one);
      add(findingOf(rule, tempered(explanation, evidence), evidence));
    }
    const claim = rule.find?.(evidence, [...failures, ...findings], open);
    if (claim !== undefined) add({ ...temperedClaim(claim, evidence), cause: rule.cause, kind: 'slow' });
  }
  return findings;
}
