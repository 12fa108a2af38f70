// The words for findings that rest on the server's samples, its log or a bare summary.

import type { Action, Finding } from '../../analysis/finding.js';
import type { SampledFacts } from '../../analysis/sampled/rules.js';
import { dialectOf } from '../../dialects/index.js';
import { duration, percent, plural, span, whole } from './phrases.js';
import { momentOf, whereOf } from './places.js';
import {
  cacheFix,
  compilationSentence,
  frontFix,
  frontSentence,
  gaugeSentences,
  HANG_FIX,
  loggedHangSentences,
  preemptionSentence,
  queueFix,
  queueTitle,
  smallerStepsFix,
  stillSentence,
} from './sampled-gauges.js';
import type { Sentences, Voice } from './voice.js';

type Variant = SampledFacts['variant'];
type FactsOf<V extends Variant> = Extract<SampledFacts, { variant: V }>;
type Said = [summary: string, evidence: (string | false | 0 | undefined)[], fix: string];

const SUMMARY_DOUBT =
  "A summary cannot say whether slots, the KV cache or compute ran out: the server's /metrics or log would.";

const runawayFix = ({ isApp }: Voice): string =>
  `set max_tokens, and use the model card's sampling settings or a presence_penalty. ${
    isApp
      ? 'With --proxy-port, watch checks each answer'
      : 'inquest bench --request FILE resends one request and checks its text'
  } for a loop.`;

function lasting({ gauges, recordMs }: FactsOf<'queue' | 'cache'>, { isApp }: Voice): string {
  if (!gauges?.waiting || !recordMs) return 'when the metrics were taken';
  const lastedMs = Math.min(gauges.waiting.lastedMs, recordMs);
  // A watch has no end, so no share of it means anything.
  if (isApp) return `for about ${duration(lastedMs)}`;
  return `${lastedMs < recordMs / 10 ? 'briefly, ' : ''}for about ${duration(lastedMs)} of the ${duration(recordMs)} on record`;
}

function outliers(count: number, all: number, tokens: string, usual: string, voice: Voice, ...more: string[]): Said {
  return [
    `${whole(count)} of ${plural(all, 'answer')} ran far longer than the rest: runaway generation`,
    [`That is ${percent(count / all)} with ${tokens} tokens, against a median of ${usual}.`, ...more],
    runawayFix(voice),
  ];
}

const WORDS: { [V in Variant]: (facts: FactsOf<V>, voice: Voice, actions: Action[]) => Said } = {
  queue(facts, voice, actions) {
    const { gauges, slots, timed } = facts;
    const { queueMs = 0, ttftMs = 0, sinceStart } = timed ?? {};
    const share = ttftMs >= queueMs ? `, ${percent(queueMs / ttftMs)} of ${voice.ttft}` : '';

    return [
      `Requests waited ${gauges ? lasting(facts, voice) : `${duration(queueMs)} on average`}: ${queueTitle(slots)}`,
      [
        ...(gauges ? gaugeSentences(gauges, voice) : []),
        timed && `Mean queue time${sinceStart ? ' since the server started' : ''} is ${duration(queueMs)}${share}.`,
      ],
      queueFix(actions, slots),
    ];
  },
  cache(facts, voice) {
    const { gauges, counted, logged, kvCacheTokens } = facts;
    const { preemptions = 0, finished = 0, sinceStart } = counted ?? {};
    const times = plural(Math.max(preemptions, logged?.count ?? 0), 'time');
    return [
      `Requests ${gauges ? `waited ${lasting(facts, voice)}` : `were preempted ${times}`}: the KV cache was full`,
      [
        ...(gauges ? gaugeSentences(gauges, voice) : []),
        counted && `The server counted ${plural(preemptions, 'preemption')}${sinceStart ? ' since it started' : ''}.`,
        counted &&
          finished >= preemptions &&
          `That is ${percent(preemptions / finished)} of ${plural(finished, 'finished request')}.`,
        logged && preemptionSentence(logged, voice),
        kvCacheTokens && `Its cache holds ${whole(kvCacheTokens)} tokens.`,
      ],
      cacheFix(voice),
    ];
  },
  standstill: (
    { fromMs, lastedMs, resumed, engine, running, waiting, samples, standstills, silentMs, logged },
    voice,
  ) => [
    `No token came for ${resumed ? '' : 'at least '}${duration(lastedMs)} with requests ${running ? 'running' : 'waiting'}: the engine hung`,
    [
      `It began ${momentOf(fromMs, voice.run)}${standstills > 1 ? `, and was the longest of ${whole(standstills)}` : ''}.`,
      stillSentence({ running, waiting, samples }, engine === undefined ? undefined : `Engine ${engine}`),
      resumed && 'No prompt long enough to explain it was prefilled in that time.',
      !resumed &&
        !logged?.bearsOut &&
        'One very long prefill or a compilation would end by itself: a later sample would tell.',
      silentMs &&
        `The log goes on for ${duration(silentMs)} with no more stats lines, which stop while no token moves.`,
      ...(logged ? loggedHangSentences(logged, voice) : []),
    ],
    HANG_FIX,
  ],
  alarms: ({ logged, wasKilled }, voice) => [
    'The server timed out waiting for its own engine: the engine hung',
    [
      ...loggedHangSentences(logged, voice),
      wasKilled && 'One very long step also trips a watchdog: stats lines from before it would tell.',
    ],
    HANG_FIX,
  ],
  'frozen-dumps': ({ running }) => [
    'No token was counted between the dumps, with requests running: the engine hung',
    [
      `Each shows ${plural(running, 'request')} running and the same token counts.`,
      'The dumps have no times: if they were taken a minute or more apart, that settles it.',
    ],
    HANG_FIX,
  ],
  'long-decode'(facts, voice) {
    const { fromMs, toMs, ended, tokens, promptTokens, usualTokens, running, waiting, kvUsage, stretches } = facts;
    const lasted = duration(toMs - fromMs);
    const prompt = promptTokens ? `, from a prompt of about ${whole(promptTokens)}` : '';
    return [
      `${plural(facts.stillRunning, 'request')} kept generating for ${ended ? '' : 'at least '}${lasted}: runaway generation`,
      [
        `It began ${momentOf(fromMs, voice.run)} and ${ended ? 'ended' : 'was still going'} ${momentOf(toMs, voice.run)}: ${span(running)} running, ${waiting > 0 ? `up to ${whole(waiting)}` : 'none'} waiting and no new prompt.`,
        `${lasted} at about ${whole((tokens * 1000) / (toMs - fromMs))} tokens a second is ${whole(Number(tokens.toPrecision(2)))} tokens for one request${prompt}.`,
        usualTokens && `Three in four of the answers before it had at most ${whole(usualTokens)} tokens.`,
        kvUsage && `The KV cache went from ${kvUsage.map((usage) => `${(100 * usage).toFixed(1)}%`).join(' to ')}.`,
        facts.hasGaps &&
          'Some samples are missing. The cache grew across the gap, so the same request is taken to have run on.',
        'Tokens kept coming, so it did not hang. Only the text tells a loop from a long answer.',
        stretches > 1 && `It is the longest of ${whole(stretches)} such stretches.`,
      ],
      runawayFix(voice),
    ];
  },
  'long-finishes': ({ count, all, tokens, medianTokens, first }, voice) =>
    outliers(count, all, span(tokens), whole(medianTokens), voice, `The first is at ${whereOf(first, voice.run)}.`),
  'long-buckets': ({ count, all, overTokens, medianTokens }, voice) =>
    outliers(count, all, `over ${whole(overTokens)}`, `at most ${whole(medianTokens)}`, voice),
  repetitions: ({ count, sinceStart }, voice) => [
    `The server stopped ${plural(count, 'answer')} for repeating: runaway generation`,
    [`It counted them under the finish reason "repetition"${sinceStart ? ' since it started' : ''}.`],
    runawayFix(voice),
  ],
  compiled: ({ logged }, voice) => [
    'The server compiled kernels while requests waited: a cold start',
    [
      compilationSentence(logged, voice),
      'The log does not say what that cost. A rerun with a new --seed would be free of it.',
    ],
    'warm up at the same shapes and concurrency, with different prompts (--num-warmups).',
  ],
  front: (facts, voice, actions) => [
    `Requests lost ${duration(facts.frontMs)} on average: held up before the engine`,
    [frontSentence(facts, voice)],
    frontFix(actions, true),
  ],
  pool: ({ held, flatSamples, busySamples, intended }) => [
    `Running and waiting stayed flat: only ${plural(held, 'request')} at a time reached the server`,
    [
      `Together they stood at ${whole(held)} in ${whole(flatSamples)} of ${plural(busySamples, 'busy sample')}, and never above.`,
      intended
        ? `The test meant to keep ${whole(intended)} in flight. A limit inside the server would show the rest as waiting.`
        : `${held} is the default pool size of aiohttp and httpx. If you meant to send ${held} at a time, nothing is wrong.`,
    ],
    'raise the connection limit of the client and of any proxy or router before the server, or connect directly.',
  ],
  backlog: ({ offeredRate, servedRate, overrunMs, medianTtftMs }, { ttft }, actions) => [
    `The server finished ${servedRate.toFixed(1)} of the ${offeredRate} requests offered a second: ${queueTitle()}`,
    [
      `The run outlasted its sending by ${duration(overrunMs)}, and the median ${ttft} is ${duration(medianTtftMs)}.`,
      SUMMARY_DOUBT,
    ],
    queueFix(actions),
  ],
  little: ({ servedRate, meanTtftMs, medianTtftMs, waiting }, { firstToken, ttft }, actions) => [
    `The median request waited ${duration(medianTtftMs)} for its ${firstToken}: ${queueTitle()}`,
    [
      `${servedRate.toFixed(2)} requests a second x ${duration(meanTtftMs)} of mean ${ttft} = ${whole(waiting)} requests without a token at any moment.`,
      SUMMARY_DOUBT,
    ],
    queueFix(actions),
  ],
  pauses: ({ medianItlMs, meanItlMs, tailItlMs, promptTokens, isCounted }, _, actions) => [
    `The longest gaps between tokens are ${whole(tailItlMs / medianItlMs)} times the median: streams held up by others' prompts`,
    [
      `ITL has a median of ${duration(medianItlMs)}, a mean of ${duration(meanItlMs)} and a tail of ${duration(tailItlMs)}, so pauses took about ${percent(1 - medianItlMs / meanItlMs)} of the decoding time.`,
      `Prompts average ${whole(promptTokens)} tokens. Preemption pauses streams too${isCounted ? ', but the server counted too little of it' : ': the preemption counter in /metrics would tell'}.`,
    ],
    smallerStepsFix(actions),
  ],
  nothing: ({ hasException, roomyContextTokens }, { run: { server } }) => [
    'Nothing here shows how any request went: cause undetermined',
    [
      hasException
        ? 'There is an exception, but nothing shows whether it ended a request, the server or neither.'
        : 'It says how things were set up, and holds no result, stats line or metric.',
      roomyContextTokens &&
        `If only some requests are slow, suspect runaway generation first: a chat with no max_tokens may write until it fills the context of ${whole(roomyContextTokens)} tokens.`,
    ],
    `pass the server's whole log, or run this while it happens: curl -s http://127.0.0.1:${Number(server.flags?.port) || dialectOf(server).defaultPort}/metrics | inquest diagnose -`,
  ],
};

export function sampledWords({ facts, actions = [] }: Finding<SampledFacts>, voice: Voice): Sentences {
  const say = WORDS[facts.variant] as (facts: SampledFacts, voice: Voice, actions: Action[]) => Said;
  const [summary, evidence, fix] = say(facts, voice, actions);
  return { summary, evidence: evidence.flatMap((sentence) => sentence || []), fix };
}
