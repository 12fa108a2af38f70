// Each request's time as a run of phases, for the timeline. Columns, since a report may hold 100,000 of them.
import { digestOf } from '../record/digest.js';
import { gapCountOf, outcomeOf, outputTokensOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { Setup } from '../record/run.js';
import type { Analysis } from './analyse.js';
import type { Evidence } from './evidence.js';
import { lastTokenMsOf } from './latency.js';
import { isPaced } from './send-delays.js';
import type { SlowRequest } from './slow/slow-request.js';

/** No token tells the phases apart in `silent`, where none has come, or in `whole`, where the answer came at once. */
export const PHASES = [
  'client-wait',
  'queue',
  'prefill',
  'decode',
  'stall',
  'loop',
  'failed',
  'silent',
  'whole',
] as const;
export type LanePhase = (typeof PHASES)[number];

export const FLAGS = { running: 1, slow: 2, failed: 4, loop: 8, stopped: 16 } as const;

/** One entry in each column for each measured request, in plan order. */
export interface LaneSet {
  /** `null` for a request that has no time. */
  startMs: (number | null)[];
  /** Pairs: a place in PHASES, and its milliseconds. */
  spans: number[][];
  /** A sum of FLAGS. */
  flags: number[];
}

/** A running request has no peers to be judged by yet, so only a plain silence is drawn as a stall. */
const LIVE_STALL_MS = 2000;

const QUEUE_CAUSES = ['queue-overload', 'kv-cache-pressure'];

const tenths = (ms: number) => Math.round(ms * 10) / 10;

function laneOf(request: RequestRecord, setup: Setup, slow?: SlowRequest, nowMs?: number, waitMs?: number) {
  const { startMs, endMs, dueMs, serverTimings } = request;
  if (startMs === undefined) return undefined;
  const { firstTokenMs } = request;
  const lastTokenMs = lastTokenMsOf(request);
  const { pauses, loop } = digestOf(request);
  const isLooping = request.loop !== undefined || (slow?.cause === 'runaway-generation' && loop !== undefined);
  const cameWhole = gapCountOf(request) === 0 && (outputTokensOf(request) > 1 || request.unstreamed === true);
  const outcome = outcomeOf(request);
  const isRunning = nowMs !== undefined && endMs === undefined;

  const fromMs = isPaced(setup) ? Math.min(dueMs ?? startMs, startMs) : startMs;
  const toMs = endMs ?? nowMs ?? lastTokenMs ?? startMs;
  const loopMs = (firstTokenMs ?? Infinity) + (isLooping && loop ? loop.fromMs : Infinity);
  const spans: number[] = [];
  let atMs = tenths(fromMs);
  const until = (phase: LanePhase, untilMs: number) => {
    const ms = tenths(Math.min(untilMs, toMs) - atMs);
    if (ms <= 0) return;
    atMs += ms;
    const last = spans.length - 1;
    if (spans[last - 1] === PHASES.indexOf(phase)) spans[last] = tenths((spans[last] as number) + ms);
    else spans.push(PHASES.indexOf(phase), ms);
  };
  const generateUntil = (untilMs: number) => {
    until('decode', Math.min(untilMs, loopMs));
    until('loop', untilMs);
  };

  const connectedMs = request.connectedMs ?? startMs;
  // Under a millisecond or two, the client's share is noise that would only swell the report.
  if (connectedMs - fromMs >= 2) until('client-wait', connectedMs);
  if (
    firstTokenMs !== undefined &&
    lastTokenMs !== undefined &&
    (!cameWhole || serverTimings?.prefillMs !== undefined)
  ) {
    const firstMs = cameWhole ? toMs - (serverTimings?.decodeMs ?? 0) : firstTokenMs;
    const queueMs = serverTimings?.queueMs ?? waitMs ?? slow?.excessMs.queue ?? 0;
    if (queueMs >= 1) until('queue', Math.min(connectedMs + queueMs, firstMs));
    until('prefill', firstMs);
    const silences = (isRunning ? pauses : [])
      .filter(({ gapMs }) => gapMs >= LIVE_STALL_MS)
      .map(({ fromMs, toMs }) => ({ fromMs: firstMs + fromMs, toMs: firstMs + toMs }));
    for (const stall of slow?.stalls ?? silences) {
      generateUntil(stall.fromMs);
      until('stall', stall.toMs);
    }
    const isSilent = outcome === 'failed' || (outcome === 'unfinished' && toMs - lastTokenMs >= LIVE_STALL_MS);
    generateUntil(isSilent ? lastTokenMs : toMs);
    until(outcome === 'failed' ? 'failed' : 'stall', toMs);
  } else until(outcome === 'failed' ? 'failed' : outcome === 'succeeded' ? 'whole' : 'silent', toMs);

  const flags =
    (isRunning ? FLAGS.running : 0) +
    (slow ? FLAGS.slow : 0) +
    (outcome === 'failed' ? FLAGS.failed : 0) +
    (isLooping ? FLAGS.loop : 0) +
    (request.loop?.stopped ? FLAGS.stopped : 0);
  return { startMs: tenths(fromMs), spans, flags };
}

/** The waits that a finding puts down to the server's queue, also those too short to make a request slow. */
export function queueWaitsOf(
  analysis: Analysis,
  isDrawn = (_request: RequestRecord) => true,
): Map<RequestRecord, number> {
  const queued = new Set(
    analysis.findings.flatMap(({ cause, confidence, requests }) =>
      QUEUE_CAUSES.includes(cause) && confidence !== 'possible' ? requests.filter(isDrawn) : [],
    ),
  );
  const waits = analysis.struck.filter(
    ({ request, cause, part }) => part === 'queue' && QUEUE_CAUSES.includes(cause) && queued.has(request),
  );
  return new Map(waits.map(({ request, lostMs }) => [request, lostMs]));
}

/** With `nowMs`, a request that has no end is still running, and its lane reaches that moment. */
export function lanesOf(
  { measured, slow, run }: Pick<Evidence, 'measured' | 'slow' | 'run'>,
  nowMs?: number,
  waitsMs?: Map<RequestRecord, number>,
): LaneSet {
  const slowOf = new Map(slow.map((one) => [one.request, one]));
  const lanes: LaneSet = { startMs: [], spans: [], flags: [] };
  for (const request of measured) {
    const lane = laneOf(request, run.setup, slowOf.get(request), nowMs, waitsMs?.get(request));
    lanes.startMs.push(lane?.startMs ?? null);
    lanes.spans.push(lane?.spans ?? []);
    lanes.flags.push(lane?.flags ?? 0);
  }
  return lanes;
}
