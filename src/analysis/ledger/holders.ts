// What held a request before its first token, from the best evidence there is.
import { dialectOf } from '../../dialects/index.js';
import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import type { Handover } from '../model/slots.js';
import { firstMsOf, NOISE_MS, sentMsOf, waitMsOf } from '../model/traffic.js';
import { FULL_KV, highest } from '../sampled/queues.js';
import { countUntil, rangeOf } from '../sorted.js';
import type { Point } from '../timeline.js';
import type { Backlog } from './backlogs.js';
import { type Delay, lengthMsOf } from './entry.js';
import type { Freeze } from './freezes.js';
import type { Prompts } from './prompts.js';
import type { Replica } from './replica.js';

/** Parsing, tokenizing and a distant network all take some time. */
export const SLOW_FRONT_MS = 500;
/** A request is taken in between steps, so a slow engine adds a few of its own before its clock starts. */
const INTAKE_STEPS = 8;
/** In this many readings in a row, a queue for prefill is no passing moment. */
const LASTING_READINGS = 4;
/** Some of a full pool's connections are always between requests. */
const FULL_POOL = 0.9;

export interface Scenes {
  prompts: Prompts;
  freezes: Freeze[];
  backlogs: Backlog[];
  /** The server's silence before its very first token, beyond what its first prompts cost. */
  cold?: Span;
  seemsToPreempt: boolean;
}

const heldAt = ({ running = 0, waiting = 0 }: Point): number => running + waiting;

export type Held = Pick<Delay, 'holder' | 'source' | 'by'> & { lostMs?: number };

/** Where the time was spent, by the server's totals for the run: in its queue, in its front end, or on the way to it. */
function totalsOf({ traffic: { streams, inFlightAt, endsMs }, model, witnesses: { ttft, queues, inside } }: Replica) {
  const busy = inside({ fromMs: streams[0] ? sentMsOf(streams[0]) : 0, toMs: endsMs.at(-1) ?? 0 }).filter(heldAt);
  const [, top] = rangeOf(busy, heldAt);
  const flat = busy.filter(
    (point) => heldAt(point) >= FULL_POOL * top && top < FULL_POOL ** 2 * inFlightAt(point.atMs),
  );
  let [waitedMs, lateMs] = [0, 0];
  for (const stream of streams) {
    const ownLateMs = waitMsOf(stream) - model.promptMsOf(stream);
    waitedMs += waitMsOf(stream);
    if (ownLateMs >= NOISE_MS) lateMs += ownLateMs;
  }
  const { count = 0, meanMs = Infinity, queueMs = Infinity, frontMs = 0 } = ttft ?? {};
  const { slots } = model;
  return {
    frontShare: frontMs >= Math.max(SLOW_FRONT_MS, meanMs / 2) ? frontMs / meanMs : 0,
    frontHoldsMs: ttft && count * (ttft.frontMs ?? meanMs),
    barelyQueued: count * queueMs < lateMs / 4,
    // The server's count stayed flat, and well under the client's.
    isCapped: flat.length > 2 && flat.length >= busy.length / 3,
    wasInside: ttft && count * meanMs > waitedMs / 2,
    // A server that queued behind its stated slots got more than that at once, so no client capped them there.
    // An empty reading then proves little: llama.cpp answers after its step, and can miss those that came meanwhile.
    slotsShown: slots?.isStated && queues.some(({ points }) => highest(points, 'running') === slots.count),
  };
}

export interface Holders {
  cold?: Span;
  /** The end of another request that let it in. */
  handoverOf(request: RequestRecord): Handover | undefined;
  /** The server's front end, by the server's own times. */
  frontOf(request: RequestRecord, waitMs: number): Held | undefined;
  /** Of a wait beyond the request's own prefill. */
  holderOf(request: RequestRecord, span: Span): Held | undefined;
}

export function holdersOf(replica: Replica, scenes: Scenes): Holders {
  const { traffic, model, witnesses, server } = replica;
  const { backlogs } = scenes;
  const dialect = dialectOf(server);
  const totals = totalsOf(replica);
  const handoverOf = (request: RequestRecord) =>
    model.slots?.isSure && !traffic.cameWhole(request) ? model.slots.handoverOf(request) : undefined;
  const firstEndMs = traffic.endsMs[0] ?? -Infinity;

  /** The time outside queue and prefill, where the server's own times show it. It needs no quick request to compare. */
  function frontOf({ serverTimings: { queueMs, prefillMs } = {} }: RequestRecord, waitMs: number): Held | undefined {
    const isTimed = queueMs !== undefined && prefillMs !== undefined;
    const lostMs = isTimed ? waitMs - queueMs - prefillMs : waitMs * totals.frontShare;
    if (lostMs < Math.max(SLOW_FRONT_MS, INTAKE_STEPS * model.usualPaceMs)) return undefined;
    // Time that the server's own TTFT does not hold was lost on the way to it.
    if (lostMs > 2 * (totals.frontHoldsMs ?? Infinity)) return undefined;
    return { holder: 'front', source: isTimed ? 'timings' : 'metrics', lostMs };
  }

  // A front end that holds up the last request as it did the first did not only start cold.
  const ends = [traffic.streams[0], traffic.streams.at(-1)];
  const cold = ends.every((stream) => stream && frontOf(stream, waitMsOf(stream))) ? undefined : scenes.cold;

  /** It was not in the server's queue. */
  function outside(request: RequestRecord, span: Span, source: Delay['source']): Held | undefined {
    const handover = (model.slots?.isSure || totals.wasInside === false) && model.slots?.handoverOf(request);
    if (handover && !totals.wasInside) return { holder: 'pool', source, by: [handover.freedBy] };
    const [point] = witnesses.inside(span).filter(({ running }) => running !== undefined);
    const isAbsent = point && heldAt(point) < traffic.inFlightAt(point.atMs);
    // A pool that serves in no order shows only in the counts.
    if (totals.isCapped && totals.wasInside === false) return { holder: 'pool', source: 'metrics' };
    if (lengthMsOf(span) > 2 * (totals.frontHoldsMs ?? Infinity)) return undefined;
    const front = frontOf(request, firstMsOf(request) - sentMsOf(request));
    if (front || source === 'timings' || lengthMsOf(span) < SLOW_FRONT_MS) return front;
    if (point ? isAbsent && point.generationTokensPerSecond : totals.frontHoldsMs)
      return { holder: 'front', source: 'metrics' };
    return !point && dialect.servesInOrder && traffic.wasOvertaken(request) ? { holder: 'front', source } : undefined;
  }

  function holderOf(request: RequestRecord, span: Span): Held | undefined {
    const timedMs = request.serverTimings?.queueMs;
    const queue = witnesses.queueDuring(span);
    const isWhole = traffic.cameWhole(request);
    const handover = handoverOf(request);
    const wasRead = witnesses.inside(span).some(({ waiting }) => waiting !== undefined);
    const source = timedMs !== undefined ? 'timings' : queue || wasRead || totals.barelyQueued ? 'metrics' : 'client';
    const held = { source, lostMs: timedMs, by: handover && [handover.freedBy] } as const;
    const { headersMs = -Infinity } = request;
    const reachedLate =
      server.kind &&
      dialect.sendsHeadersBeforeQueue &&
      headersMs > span.toMs - NOISE_MS / 2 &&
      headersMs < firstMsOf(request) - 2;
    const isOutside =
      timedMs === undefined
        ? totals.barelyQueued || (!queue && ((wasRead && !(handover && totals.slotsShown)) || reachedLate))
        : timedMs < lengthMsOf(span) / 4;
    if (isOutside) return isWhole && timedMs === undefined ? undefined : outside(request, span, source);
    if (timedMs === undefined && !handover && !isWhole && traffic.wasOvertaken(request))
      return queue ? undefined : outside(request, span, source);
    const isCacheShort =
      !model.slots?.isStated &&
      (scenes.seemsToPreempt || witnesses.around(span).some((one) => one.preemptions || (one.kvUsage ?? 0) >= FULL_KV));
    if (queue?.limit === 'cache' || (handover && isCacheShort && !queue)) return { holder: 'cache', ...held };
    if (handover) return { holder: 'slots', ...held };
    const backlog = backlogs[countUntil(backlogs, ({ toMs }) => toMs >= span.toMs)];
    const isBacklog = backlog !== undefined && backlog.fromMs <= span.fromMs;
    // Until some request has ended, no slot or block has changed hands: the test's own burst waits for its prefill.
    if (firstMsOf(request) < firstEndMs && !isBacklog) return undefined;
    if (queue?.limit === 'slots' && model.slots?.isSure !== false) return { holder: 'slots', ...held };
    if (isCacheShort && !isWhole) return { holder: 'cache', ...held };
    const isLasting = (queue?.points.length ?? 0) >= LASTING_READINGS && span.fromMs > firstEndMs;
    return isBacklog || isLasting ? { holder: 'compute', ...held } : undefined;
  }

  return { cold, handoverOf, frontOf, holderOf };
}
