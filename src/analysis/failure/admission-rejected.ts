import type { Failure } from './failure.js';
import { benchFlag, byEpisode, type FailureRule, headerValues } from './rule.js';

export interface AdmissionFacts {
  /** The values of the Retry-After header. */
  retryAfter?: string[];
}

const BUSY =
  /overload|queue is full|\bbusy\b|backlog|rate.?limit|too many (concurrent )?requests|pending requests|at capacity|no slot/i;

function isStated({ status, body, words, inStream }: Failure): boolean {
  const code = status ?? (inStream ? body.code : undefined);
  return code === 429 || code === 529 || ((code === 503 || (inStream && code === undefined)) && BUSY.test(words));
}

/** A 503 with no reason, from a server that was answering others. */
function isBare({ status, body }: Failure): boolean {
  return status === 503 && /^(service (temporarily )?unavailable)?\.?$/i.test(body.message);
}

export const admissionRejected: FailureRule<AdmissionFacts> = {
  cause: 'admission-rejected',
  explain(open, evidence) {
    const hasServed = evidence.counts.succeeded > 0 || evidence.run.events?.some(({ status }) => status === 200);
    const rejected = open.filter((failure) => isStated(failure) || (isBare(failure) && hasServed));
    return byEpisode(rejected, evidence, (failures) => ({
      confidence: failures.some(isStated) ? 'confirmed' : 'likely',
      facts: { retryAfter: headerValues(failures, 'retry-after') },
      ruledOut: ['queue-overload', 'client-fd-limit'],
      actions: [...benchFlag(evidence, '--request-rate'), ...benchFlag(evidence, '--max-concurrency')],
    }));
  },
};
