// What totals alone suggest of a whole run: the server's histograms, the level of its gauges, a benchmark's summary.
import { actionOf, smallerStepsOf } from '../../dialects/actions.js';
import { hasFullAccount } from '../../record/holds.js';
import { spanOver } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import type { Case } from '../finding.js';
import { SLOW_FRONT_MS } from '../ledger/holders.js';
import { serverTtftOf } from '../ledger/witnesses.js';
import { rangeOf } from '../sorted.js';
import { heldAt } from '../timeline.js';
import type { Queue } from './queues.js';
import { LONG_QUEUE_MS, lessLoad, MIN_SERIES, slowStepsOf } from './waiting.js';

/** One total is well short of another below this share of it. */
const SHORT_SHARE = 0.8;
/** The API processes to try first. */
const API_PROCESSES = 4;
/** The default size of aiohttp's pool, and of httpx's. */
const USUAL_POOL = 100;
/** Some of a pool's connections are always between requests. */
const FLAT_SHARE = 0.97;
/** Under a backlog the median request waits for about half of the overrun. Less than half of that is no backlog. */
const OVERRUN_SHARE = 0.25;
/** Fewer requests without a token may all be in their own prefill. */
const MIN_WAITING = 3;
/** A distant or cold server can take this long for a first token with no queue. */
const LONG_TTFT_MS = 2000;
/** Prompt tokens that even a slow GPU prefills in the time of one decode step. */
const PREFILL_PER_STEP = 20;
/** A longer mean step is itself stretched by prefills, and says nothing of their speed. */
const SLOWEST_STEP_MS = 50;
/** A gap of this many steps is a pause. */
const PAUSE_STEPS = 8;
/** A shorter pause is not noticed. */
const PAUSE_MS = 200;
/** Shorter prompts fit into a step with the streams. */
const BLOCKING_TOKENS = 200;

export type TotalsFacts =
  | { variant: 'front'; meanTtftMs: number; frontMs: number }
  | { variant: 'pool'; held: number; flatSamples: number; busySamples: number; intended?: number }
  | { variant: 'backlog'; offeredRate: number; servedRate: number; overrunMs: number; medianTtftMs: number }
  | { variant: 'little'; servedRate: number; meanTtftMs: number; medianTtftMs: number; waiting: number }
  /** `isCounted`: the server's counter of preemptions was read. */
  | {
      variant: 'pauses';
      isCounted: boolean;
      medianItlMs: number;
      meanItlMs: number;
      tailItlMs: number;
      promptTokens: number;
    };

type Found = Case<TotalsFacts> | undefined;

/** Most of the server's own mean TTFT was neither queue nor prefill. */
export function slowFront(evidence: Evidence, queues: readonly Queue[]): Found {
  const { points, change, intervalMs = 0 } = evidence.timeline;
  const { count = 0, meanMs: meanTtftMs = 0, frontMs } = serverTtftOf(change.histograms) ?? {};
  // With no request to bear it out, nearly all that had a first token must also have ended.
  if (frontMs === undefined || (change.histograms.queueMs?.count ?? 0) < SHORT_SHARE * count) return undefined;
  // Those still running have their whole wait in the TTFT, and none of it in the queue time yet.
  const longestMs = queues.reduce((most, { fromMs, toMs }) => Math.max(most, toMs - fromMs + intervalMs), 0);
  const unbookedMs = ((points.findLast(({ missed }) => !missed)?.running ?? 0) * longestMs) / count;
  if (frontMs - unbookedMs < Math.max(SLOW_FRONT_MS, meanTtftMs / 2)) return undefined;
  const steps = intervalMs ? slowStepsOf(evidence, 'ttftMs', SLOW_FRONT_MS) : [];
  const more = actionOf(evidence.run.server, 'apiProcesses', API_PROCESSES);
  return {
    cause: 'frontend-bottleneck',
    confidence: 'likely',
    facts: { variant: 'front', meanTtftMs, frontMs },
    span: steps.length > 0 ? spanOver(steps) : undefined,
    actions: more && [more],
    ruledOut: ['queue-overload'],
  };
}

/** Running and waiting together stayed level, under the load that was meant or at the size of a default pool. */
export function fullPool({ run: { setup, server }, timeline, counts }: Evidence): Found {
  const busy = timeline.points.filter((point) => heldAt(point) > 0);
  const [, held] = rangeOf(busy, heldAt);
  const flat = busy.filter((point) => heldAt(point) >= FLAT_SHARE * held);
  // Nothing says how many an app meant to send.
  if (setup.watched || flat.length < Math.max(MIN_SERIES, busy.length / 2)) return undefined;
  const limit = setup.maxConcurrency ?? (setup.requestRate === null && counts.planned > 0 ? Infinity : undefined);
  const intended = limit && Math.min(limit, setup.planned || counts.planned || limit);
  const isCapped = intended ? held < SHORT_SHARE * intended : held === USUAL_POOL && held !== server.maxNumSeqs;
  // At a finite rate, the number in flight may simply never reach the limit.
  if (!isCapped || (setup.requestRate && held !== USUAL_POOL)) return undefined;
  return {
    cause: 'client-connection-cap',
    confidence: intended ? 'likely' : 'possible',
    facts: { variant: 'pool', held, flatSamples: flat.length, busySamples: busy.length, intended },
    span: spanOver(flat.map(({ atMs }) => ({ fromMs: atMs, toMs: atMs }))),
  };
}

const promptTokensOf = ({ metrics, counts }: Evidence): number =>
  (metrics.total_input_tokens ?? 0) / Math.max(1, counts.succeeded);

/** A backlog makes the run outlast its sending. */
function backlogOf({ run: { setup }, metrics, counts }: Evidence): TotalsFacts | undefined {
  const { request_throughput: servedRate, median_ttft_ms: medianTtftMs, duration: seconds } = metrics;
  const offeredRate = setup.requestRate;
  if (!offeredRate || !servedRate || !medianTtftMs || !seconds || setup.thinkMs !== undefined) return undefined;
  const sendingSeconds = counts.planned / offeredRate;
  const overrunMs = (seconds - sendingSeconds) * 1000;
  const isBehind = servedRate < SHORT_SHARE * offeredRate && sendingSeconds < SHORT_SHARE * seconds;
  if (!isBehind || medianTtftMs < Math.max(LONG_QUEUE_MS, OVERRUN_SHARE * overrunMs)) return undefined;
  return { variant: 'backlog', offeredRate, servedRate, overrunMs, medianTtftMs };
}

/** By Little's law, throughput times a mean time is the mean number of requests that are spending it. */
function littleOf(evidence: Evidence): TotalsFacts | undefined {
  const { metrics, run, counts } = evidence;
  const {
    request_throughput: servedRate,
    mean_ttft_ms: meanTtftMs,
    median_ttft_ms: medianTtftMs = meanTtftMs,
  } = metrics;
  // A burst makes its own queue.
  const isBurst = run.setup.requestRate === null && (run.setup.maxConcurrency ?? Infinity) >= counts.planned;
  if (isBurst || !servedRate || !meanTtftMs || !medianTtftMs) return undefined;
  const waiting = (servedRate * meanTtftMs) / 1000;
  const stepMs = Math.min(metrics.median_tpot_ms ?? metrics.mean_tpot_ms ?? 0, SLOWEST_STEP_MS);
  const prefillMs = (promptTokensOf(evidence) / PREFILL_PER_STEP) * stepMs;
  if (waiting < MIN_WAITING || medianTtftMs < Math.max(LONG_TTFT_MS, prefillMs)) return undefined;
  return { variant: 'little', servedRate, meanTtftMs, medianTtftMs, waiting };
}

/** A summary is read only where neither every request nor a series of samples can say more. */
export function queueInSummary(evidence: Evidence): Found {
  if (hasFullAccount(evidence.run) || evidence.timeline.points.length >= MIN_SERIES) return undefined;
  const facts = backlogOf(evidence) ?? littleOf(evidence);
  const confidence = facts?.variant === 'backlog' ? 'likely' : 'possible';
  return facts && { cause: 'queue-overload', confidence, facts, actions: lessLoad(evidence) };
}

/** Most gaps are one decode step, and a few are as long as a prefill. */
export function pausesInSummary(evidence: Evidence): Found {
  const { metrics, run, timeline } = evidence;
  const { median_itl_ms: medianItlMs, mean_itl_ms: meanItlMs } = metrics;
  const tailItlMs = metrics.p99_itl_ms ?? metrics.p95_itl_ms;
  const promptTokens = promptTokensOf(evidence);
  if (hasFullAccount(run) || run.setup.maxConcurrency === 1 || !medianItlMs || !meanItlMs || !tailItlMs)
    return undefined;
  // A median near 0 is tokens that arrive in bursts.
  if (medianItlMs < 1 || medianItlMs >= SHORT_SHARE * meanItlMs || promptTokens < BLOCKING_TOKENS) return undefined;
  if (tailItlMs < Math.max(PAUSE_STEPS * medianItlMs, PAUSE_MS)) return undefined;
  const isCounted = timeline.change.counters.preemptions !== undefined;
  return {
    cause: 'prefill-interference',
    confidence: 'possible',
    facts: { variant: 'pauses', medianItlMs, meanItlMs, tailItlMs, promptTokens, isCounted },
    actions: smallerStepsOf(run.server),
  };
}
