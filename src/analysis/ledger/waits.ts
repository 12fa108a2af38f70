import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import { NOISE_MS, PREFILL_SLACK, STAMP_MS, sentMsOf } from '../model/traffic.js';
import { countUpTo } from '../sorted.js';
import { type Delay, lengthMsOf } from './entry.js';
import { frozenDuring } from './freezes.js';
import { type Held, holdersOf, type Scenes } from './holders.js';
import type { Replica } from './replica.js';

export interface Waited {
  queueMs: number;
  prefillMs: number;
  /** Its own prompt's part of the wait. */
  ownMs: number;
  /** Lost while the client itself was not reading. */
  unreadMs: number;
  delays: Delay[];
}

/** These are no part of the engine's queue or prefill, as far as is known. */
const OUTSIDE: Delay['holder'][] = ['front', 'pool', 'wait'];

export function waitReaderOf(replica: Replica, scenes: Scenes): (request: RequestRecord, firstMs: number) => Waited {
  const { traffic, model, witnesses } = replica;
  const { prompts } = scenes;
  const { cold, handoverOf, frontOf, holderOf } = holdersOf(replica, scenes);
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
    const pausedMs = leftMs < NOISE_MS / 2 ? 0 : witnesses.clientPausedUntil(firstMs);
    const unreadMs = Math.min(leftMs, pausedMs);
    leftMs -= unreadMs;
    const front = frontOf(request, firstMs - sentMs - unreadMs);
    if (cold && sentMs < cold.toMs) take({ fromMs: sentMs, toMs: cold.toMs }, { holder: 'cold', source: 'client' });
    const frozen = leftMs < NOISE_MS ? undefined : frozenDuring(scenes.freezes, wait);
    if (frozen) take(frozen, { holder: 'freeze', source: 'client' });

    const freedMs = handoverOf(request)?.freedMs;
    const late = { fromMs: sentMs, toMs: Math.min(freedMs ?? Infinity, firstMs - costMs) };
    const held = leftMs < NOISE_MS ? undefined : holderOf(request, late);
    const blockers = held || leftMs < NOISE_MS || traffic.cameWhole(request) ? [] : prompts.longOver(late, request);
    const isBurst = sentMs < (traffic.firstsMs[0] ?? 0) && firstMs < (traffic.endsMs[0] ?? 0);
    if (held) take(late, held);
    else if (blockers.length > 0 && !isBurst) take(late, { holder: 'long-prefill', source: 'client', by: blockers });
    else if (front && delays.length === 0) take(late, front);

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
