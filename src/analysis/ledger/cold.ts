import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import { NOISE_MS, STAMP_MS, sentMsOf, waitMsOf } from '../model/traffic.js';
import { lengthMsOf } from './entry.js';
import type { Replica } from './replica.js';

/** From the first request until the first token of all, less what the prompts of that first step can have cost. */
export function coldOf(replica: Replica, firstOf: (request: RequestRecord) => number): Span | undefined {
  const { traffic, model, witnesses, isFresh } = replica;
  const answered = traffic.requests.filter(({ firstTokenMs }) => firstTokenMs !== undefined);
  if (!isFresh || answered.length === 0) return undefined;
  const opener = answered.reduce((a, b) => (sentMsOf(b) < sentMsOf(a) ? b : a));
  const wokeMs = answered.reduce((least, request) => Math.min(least, firstOf(request)), Infinity);
  const { fixedMs } = model.prefill;
  const costMs = Math.max(model.promptMsOf(opener), fixedMs + model.prefillMsBetween(-Infinity, wokeMs + STAMP_MS));
  const cold = { fromMs: sentMsOf(opener), toMs: wokeMs - costMs };
  if (lengthMsOf(cold) <= costMs - fixedMs + NOISE_MS) return undefined;
  // A server that was busy with other clients was not cold.
  const wasBusy = witnesses
    .inside(cold)
    .some((one) => one.generationTokensPerSecond && (one.sinceMs ?? 0) >= cold.fromMs);
  // Nor is a delay one of starting if it goes on striking requests that met no backlog and found a slot free.
  const later = traffic.streams.filter(
    (one) => sentMsOf(one) > wokeMs + lengthMsOf(cold) && !model.slots?.handoverOf(one),
  );
  const struck = later.filter((one) => waitMsOf(one) - model.promptMsOf(one) > lengthMsOf(cold) / 2);
  return wasBusy || struck.length > Math.max(1, later.length / 4) ? undefined : cold;
}
