// Requests that something held before their first token.
import type { ConnectionCapFacts } from '../../../analysis/slow/client-connection-cap.js';
import type { ColdStartFacts } from '../../../analysis/slow/cold-start.js';
import type { FrontendFacts } from '../../../analysis/slow/frontend-bottleneck.js';
import type { KvCacheFacts } from '../../../analysis/slow/kv-cache-pressure.js';
import type { QueueFacts } from '../../../analysis/slow/queue-overload.js';
import { actionOf, spell } from '../../../dialects/actions.js';
import { duration, plural, span, whole } from '../phrases.js';
import {
  cacheFix,
  compilationSentence,
  frontFix,
  frontSentence,
  gaugeSentences,
  preemptionSentence,
  queueFix,
  queueTitle,
} from '../sampled-gauges.js';
import { askingMetrics, mayHaveMedia, slowWords, typicalOf } from './loss.js';

export const queueOverload = slowWords<QueueFacts>(
  'waiting in the queue',
  'Requests wait with KV cache to spare: running sits at its limit, first tokens come as other requests end, or TTFT rises with send time.',
  ({ facts: { slots, gauges, backlog, ...facts }, actions = [] }, voice) => ({
    title: queueTitle(slots),
    evidence: [
      `${facts.isTimed ? 'The server timed the wait in its queue at' : 'The wait was'} ${typicalOf(facts.loss)}.`,
      facts.handedOver > 0 &&
        `${whole(facts.handedOver)} began just as another request ended${slots ? `, with ${whole(slots)} streaming at a time` : ''}.`,
      facts.isStatedLimit && `That is the server's limit, ${spell(actionOf(voice.run.server, 'running', slots))}.`,
      ...(gauges ? gaugeSentences(gauges, voice) : []),
      backlog &&
        `Requests came at ${backlog.offeredPerSecond.toFixed(1)} a second and were served at ${backlog.servedPerSecond.toFixed(1)}, so ${voice.ttft} rose from ${duration(backlog.earlyMs)} to ${duration(backlog.lateMs)}.`,
      !facts.hasSpareCache &&
        `A full KV cache makes the same queue${askingMetrics(voice.run, ": the server's /metrics would tell") || ', and nothing here rules one out'}.`,
    ],
    fix: queueFix(actions, slots),
  }),
);

export const kvCachePressure = slowWords<KvCacheFacts>(
  'the KV cache was full',
  'Requests wait while the KV cache is full, or single streams pause as the preemption counter rises.',
  ({ facts: { waits, pauses, preemptions, logged, gauges, kvCacheTokens }, confidence }, voice) => ({
    evidence: [
      waits && `${plural(waits.requests, 'request')} waited ${span(waits.lostMs, duration)} to start.`,
      pauses &&
        `${plural(pauses.requests, 'stream')} paused in mid-answer for ${span(pauses.lostMs, duration)}, while the engine ran on.`,
      confidence === 'possible' &&
        `Paused streams resumed as others ended, as preempted ones do.${askingMetrics(voice.run, " The server's /metrics would settle it.")}`,
      ...(gauges ? gaugeSentences(gauges, voice) : []),
      preemptions ? `The server counted ${plural(preemptions, 'preemption')}.` : false,
      logged && preemptionSentence(logged, voice),
      kvCacheTokens !== undefined && `Its cache holds ${whole(kvCacheTokens)} tokens.`,
    ],
    fix: cacheFix(voice),
  }),
);

export const clientConnectionCap = slowWords<ConnectionCapFacts>(
  'a connection limit before the server',
  'First tokens come as other requests end, yet the server has no queue: running and waiting stay flat below the load sent.',
  ({ facts: { connections, handedOver, inFlight, isShown, loss } }, { isApp, run }) => ({
    title: `only ${plural(connections, 'request')} at a time reached the server`,
    evidence: [
      `The wait was ${typicalOf(loss)}.`,
      handedOver > 0 && `${whole(handedOver)} began just as another request ended.`,
      inFlight !== undefined &&
        `The server held at most ${whole(connections)}, running or waiting, while about ${whole(inFlight)} were in flight.`,
      isShown
        ? "The server's own queue did not hold them."
        : `Their headers came only then, though the server sends headers before it queues a request.${askingMetrics(run, " The server's /metrics would settle it.")}`,
    ],
    fix: `raise the connection limit of ${isApp ? '' : 'the client and of '}any proxy or router before the server, or connect directly.`,
  }),
);

export const frontendBottleneck = slowWords<FrontendFacts>(
  'held up before the engine',
  'TTFT is far above queue time plus prefill time, or the engine counts fewer requests than are in flight.',
  ({ facts: { isTimed, server, wasOvertaken, loss }, confidence, actions = [] }, voice) => ({
    evidence: [
      `${isTimed ? "Beyond the server's queue and prefill times, the" : 'The'} wait was ${typicalOf(loss)}.`,
      server && frontSentence(server, voice),
      !isTimed &&
        !server &&
        confidence !== 'possible' &&
        'Meanwhile the engine ran with no queue, and counted fewer requests than were in flight.',
      wasOvertaken && 'Requests sent later were served first.',
      !server &&
        `A proxy or the network can do the same${askingMetrics(voice.run, ": the TTFT histogram in the server's /metrics would tell")}.`,
    ],
    fix: frontFix(actions, mayHaveMedia(voice)),
  }),
);

export const coldStart = slowWords<ColdStartFacts>(
  'a cold start',
  'The first request or wave waits long for any token at all, and later ones at the same load do not.',
  ({ facts: { silentMs, ttftMs, usualTtftMs, mayBeCache, compilations, loss }, actions = [] }, voice) => ({
    evidence: [
      `The server gave no ${voice.isPooling ? 'answer' : 'token'} at all for the first ${duration(silentMs + usualTtftMs)}.`,
      `The ${plural(loss.requests, 'request')} sent by then waited ${span(ttftMs, duration)}, and later ones about ${duration(usualTtftMs)}.`,
      mayBeCache && 'The prompts are identical, so the prefix cache may be all that sped up the later ones.',
      compilations && compilationSentence(compilations, voice),
    ],
    fix: `warm up at the same shapes and concurrency${actions.length > 0 ? `: ${spell(...actions)}` : ' before the server takes traffic'}.`,
  }),
);
