import { hasBenchmark, hasFullAccount, hasStartTimes } from '../../record/holds.js';
import type { Evidence } from '../evidence.js';
import type { CauseId, Finding, Span } from '../finding.js';
import { admissionRejected } from './admission-rejected.js';
import { authRejected } from './auth-rejected.js';
import { clientFdLimit } from './client-fd-limit.js';
import { clientParseError } from './client-parse-error.js';
import { appHungUp, clientTimeout } from './client-timeout.js';
import { contextLengthExceeded } from './context-length-exceeded.js';
import { contradictionsOf } from './contradiction.js';
import { detokenizerError } from './detokenizer-error.js';
import { emptyResponse } from './empty-response.js';
import { engineDied } from './engine-died.js';
import { countOf, isLogged, spanOfAll } from './failure.js';
import { inferredFindings } from './inferred.js';
import { invalidRequest } from './invalid-request.js';
import { malformedResponse } from './malformed-response.js';
import { proxyInterference } from './proxy-interference.js';
import { benchFlag, type Explanation, type FailureRule } from './rule.js';
import { serverError } from './server-error.js';
import { serverUnreachable } from './server-unreachable.js';
import { areForeign, looseFactsOf, rechecksOf, type SharedFacts, sharedFactsOf } from './shared-facts.js';
import { staleKeepalive } from './stale-keepalive.js';
import { streamCut } from './stream-cut.js';
import { undetermined } from './undetermined.js';
import { wrongModelOrEndpoint } from './wrong-model-or-endpoint.js';

/** Narrow causes come before the broad ones that would also match. */
const RULES: FailureRule[] = [
  appHungUp,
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

const BLAMES_INPUT = new Set(['context-length-exceeded', 'invalid-request']);

type Found = Omit<Finding<SharedFacts>, 'cause' | 'kind'>;

/** Loose failures name no request, and may be only a sample of the losses, or another client's. */
function looseClaimOf({ failures, ...argument }: Explanation<object>, evidence: Evidence): Found {
  const facts = { ...argument.facts, ...looseFactsOf(countOf(failures), failures, evidence, argument.span) };
  const [shown, lost] = [countOf(evidence.failures), evidence.known.failed ?? 0];
  if (!failures.some(isLogged) && shown < lost) facts.printed = { shown, lost };
  if (areForeign(failures, evidence)) facts.isForeign = true;
  return { ...argument, facts, confidence: facts.isForeign ? 'possible' : argument.confidence, requests: [] };
}

/** The requests that were under way in a span. */
function countWithin({ fromMs, toMs }: Span, { measured }: Evidence): number {
  return measured.reduce(
    (sum, { startMs = Infinity, endMs = Infinity }) => sum + Number(startMs <= toMs && endMs >= fromMs),
    0,
  );
}

function claimOf(cause: CauseId, explanation: Explanation<object>, isAlone: boolean, evidence: Evidence): Found {
  const { failures, ...argument } = explanation;
  const whole = spanOfAll(failures);
  const span = argument.span ?? (whole.fromMs <= whole.toMs && hasStartTimes(evidence.run) ? whole : undefined);
  if (failures.some(({ loose }) => loose)) return looseClaimOf({ ...explanation, span }, evidence);
  const requests = failures.map(({ request }) => request).filter(({ phase }) => phase === 'measured');
  const { counts, run } = evidence;
  // A test's only episode counts against its plan, and any other against the requests of its own time.
  const size = span && !(isAlone && hasBenchmark(run)) ? countWithin(span, evidence) : undefined;
  const scope = requests.length === 0 ? 'start' : size === undefined ? 'run' : 'episode';
  const tally = {
    scope,
    failed: requests.length,
    outOf: size ?? counts.planned,
    sent: requests.length > 0 ? (size ?? counts.succeeded + counts.failed) : undefined,
  } as const;
  const rechecks = rechecksOf(requests, evidence);
  const facts = { ...argument.facts, ...sharedFactsOf(tally, failures, evidence, span), rechecks };
  let { confidence, actions = [] } = argument;
  const verdict = rechecks?.verdict;
  if (BLAMES_INPUT.has(cause) && (verdict === 'passes' || verdict === 'chance')) confidence = 'possible';
  if (BLAMES_INPUT.has(cause) && verdict === 'input' && confidence === 'possible') confidence = 'likely';
  if (verdict === 'passes' && run.setup.maxConcurrency !== 1)
    actions = [...actions, ...benchFlag(evidence, '--max-concurrency')];
  return { ...argument, confidence, actions, facts, span, requests };
}

/** Gives every failure exactly one finding. A rule is asked again while it explains some, since a cause has variants. */
export function failureFindings(evidence: Evidence): Finding[] {
  const findings: Finding[] = [];
  let open = evidence.failures;
  for (const { cause, explain } of RULES) {
    while (open.length > 0) {
      const explanations = explain(open, evidence);
      const explained = new Set(explanations.flatMap(({ failures }) => failures));
      if (explained.size === 0) break;
      for (const one of explanations)
        findings.push({ ...claimOf(cause, one, explanations.length === 1, evidence), cause, kind: 'failure' });
      open = open.filter((failure) => !explained.has(failure));
    }
  }
  if (!hasFullAccount(evidence.run))
    findings.push(...inferredFindings(RULES, open, findings, evidence), ...contradictionsOf(evidence));
  return findings.sort((a, b) => b.requests.length - a.requests.length);
}
