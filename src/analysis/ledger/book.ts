// One replica's part of the ledger. An entry is worked out when asked for, so a million requests hold no entries.
import { digestOf } from '../../record/digest.js';
import { inputTokensOf, outputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { firstMsOf, lastMsOf, NOISE_MS, PREFILL_SLACK, sentMsOf } from '../model/traffic.js';
import { isPaced } from '../send-delays.js';
import { middleOf } from '../sorted.js';
import { backlogsOf } from './backlogs.js';
import { coldOf } from './cold.js';
import type { Delay, Entry, Peers } from './entry.js';
import { freezesOf } from './freezes.js';
import type { Scenes } from './holders.js';
import { dueTokensOf, type Norm, normFinderOf, runawayOf } from './lengths.js';
import { paceReaderOf, SLOWER_TIMES } from './pace.js';
import { pauseReaderOf } from './pauses.js';
import { promptsOf } from './prompts.js';
import type { Replica } from './replica.js';
import { overdueOf } from './unanswered.js';
import { waitReaderOf } from './waits.js';

export interface Book extends Replica, Scenes {
  /** Absent for a request that has shown no token, unless it is overdue. */
  entryOf(request: RequestRecord): Entry | undefined;
}

const NO_EXCESS = { client_wait: 0, connect: 0, queue: 0, prefill: 0, extra_tokens: 0, slower_pace: 0, stalls: 0 };
const NOT_PAUSED = { delays: [], unreadMs: 0, batchingMs: 0 };

function peersOf(norm: Norm, outputTokens: number, ttftMs: number, paceMs: number): Peers {
  const { count, twins, inputTokens, uncutTokens } = norm;
  const tookMs = ttftMs + paceMs * Math.max(0, outputTokens - 1);
  return { count, identical: twins.length > 0, inputTokens, outputTokens, uncutTokens, ttftMs, paceMs, tookMs };
}

export function bookOf(replica: Replica): Book {
  const { traffic, model, setup } = replica;
  /** An answer that came whole shows one time. The server's timings cut it in two, or else the usual pace does. */
  const firstOf = (request: RequestRecord): number => {
    if (!traffic.cameWhole(request)) return firstMsOf(request);
    const decodeMs = request.serverTimings?.decodeMs ?? model.usualPaceMs * (outputTokensOf(request) - 1);
    return Math.max(sentMsOf(request), lastMsOf(request) - decodeMs);
  };
  const prompts = promptsOf(replica);
  const freezes = freezesOf(replica, prompts);
  const pausesOf = pauseReaderOf(replica, prompts, freezes);
  const cold = coldOf(replica, firstOf);
  const scenes = { prompts, freezes, backlogs: backlogsOf(replica), cold, seemsToPreempt: pausesOf.seemsToPreempt };
  const [waitOf, paceOf, normOf] = [waitReaderOf(replica, scenes), paceReaderOf(replica), normFinderOf(replica)];

  const twinPeers = new Map<Norm, Peers>();

  /** Identical peers as they were, with whatever slowed them all. */
  function twinsOf(norm: Norm): Peers {
    const known = twinPeers.get(norm);
    if (known) return known;
    const paceMsOf = (one: RequestRecord) => (lastMsOf(one) - firstOf(one)) / (outputTokensOf(one) - 1) || undefined;
    const ttftMs = middleOf(norm.twins, (twin) => firstOf(twin) - sentMsOf(twin)) ?? 0;
    const peers = peersOf(norm, norm.outputTokens ?? 0, ttftMs, middleOf(norm.twins, paceMsOf) ?? 0);
    twinPeers.set(norm, peers);
    return peers;
  }

  function unansweredOf(request: RequestRecord, norm: Norm): Entry | undefined {
    const delay = overdueOf(replica, request, norm.twins);
    if (!delay) return undefined;
    const excessMs = { ...NO_EXCESS, [delay.part]: delay.lostMs };
    return { request, queueMs: 0, prefillMs: 0, decodeMs: 0, peers: twinsOf(norm), excessMs, delays: [delay] };
  }

  function entryOf(request: RequestRecord): Entry | undefined {
    const norm = normOf(request);
    const { startMs = 0, dueMs = startMs, firstTokenMs, serverTimings } = request;
    if (firstTokenMs === undefined) return unansweredOf(request, norm);
    const [sentMs, firstMs, lastMs] = [sentMsOf(request), firstOf(request), lastMsOf(request)];
    const isWhole = traffic.cameWhole(request);
    const isBlind = isWhole && serverTimings?.decodeMs === undefined;
    const waited = waitOf(request, firstMs);
    const paused = isWhole || digestOf(request).pauses.length === 0 ? NOT_PAUSED : pausesOf(request);
    const delays: Delay[] = [...waited.delays, ...paused.delays];
    const add = (holder: Delay['holder'], part: Delay['part'], lostMs: number, fromMs: number, toMs: number) =>
      delays.push({
        holder,
        part,
        lostMs,
        fromMs,
        toMs,
        source: part === 'prefill' && serverTimings?.prefillMs ? 'timings' : 'client',
      });

    const tokens = outputTokensOf(request);
    const steps = Math.max(1, tokens - 1);
    const stalledMs = paused.delays.reduce((totalMs, { lostMs }) => totalMs + lostMs, 0);
    const paceMs = (lastMs - firstMs - stalledMs - paused.unreadMs) / steps;
    const batchingMs = paused.batchingMs / steps;
    const paced = isWhole || tokens < 2 ? { dueMs: paceMs } : paceOf(request, paceMs - batchingMs);
    const isForced = setup.ignoreEos || request.ignoreEos;
    const loop = isForced ? undefined : runawayOf(request, norm);
    const dueTokens = isForced ? tokens : dueTokensOf(request, norm, loop);
    const isLooping = loop !== undefined || request.finishReason === 'repetition';
    // A prompt within the run's range is compared with prompts of its own size.
    const isLongPrompt = (inputTokensOf(request) ?? 0) > norm.inputFence;
    const usualPromptMs = model.prefill.fixedMs + model.prefill.tokenMs * (norm.inputTokens ?? 0);
    const promptMs = model.promptMsOf(request);
    const sizedMs = waited.ownMs <= PREFILL_SLACK * promptMs ? waited.ownMs : promptMs;
    const ttftMs = isLongPrompt ? Math.min(sizedMs, usualPromptMs) : sizedMs;
    const isTwins = norm.twins.length > 0 && dueTokens === norm.outputTokens && dueTokens !== tokens;
    const own = isTwins ? twinsOf(norm) : peersOf(norm, dueTokens, ttftMs, paced.dueMs + batchingMs);
    // A loop that is measured from its own start has no peers.
    const peers = isLooping && dueTokens !== norm.outputTokens ? { ...own, count: 0, identical: false } : own;

    // Extra tokens cost no more than they took: a long answer often speeds up once it runs alone.
    const extraMs = (tokens - dueTokens) * Math.min(peers.paceMs, paceMs);
    const slowerMs = paceMs * steps - extraMs - (peers.tookMs - peers.ttftMs);
    const beyondMs = firstMs - sentMs - waited.unreadMs - peers.ttftMs;
    const prefillMs = Math.max(0, Math.min(beyondMs, waited.ownMs - peers.ttftMs));
    if (sentMs - startMs >= NOISE_MS) add('connect', 'connect', sentMs - startMs, startMs, sentMs);
    if (isLongPrompt) add('prompt', 'prefill', prefillMs, firstMs - waited.ownMs, firstMs);
    if (isLooping || tokens > dueTokens) add(isLooping ? 'loop' : 'length', 'extra_tokens', extraMs, firstMs, lastMs);
    // A long answer's context is long by itself, and that is no second cause.
    if (paced.holder && !(paced.holder === 'context' && tokens > dueTokens))
      add(paced.holder, 'slower_pace', slowerMs, firstMs, lastMs);

    // Nothing shows that an answer that came whole ever waited.
    const unseen = isBlind ? delays.findIndex(({ holder }) => holder === 'wait') : -1;
    const unseenMs = unseen < 0 ? 0 : (delays.splice(unseen, 1)[0] as Delay).lostMs;
    if (unseenMs > SLOWER_TIMES * (peers.tookMs + extraMs)) add('whole', 'slower_pace', unseenMs, sentMs, lastMs);
    return {
      request,
      queueMs: waited.queueMs,
      prefillMs: waited.prefillMs,
      decodeMs: serverTimings?.decodeMs ?? lastMs - firstMs,
      peers,
      excessMs: {
        // With no rate every request is due at once, and waiting for a slot is the plan.
        client_wait: (isPaced(setup) ? Math.max(0, startMs - dueMs) : 0) + waited.unreadMs + paused.unreadMs,
        connect: sentMs - startMs,
        queue: beyondMs - prefillMs - unseenMs,
        prefill: prefillMs,
        extra_tokens: extraMs,
        slower_pace: slowerMs + unseenMs,
        stalls: stalledMs,
      },
      delays,
      paceMs: isBlind || tokens < 2 ? undefined : paceMs,
    };
  }

  return { ...replica, ...scenes, entryOf };
}
