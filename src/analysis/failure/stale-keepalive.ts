import { actionOf } from '../../dialects/actions.js';
import { type Range, rangeOver } from '../sorted.js';
import { isTraced, wasCut } from './failure.js';
import { areIsolated, benchFlag, type FailureRule, standing } from './rule.js';

/** Where nothing says whether a connection was reused, only the rarity of the losses points here. */
export type KeepaliveFacts = { variant: 'reused'; idleMs?: Range } | { variant: 'rare'; succeeded: number };

/** A connection that was already closing fails within a round trip. */
const AT_ONCE_MS = 1000;
const KEEP_SECONDS = 600;

export const staleKeepalive: FailureRule<KeepaliveFacts> = {
  cause: 'stale-keepalive',
  explain(open, evidence) {
    const { run, counts } = evidence;
    const closed = open.filter((one) => wasCut(one) && one.request.status === undefined);
    const reused = closed.filter(({ request, tookMs = 0 }) => request.idleMs !== undefined && tookMs < AT_ONCE_MS);
    const longer = [actionOf(run.server, 'keepAlive', KEEP_SECONDS) ?? []].flat();
    if (reused.length > 0) {
      return standing(reused, evidence, (failures) => ({
        confidence: 'likely',
        facts: { variant: 'reused', idleMs: rangeOver(failures, ({ request }) => request.idleMs) },
        ruledOut: run.end?.serverAlive === false ? ['stream-cut'] : ['engine-died', 'stream-cut'],
        actions: [...longer, ...benchFlag(evidence, '--header', 'Connection=close')],
      }));
    }
    const untraced = counts.succeeded > counts.failed ? closed.filter((one) => !isTraced(one)) : [];
    const isRare = areIsolated(untraced, evidence);
    return standing(untraced, evidence, () => ({
      confidence: isRare ? 'likely' : 'possible',
      facts: { variant: 'rare', succeeded: counts.succeeded },
      ruledOut: isRare ? ['engine-died', 'stream-cut', 'client-timeout'] : [],
      actions: longer,
    }));
  },
};
