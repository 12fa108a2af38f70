import type { Run } from '../record/run.js';
import { biasFindings } from './bias/rules.js';
import { type Estimates, estimatesOf } from './estimates.js';
import { type Evidence, evidenceOf } from './evidence.js';
import { failureFindings } from './failure/rules.js';
import type { Figure, Finding } from './finding.js';
import { type Note, notesOf } from './notes.js';
import { worstFirst } from './rank.js';
import { slowFindings } from './slow/rules.js';
import { type Trust, trustOf } from './trust.js';

export interface Analysis extends Evidence {
  /** The worst first. */
  findings: Finding[];
  notes: Note[];
  trust: Record<Figure, Trust>;
  estimates: Estimates;
}

export function analyse(run: Run, earlierRuns?: readonly Run[]): Analysis {
  const evidence = evidenceOf(run);
  const failures = failureFindings(evidence);
  const findings = [...failures, ...slowFindings(evidence, failures)];
  findings.push(...biasFindings({ ...evidence, earlierRuns }, findings));
  return {
    ...evidence,
    findings: worstFirst(findings, evidence),
    notes: notesOf(evidence, findings),
    trust: trustOf(evidence, findings),
    estimates: estimatesOf(evidence),
  };
}

/** Each run is also compared with those before it. */
export function analyseInOrder(runs: readonly Run[]): Analysis[] {
  return runs.map((run, i) => analyse(run, runs.slice(0, i)));
}
