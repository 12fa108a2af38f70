// The slow causes that rest on the server's samples, its log or a bare summary. Each finding is one episode.
import { episodesOf, spanOver } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import type { Case, Finding } from '../finding.js';
import { duringRun, eventsOf } from '../log/events.js';
import { type HangFacts, hangs } from './hang.js';
import { type Logged, loggedOf, spanOfLine } from './logged.js';
import { type RunawayFacts, runaways } from './long-decode.js';
import { queuesOf } from './queues.js';
import { fullPool, pausesInSummary, queueInSummary, slowFront, type TotalsFacts } from './totals.js';
import { type CacheFacts, overloads, type QueueFacts, shortages } from './waiting.js';

/** An answer that may fill a context of this size can run for minutes. */
const ROOMY_CONTEXT = 16_000;

type Facts =
  | QueueFacts
  | CacheFacts
  | HangFacts
  | RunawayFacts
  | TotalsFacts
  | { variant: 'compiled'; logged: Logged }
  | { variant: 'nothing'; hasException: boolean; roomyContextTokens?: number };

export type SampledFacts = Facts & { sampled: true };

export const isSampled = (finding: Finding): finding is Finding<SampledFacts> => 'sampled' in finding.facts;

/** A log says that kernels were compiled, and not how long anyone waited for them. */
function compilations({ run }: Evidence): Case<Facts>[] {
  return episodesOf(duringRun(eventsOf(run, 'compiling'), run), spanOfLine).map((events) => ({
    cause: 'cold-start',
    confidence: 'possible',
    facts: { variant: 'compiled', logged: loggedOf(events) as Logged },
    span: events[0]?.atMs === undefined ? undefined : spanOver(events.map(spanOfLine)),
  }));
}

/** Evidence that holds no measurement, such as a command line. */
function nothingToJudge({ run, metrics, timeline, known }: Evidence): Case<Facts> | undefined {
  const hasFigures = known.succeeded !== null || Object.values(metrics).some((value) => value);
  const hasTraffic = run.events?.some(({ kind }) => kind !== 'starting' && kind !== 'exception');
  if (run.requests.length > 0 || run.end || hasFigures || hasTraffic || timeline.points.length > 0) return undefined;
  const { maxModelLen = 0 } = run.server;
  const hasException = eventsOf(run, 'exception').length > 0;
  const roomyContextTokens = maxModelLen >= ROOMY_CONTEXT ? maxModelLen : undefined;
  return {
    cause: 'undetermined',
    confidence: 'possible',
    facts: { variant: 'nothing', hasException, roomyContextTokens },
  };
}

/** `earlier` is what the failure rules found. */
export function sampledFindings(evidence: Evidence, earlier: readonly Finding[] = []): Finding<SampledFacts>[] {
  const queues = queuesOf(evidence.timeline, evidence.run);
  const [full, queued] = [shortages(evidence, queues), overloads(evidence, queues)];
  const cases = [
    ...runaways(evidence),
    ...compilations(evidence),
    ...hangs(evidence),
    ...full,
    // Preemption pauses streams as a long prompt does.
    full.length === 0 && pausesInSummary(evidence),
    ...queued,
    full.length + queued.length === 0 && queueInSummary(evidence),
    // A slow front end lets requests in as slowly as a full pool does.
    slowFront(evidence, queues) ?? fullPool(evidence),
  ].flatMap((one): Case<Facts> | [] => one || []);
  const nothing = cases.length + earlier.length === 0 && nothingToJudge(evidence);
  return (nothing ? [nothing] : cases).map((one) => ({
    ...one,
    kind: 'slow',
    facts: { ...one.facts, sampled: true },
    requests: [],
  }));
}
