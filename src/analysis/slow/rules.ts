// Sorts what struck the requests into incidents, and asks each cause's rule for its case.
import { hasStartTimes, hasWire } from '../../record/holds.js';
import { outputTokensOf } from '../../record/outcome.js';
import { episodesOf } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import type { Finding } from '../finding.js';
import type { Book } from '../ledger/book.js';
import { sampledFindings } from '../sampled/rules.js';
import { groupBy, sortedOf, valueAt } from '../sorted.js';
import { clientConnectionCap } from './client-connection-cap.js';
import { coldStart } from './cold-start.js';
import { engineHang } from './engine-hang.js';
import { frontendBottleneck } from './frontend-bottleneck.js';
import { type Incident, incidentOf, type Loss, type SlowRule } from './incident.js';
import { kvCachePressure } from './kv-cache-pressure.js';
import { longOutput } from './long-output.js';
import { longPrompt } from './long-prompt.js';
import { outOfView } from './out-of-view.js';
import { prefillInterference } from './prefill-interference.js';
import { queueOverload } from './queue-overload.js';
import { runawayGeneration } from './runaway-generation.js';
import { serverDegrading } from './server-degrading.js';
import { slowDecode } from './slow-decode.js';
import { streamStall } from './stream-stall.js';
import { undetermined } from './undetermined.js';
import type { SlowCause, Struck } from './verdicts.js';

/** Delays that are each too small to mind are an incident once they add up to this. */
const MIN_INCIDENT_MS = 3000;
/** An answer this many times longer than all the others was not one of a dataset's assorted lengths. */
const APART_TIMES = 3;

const RULES: Record<Exclude<SlowCause, 'engine-hang'>, SlowRule<object>> = {
  'runaway-generation': runawayGeneration,
  'long-output': longOutput,
  'cold-start': coldStart,
  'kv-cache-pressure': kvCachePressure,
  'prefill-interference': prefillInterference,
  'long-prompt': longPrompt,
  'queue-overload': queueOverload,
  'client-connection-cap': clientConnectionCap,
  'stream-stall': streamStall,
  'server-degrading': serverDegrading,
  'slow-decode': slowDecode,
  'frontend-bottleneck': frontendBottleneck,
  undetermined,
};

/** These have one story for each thing that held a request. The others tell one story of all of theirs. */
const BY_HOLDER: SlowCause[] = ['runaway-generation', 'slow-decode', 'undetermined'];

/** What every finding about slow requests holds, beside its cause's own facts. */
export interface SlowFacts {
  loss: Loss;
  /** What another tool's file does not keep, and would settle it. */
  lacks?: 'output-limits' | 'start-times' | 'timings';
}

function lacksOf({ struck, book }: Incident, { run }: Evidence): SlowFacts['lacks'] {
  if (struck.every(({ request }) => hasWire(request))) return undefined;
  if (struck.some(({ part }) => part !== 'extra_tokens')) return hasStartTimes(run) ? 'timings' : 'start-times';
  const own = new Set(struck.map(({ request }) => request));
  const others = sortedOf(book.traffic.streams, (one) => (own.has(one) ? undefined : outputTokensOf(one)));
  const isApart = ({ holder, request }: Struck) =>
    holder === 'loop' && outputTokensOf(request) >= APART_TIMES * (valueAt(others, 0.99) ?? Infinity);
  return struck.some(isApart) ? undefined : 'output-limits';
}

/** A cold start is one delay, however many requests share it, and a preemption's shape alone proves too little. */
function isIncident(struck: Struck[]): boolean {
  const counted = struck.filter(
    ({ holder, source }) => holder !== 'cold' && (holder !== 'preempted' || source !== 'client'),
  );
  const lostMs = counted.reduce((totalMs, one) => totalMs + one.lostMs, 0);
  return lostMs >= MIN_INCIDENT_MS || struck.some(({ isMinded, holder }) => isMinded || holder === 'drift');
}

function findingsOf(book: Book, struck: Struck[], evidence: Evidence): Finding[] {
  const stories = groupBy(struck, ({ cause, holder }): string => (BY_HOLDER.includes(cause) ? holder : cause));
  const hangs = episodesOf(book.freezes, (freeze) => freeze).flatMap((freezes): Finding[] => {
    const claim = engineHang(freezes, book, stories.get('engine-hang') ?? [], evidence);
    if (!claim) return [];
    return [
      {
        ...claim,
        cause: 'engine-hang',
        kind: 'slow',
        confidence: hasStartTimes(evidence.run) ? claim.confidence : 'possible',
      },
    ];
  });
  const others = [...stories.values()].flatMap((story) => {
    const { cause } = story[0] as Struck;
    if (cause === 'engine-hang') return [];
    // What a test sends is there from its start to its end, so a fault of the input is one incident.
    const isOfInput = !book.setup.watched && story.every(({ part }) => part === 'extra_tokens' || part === 'prefill');
    return episodesOf(story, (one) => one, isOfInput ? { quietMs: Infinity } : {})
      .filter(isIncident)
      .map((own): Finding<SlowFacts> => {
        const incident = incidentOf(
          own.sort((a, b) => a.request.index - b.request.index),
          evidence,
        );
        const claim = RULES[cause](incident, evidence);
        const lacks = lacksOf(incident, evidence);
        return {
          ...claim,
          cause,
          kind: 'slow',
          confidence: lacks ? 'possible' : claim.confidence,
          facts: { ...claim.facts, loss: incident.loss, lacks },
          requests: own.map(({ request }) => request).filter((request, i, all) => request !== all[i - 1]),
          span: { fromMs: incident.fromMs, toMs: incident.toMs },
        };
      });
  });
  return [...hangs, ...others];
}

/** One finding for each incident. `failures` is what the failure rules found. */
export function slowFindings(evidence: Evidence, failures: readonly Finding[] = []): Finding[] {
  const struck = groupBy(evidence.struck, ({ book }) => book);
  const told = evidence.ledger.books.flatMap((book) => findingsOf(book, struck.get(book) ?? [], evidence));
  return [...told, ...outOfView(sampledFindings(evidence, failures), told, evidence)];
}
