// Each request's state, which the verdict counts and the table filters by.
import type { Analysis } from '../analysis/analyse.js';
import { outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { State } from './page-types.js';
import { slowFinderOf } from './slow-finder.js';
import { isNote } from './terminal.js';

export interface Standing {
  state: State;
  cause?: string;
}

/** Requests that stand alike share one object. */
export function standingsOf({ measured, slow, findings }: Analysis, isLive: boolean): Standing[] {
  const slowOf = slowFinderOf(slow);
  function causesOf(named: typeof findings, isWanted = (_request: RequestRecord) => true): Map<RequestRecord, string> {
    const causes = new Map<RequestRecord, string>();
    for (const { requests, cause } of named)
      for (const request of requests) if (isWanted(request)) causes.set(request, cause);
    return causes;
  }
  const failed = causesOf(findings.filter(({ kind }) => kind === 'failure'));
  const held = causesOf(
    findings.filter((one) => one.kind === 'slow' && one.confidence !== 'possible' && !isNote(one)),
    (request) => !slowOf(request),
  );
  const known = new Map<string, Standing>();
  function shared(state: State, cause?: string): Standing {
    const key = cause === undefined ? state : `${state} ${cause}`;
    if (!known.has(key)) known.set(key, { state, cause });
    return known.get(key) as Standing;
  }
  return measured.map((request) => {
    const late = slowOf(request);
    // The cause of a failure outranks that of its slowness.
    const cause = failed.get(request) ?? late?.cause ?? held.get(request);
    const outcome = outcomeOf(request);
    if (outcome !== 'succeeded') return shared(isLive && request.endMs === undefined ? 'running' : outcome, cause);
    return shared(late ? 'slow' : held.has(request) ? 'slowed' : outcome, cause);
  });
}
