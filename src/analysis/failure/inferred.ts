// Findings for the losses that no error explains, in evidence that has only totals, commands or a log.
import type { Run } from '../../record/run.js';
import { knownCountsOf, leastCountsOf } from '../counts.js';
import type { Evidence } from '../evidence.js';
import type { Finding } from '../finding.js';
import { metricsOf } from '../metrics.js';
import { countOf, type Failure } from './failure.js';
import type { FailureRule, Losses } from './rule.js';
import { areForeign, looseFactsOf } from './shared-facts.js';

const CRASHES = ['detokenizer-error', 'engine-died', 'server-unreachable'];
const UNCOUNTED: Losses = { count: null, failures: [] };

function lossesOf(open: Failure[], { known, failures, run }: Evidence): Losses {
  const explained = countOf(failures) - countOf(open);
  // A client prints only its first few errors, which then speak for the rest.
  if (open.length > 0) return { count: Math.max(countOf(open), explained ? 0 : (known.failed ?? 0)), failures: open };
  if (failures.some(({ loose }) => loose?.from !== 'log')) return { count: 0, failures: [] };
  if (known.failed === null) return { count: known.succeeded === 0 && explained === 0 ? 1 : null, failures: [] };
  const count = run.reported?.initialTestFailed && explained === 0 ? 1 : known.failed - explained;
  return { count: Math.max(0, count), failures: [] };
}

/** The evidence with no benchmark in it, whose figures prove nothing about failures that it did not count. */
function serverSideOf(evidence: Evidence): Evidence {
  const run: Run = { ...evidence.run, setup: {}, requests: [], reported: undefined, end: undefined };
  const known = knownCountsOf(run, []);
  const counts = leastCountsOf(known);
  return { ...evidence, run, measured: [], succeeded: [], known, counts, metrics: metricsOf(run) };
}

function findingsOf({ cause, infer }: FailureRule, losses: Losses, evidence: Evidence): Finding[] {
  const { count, failures } = losses;
  const isForeign = areForeign(failures, evidence);
  return [infer?.(losses, isForeign ? serverSideOf(evidence) : evidence) ?? []].flat().map((argument) => {
    // A request has one cause, so a guess claims none.
    const claims = argument.confidence !== 'possible' || cause === 'undetermined';
    const shared = looseFactsOf(count, failures, evidence, argument.span);
    return {
      ...argument,
      cause,
      kind: 'failure',
      facts: { ...argument.facts, ...shared, ...(isForeign && claims && { isForeign }) },
      requests: failures.flatMap(({ request, loose }) =>
        claims && !loose && request.phase === 'measured' ? request : [],
      ),
    };
  });
}

const isSure = ({ confidence }: Finding): boolean => confidence !== 'possible';
const isCrash = ({ cause }: { cause: string }): boolean => CRASHES.includes(cause);
const rankOf = (finding: Finding): number => (isSure(finding) ? 0 : finding.cause === 'undetermined' ? 1 : 2);

/** `rules` ends with `undetermined`, which speaks only when no cause is likely. */
export function inferredFindings(
  rules: FailureRule[],
  open: Failure[],
  earlier: Finding[],
  evidence: Evidence,
): Finding[] {
  const losses = lossesOf(open, evidence);
  const found: Finding[] = [];
  // A crash accounts for any number of losses that left no error, and for none that left another.
  let isSettled = open.length === 0 && earlier.some((finding) => isCrash(finding) && isSure(finding));
  for (const rule of [...rules.filter(isCrash), ...rules.filter((one) => !isCrash(one))]) {
    if (earlier.some(({ cause }) => cause === rule.cause)) continue;
    const isOfLog = isCrash(rule) || rule.cause === 'client-timeout';
    const asked = (isOfLog && open.length > 0) || (isCrash(rule) && losses.count === 0) ? UNCOUNTED : losses;
    const isNeedless =
      asked.count === null ? rule.cause === 'undetermined' && (earlier.length > 0 || found.some(isSure)) : isSettled;
    if (isNeedless || asked.count === 0) continue;
    const inferred = findingsOf(rule, asked, evidence);
    found.push(...inferred);
    isSettled ||= asked === losses && inferred.some(isSure);
  }
  return found.sort((a, b) => rankOf(a) - rankOf(b));
}
