// Requests that waited, as the server's samples and log show them: for a slot, or for room in the KV cache.
import { actionOf } from '../../dialects/actions.js';
import { dialectOf } from '../../dialects/index.js';
import type { ServerEvent } from '../../record/event.js';
import { serverAt } from '../../record/restarts.js';
import type { ServerFacts } from '../../record/run.js';
import { episodesOf, spanOver } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import type { Action, Case, Span } from '../finding.js';
import { duringRun, eventsOf } from '../log/events.js';
import { sum } from '../statistics.js';
import { pointsBetween, timelineOf } from '../timeline.js';
import { type Logged, loggedOf, spanOfLine } from './logged.js';
import { FULL_KV, type GaugeFacts, gaugeFactsOf, highest, type Queue, restartsOf, slotsAdvice } from './queues.js';

/** A wait that a user notices. */
export const LONG_QUEUE_MS = 1000;
/** A shorter wait at the limit of slots is the usual turnover. */
const LASTING_SLOTS_MS = 3000;
/** With slots free, requests wait for a while whenever several prompts come together. */
const LASTING_COMPUTE_MS = 20_000;
/** Fewer may be waiting only for the next step. */
const DEEP_WAITING = 4;
/** Fewer samples are dumps: they show a state, and not its course. */
export const MIN_SERIES = 3;
/** Fewer preemptions for each finished request are stray ones. */
const PREEMPTED_SHARE = 0.01;
/** A rate this far under the capacity leaves room for uneven arrivals. */
const SAFE_LOAD = 0.8;

export interface QueueFacts {
  variant: 'queue';
  gauges?: GaugeFacts;
  /** Absent where something else ran out. */
  slots?: number;
  /** Means over the requests that the server timed. */
  timed?: { queueMs: number; ttftMs?: number; sinceStart: boolean };
  /** The time that the samples cover. */
  recordMs?: number;
}

export interface CacheFacts extends Pick<QueueFacts, 'gauges' | 'recordMs'> {
  variant: 'cache';
  counted?: { preemptions: number; finished: number; sinceStart: boolean };
  logged?: Logged;
  kvCacheTokens?: number;
}

function recordMsOf({ timeline: { points, intervalMs } }: Evidence): number | undefined {
  return intervalMs && (points.at(-1)?.atMs ?? 0) - (points[0]?.atMs ?? 0);
}

/** Dumps with no times have an order, and no span. */
const timedSpan = (span: Span, { run }: Evidence): Span | undefined =>
  run.samples?.some(({ untimed }) => untimed) || run.log?.unaligned ? undefined : span;

/** What a test can do to send less. An app's load is not of our choosing. */
export function lessLoad({ run: { setup }, metrics }: Evidence, slots?: number): Action[] {
  const served = metrics.request_throughput ?? 0;
  // The rate of a multi-turn run counts conversations, and its throughput turns.
  if (setup.requestRate && served && served < setup.requestRate && setup.thinkMs === undefined)
    return [{ on: 'client', setting: '--request-rate', value: Number((SAFE_LOAD * served).toPrecision(2)) }];
  // Where others filled the slots, the test may already send fewer than there are.
  const isLess = slots && setup.planned && slots < (setup.maxConcurrency ?? Infinity);
  return isLess ? [{ on: 'client', setting: '--max-concurrency', value: slots }] : [];
}

/** A context that is divided among the slots must grow with them. Empty where the cache has no room. */
export function moreSlots(server: ServerFacts, slots: number | undefined): Action[] {
  // Several engines may share one setting, so that the count for one of them would lower it.
  if (slots === undefined || slots <= (server.maxNumSeqs ?? 0)) return [];
  const context = actionOf(server, 'context', server.maxModelLen && server.maxModelLen * slots);
  return [actionOf(server, 'running', slots), ...(dialectOf(server).contextIsShared ? [context] : [])];
}

function isLasting({ points, limit, fromMs, toMs }: Queue): boolean {
  if (limit === 'slots') return points.length > 1 && toMs - fromMs >= LASTING_SLOTS_MS;
  return (
    points.length >= MIN_SERIES && toMs - fromMs >= LASTING_COMPUTE_MS && highest(points, 'waiting') >= DEEP_WAITING
  );
}

const isDeep = ({ points }: Queue): boolean =>
  highest(points, 'waiting') >= Math.max(DEEP_WAITING, highest(points, 'running') / 2);

function queueCase(queues: Queue[], span: Span, timed: QueueFacts['timed'], evidence: Evidence): Case<QueueFacts> {
  const { timeline, run } = evidence;
  const capped = queues.flatMap(({ limit, points }) => (limit === 'slots' ? points : []));
  const slots = highest(capped, 'running') || undefined;
  const points = pointsBetween(timeline, span.fromMs, span.toMs);
  const isSpare =
    points.some(({ kvUsage, running }) => kvUsage !== undefined && running) &&
    highest(points, 'kvUsage') < FULL_KV &&
    !points.some(({ preemptions }) => preemptions) &&
    !(timeline.change.sinceStart && timeline.change.counters.preemptions);
  const isLong = queues.some(isLasting);
  // A burst or a slow start leaves a short mean wait, and a series of gauges would have shown a lasting one.
  const isTimed = timed && (timeline.points.length < MIN_SERIES || timed.queueMs >= LASTING_SLOTS_MS);
  const gauges = queues.length > 0 ? gaugeFactsOf(queues, timeline) : undefined;
  const server = serverAt(run, points[0]?.atMs ?? span.toMs);
  return {
    cause: 'queue-overload',
    confidence: isLong && isSpare && slots ? 'confirmed' : isTimed || isLong ? 'likely' : 'possible',
    facts: { variant: 'queue', gauges, slots, timed, recordMs: recordMsOf(evidence) },
    span: timedSpan(span, evidence),
    actions: [...moreSlots(server, slots && slotsAdvice(slots, capped)), ...lessLoad(evidence, slots)],
    ruledOut: isSpare ? ['kv-cache-pressure'] : [],
  };
}

/** The server's own timing of its queue, where that is long and most of the TTFT. */
function timedOf({ histograms: { queueMs: queue, ttftMs: ttft }, sinceStart }: Evidence['timeline']['change']) {
  const [queueMs = 0, ttftMs] = [queue, ttft].map((one) => (one?.count ? one.sum / one.count : undefined));
  return queueMs >= Math.max(LONG_QUEUE_MS, (ttftMs ?? 0) / 2) ? { queueMs, ttftMs, sinceStart } : undefined;
}

/** How the server's totals moved over a span, or since its start where one sample is all there is. */
function changeDuring({ fromMs, toMs }: Span, { run, timeline: { change, intervalMs = Infinity } }: Evidence) {
  if (change.sinceStart) return change;
  const own = timelineOf(run.samples?.filter(({ atMs }) => atMs >= fromMs - intervalMs && atMs <= toMs + intervalMs));
  return own.change.sinceStart ? timelineOf([]).change : own.change;
}

/** Between two samples, a histogram gained values whose mean is at least `leastMs`. A span reaches back by that mean. */
export function slowStepsOf({ run, timeline }: Evidence, name: 'queueMs' | 'ttftMs', leastMs: number): Span[] {
  const startMs = timeline.points[0]?.atMs ?? 0;
  const last = new Map<string | undefined, { count: number; sum: number }>();
  return (run.samples ?? []).flatMap(({ atMs, engine, histograms }) => {
    const [before, now] = [last.get(engine), histograms?.[name]];
    if (now === undefined) return [];
    last.set(engine, now);
    const from = before ?? (timeline.change.sinceStart ? { count: 0, sum: 0 } : now);
    const meanMs = now.count > from.count ? (now.sum - from.sum) / (now.count - from.count) : 0;
    return meanMs >= leastMs ? { fromMs: Math.max(startMs, atMs - meanMs), toMs: atMs } : [];
  });
}

export function overloads(evidence: Evidence, all: readonly Queue[]): Case<QueueFacts>[] {
  const { timeline, run } = evidence;
  const isDump = timeline.points.length < MIN_SERIES;
  const breaks = { breaksMs: restartsOf(timeline, run) };
  const queues = all.filter((queue) => queue.limit !== 'cache' && (isLasting(queue) || (isDump && isDeep(queue))));
  const timed = timedOf(timeline.change);
  if (isDump && queues.length > 0) return [queueCase(queues, spanOver(queues), timed, evidence)];
  if (queues.length > 0)
    return episodesOf(queues, (queue) => queue, breaks).map((own) =>
      queueCase(own, spanOver(own), undefined, evidence),
    );
  // The gauges missed it, and the histogram does not say what ran out.
  if (!timed || timeline.change.counters.preemptions || all.some(({ limit }) => limit === 'cache')) return [];
  return episodesOf(slowStepsOf(evidence, 'queueMs', LONG_QUEUE_MS), (step) => step, breaks).flatMap((steps) => {
    const own = timedOf(changeDuring(spanOver(steps), evidence));
    return own ? queueCase([], spanOver(steps), own, evidence) : [];
  });
}

type Sign = Span & { queue?: Queue; event?: ServerEvent };

/** High usage with nothing waiting is harmless, and so are one sample of a long log and a stray preemption. */
function shortageOf(signs: Sign[], evidence: Evidence): Case<CacheFacts> | [] {
  const { timeline, run } = evidence;
  const span = spanOver(signs);
  const queues = signs.flatMap(({ queue }) => queue ?? []);
  const queued = queues.flatMap(({ points }) => points);
  const isSeen = queued.length > 0 && queued.length >= Math.min(2, timeline.points.length);
  const { counters, sinceStart } = changeDuring(span, evidence);
  const { preemptions = 0 } = counters;
  const finished = sum(Object.values(counters.finished ?? {}));
  const isPreempting = preemptions > 1 && preemptions >= PREEMPTED_SHARE * finished;
  const logged = loggedOf(signs.flatMap(({ event }) => event ?? []));
  if (!isSeen && !isPreempting && !logged) return [];
  const isFull = queued.length > 1 && highest(queued, 'kvUsage') >= FULL_KV;
  const server = serverAt(run, span.toMs);
  return {
    cause: 'kv-cache-pressure',
    confidence: (isPreempting && !sinceStart) || isFull || (logged?.count ?? 0) > 1 ? 'confirmed' : 'likely',
    facts: {
      variant: 'cache',
      gauges: isSeen ? gaugeFactsOf(queues, timeline) : undefined,
      counted: preemptions > 0 ? { preemptions, finished, sinceStart } : undefined,
      logged,
      kvCacheTokens: server.kvCacheTokens,
      recordMs: recordMsOf(evidence),
    },
    span: timedSpan(span, evidence),
    actions: dialectOf(server).remedies.moreCache[0],
  };
}

export function shortages(evidence: Evidence, all: readonly Queue[]): Case<CacheFacts>[] {
  const { timeline, run } = evidence;
  const { counters, sinceStart } = timeline.change;
  const signs: Sign[] = [
    ...all.flatMap((queue) => (queue.limit === 'cache' ? { fromMs: queue.fromMs, toMs: queue.toMs, queue } : [])),
    ...timeline.points.flatMap(({ atMs, sinceMs = atMs, preemptions = sinceStart && counters.preemptions }) =>
      preemptions ? { fromMs: sinceMs, toMs: atMs } : [],
    ),
    ...duringRun(eventsOf(run, 'preempted'), run).map((event) => ({ ...spanOfLine(event), event })),
  ];
  const episodes = episodesOf(signs, (sign) => sign, { breaksMs: restartsOf(timeline, run) });
  return episodes.flatMap((own) => shortageOf(own, evidence));
}
