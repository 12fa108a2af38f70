import { gapCountOf } from '../../record/outcome.js';
import type { Evidence } from '../evidence.js';
import { percentile } from '../statistics.js';
import { type Failure, isTraced, silenceMsOf, wasCut } from './failure.js';
import { type Argument, byEpisode, type Explanation, type FailureRule, headerValues } from './rule.js';

export type ProxyFacts =
  /** `limit` is what the gateway's status says was exceeded. `software` is from its headers. */
  | { variant: 'replied'; proxy?: string; software?: string[]; limit?: 'time' | 'body' }
  | { variant: 'timer'; timerMs: number; ofSilence: boolean };

const GATEWAY_WORDS = /upstream|gateway|proxy|no server is available|backend (fetch|unavailable)/i;
const GATEWAY_SOFTWARE = /nginx|openresty|envoy|squid|cloudflare|haproxy|traefik|apache|varnish|awselb|caddy|kong/i;
/** Gateway timeouts are set in whole seconds. */
export const MIN_TIMER_MS = 950;
const MIN_TIMED_CUTS = 3;
/** A timer never fires early, but a busy gateway reads a request late and runs its timers late. */
const LATE_MS = 300;

/** A model server answers in JSON, and has no use for 407, 502 or 504. */
function cameFromGateway({ request, status, body, words, inStream }: Failure): boolean {
  if (request.transportError?.kind === 'proxy') return true;
  if (status === undefined) return inStream && body.form === 'html';
  if (status === 407 || status === 502 || status === 504 || (status >= 520 && status <= 527)) return true;
  if (body.form === 'api' || ![403, 408, 413, 503].includes(status)) return false;
  const signed = request.headers?.via !== undefined || GATEWAY_SOFTWARE.test(request.headers?.server ?? '');
  return body.form === 'html' || signed || GATEWAY_WORDS.test(words) || status === 403;
}

function argueReplies(failures: Failure[], { run }: Evidence): Argument<ProxyFacts> {
  const { proxy } = run.setup;
  const software = headerValues(failures, 'via') ?? headerValues(failures, 'server');
  const isSigned = ({ request, body, status }: Failure): boolean =>
    request.transportError?.kind === 'proxy' || body.form === 'html' || status === 407;
  const has = (...statuses: number[]): boolean => failures.some(({ status = 0 }) => statuses.includes(status));
  return {
    confidence: failures.every(isSigned) ? 'confirmed' : 'likely',
    facts: { variant: 'replied', proxy, software, limit: has(504, 524) ? 'time' : has(413) ? 'body' : undefined },
    ruledOut: ['server-error'],
    actions: proxy === undefined ? [] : [{ on: 'client', setting: 'NO_PROXY' }],
  };
}

const rangeOf = (values: number[]): number => percentile(values, 100) - percentile(values, 0);

/** Cuts that all came after one length of time, though not at one moment, are a timer's work. */
function explainTimer(cuts: Failure[], ofSilence: boolean, evidence: Evidence): Explanation<ProxyFacts>[] | undefined {
  const msOf = (failure: Failure): number => (ofSilence ? silenceMsOf(failure) : (failure.tookMs ?? 0));
  const timerMs = percentile(cuts.map(msOf), 25);
  const toleranceMs = 50 + timerMs * 0.02;
  const roundMs = Math.round(timerMs / 1000) * 1000;
  const isRound = Math.abs(timerMs - roundMs) <= toleranceMs;
  const tokens = new Set(cuts.map(({ request }) => gapCountOf(request)));
  // Streams that all break at one token also last one time, so only a round time points to a timer.
  if (!isRound && tokens.size === 1) return undefined;
  const lateMs = toleranceMs + (isRound ? Math.min(LATE_MS, timerMs / 10) : 0);
  const failures = cuts.filter(
    (failure) => msOf(failure) >= timerMs - toleranceMs && msOf(failure) <= timerMs + lateMs,
  );
  if (timerMs < MIN_TIMER_MS || failures.length < Math.max(MIN_TIMED_CUTS, cuts.length * 0.8)) return undefined;
  // One event ends streams together. A timer ends them further apart than their durations differ.
  const apartMs = rangeOf(failures.map(({ request }) => request.endMs ?? 0));
  if (apartMs <= Math.min(4 * toleranceMs, 50 + 4 * rangeOf(failures.map(msOf)))) return undefined;
  return byEpisode(failures, evidence, () => ({
    confidence: 'likely',
    facts: { variant: 'timer', timerMs, ofSilence },
    ruledOut: ['engine-died', 'stream-cut', 'client-timeout'],
  }));
}

export const proxyInterference: FailureRule<ProxyFacts> = {
  cause: 'proxy-interference',
  explain(open, evidence) {
    const replies = open.filter(cameFromGateway);
    if (replies.length > 0) return byEpisode(replies, evidence, argueReplies);
    const cuts = open.filter((one) => wasCut(one) && isTraced(one));
    if (cuts.length < MIN_TIMED_CUTS) return [];
    return explainTimer(cuts, false, evidence) ?? explainTimer(cuts, true, evidence) ?? [];
  },
};
