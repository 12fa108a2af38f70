// Rules that still make their own sentences use these types, and pass through `bridged`. It goes with the last of them.
import type { RequestRecord } from '../record/request.js';
import type * as data from './finding.js';

export { type Confidence, FIGURES } from './finding.js';

export interface Effect extends data.Effect {
  reason: string;
}

export interface Argument {
  confidence: data.Confidence;
  evidence: string[];
  ruledOut?: string[];
  fix: string;
  effects?: Effect[];
}

export interface Claim extends Argument {
  summary: string;
  requests: RequestRecord[];
}

export interface Finding extends Claim {
  cause: string;
  kind: data.Kind;
}

export interface Cause {
  cause: string;
  title: string;
  signal: string;
}

export function bridged(finding: Finding): data.Finding {
  return { ...finding, facts: {} } as data.Finding;
}

export function isBridged<T extends object>(finding: T): finding is T & Finding {
  return 'summary' in finding;
}

/** Such rules read only the cause, confidence and requests of the findings before them. */
export function asEarlier(findings: readonly data.Finding[]): Finding[] {
  return findings as unknown as Finding[];
}
