// What became of a request when it was sent again, alone.
import { outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { Run } from '../record/run.js';
import type { Evidence } from './evidence.js';
import type { SlowRequest } from './slow/slow-request.js';

export type Recheck = 'fails-alone' | 'slow-alone' | 'passes-alone';

const rechecksByEvidence = new WeakMap<Evidence, Map<number, { alone: RequestRecord; slow?: SlowRequest }>>();

function rechecksOf(evidence: Evidence) {
  let rechecks = rechecksByEvidence.get(evidence);
  if (rechecks) return rechecks;
  const resent = evidence.run.requests.filter(({ phase }) => phase === 'recheck');
  rechecks = new Map(resent.map((alone) => [alone.index, { alone }]));
  for (const slow of evidence.slow) {
    const recheck = rechecks.get(slow.request.index);
    if (recheck) recheck.slow = slow;
  }
  rechecksByEvidence.set(evidence, rechecks);
  return rechecks;
}

/** It was turned away before its input could matter, or for the field that keeps it out of the prefix cache. */
function saysNothing({ status, transportError, errorBody = '' }: RequestRecord): boolean {
  if (status === undefined) return ['connect', 'tls', 'proxy'].includes(transportError?.kind ?? '');
  return status === 429 || status === 503 || errorBody.includes('cache_salt');
}

const tookMs = ({ startMs = Number.NaN, endMs = Number.NaN }: RequestRecord): number => endMs - startMs;

/** The first sending left the prompt in the prefix cache, which hides a slow prefill. */
function cacheMayHide({ request, extraMs, excessMs }: SlowRequest, alone: RequestRecord, { server }: Run): boolean {
  if (excessMs.prefill < extraMs / 2 || server.prefixCaching === false) return false;
  const cached = alone.usage?.cachedTokens;
  return cached === undefined || cached > (request.usage?.cachedTokens ?? 0);
}

/** Nothing when the request was not resent, or when its recheck cannot tell. */
export function recheckOf(evidence: Evidence, request: RequestRecord): Recheck | undefined {
  const recheck = request.phase === 'measured' ? rechecksOf(evidence).get(request.index) : undefined;
  if (!recheck) return undefined;
  const { alone, slow } = recheck;
  const outcome = outcomeOf(alone);
  if (outcome === 'failed') return saysNothing(alone) ? undefined : 'fails-alone';
  if (slow) {
    // Slow alone: it kept at least half of the time that it had lost after leaving the client.
    const lostMs = slow.extraMs - slow.excessMs.client_wait;
    if (lostMs >= slow.extraMs / 2 && tookMs(alone) >= tookMs(request) - lostMs / 2) return 'slow-alone';
    if (cacheMayHide(slow, alone, evidence.run)) return undefined;
  }
  return outcome === 'succeeded' ? 'passes-alone' : undefined;
}
