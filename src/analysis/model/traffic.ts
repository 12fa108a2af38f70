// The client's view of one replica: who was in flight, and who was getting tokens, at any moment.
import { digestOf } from '../../record/digest.js';
import type { Pause } from '../../record/gaps.js';
import { inputTokensOf, isRunning, outputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import { counterOf, countUpTo, sortedOf } from '../sorted.js';

/** A shorter wait or pause is lost in the scheduling noise of a busy machine. */
export const NOISE_MS = 200;
/** How far apart the client may stamp two events of one engine step. */
export const STAMP_MS = 30;
/** The model gives a prompt's least cost. Attention, a busy batch and a cache miss can make it this many times that. */
export const PREFILL_SLACK = 3;

/** The mean load over a stretch of time. */
export interface Load {
  sequences: number;
  /** The tokens in the KV cache, over all sequences. */
  contextTokens: number;
}

export interface Traffic {
  /** All that were sent, in plan order. */
  requests: RequestRecord[];
  /** Those whose tokens came as they were made, in order of first token. */
  streams: RequestRecord[];
  byEnd: RequestRecord[];
  firstsMs: Float64Array;
  endsMs: Float64Array;
  /** It has tokens, and they came at once or in blocks, so that only its whole time is the server's. */
  cameWhole(request: RequestRecord): boolean;
  /** Its last token if it finished, else the moment at which it was given up, or now. */
  endMsOf(request: RequestRecord): number;
  openAt(atMs: number): number;
  inFlightAt(atMs: number): number;
  loadDuring(fromMs: number, toMs: number): Load;
  /** A stream sent well after it was served first, which a queue in order of arrival does not do. */
  wasOvertaken(stream: RequestRecord): boolean;
  /** All that have its prompt, in plan order, or none if no other has. */
  twinsOf(request: RequestRecord): readonly RequestRecord[];
}

export const sentMsOf = ({ connectedMs, startMs = 0 }: RequestRecord): number => connectedMs ?? startMs;
export const firstMsOf = ({ firstTokenMs = Infinity }: RequestRecord): number => firstTokenMs;
export const waitMsOf = (request: RequestRecord): number => firstMsOf(request) - sentMsOf(request);
export const lastMsOf = (request: RequestRecord): number => firstMsOf(request) + digestOf(request).decodeMs;

/** A pause's longest gap, on the run's clock. */
export function gapOf(stream: RequestRecord, { gapFromMs, gapMs }: Pause): Span {
  const fromMs = firstMsOf(stream) + gapFromMs;
  return { fromMs, toMs: fromMs + gapMs };
}

/** The prompt tokens that were computed: those from the prefix cache cost nearly nothing. */
export function prefillTokensOf(request: RequestRecord): number {
  return Math.max(1, (inputTokensOf(request) ?? 0) - (request.usage?.cachedTokens ?? 0));
}

/** Its mean share of the KV cache while it streams. */
export function contextTokensOf(request: RequestRecord): number {
  return (inputTokensOf(request) ?? 0) + outputTokensOf(request) / 2;
}

/** Totals are kept at every 16th moment and summed from there, in a fifth of the memory. */
const STRIDE = 16;

/** Gives the sum of weight x (t - moment) over the moments before t, which is the area under a rising count. */
function areaOf(momentsMs: Float64Array, weights?: Float32Array): (atMs: number) => number {
  const totals = new Float64Array(2 * (Math.floor(momentsMs.length / STRIDE) + 1));
  for (let i = 0, weight = 0, moment = 0; i <= momentsMs.length; i++) {
    if (i % STRIDE === 0) totals.set([weight, moment], (2 * i) / STRIDE);
    weight += weights?.[i] ?? 1;
    moment += (weights?.[i] ?? 1) * (momentsMs[i] ?? 0);
  }
  return (atMs) => {
    const count = countUpTo(momentsMs, atMs);
    const from = count - (count % STRIDE);
    let [weight, moment] = [totals[(2 * from) / STRIDE] as number, totals[(2 * from) / STRIDE + 1] as number];
    for (let i = from; i < count; i++) {
      const own = weights ? (weights[i] as number) : 1;
      weight += own;
      moment += own * (momentsMs[i] as number);
    }
    return weight * atMs - moment;
  };
}

function loadMeterOf(streams: RequestRecord[], firstsMs: Float64Array, byEnd: RequestRecord[], endsMs: Float64Array) {
  const meterOf = (weigh?: (request: RequestRecord) => number) => {
    const weightsOf = (own: RequestRecord[]) =>
      weigh && new Float32Array(own.length).map((_, i) => weigh(own[i] as RequestRecord));
    const [begun, ended] = [areaOf(firstsMs, weightsOf(streams)), areaOf(endsMs, weightsOf(byEnd))];
    return (atMs: number) => begun(atMs) - ended(atMs);
  };
  const [sequences, context] = [meterOf(), meterOf(contextTokensOf)];
  return (fromMs: number, toMs: number): Load => ({
    sequences: (sequences(toMs) - sequences(fromMs)) / (toMs - fromMs) || 0,
    contextTokens: (context(toMs) - context(fromMs)) / (toMs - fromMs) || 0,
  });
}

function twinFinderOf(requests: RequestRecord[]): Traffic['twinsOf'] {
  const hashes = sortedOf(requests, ({ promptHash }) => promptHash);
  const twins = new Map<number | undefined, RequestRecord[]>();
  for (let i = 1; i < hashes.length; i++) if (hashes[i] === hashes[i - 1]) twins.set(hashes[i], []);
  for (const request of requests) twins.get(request.promptHash)?.push(request);
  return ({ promptHash }) => twins.get(promptHash) ?? [];
}

export function trafficOf(requests: RequestRecord[], nowMs = 0, isBuffered = false): Traffic {
  const cameWhole = (request: RequestRecord): boolean =>
    request.firstTokenMs !== undefined &&
    request.pooledInputs === undefined &&
    (isBuffered || request.unstreamed === true || (digestOf(request).count === 0 && outputTokensOf(request) > 1));
  const endMsOf = (request: RequestRecord): number => {
    const lastMs = request.firstTokenMs === undefined ? sentMsOf(request) : lastMsOf(request);
    const hasEnded = request.firstTokenMs !== undefined && (request.finishReason !== undefined || request.done);
    return hasEnded ? lastMs : Math.max(lastMs, request.endMs ?? (isRunning(request) ? nowMs : 0));
  };
  const streams = requests
    .filter((request) => request.firstTokenMs !== undefined && !cameWhole(request))
    .sort((a, b) => firstMsOf(a) - firstMsOf(b));
  const byEnd = streams.toSorted((a, b) => endMsOf(a) - endMsOf(b));
  const [firstsMs, endsMs] = [sortedOf(streams, firstMsOf), sortedOf(byEnd, endMsOf)];
  let inFlightAt: Traffic['inFlightAt'] | undefined;
  const latestSentMs = new Float64Array(streams.length);
  streams.forEach((stream, i) => {
    latestSentMs[i] = Math.max(latestSentMs[i - 1] ?? -Infinity, sentMsOf(stream));
  });
  return {
    requests,
    streams,
    byEnd,
    firstsMs,
    endsMs,
    cameWhole,
    endMsOf,
    openAt: (atMs) => countUpTo(firstsMs, atMs) - countUpTo(endsMs, atMs),
    inFlightAt(atMs) {
      inFlightAt ??= counterOf(requests, sentMsOf, endMsOf);
      return inFlightAt(atMs);
    },
    loadDuring: loadMeterOf(streams, firstsMs, byEnd, endsMs),
    twinsOf: twinFinderOf(requests),
    wasOvertaken(stream) {
      const latestMs = latestSentMs[countUpTo(firstsMs, firstMsOf(stream) - NOISE_MS / 2) - 1] ?? -Infinity;
      return latestMs - sentMsOf(stream) > Math.max(NOISE_MS, waitMsOf(stream) / 2) / 2;
    },
  };
}
