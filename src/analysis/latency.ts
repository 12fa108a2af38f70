// One request's latencies, by vLLM's formulas. Each is `undefined` when the evidence does not give it.
import { gapCountOf, outcomeOf, outputTokensOf } from '../record/outcome.js';
import { roundMs } from '../record/precision.js';
import type { Exchange, RequestRecord } from '../record/request.js';

function spanMs(fromMs: number | undefined, toMs: number | undefined): number | undefined {
  return fromMs === undefined || toMs === undefined ? undefined : roundMs(toMs - fromMs);
}

/** From the first token event to the last. */
function decodeMsOf({ digest, gapsMs }: Exchange): number {
  if (digest) return roundMs(digest.decodeMs);
  let totalMs = 0;
  if (gapsMs) for (let i = 0; i < gapsMs.length; i++) totalMs += gapsMs[i] as number;
  return roundMs(totalMs);
}

/** When the last token event arrived, on the run's clock. */
export function lastTokenMsOf(exchange: Exchange): number | undefined {
  return exchange.firstTokenMs === undefined ? undefined : roundMs(exchange.firstTokenMs + decodeMsOf(exchange));
}

/** The wait for the first token, or for the whole of a pooling answer. */
export function firstOutputMsOf(exchange: Exchange): number | undefined {
  return spanMs(exchange.startMs, exchange.firstTokenMs);
}

export function ttftMsOf(exchange: Exchange): number | undefined {
  return exchange.pooledInputs === undefined ? firstOutputMsOf(exchange) : undefined;
}

/** A success lasts until its last token, not its usage event or `[DONE]`. A failure lasts until it failed. */
export function e2elMsOf(exchange: Exchange): number | undefined {
  const outcome = outcomeOf(exchange);
  if (outcome === 'unfinished') return undefined;
  return spanMs(exchange.startMs, outcome === 'succeeded' ? lastTokenMsOf(exchange) : exchange.endMs);
}

/** (E2EL - TTFT) / (output tokens - 1). An answer that came as one event shows no pace, however long it is. */
export function tpotMsOf(request: RequestRecord): number | undefined {
  const tokens = outputTokensOf(request);
  return tokens > 1 && gapCountOf(request) > 0 ? decodeMsOf(request) / (tokens - 1) : undefined;
}
