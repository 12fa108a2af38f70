import { hasFullAccount } from '../record/holds.js';
import { outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { Run } from '../record/run.js';

export interface Counts {
  planned: number;
  succeeded: number;
  failed: number;
  unfinished: number;
}

/** `null` where the evidence does not give the count. */
export type KnownCounts = Record<keyof Counts, number | null>;

export function countsOf(requests: readonly RequestRecord[]): Counts {
  const counts = { planned: requests.length, succeeded: 0, failed: 0, unfinished: 0 };
  for (const request of requests) counts[outcomeOf(request)]++;
  return counts;
}

export function knownCountsOf(run: Run, measured: RequestRecord[]): KnownCounts {
  const { reported = {}, setup } = run;
  const { metrics = {} } = reported;
  const claimed = reported.succeeded ?? metrics.completed;
  // Arrays that were cut short hold fewer requests than the tool counted.
  if (hasFullAccount(run) || (measured.length > 0 && measured.length >= Math.max(claimed ?? 0, setup.planned ?? 0)))
    return countsOf(measured);
  if (claimed === undefined) {
    const planned = setup.planned ?? null;
    return reported.initialTestFailed
      ? { planned, succeeded: 0, failed: 0, unfinished: planned }
      : { planned, succeeded: null, failed: reported.failed ?? null, unfinished: null };
  }
  const failed = reported.failed ?? metrics.failed;
  // A plan smaller than the successes is that of another run.
  const plan = setup.planned !== undefined && setup.planned >= claimed ? setup.planned : undefined;
  const planned = failed === undefined ? plan : claimed + failed;
  const succeeded = claimed - measured.filter((one) => one.imported?.succeeded && outcomeOf(one) === 'failed').length;
  if (planned === undefined) return { planned: null, succeeded, failed: null, unfinished: null };
  return { planned, succeeded, failed: planned - succeeded, unfinished: 0 };
}

/** The least that each count can be. */
export function leastCountsOf(known: KnownCounts): Counts {
  const [succeeded, failed, unfinished] = [known.succeeded ?? 0, known.failed ?? 0, known.unfinished ?? 0];
  return { planned: known.planned ?? succeeded + failed + unfinished, succeeded, failed, unfinished };
}
