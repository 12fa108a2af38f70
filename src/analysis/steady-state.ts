import { hasStartTimes } from '../record/holds.js';
import { outputTokensOf } from '../record/outcome.js';
import { isPooling } from '../record/pooling.js';
import type { RequestRecord } from '../record/request.js';
import type { Evidence } from './evidence.js';
import { BATCHES, type Interval, ratioInterval } from './intervals.js';
import { lastTokenMsOf } from './latency.js';
import { isPaced } from './send-delays.js';

/** Throughput while the load was fully on. */
export interface SteadyState {
  seconds: number;
  requestsPerSecond: number;
  tokensPerSecond: number;
  tokensInterval: Interval;
}

/** Spreads each request evenly from its `since` to its last token, and counts what falls into each slice of the window. */
function workIn(succeeded: RequestRecord[], since: 'startMs' | 'firstTokenMs', fromMs: number, toMs: number) {
  const sliceMs = (toMs - fromMs) / BATCHES;
  const tokens = new Array<number>(BATCHES).fill(0);
  let requests = 0;
  for (const request of succeeded) {
    const endMs = lastTokenMsOf(request) ?? Number.NaN;
    // An answer that came in one instant still falls somewhere.
    const beginMs = Math.min(request[since] ?? endMs, endMs - 0.001);
    for (let i = Math.max(0, Math.floor((beginMs - fromMs) / sliceMs)); i < BATCHES; i++) {
      const sliceFromMs = fromMs + i * sliceMs;
      if (sliceFromMs >= endMs) break;
      const share = (Math.min(endMs, sliceFromMs + sliceMs) - Math.max(beginMs, sliceFromMs)) / (endMs - beginMs);
      tokens[i] = (tokens[i] as number) + share * outputTokensOf(request);
      requests += share;
    }
  }
  return { requests, tokens };
}

/**
 * From one median latency after the first start until the last start. A request counts by the share of its whole time
 * that lies in that window, so the rate cannot pass concurrency / latency. By its tokens alone, a wave that waited
 * before the window and streamed just inside it would count in full. But at a set rate a queue can grow, and waiting
 * in it is no work, so there the tokens count when they give less.
 */
export function steadyStateOf({ run, measured, succeeded, metrics }: Evidence): SteadyState | undefined {
  const latencyMs = metrics.median_e2el_ms;
  if (run.setup.rampUp || isPooling(run.setup) || !hasStartTimes(run) || !latencyMs || succeeded.length < BATCHES)
    return undefined;
  const fromMs = measured.reduce((first, { startMs = Infinity }) => Math.min(first, startMs), Infinity) + latencyMs;
  const toMs = measured.reduce((last, { startMs = -Infinity }) => Math.max(last, startMs), -Infinity);
  if (!(toMs - fromMs >= 2 * latencyMs)) return undefined;

  const whole = workIn(succeeded, 'startMs', fromMs, toMs);
  const isClosedLoop = !isPaced(run.setup) && Boolean(run.setup.maxConcurrency);
  const streamed = isClosedLoop ? whole : workIn(succeeded, 'firstTokenMs', fromMs, toMs);
  const { requests, tokens } = streamed.requests < whole.requests ? streamed : whole;
  const seconds = (toMs - fromMs) / 1000;
  const [low, high] = ratioInterval(tokens, Array(BATCHES).fill(seconds / BATCHES));
  return {
    seconds,
    requestsPerSecond: requests / seconds,
    tokensPerSecond: (low + high) / 2,
    tokensInterval: [Math.max(0, low), high],
  };
}
