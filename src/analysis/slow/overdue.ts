// A watched request that has shown no token, long after its identical peers were done. Only the server can say why.
import { outputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { tpotMsOf, ttftMsOf } from '../latency.js';
import { duration, plural, span, whole } from '../phrases.js';
import { pointsBetween } from '../timeline.js';
import { countsEveryStep, highest } from './load/episodes.js';
import { PARTS, type SlowRequest } from './slow-request.js';

const MIN_PEERS = 2;
/** Of the peers' median time. It must also have outlasted the longest. */
const OVERDUE_TIMES = 3;
const MIN_EXTRA_MS = 1000;

const tookMsOf = ({ startMs = 0, endMs = 0 }: RequestRecord): number => endMs - startMs;
const keyOf = ({ promptHash, maxTokens }: RequestRecord): string => `${promptHash} ${maxTokens}`;

/** vLLM begins a streamed response at once, so one that has not begun will come whole. */
const comesWhole = ({ unstreamed, headersMs }: RequestRecord): boolean => unstreamed ?? headersMs === undefined;

function slowOf(
  request: RequestRecord,
  peer: RequestRecord,
  count: number,
  tookMs: number,
  cause: string,
): SlowRequest {
  const extraMs = tookMs - tookMsOf(peer);
  const unseen = comesWhole(request) && cause === 'undetermined' ? 'slower_pace' : 'queue';
  const mainPart = cause === 'runaway-generation' ? 'extra_tokens' : unseen;
  const excessMs = Object.fromEntries(PARTS.map((part) => [part, part === mainPart ? extraMs : 0]));
  const pace = { ttftMs: ttftMsOf(peer) ?? 0, paceMs: tpotMsOf(peer) ?? 0, tookMs: tookMsOf(peer) };
  return {
    request,
    peers: { count, identical: true, outputTokens: outputTokensOf(peer), ...pace },
    extraMs,
    excessMs: excessMs as SlowRequest['excessMs'],
    mainPart,
    serverTimed: false,
    stalls: [],
    cause,
    delayedBy: [],
  };
}

function argumentOf(
  request: RequestRecord,
  sinceMs: number,
  { timeline, run }: Evidence,
): Pick<Finding, 'cause' | 'confidence' | 'evidence' | 'fix' | 'ruledOut'> & { title: string } {
  const points = pointsBetween(timeline, sinceMs, Infinity).filter(({ running }) => running !== undefined);
  const isSeen = points.length >= 2;
  if (isSeen && points.every(({ waiting }) => waiting)) {
    return {
      cause: 'queue-overload',
      title: 'probably queued',
      confidence: 'possible',
      evidence: [`The server has had up to ${whole(highest(points, 'waiting'))} waiting all that time.`],
      fix: 'send less, or add replicas.',
    };
  }
  const isWriting =
    isSeen &&
    comesWhole(request) &&
    countsEveryStep(run.server) &&
    points.every(({ running, waiting, generationTokensPerSecond }) => running && !waiting && generationTokensPerSecond);
  if (isWriting) {
    const pace = span(points.map(({ generationTokensPerSecond = 0 }) => generationTokensPerSecond));
    return {
      cause: 'runaway-generation',
      title: 'runaway generation',
      confidence: highest(points, 'running') === 1 ? 'likely' : 'possible',
      evidence: [
        `The server shows ${span(points.map(({ running = 0 }) => running))} running and none waiting, at ${pace} tokens a second: it is neither queued nor hung.`,
        'The answer is not streamed, so only its end will tell a loop from a long answer.',
      ],
      ruledOut: ['queue-overload', 'engine-hang'],
      fix: 'set max_tokens, or watch with --stop-loops, which reads such answers as they are written.',
    };
  }
  return {
    cause: 'undetermined',
    title: 'cause undetermined',
    confidence: 'possible',
    evidence: [
      comesWhole(request) ? 'No response has begun. An unstreamed answer hides its progress.' : 'No token has come.',
    ],
    fix: comesWhole(request)
      ? 'stream the answer, or watch with --stop-loops: either tells a long answer from a wait.'
      : `the logs of the server and of any gateway would settle it: look for request ${request.id}.`,
  };
}

/** One finding for each cause, worded for its earliest request. The requests join `evidence.slow`. */
export function overdueFindings(evidence: Evidence, earlier: readonly Finding[]): Finding[] {
  const { run, measured, succeeded } = evidence;
  if (!run.end || earlier.some(({ cause }) => cause === 'engine-hang')) return [];
  const groups = new Map<string, RequestRecord[]>();
  for (const request of succeeded) {
    if (request.promptHash === undefined || request.loop) continue;
    if (!groups.get(keyOf(request))?.push(request)) groups.set(keyOf(request), [request]);
  }
  for (const group of groups.values()) group.sort((a, b) => tookMsOf(a) - tookMsOf(b));
  const findings = new Map<string, Finding>();
  for (const request of measured) {
    const { startMs, firstTokenMs, endMs, transportError, index } = request;
    const isOpen = endMs === undefined || transportError?.kind === 'stopped';
    const peers = isOpen && firstTokenMs === undefined ? groups.get(keyOf(request)) : undefined;
    if (startMs === undefined || !peers || peers.length < MIN_PEERS) continue;
    const tookMs = (endMs ?? run.end.endMs) - startMs;
    const usual = peers[(peers.length - 1) >> 1] as RequestRecord;
    const [usualMs, longestMs] = [tookMsOf(usual), tookMsOf(peers.at(-1) as RequestRecord)];
    if (tookMs < Math.max(OVERDUE_TIMES * usualMs, longestMs + MIN_EXTRA_MS)) continue;
    const { title, ...argument } = argumentOf(request, startMs + usualMs, evidence);
    const summary = `Request ${index} is unanswered after ${duration(tookMs)}, and its ${plural(peers.length, 'identical peer')} took at most ${duration(longestMs)}: ${title}`;
    const finding = findings.get(argument.cause) ?? { ...argument, kind: 'slow', summary, requests: [] };
    finding.requests.push(request);
    evidence.slow.push(slowOf(request, usual, peers.length, tookMs, argument.cause));
    findings.set(argument.cause, finding);
  }
  if (findings.size > 0) evidence.slow.sort((a, b) => a.request.index - b.request.index);
  return [...findings.values()].map((finding) => {
    const more = finding.requests.length - 1;
    return more > 0
      ? { ...finding, evidence: [...finding.evidence, `${plural(more, 'later request')} also had no answer by then.`] }
      : finding;
  });
}
