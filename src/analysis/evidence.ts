import { hasFullAccount } from '../record/holds.js';
import { outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { Run } from '../record/run.js';
import { plannedIndexes } from '../record/share.js';
import { type Counts, type KnownCounts, knownCountsOf, leastCountsOf } from './counts.js';
import { type Failure, failureOf } from './failure/failure.js';
import { loggedFailuresOf, printedFailuresOf, withLoggedWords } from './failure/loose.js';
import { type Ledger, ledgerOf } from './ledger/ledger.js';
import { type Metrics, metricsOf } from './metrics.js';
import { type Verdicts, verdictsOf } from './slow/verdicts.js';
import { type Timeline, timelineOf } from './timeline.js';

/** A run, sorted out once for every rule to read. */
export interface Evidence extends Verdicts {
  run: Run;
  /** The runs before it in the same report. */
  earlierRuns?: readonly Run[];
  /** The whole plan in its order, requests that were never sent included. */
  measured: RequestRecord[];
  succeeded: RequestRecord[];
  /** The measured requests that failed, or the check that kept the run from starting. With neither, loose ones. */
  failures: Failure[];
  ledger: Ledger;
  /** The least that each count can be, for arithmetic. What is reported comes from `known`. */
  counts: Counts;
  known: KnownCounts;
  metrics: Metrics;
  timeline: Timeline;
}

/** Places a request in its conversation. It must be asked in rising order. */
function turnFinder(turns: readonly number[] = []): (index: number) => Pick<RequestRecord, 'conversation' | 'turn'> {
  let conversation = 0;
  let firstIndex = 0;
  return (index) => {
    while (index >= firstIndex + (turns[conversation] ?? Infinity)) firstIndex += turns[conversation++] as number;
    return conversation < turns.length ? { conversation, turn: index - firstIndex + 1 } : {};
  };
}

function planOf(run: Run): RequestRecord[] {
  const { requests, setup } = run;
  const measured = requests.filter((request) => request.phase === 'measured');
  if (hasFullAccount(run) && measured.length < (setup.planned ?? 0)) {
    const seen = new Set(measured.map((request) => request.index));
    const turnAt = turnFinder(setup.workload?.turns);
    for (const index of plannedIndexes(setup)) {
      if (measured.length === setup.planned) break;
      if (seen.has(index)) continue;
      const id = `${setup.requestIdPrefix ?? ''}${index}`;
      measured.push({ id, phase: 'measured', index, line: setup.workload?.lines?.[index], ...turnAt(index) });
    }
  }
  return measured.sort((a, b) => a.index - b.index);
}

function failedCheckOf({ requests, end }: Run): RequestRecord[] {
  if (end?.stopped !== 'cannot-run') return [];
  return requests.filter((request) => request.phase !== 'measured' && outcomeOf(request) === 'failed').slice(-1);
}

/** The client's account comes first. A log only words it, or stands in when it has none. */
function failuresOf(run: Run, failed: RequestRecord[]): Failure[] {
  const bodies = new Map<string, Failure['body']>();
  const own = (failed.length > 0 ? failed : failedCheckOf(run)).map((request) => failureOf(request, bodies));
  const seen = own.length > 0 ? own : printedFailuresOf(run);
  const logged = loggedFailuresOf(run);
  return seen.length > 0 || run.requests.length > 0 ? withLoggedWords(seen, logged) : logged;
}

export function evidenceOf(run: Run): Evidence {
  const measured = planOf(run);
  const succeeded = measured.filter((request) => outcomeOf(request) === 'succeeded');
  const failed = measured.filter((request) => outcomeOf(request) === 'failed');
  const known = knownCountsOf(run, measured);
  const timeline = timelineOf(run.samples ?? []);
  const ledger = ledgerOf(run, measured, timeline);
  return {
    run,
    measured,
    succeeded,
    failures: failuresOf(run, failed),
    ledger,
    ...verdictsOf(ledger, run.end?.client?.p99LagMs),
    counts: leastCountsOf(known),
    known,
    metrics: metricsOf(run),
    timeline,
  };
}
