import { outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { Run } from '../record/run.js';
import { analyse } from './analyse.js';
import { evidenceOf } from './evidence.js';
import { failureFindings } from './failure/rules.js';
import type { Finding } from './finding.js';

const MOST_RECHECKS = 16;

/** Either the input or the load can bring these on. */
const EITHER = new Set([
  'client-timeout',
  'detokenizer-error',
  'empty-response',
  'malformed-response',
  'proxy-interference',
  'server-error',
  'stream-cut',
  'undetermined',
]);
/** These blame the input, which is worth testing only when the server did not say so. */
const INPUT = new Set(['context-length-exceeded', 'invalid-request']);

function isOpen({ kind, cause, confidence }: Finding): boolean {
  return kind === 'failure' && (EITHER.has(cause) || (INPUT.has(cause) && confidence !== 'confirmed'));
}

/** Evenly spaced, so that the sample is not all from one moment of the run. */
function spread(requests: readonly RequestRecord[]): RequestRecord[] {
  const count = Math.min(MOST_RECHECKS, requests.length);
  return Array.from(
    { length: count },
    (_, at) => requests[Math.floor((at * requests.length) / count)] as RequestRecord,
  );
}

/** The requests to resend. Findings take turns, so that each is covered before the count or the time runs out. */
export function chooseRechecks(run: Run, mode: 'auto' | 'all'): RequestRecord[] {
  if (mode === 'auto' && !run.requests.some((request) => outcomeOf(request) === 'failed')) return [];
  const analysis = mode === 'all' ? analyse(run) : undefined;
  const findings = analysis?.findings ?? failureFindings(evidenceOf(run));
  const slowest = [...(analysis?.slow ?? [])].sort((a, b) => b.extraMs - a.extraMs).slice(0, MOST_RECHECKS);
  const groups = [...findings.filter(isOpen).map(({ requests }) => spread(requests)), slowest.map((s) => s.request)];
  const turns = Array.from({ length: MOST_RECHECKS }, (_, turn) => groups.flatMap((group) => group[turn] ?? []));
  return [...new Set(turns.flat())].slice(0, MOST_RECHECKS);
}
