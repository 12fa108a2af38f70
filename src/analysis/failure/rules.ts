import { hasFullAccount } from '../../record/holds.js';
import type { Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { placeOf, plural, whole } from '../phrases.js';
import { admissionRejected } from './admission-rejected.js';
import { authRejected } from './auth-rejected.js';
import { clientFdLimit } from './client-fd-limit.js';
import { clientParseError } from './client-parse-error.js';
import { clientTimeout } from './client-timeout.js';
import { contextLengthExceeded } from './context-length-exceeded.js';
import { contradictionsOf } from './contradiction.js';
import { detokenizerError } from './detokenizer-error.js';
import { emptyResponse } from './empty-response.js';
import { engineDied } from './engine-died.js';
import { countOf } from './failure.js';
import { areForeign, foreignSentenceOf } from './foreign.js';
import { inferredFindings, subjectOf } from './inferred.js';
import { invalidRequest } from './invalid-request.js';
import { malformedResponse } from './malformed-response.js';
import { proxyInterference } from './proxy-interference.js';
import { withRechecks } from './rechecked.js';
import type { Explanation, FailureRule } from './rule.js';
import { serverError } from './server-error.js';
import { serverUnreachable } from './server-unreachable.js';
import { staleKeepalive } from './stale-keepalive.js';
import { streamCut } from './stream-cut.js';
import { undetermined } from './undetermined.js';
import { wrongModelOrEndpoint } from './wrong-model-or-endpoint.js';

/** Narrow causes come before the broad ones that would also match. */
export const FAILURE_RULES: FailureRule[] = [
  clientFdLimit,
  clientParseError,
  contextLengthExceeded,
  authRejected,
  wrongModelOrEndpoint,
  detokenizerError,
  engineDied,
  serverUnreachable,
  proxyInterference,
  clientTimeout,
  admissionRejected,
  invalidRequest,
  malformedResponse,
  serverError,
  emptyResponse,
  staleKeepalive,
  streamCut,
  undetermined,
];

/** Loose failures name no request, and may be only a sample of the losses, or another client's. */
function looseFindingOf(rule: FailureRule, explanation: Explanation, evidence: Evidence): Finding {
  const { failures, title = rule.title, placed: _, ...argument } = explanation;
  const count = countOf(failures);
  const lost = evidence.known.failed;
  const shown = countOf(evidence.failures);
  const isOfLog = failures.some(({ loose }) => loose?.from === 'log');
  const isForeign = areForeign(failures, evidence);
  const notes = [
    ...(isForeign ? [foreignSentenceOf(evidence)] : []),
    ...(!isOfLog && shown < (lost ?? 0)
      ? [`The client printed ${whole(shown)} of its ${plural(lost ?? 0, 'error')}.`]
      : []),
  ];
  return {
    ...argument,
    cause: rule.cause,
    kind: 'failure',
    confidence: isForeign ? 'possible' : argument.confidence,
    summary: `${subjectOf(count, failures, evidence)}: ${title}`,
    evidence: [...argument.evidence, ...notes],
    requests: [],
  };
}

function findingOf(rule: FailureRule, explanation: Explanation, all: Evidence): Finding {
  if (explanation.failures.some(({ loose }) => loose)) return looseFindingOf(rule, explanation, all);
  const { counts, run } = all;
  const { failures, title = rule.title, placed, evidence, ...argument } = explanation;
  const requests = failures.map(({ request }) => request).filter((request) => request.phase === 'measured');
  const what =
    requests.length === 0
      ? 'The run could not start'
      : `${whole(requests.length)} of ${plural(counts.planned, 'request')} failed`;
  const isSome = requests.length > 0 && requests.length < counts.succeeded + counts.failed;
  return {
    ...argument,
    cause: rule.cause,
    kind: 'failure',
    summary: `${what}: ${title}`,
    evidence: isSome && !placed ? [...evidence, `Affected: ${placeOf(requests, run)}.`] : evidence,
    requests,
  };
}

/** Gives every failure exactly one finding. A rule is asked again while it explains some, since a cause has variants. */
export function failureFindings(evidence: Evidence): Finding[] {
  const findings: Finding[] = [];
  let open = evidence.failures;
  // The proxy saw who hung up, so no pattern among the other failures may claim those.
  for (const rule of evidence.run.setup.watched ? [clientTimeout, ...FAILURE_RULES] : FAILURE_RULES) {
    while (open.length > 0) {
      const explanation = rule.explain(open, evidence);
      if (explanation === undefined || explanation.failures.length === 0) break;
      findings.push(withRechecks(findingOf(rule, explanation, evidence), evidence));
      const explained = new Set(explanation.failures);
      open = open.filter((failure) => !explained.has(failure));
    }
  }
  if (!hasFullAccount(evidence.run))
    findings.push(...inferredFindings(FAILURE_RULES, open, findings, evidence), ...contradictionsOf(evidence));
  return findings.sort((a, b) => b.requests.length - a.requests.length);
}
