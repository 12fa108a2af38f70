import { fileLimitFor } from '../../record/open-files.js';
import { figureOf, meanE2elMsOf } from '../bias/totals.js';
import type { Evidence } from '../evidence.js';
import type { Action } from '../finding.js';
import { isPaced } from '../send-delays.js';
import { codeOf } from './failure.js';
import { type Argument, benchFlag, byEpisode, type FailureRule, type Losses } from './rule.js';

export type FdLimitFacts =
  | { variant: 'stated' }
  | { variant: 'count'; succeeded: number; usualLimit: number; inFlight?: number }
  | { variant: 'peak'; inFlight: number };

/** Linux's default comes first. The others are common too, but so many counts lie near one that it proves less. */
const LIMITS = [1024, 256, 2048, 4096, 8192];

function actionsOf(evidence: Evidence): Action[] {
  const inFlight = Math.min(evidence.run.setup.maxConcurrency ?? Infinity, evidence.counts.planned);
  return [
    { on: 'client', setting: 'ulimit -n', value: fileLimitFor(inFlight) },
    ...benchFlag(evidence, '--max-concurrency'),
  ];
}

/** The process holds some descriptors of its own, so sockets stop a little short of the limit. */
function isJustUnder(count: number, limit: number): boolean {
  return count < limit && count >= limit - Math.min(130, limit / 4);
}

function infer({ count, failures }: Losses, evidence: Evidence): Argument<FdLimitFacts> | undefined {
  const { run, known, counts, metrics } = evidence;
  if (failures.some(({ status }) => status !== undefined)) return undefined;
  const { succeeded } = counts;
  const atOnce = Math.min(run.setup.maxConcurrency ?? Infinity, known.planned ?? Infinity);
  const isBurst = run.setup.requestRate === null;
  // With the number sent unknown, only an odd count at the default limit is worth a word.
  const isOdd = succeeded % 10 !== 0 && succeeded % 16 !== 0 && (isBurst || succeeded > 1000);
  const limit = (count ? LIMITS : isOdd ? [1024] : []).find((one) => isJustUnder(succeeded, one) && atOnce >= one);
  if (limit !== undefined && !isPaced(run.setup)) {
    return {
      // Losing a few of about as many as the limit is what any cause would do.
      confidence:
        limit === 1024 && (count ?? 0) >= 0.1 * succeeded && (isBurst || atOnce >= 1.5 * limit) ? 'likely' : 'possible',
      facts: {
        variant: 'count',
        succeeded,
        usualLimit: limit,
        inFlight: count && atOnce < Infinity ? atOnce : undefined,
      },
      actions: actionsOf(evidence),
      ruledOut: ['server-unreachable'],
    };
  }
  // Little's law gives the mean in flight, which stays somewhat under a ceiling.
  const inFlight = (figureOf(metrics, 'request_throughput') * meanE2elMsOf(metrics)) / 1000;
  const peak = metrics.max_concurrent_requests ?? inFlight;
  if (!count || atOnce < 1024 || !(peak >= 700 && peak <= 1100)) return undefined;
  return { confidence: 'possible', facts: { variant: 'peak', inFlight: peak }, actions: actionsOf(evidence) };
}

export const clientFdLimit: FailureRule<FdLimitFacts> = {
  cause: 'client-fd-limit',
  infer,
  explain(open, evidence) {
    const failures = open.filter((one) => /^E[MN]FILE$/.test(codeOf(one)));
    return byEpisode(failures, evidence, () => ({
      confidence: 'confirmed',
      facts: { variant: 'stated' },
      ruledOut: ['admission-rejected', 'server-unreachable'],
      actions: actionsOf(evidence),
    }));
  },
};
