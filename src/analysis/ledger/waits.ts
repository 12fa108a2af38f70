// The time before a first token: how much was the request's own prefill, and what held it for the rest.
import { dialectOf } from '../../dialects/index.js';
import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import { PREFILL_SLACK } from '../model/prefill.js';
import { firstMsOf, NOISE_MS, STAMP_MS, sentMsOf, waitMsOf } from '../model/traffic.js';
import { FULL_KV, highest } from '../sampled/queues.js';
import { countUntil, countUpTo, rangeOf } from '../sorted.js';
import type { Point } from '../timeline.js';
import type { Backlog } from './backlogs.js';
import { type Delay, lengthMsOf } from './entry.js';
import { type Freeze, frozenDuring } from './freezes.js';
import type { Prompts } from './prompts.js';
import type { Replica } from './replica.js';

/** Parsing, tokenizing and a distant network all take some time. */
const SLOW_FRONT_MS = 500;
/** A request is taken in between steps, so a slow engine adds a few of its own before its clock starts. */
const INTAKE_STEPS = 8;
/** In this many readings in a row, a queue for prefill is no passing moment. */
const LASTING_READINGS = 4;
/** Some of a full pool's connections are always between requests. */
const FULL_POOL = 0.9;

export interface Waited {
  queueMs: number;
  prefillMs: number;
  /** Its own prompt's part of the wait. */
  ownMs: number;
  /** Lost while the client itself was not reading. */
  unreadMs: number;
  delays: Delay[];
}

export interface Scenes {
  prompts: Prompts;
  freezes: Freeze[];
  backlogs: Backlog[];
  /** The server's silence before its very first token, beyond what its first prompts cost. */
  cold?: Span;
  seemsToPreempt: boolean;
}

/** These are no part of the engine's queue or prefill, as far as is known. */
const OUTSIDE: Delay['holder'][] = ['front', 'pool', 'wait'];

const heldAt = ({ running = 0, waiting = 0 }: Point): number => running + waiting;

type Held = Pick<Delay, 'holder' | 'source' | 'by'> & { lostMs?: number };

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

export function waitReaderOf(replica: Replica, scenes: Scenes): (request: RequestRecord, firstMs: number) => Waited {
  const { traffic, model, witnesses, server } = replica;
  const { prompts, backlogs } = scenes;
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

  return (request, firstMs) => {
    const sentMs = sentMsOf(request);
    const { queueMs: timedMs, prefillMs: timedPrefillMs } = request.serverTimings ?? {};
    const costMs = Math.min(firstMs - sentMs, model.promptMsOf(request));
    const delays: Delay[] = [];
    let leftMs = firstMs - sentMs - costMs;
    const take = (span: Span, { lostMs = lengthMsOf(span), ...held }: Held): void => {
      delays.push({
        part: 'queue',
        ...span,
        ...held,
        lostMs: held.holder === 'front' ? lostMs : Math.min(lostMs, leftMs),
      });
      leftMs = Math.max(0, leftMs - lostMs);
    };
    const wait = { fromMs: sentMs, toMs: firstMs };
    // Only a pause that lasted until the first token was read can have held that token back.
    const pausedMs = leftMs < NOISE_MS / 2 ? 0 : witnesses.clientPausedMs({ fromMs: firstMs - leftMs, toMs: firstMs });
    const unreadMs = pausedMs > leftMs / 2 ? pausedMs : 0;
    leftMs -= unreadMs;
    const front = frontOf(request, firstMs - sentMs - unreadMs);
    if (cold && sentMs < cold.toMs) take({ fromMs: sentMs, toMs: cold.toMs }, { holder: 'cold', source: 'client' });
    const frozen = leftMs < NOISE_MS ? undefined : frozenDuring(scenes.freezes, wait);
    if (frozen) take(frozen, { holder: 'freeze', source: 'client' });

    const freedMs = handoverOf(request)?.freedMs;
    const late = { fromMs: sentMs, toMs: Math.min(freedMs ?? Infinity, firstMs - costMs) };
    const held = leftMs < NOISE_MS ? undefined : holderOf(request, late);
    const blockers = held || leftMs < NOISE_MS || traffic.cameWhole(request) ? [] : prompts.longOver(late, request);
    const isBurst = sentMs < (traffic.firstsMs[0] ?? 0) && firstMs < firstEndMs;
    if (held) take(late, held);
    else if (blockers.length > 0 && !isBurst) take(late, { holder: 'long-prefill', source: 'client', by: blockers });
    else if (front && delays.length === 0 && (front.lostMs ?? 0) <= 2 * (totals.frontHoldsMs ?? Infinity))
      take(late, front);

    // What is left is its own prompt at a dearer rate, the prompts ahead of it and a step or two, or else unexplained.
    const aheadUntilMs = traffic.firstsMs[countUpTo(traffic.firstsMs, firstMs - Math.max(STAMP_MS, costMs)) - 1] ?? 0;
    const aheadMs = Math.min(
      Math.max(0, aheadUntilMs - sentMs),
      PREFILL_SLACK * model.prefillMsBetween(sentMs, aheadUntilMs),
    );
    const batchMs = model.prefillMsBetween(Math.max(sentMs, aheadUntilMs), firstMs + STAMP_MS);
    const ordinaryMs = aheadMs + PREFILL_SLACK * (Math.max(costMs, batchMs) + model.usualPaceMs) - costMs;
    const isUnexplained = () => leftMs - ordinaryMs >= NOISE_MS && delays.every(({ lostMs }) => lostMs < leftMs);
    if (isUnexplained() && !held && (timedMs ?? 0) > leftMs / 2)
      take(late, { holder: model.slots?.isSure ? 'slots' : 'compute', source: 'timings', lostMs: timedMs });
    // A prompt that others had from the prefix cache may have been computed whole.
    const mostOwnMs = timedPrefillMs ?? (firstMs - sentMs <= prompts.mostMsOf(request) ? Infinity : 0);
    const ownMs = costMs + Math.max(0, Math.min(leftMs, mostOwnMs - costMs));
    if (isUnexplained()) {
      const [holder, part] =
        ownMs - costMs > leftMs / 2 ? (['prefill', 'prefill'] as const) : (['wait', 'queue'] as const);
      delays.push({
        holder,
        part,
        lostMs: leftMs - ordinaryMs,
        ...late,
        source: timedPrefillMs === undefined ? 'client' : 'timings',
      });
    }

    // The engine took it up once it had a slot and the prompts ahead were done, and then at the end of the step under way.
    const outsideMs = delays.reduce((ms, { holder, lostMs }) => ms + (OUTSIDE.includes(holder) ? lostMs : 0), unreadMs);
    const isQueued = outsideMs === 0 && (held !== undefined || aheadUntilMs - sentMs >= NOISE_MS);
    const queueMs = timedMs ?? (isQueued ? Math.max(freedMs ?? aheadUntilMs, sentMs) - sentMs : 0);
    const intakeMs = isQueued || traffic.openAt(sentMs) === 0 ? 0 : Math.min(model.usualPaceMs, firstMs - sentMs) / 2;
    return {
      queueMs,
      prefillMs: timedPrefillMs ?? Math.max(0, firstMs - sentMs - queueMs - outsideMs - intakeMs),
      ownMs,
      unreadMs,
      delays,
    };
  };
}
