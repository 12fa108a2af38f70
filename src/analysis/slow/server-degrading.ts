import { causesIf } from '../finding.js';
import { overlapMs } from '../ledger/entry.js';
import type { Drift } from '../model/drift.js';
import { aloneOf, type SlowRule } from './incident.js';

export interface DegradingFacts extends Pick<Drift, 'beforeMs' | 'duringMs' | 'sequences' | 'recovered'> {
  /** `none`: the server's gauges counted no request but these. `unseen`: they were not read. */
  otherClients: 'none' | 'unseen';
}

export const serverDegrading: SlowRule<DegradingFacts> = (incident, { run }) => {
  const { loss, book } = incident;
  const { beforeMs, duringMs, sequences, recovered } = book.model.drifts.findLast(
    (one) => overlapMs(one, incident) > 0,
  ) as Drift;
  const isRead = book.witnesses.inside(incident).some(({ running }) => running !== undefined);
  // A machine that is short of processor time now and then moves the median pace by only a part of its worst lags.
  const isDoubted =
    (run.end?.client?.p99LagMs ?? 0) > 2 * (duringMs - beforeMs) || (aloneOf(loss) === 'fast' && sequences[1] >= 2);
  return {
    confidence: isDoubted ? 'possible' : isRead && !recovered ? 'confirmed' : 'likely',
    facts: { beforeMs, duringMs, sequences, recovered, otherClients: isRead ? 'none' : 'unseen' },
    ruledOut: ['slow-decode', 'stream-stall', ...causesIf(isRead, 'other-traffic')],
  };
};
