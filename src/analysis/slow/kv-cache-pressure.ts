import { dialectOf } from '../../dialects/index.js';
import { causesIf } from '../finding.js';
import { type Logged, loggedPreemptionsOf } from '../sampled/logged.js';
import { FULL_KV, type GaugeFacts, highest } from '../sampled/queues.js';
import { type Range, rangeOf } from '../sorted.js';
import { gaugesOf, queuesIn, type SlowRule } from './incident.js';

export interface KvCacheFacts {
  waits?: { requests: number; lostMs: Range };
  pauses?: { requests: number; lostMs: Range };
  /** Absent where the server's counter was not read. */
  preemptions?: number;
  logged?: Logged;
  gauges?: GaugeFacts;
  kvCacheTokens?: number;
}

export const kvCachePressure: SlowRule<KvCacheFacts> = (incident, evidence) => {
  const { struck, book } = incident;
  const delaysBy = (holder: string) => {
    const own = struck.filter((one) => one.holder === holder);
    return own[0] && { requests: own.length, lostMs: rangeOf(own, ({ lostMs }) => lostMs) };
  };
  const points = book.witnesses.around(incident);
  const counts = points.slice(1).flatMap(({ preemptions }) => preemptions ?? []);
  const preemptions = counts.length > 0 ? counts.reduce((a, b) => a + b) : undefined;
  const queues = queuesIn(incident).filter(({ limit }) => limit === 'cache');
  const [wasFull, logged, pauses] = [
    highest(points, 'kvUsage') >= FULL_KV,
    loggedPreemptionsOf(evidence.run, incident),
    delaysBy('preempted'),
  ];
  const isShown = queues.length > 0;
  return {
    confidence:
      preemptions || logged || (isShown && wasFull) ? 'confirmed' : isShown || wasFull ? 'likely' : 'possible',
    facts: {
      waits: delaysBy('cache'),
      pauses,
      preemptions,
      logged,
      gauges: gaugesOf(queues, incident, evidence),
      kvCacheTokens: book.server.kvCacheTokens,
    },
    ruledOut: causesIf(pauses, 'prefill-interference', 'engine-hang'),
    actions: dialectOf(book.server).remedies.moreCache[0],
  };
};
