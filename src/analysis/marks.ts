// Where each finding belongs on the time axis.
import type { Finding, Kind } from './finding.js';

export interface Mark {
  atMs: number;
  /** Its place in the list of findings, from 0. */
  finding: number;
  kind: Kind;
  cause: string;
}

/** A failure is marked where the first request broke, slowness where it or the episode began. A bias has no moment. */
export function marksOf({ findings }: { findings: readonly Finding[] }): Mark[] {
  return findings.flatMap(({ kind, cause, requests, span }, finding) => {
    const atMs = requests.reduce(
      (firstMs, { startMs, endMs }) =>
        Math.min(firstMs, (kind === 'failure' ? endMs : undefined) ?? startMs ?? firstMs),
      requests.length === 0 ? (span?.fromMs ?? Infinity) : Infinity,
    );
    return kind === 'bias' || atMs === Infinity ? [] : [{ atMs, finding, kind, cause }];
  });
}
