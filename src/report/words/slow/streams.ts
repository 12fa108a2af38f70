// Requests that paused or slowed in mid-answer.

import type { HangFacts } from '../../../analysis/slow/engine-hang.js';
import type { InterferenceFacts } from '../../../analysis/slow/prefill-interference.js';
import type { DegradingFacts } from '../../../analysis/slow/server-degrading.js';
import type { SlowDecodeFacts } from '../../../analysis/slow/slow-decode.js';
import type { StallFacts } from '../../../analysis/slow/stream-stall.js';
import { spell } from '../../../dialects/actions.js';
import { duration, placeOf, plural, span, whole } from '../phrases.js';
import { momentOf } from '../places.js';
import { HANG_FIX, loggedHangSentences, smallerStepsFix, stillSentence } from '../sampled-gauges.js';
import type { Words } from '../voice.js';
import { askingMetrics, shareOf, slowWords } from './loss.js';

export const engineHang: Words<HangFacts> = {
  title: 'the engine hung',
  signal:
    'Every stream stops at once with no long prompt to explain it, or requests are running while the token counters stand still, or a watchdog in the log says so.',
  say({ facts: { beganMs, lastedMs, resumed, streams, silences, frozenMs, failed, still, logged } }, voice) {
    const stopped =
      streams === 1
        ? 'The one open stream stopped'
        : `${streams === 2 ? 'Both' : `All ${whole(streams)}`} open streams stopped together`;
    return {
      summary: `No token came for ${resumed ? '' : 'at least '}${duration(lastedMs)} with requests running: the engine hung`,
      title: 'the engine hung',
      evidence: [
        `It began ${momentOf(beganMs, voice.run)}${silences > 1 ? `, and was the longest of ${silences} that took ${duration(frozenMs)} in all` : ''}.`,
        `${stopped}, and no request got a token ${resumed ? 'until it was over' : 'again'}.`,
        still
          ? stillSentence(still)
          : `A stalled proxy or network looks the same${askingMetrics(voice.run, ": the token counters in the server's /metrics would tell")}.`,
        failed > 0 && `${plural(failed, 'request')} failed meanwhile.`,
        resumed && 'No prompt long enough to explain it was prefilled in that time.',
        ...(logged ? loggedHangSentences(logged, voice) : []),
      ],
      fix: HANG_FIX,
    };
  },
};

export const prefillInterference = slowWords<InterferenceFacts>(
  "held up by another request's long prompt",
  'The open streams pause together from the arrival of a long prompt until its first token.',
  (
    { facts: { paused, waited, wasShared, inSmallSteps, promptTokens, longPrompts, culprits, loss }, actions = [] },
    { run },
  ) => {
    const held = [
      paused > 0 && `${plural(paused, 'stream')} paused${wasShared ? ', several at a time' : ''}`,
      waited > 0 && `${plural(waited, 'request')} waited to start`,
    ];
    const others = longPrompts > culprits.length ? `, among ${whole(longPrompts)} long prompts` : '';
    return {
      evidence: [
        `${held.filter(Boolean).join(', and ')}: that is ${shareOf(loss)}.`,
        `Meanwhile the server was prefilling ${span(promptTokens)} tokens for ${placeOf(culprits, run)}${others}.`,
      ],
      fix: inSmallSteps
        ? 'give long prompts a server of their own. They are prefilled in small steps already, which spreads the loss and does not remove it.'
        : smallerStepsFix(actions),
    };
  },
);

export const streamStall = slowWords<StallFacts>(
  'a stall in mid-stream',
  "A few long gaps hold the lost time, and no preemption, long prefill or pause of the client's explains them.",
  ({ facts: { gaps, gapMs, paceMs, openStreams, pausedStreams, preemptedNothing, requestId, loss } }, { run }) => {
    const isShared = pausedStreams > Math.max(1, openStreams / 2);
    const suspects =
      openStreams === pausedStreams
        ? 'other traffic or a pause of the whole server'
        : 'buffering in a proxy or in an output parser';
    return {
      evidence: [
        `${plural(gaps, 'gap')} of ${span(gapMs, duration)} held ${shareOf(loss)}.`,
        `Otherwise a token took ${span(paceMs, duration)}.`,
        isShared
          ? `${plural(pausedStreams, 'stream')} paused at once, with no long prompt of this run in prefill.`
          : openStreams > pausedStreams && `${plural(openStreams - pausedStreams, 'other stream')} kept flowing.`,
        preemptedNothing && 'The server preempted nothing.',
      ],
      fix:
        (!run.log &&
          askingMetrics(run, "give Inquest the server's /metrics or log, which would show a preemption or a hang.")) ||
        `look for ${suspects}, and for request ${requestId} in the logs of any gateway${run.log ? '' : ' and of the server'}.`,
    };
  },
);

export const slowDecode = slowWords<SlowDecodeFacts>(
  'a slower pace',
  'A steadily slower pace with no long gap, which follows the number of open streams or the length of the context.',
  ({ facts, actions = [] }) => {
    const [why, fix] = {
      crowd: [
        `About ${whole(facts.sequences)} streams were open, against ${whole(facts.lightSequences)} at the quicker pace.`,
        `send fewer requests at once, serve with ${spell(...actions)}, or add replicas.`,
      ],
      context: [
        `The context held about ${whole(facts.contextTokens)} tokens, against the usual ${whole(facts.usualContextTokens)}.`,
        'shorten the context, or give long ones a server of their own.',
      ],
      pace: [
        "Neither this run's load nor the length of the context explains it.",
        'look for other traffic, a slower replica or a throttled processor.',
      ],
    }[facts.variant] as [string, string];
    const pace = `A token took ${span(facts.paceMs, duration)} against ${duration(facts.usualPaceMs)}: that is ${shareOf(facts.loss)}.`;
    return { evidence: [pace, why], fix };
  },
);

export const serverDegrading = slowWords<DegradingFacts>(
  'the server got slower at the same work',
  'From some point of the run on, a token costs at least 1.5 times what it did before, with no more streams open and no longer context.',
  ({ facts: { beforeMs, duringMs, sequences, recovered, otherClients, loss }, span: when }, { run }) => ({
    evidence: [
      `A token took ${duration(beforeMs)} before, and ${duration(duringMs)} from request ${loss.first.index} on.`,
      Math.round(sequences[1]) > Math.round(sequences[0])
        ? `The streams open at once rose from ${whole(sequences[0])} to ${whole(sequences[1])}, which costs this server far less than that.`
        : `The load was no higher: ${sequences[1] < 1.5 ? 'one stream' : `about ${whole(sequences[1])} streams`} at a time.`,
      `It began ${momentOf(when?.fromMs ?? 0, run)}, and ${recovered ? `ended ${momentOf(when?.toMs ?? 0, run)}` : 'had not ended by the last request'}.`,
      otherClients === 'none'
        ? 'The server counted no requests but these.'
        : `Another client's load looks the same${askingMetrics(run, ": the count of running requests in the server's /metrics would tell")}.`,
    ],
    fix: 'look for a throttled processor (nvidia-smi -q -d PERFORMANCE), swapping or another process on that machine. If a restart alone brings the pace back, report a leak in the server.',
  }),
);
