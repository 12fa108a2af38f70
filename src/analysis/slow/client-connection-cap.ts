import { causesIf } from '../finding.js';
import { middleOf, rangeOf } from '../sorted.js';
import { heldAt } from '../timeline.js';
import { isSourced, type SlowRule } from './incident.js';

export interface ConnectionCapFacts {
  connections: number;
  /** Those that began just as another request ended. */
  handedOver: number;
  /** While the server held no more than `connections`. Absent where its gauges were not read. */
  inFlight?: number;
  /** The server's timings or metrics show that its queue did not hold them. */
  isShown: boolean;
}

export const clientConnectionCap: SlowRule<ConnectionCapFacts> = (incident) => {
  const { witnesses, traffic, model } = incident.book;
  const points = witnesses.inside(incident);
  const [, held] = rangeOf(points, heldAt);
  const isShown = isSourced(incident, 'timings', 'metrics');
  return {
    confidence: isShown && !incident.loss.starvedLagMs ? 'likely' : 'possible',
    facts: {
      connections: held || (model.slots?.count ?? 0),
      handedOver: incident.struck.filter(({ by }) => by).length,
      inFlight: held > 0 ? middleOf(points, ({ atMs }) => traffic.inFlightAt(atMs)) : undefined,
      isShown,
    },
    ruledOut: causesIf(isShown, 'queue-overload', 'kv-cache-pressure'),
  };
};
