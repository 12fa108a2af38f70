// Each request's state, which the verdict counts and the table filters by.
import type { Analysis } from '../analysis/analyse.js';
import { outcomeOf } from '../record/outcome.js';
import type { State } from './page-types.js';
import { isNote } from './terminal.js';

export interface Standing {
  state: State;
  cause?: string;
}

/** Requests that stand alike share one object. */
export function standingsOf({ measured, slow, findings }: Analysis, isLive: boolean): Standing[] {
  const slowCauses = new Map(slow.map(({ request, cause }) => [request, cause]));
  const causesOf = (named: typeof findings) =>
    new Map(named.flatMap(({ requests, cause }) => requests.map((request) => [request, cause] as const)));
  const failed = causesOf(findings.filter(({ kind }) => kind === 'failure'));
  const held = causesOf(findings.filter((one) => one.kind === 'slow' && one.confidence !== 'possible' && !isNote(one)));
  const known = new Map<string, Standing>();
  function shared(state: State, cause?: string): Standing {
    const key = cause === undefined ? state : `${state} ${cause}`;
    if (!known.has(key)) known.set(key, { state, cause });
    return known.get(key) as Standing;
  }
  return measured.map((request) => {
    // The cause of a failure outranks that of its slowness.
    const cause = failed.get(request) ?? slowCauses.get(request) ?? held.get(request);
    const outcome = outcomeOf(request);
    if (outcome !== 'succeeded') return shared(isLive && request.endMs === undefined ? 'running' : outcome, cause);
    return shared(slowCauses.has(request) ? 'slow' : held.has(request) ? 'slowed' : outcome, cause);
  });
}
