import type { Evidence } from '../evidence.js';
import { type Action, causesIf } from '../finding.js';
import type { Backlog } from '../ledger/backlogs.js';
import { overlapMs } from '../ledger/entry.js';
import { FULL_KV, type GaugeFacts, highest, slotsAdvice } from '../sampled/queues.js';
import { lessLoad, moreSlots } from '../sampled/waiting.js';
import { rangeOf, sortedOf } from '../sorted.js';
import { heldAt, type Point } from '../timeline.js';
import { gaugesOf, type Incident, isSourced, queuesIn, type SlowRule } from './incident.js';

export interface QueueFacts {
  /** Absent where prompts came faster than they could be prefilled, with slots free. */
  slots?: number;
  isStatedLimit: boolean;
  isTimed: boolean;
  /** Those that began just as another request ended. */
  handedOver: number;
  gauges?: GaugeFacts;
  backlog?: Backlog;
  /** A full KV cache makes the same queue. */
  hasSpareCache: boolean;
}

/** An overload may strike a million requests, and this many show its load as well. */
const MAX_LOAD_POINTS = 50_000;

/** What was running and waiting as each request came. The cache's usage is the gauges', where they were read. */
function loadOf({ struck, book: { traffic } }: Incident, kvUsage: number): Point[] {
  const stride = Math.ceil(struck.length / MAX_LOAD_POINTS);
  return Array.from(
    sortedOf(struck, ({ fromMs }) => fromMs).filter((_, i) => i % stride === 0),
    (atMs) => ({ atMs, running: traffic.inFlightAt(atMs), kvUsage }),
  );
}

function actionsOf(incident: Incident, slots: number | undefined, gauged: Point[], evidence: Evidence): Action[] {
  const { server } = incident.book;
  const counted = loadOf(incident, highest(gauged, 'kvUsage'));
  // Other clients' requests, and those that still wait, show only in the gauges.
  const load = rangeOf(gauged, heldAt)[1] > rangeOf(counted, heldAt)[1] ? gauged : counted;
  return [...moreSlots(server, slots && slotsAdvice(slots, load)), ...lessLoad(evidence, slots)];
}

export const queueOverload: SlowRule<QueueFacts> = (incident, evidence) => {
  const { struck, book } = incident;
  const queues = queuesIn(incident).filter(({ limit }) => limit !== 'cache');
  const gauged = queues.flatMap(({ points }) => points);
  const capped = queues.flatMap(({ limit, points }) => (limit === 'slots' ? points : []));
  const isCapped = struck.filter(({ holder }) => holder === 'slots').length >= struck.length / 2;
  const slots = isCapped ? highest(capped, 'running') || book.model.slots?.count : undefined;
  const isStatedLimit = slots !== undefined && slots === book.server.maxNumSeqs;
  const points = book.witnesses.around(incident).filter(({ kvUsage, running }) => kvUsage !== undefined && running);
  const isSpare = points.length > 0 && highest(points, 'kvUsage') < FULL_KV && !points.some((one) => one.preemptions);
  const facts: QueueFacts = {
    slots,
    isStatedLimit,
    isTimed: struck.every(({ source }) => source === 'timings'),
    handedOver: struck.filter(({ by }) => by).length,
    gauges: gaugesOf(queues, incident, evidence),
    backlog: book.backlogs.findLast((one) => overlapMs(one, incident) > 0),
    hasSpareCache: isStatedLimit || isSpare,
  };
  const isShown = isSourced(incident, 'timings', 'metrics');
  return {
    confidence: isShown && facts.hasSpareCache ? 'confirmed' : isShown || isStatedLimit ? 'likely' : 'possible',
    facts,
    ruledOut: [...causesIf(facts.hasSpareCache, 'kv-cache-pressure'), ...causesIf(isShown, 'client-connection-cap')],
    actions: actionsOf(incident, slots, gauged, evidence),
  };
};
