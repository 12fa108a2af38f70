import { hasStartTimes } from '../record/holds.js';
import { outputTokensOf, tokenEventsOf } from '../record/outcome.js';
import { isPooling } from '../record/pooling.js';
import type { RequestRecord } from '../record/request.js';
import type { Evidence } from './evidence.js';
import { BATCHES, type Interval, ratioInterval } from './intervals.js';
import { lastTokenMsOf } from './latency.js';

const NO_GAPS = new Float32Array();

/** Throughput while the load was fully on. */
export interface SteadyState {
  seconds: number;
  requestsPerSecond: number;
  tokensPerSecond: number;
  tokensInterval: Interval;
}

/** For a request whose gaps are gone: adds its tokens to the slices at an even pace, and gives its share in them. */
function spreadEvenly(request: RequestRecord, tokens: Float64Array, fromMs: number, sliceMs: number): number {
  const first = ((request.firstTokenMs ?? 0) - fromMs) / sliceMs;
  const last = ((lastTokenMsOf(request) ?? 0) - fromMs) / sliceMs;
  let inside = 0;
  for (let slice = Math.max(0, Math.floor(first)); slice <= last && slice < BATCHES; slice++) {
    const share = last > first ? (Math.min(last, slice + 1) - Math.max(first, slice)) / (last - first) : 1;
    tokens[slice] = (tokens[slice] as number) + share * outputTokensOf(request);
    inside += share;
  }
  return inside;
}

/**
 * From one median latency after the first start until the last start. A request counts by the share of its token
 * events in that window, so that waves of requests that end together do not make it jump.
 */
export function steadyStateOf({ run, measured, succeeded, metrics }: Evidence): SteadyState | undefined {
  const latencyMs = metrics.median_e2el_ms;
  if (run.setup.rampUp || isPooling(run.setup) || !hasStartTimes(run) || !latencyMs || succeeded.length < BATCHES)
    return undefined;
  const fromMs = measured.reduce((first, { startMs = Infinity }) => Math.min(first, startMs), Infinity) + latencyMs;
  const toMs = measured.reduce((last, { startMs = -Infinity }) => Math.max(last, startMs), -Infinity);
  if (!(toMs - fromMs >= 2 * latencyMs)) return undefined;

  const sliceMs = (toMs - fromMs) / BATCHES;
  const tokens = new Float64Array(BATCHES);
  let requests = 0;
  for (const request of succeeded) {
    if (run.tallies) {
      requests += spreadEvenly(request, tokens, fromMs, sliceMs);
      continue;
    }
    const events = tokenEventsOf(request);
    const perEvent = outputTokensOf(request) / events;
    const { gapsMs = NO_GAPS } = request;
    let atMs = request.firstTokenMs ?? Infinity;
    for (let i = 0; i < events && atMs < toMs; ) {
      const slice = Math.min(BATCHES - 1, Math.floor((atMs - fromMs) / sliceMs));
      const untilMs = Math.min(toMs, fromMs + (Math.max(-1, slice) + 1) * sliceMs);
      const first = i;
      do atMs += i < gapsMs.length ? (gapsMs[i] as number) : Infinity;
      while (++i < events && atMs < untilMs);
      if (slice < 0) continue;
      tokens[slice] = (tokens[slice] as number) + (i - first) * perEvent;
      requests += (i - first) / events;
    }
  }
  const seconds = (toMs - fromMs) / 1000;
  const [low, high] = ratioInterval([...tokens], Array(BATCHES).fill(sliceMs / 1000));
  return {
    seconds,
    requestsPerSecond: requests / seconds,
    tokensPerSecond: (low + high) / 2,
    tokensInterval: [Math.max(0, low), high],
  };
}
