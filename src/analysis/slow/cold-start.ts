import { inputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Argument } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { firstOutputMsOf } from '../latency.js';
import { duration, plural, span } from '../phrases.js';
import { hasTimedRequests } from './load/delays.js';
import { coldStartInLog, compileSentences } from './logged/compilation.js';
import type { SlowRule } from './rule.js';
import type { SlowRequest } from './slow-request.js';
import { sortedOf, valueAt } from './sorted.js';
import { NOTICED_MS } from './timing.js';
import { recheckedOf, starvedDoubtOf } from './wording.js';

/** Smaller prompts cost too little for a cache miss to pass for a cold start. */
const CACHED_PROMPT_TOKENS = 500;

interface Opening {
  /** From the first request to the first token of all. In a burst or a queue that token is on time. */
  silentMs: number;
  wokeMs: number;
  /** Sent before that token, the earliest first. */
  wave: RequestRecord[];
}

function openingOf({ measured }: Evidence): Opening {
  const wokeMs = measured.reduce((least, { firstTokenMs = Infinity }) => Math.min(least, firstTokenMs), Infinity);
  const wave = measured
    .filter(({ startMs = Infinity, firstTokenMs }) => startMs < wokeMs && firstTokenMs !== undefined)
    .sort((a, b) => (a.startMs ?? 0) - (b.startMs ?? 0));
  return { silentMs: wave[0] ? wokeMs - (wave[0].startMs ?? 0) : 0, wokeMs, wave };
}

/** Its extra wait for the first token, unless a long prompt explains it. */
function lateMsOf({ excessMs, paceMs, request, peers }: SlowRequest): number {
  const isLong = (inputTokensOf(request) ?? 0) >= 3 * (peers.inputTokens ?? Infinity);
  return excessMs.queue + (isLong ? 0 : excessMs.prefill) + (paceMs === undefined ? excessMs.slower_pace : 0);
}

function argumentOf({ silentMs, wave }: Opening, usualMs: number, evidence: Evidence): Argument {
  const { run, succeeded } = evidence;
  const doubt = starvedDoubtOf(evidence, silentMs);
  const [first] = wave as [RequestRecord];
  const mayBeCache =
    first.promptHash !== undefined &&
    succeeded.filter(({ promptHash }) => promptHash === first.promptHash).length > succeeded.length / 2 &&
    first.usage?.cachedTokens === undefined &&
    run.server.prefixCaching !== false &&
    (inputTokensOf(first) ?? 0) >= CACHED_PROMPT_TOKENS;
  const ttft = span(
    wave.map((request) => firstOutputMsOf(request) ?? 0),
    duration,
  );
  return {
    confidence: mayBeCache || doubt.length > 0 ? 'possible' : 'likely',
    evidence: [
      `The server gave no token at all for the first ${duration(silentMs)}.`,
      `The ${plural(wave.length, 'request')} sent by then waited ${ttft}, and later ones about ${duration(usualMs)}.`,
      ...(mayBeCache ? ['The prompts are identical, so the prefix cache may be all that sped up the later ones.'] : []),
      ...compileSentences(run),
      ...doubt,
    ],
    ruledOut: ['burst-ttft', 'long-prompt'],
    fix: `warm up at the same shapes and concurrency: --num-warmups ${Math.max(2, run.setup.maxConcurrency ?? wave.length)}.`,
  };
}

export const coldStart: SlowRule = {
  cause: 'cold-start',
  title: 'a cold start',
  signal: 'The first request or wave waits long for any token at all, and later ones at the same load do not.',
  explain(open, evidence) {
    const opening = openingOf(evidence);
    const { silentMs, wokeMs, wave } = opening;
    const late = open.filter((one) => lateMsOf(one) >= Math.max(250, one.excessMs[one.mainPart] * 0.75));
    const slow = late.filter(({ request }) => (request.startMs ?? Infinity) < wokeMs);
    const first = slow[0];
    if (first === undefined || wave.length >= evidence.succeeded.length) return undefined;
    const usualMs = first.paceMs === undefined ? first.peers.tookMs : first.peers.ttftMs;
    const lostMs = silentMs - usualMs;
    // A long prompt at the head of the run also keeps the server silent.
    const isPrefill = evidence.slow.some((one) => one.request === wave[0] && lateMsOf(one) < lostMs / 2);
    if (isPrefill || lostMs < lateMsOf(first) / 2) return undefined;
    // A delay that strikes later requests as hard is not one of starting. Those that met its backlog do not count.
    const recurring = late.filter(
      (one) => (one.request.startMs ?? 0) > wokeMs + lostMs && lateMsOf(one) > 0.7 * lostMs,
    );
    const rechecked = recheckedOf(slow, evidence);
    const recurs = recurring.length >= Math.max(slow.length, 0.05 * (evidence.succeeded.length - wave.length));
    if (recurs || rechecked.alone === 'slow') return undefined;
    const argument = argumentOf(opening, usualMs, evidence);
    return { ...argument, slow, evidence: [...argument.evidence, ...rechecked.evidence] };
  },
  // When most of the run was sent into the silence, only the last requests show what the wait should be.
  find(evidence, earlier) {
    const { succeeded } = evidence;
    const isNamed = earlier.some(({ cause }) => cause === 'cold-start');
    if (!isNamed && !hasTimedRequests(evidence) && evidence.run.events) return coldStartInLog(evidence.run);
    const opening = openingOf(evidence);
    const { silentMs, wave } = opening;
    if (silentMs < NOTICED_MS || wave.length < Math.max(3, succeeded.length / 2)) return undefined;
    if (isNamed || wave.some(({ gapsMs }) => !gapsMs?.length)) return undefined;
    const last = succeeded.slice(-Math.ceil(succeeded.length / 5));
    const usualMs = valueAt(sortedOf(last, firstOutputMsOf), 0.5) ?? Infinity;
    const usualTokens = valueAt(sortedOf(succeeded, inputTokensOf), 0.5) ?? Infinity;
    const isPrefill = wave.some((request) => (inputTokensOf(request) ?? 0) >= 4 * usualTokens);
    // A late request may wait for the same moment, or for the backlog, so this is still an upper bound.
    if (isPrefill || silentMs - usualMs < NOTICED_MS / 2 || usualMs > 0.6 * silentMs) return undefined;
    const otherwiseSlow = new Set(
      evidence.slow.filter((one) => lateMsOf(one) < 0.75 * one.excessMs[one.mainPart]).map(({ request }) => request),
    );
    return {
      ...argumentOf(opening, usualMs, evidence),
      summary: `${plural(wave.length, 'request')} waited up to ${duration(silentMs)} for the server's first token: a cold start`,
      requests: wave.filter((request) => !otherwiseSlow.has(request)),
    };
  },
};
