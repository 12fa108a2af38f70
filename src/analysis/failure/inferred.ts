// Findings for the losses that no error explains, in evidence that another tool or a server's log gave.

import type { Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { plural, whole } from '../phrases.js';
import { countOf, type Failure } from './failure.js';
import { areForeign, foreignSentenceOf, serverSideOf } from './foreign.js';
import type { FailureRule, Inference, Losses } from './rule.js';

const CRASHES = ['detokenizer-error', 'engine-died', 'server-unreachable'];
const UNCOUNTED: Losses = { count: null, failures: [] };

/** The subject of a finding about `count` failures, `null` when their number is unknown. */
export function subjectOf(count: number | null, failures: Failure[], { known, run }: Evidence): string {
  if (run.reported?.initialTestFailed && !known.succeeded) return 'The run could not start';
  if (count === null) return 'Requests may fail';
  const isOfLog = failures.some(({ loose }) => loose?.from === 'log');
  if (isOfLog && count > (known.failed ?? 0)) return `The log shows ${plural(count, 'failed request')}`;
  if (known.planned === null && known.succeeded === 0 && failures.length === 0) return 'Every request failed';
  const isPart =
    known.failed === null ||
    (failures.some(({ loose }) => loose) && countOf(failures) === count && count < known.failed);
  const counted =
    known.planned === null ? plural(count, 'request') : `${whole(count)} of ${plural(known.planned, 'request')}`;
  return `${isPart ? 'At least ' : ''}${counted} failed`;
}

function lossesOf(open: Failure[], { known, failures, run }: Evidence): Losses {
  const explained = countOf(failures) - countOf(open);
  // A client prints only its first few errors, which then speak for the rest.
  if (open.length > 0) return { count: Math.max(countOf(open), explained ? 0 : (known.failed ?? 0)), failures: open };
  if (failures.some(({ loose }) => loose?.from !== 'log')) return { count: 0, failures: [] };
  if (known.failed === null) return { count: known.succeeded === 0 && explained === 0 ? 1 : null, failures: [] };
  const count = run.reported?.initialTestFailed && explained === 0 ? 1 : known.failed - explained;
  return { count: Math.max(0, count), failures: [] };
}

function findingOf(rule: FailureRule, inference: Inference, { count, failures }: Losses, evidence: Evidence): Finding {
  const { title = rule.title, ...argument } = inference;
  // A request has one cause, so a guess claims none.
  const claims = argument.confidence !== 'possible' || rule.cause === 'undetermined';
  const standsAlone = count === null && inference.title !== undefined;
  return {
    ...argument,
    cause: rule.cause,
    kind: 'failure',
    summary: standsAlone
      ? `${title.charAt(0).toUpperCase()}${title.slice(1)}`
      : `${subjectOf(count, failures, evidence)}: ${title}`,
    requests: failures.flatMap(({ request, loose }) =>
      claims && !loose && request.phase === 'measured' ? request : [],
    ),
  };
}

function inferenceOf(rule: FailureRule, losses: Losses, evidence: Evidence): Inference | undefined {
  if (!areForeign(losses.failures, evidence)) return rule.infer?.(losses, evidence);
  const inference = rule.infer?.(losses, serverSideOf(evidence));
  if (inference === undefined || (inference.confidence === 'possible' && rule.cause !== 'undetermined'))
    return inference;
  return { ...inference, evidence: [...inference.evidence, foreignSentenceOf(evidence)] };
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
    const inference = inferenceOf(rule, asked, evidence);
    if (inference === undefined) continue;
    found.push(findingOf(rule, inference, asked, evidence));
    isSettled ||= asked === losses && inference.confidence !== 'possible';
  }
  return found.sort((a, b) => rankOf(a) - rankOf(b));
}
