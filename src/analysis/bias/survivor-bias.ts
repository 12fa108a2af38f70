import { hasWire } from '../../record/holds.js';
import { inputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Evidence } from '../evidence.js';
import type { Effect, Finding } from '../finding.js';
import type { BiasRule } from './rule.js';

/** Random losses up to this share leave even a P99 about where it was. */
const HARMLESS_SHARE = 0.01;
const INVALID_SHARE = 0.5;

interface LongLosses {
  count: number;
  /** The longest prompt that was served. */
  keptTokens?: number;
  /** Every one was longer than that. */
  areLongest: boolean;
}

export interface SurvivorFacts {
  /** The plan, with the prompts that were skipped. */
  total: number;
  covered: number;
  failed: number;
  skipped: number;
  unfinished: number;
  timedOut: number;
  /** The run ended before its plan did. */
  wasStopped: boolean;
  longest: LongLosses;
}

/** The limit bounds each input of a batch, so the longest one stands for it. */
const lengthOf = (request: RequestRecord): number => request.longestInputTokens ?? inputTokensOf(request) ?? 0;

/** The prompts that were lost for their length, and were longer than the mean of those served. */
function longestLost({ run, succeeded, counts }: Evidence, earlier: readonly Finding[]): LongLosses {
  const sure = earlier.filter(({ kind, confidence }) => kind === 'failure' && confidence !== 'possible');
  if (succeeded.length === 0 && sure.length === 1 && sure[0]?.cause === 'context-length-exceeded') {
    return { count: counts.failed, areLongest: true };
  }
  const { overflow } = run.setup.workload ?? {};
  const refused = earlier.flatMap((finding) => (finding.cause === 'context-length-exceeded' ? finding.requests : []));
  const lost: Partial<RequestRecord>[] = [...refused, ...(overflow?.action === 'skip' ? overflow.prompts : [])];
  const keptTokens = succeeded.reduce((most, request) => Math.max(most, lengthOf(request)), 0);
  const keptMean = succeeded.reduce((sum, request) => sum + lengthOf(request), 0) / succeeded.length;
  const lengths = lost
    .map((one) => one.longestInputTokens ?? one.promptTokens ?? Infinity)
    .filter((tokens) => tokens > keptMean);
  return { count: lengths.length, keptTokens, areLongest: lengths.every((tokens) => tokens >= keptTokens) };
}

function lengthEffects(verdict: Effect['verdict'], { run }: Evidence): Effect[] {
  const { requestRate, maxConcurrency, rampUp } = run.setup;
  // In a closed loop the next request takes a refused one's slot at once, so the rest meet the planned load.
  const sameLoad = typeof maxConcurrency === 'number' && typeof requestRate !== 'number' && rampUp === undefined;
  return [
    { figures: ['ttft', 'e2el'], verdict, reads: 'low', why: 'long-prompts' },
    sameLoad
      ? { figures: ['tpot', 'itl'], verdict: 'trusted', why: 'prompts-that-fit' }
      : { figures: ['tpot', 'itl'], verdict: 'caution', reads: 'low', why: 'lighter-load' },
    { figures: ['throughput'], verdict, why: 'shorter-prompts' },
  ];
}

function wasNeverSent(request: RequestRecord): boolean {
  return (
    hasWire(request) && (request.startMs ?? request.endMs ?? request.status ?? request.transportError) === undefined
  );
}

export const survivorBias: BiasRule<SurvivorFacts> = (evidence, earlier) => {
  const { counts, run } = evidence;
  if (counts.succeeded === 0) return undefined;
  const { overflow } = run.setup.workload ?? {};
  const skipped = overflow?.action === 'skip' ? overflow.prompts.length : 0;
  const total = counts.planned + skipped;
  // Another tool's false successes are inside its figures, not missing from them.
  const covered = Math.max(counts.succeeded, evidence.metrics.completed ?? 0);
  const lost = total - covered;
  if (lost <= 0) return undefined;
  const longest = longestLost(evidence, earlier);
  const timedOut = earlier.reduce((sum, one) => sum + (one.cause === 'client-timeout' ? one.requests.length : 0), 0);
  const othersMatter = (lost - longest.count) / total > HARMLESS_SHARE || timedOut > 0;
  if (longest.count === 0 && !othersMatter) return undefined;

  // Requests that were never sent bias nothing: they only make the run shorter.
  const unsent = evidence.measured.filter(wasNeverSent).length;
  const { failed, unfinished } = counts;
  const verdict = (lost - unsent) / (total - unsent) >= INVALID_SHARE && failed + skipped > 0 ? 'invalid' : 'caution';
  const lossEffects: Effect[] = [
    { figures: ['ttft', 'tpot', 'itl', 'e2el'], verdict, reads: 'low', why: 'losses' },
    { figures: ['throughput'], verdict, reads: 'low', why: 'lost-time' },
  ];
  const wasStopped = !run.end || Boolean(run.end.stopped);
  return {
    confidence: 'confirmed',
    facts: { total, covered, failed, skipped, unfinished, timedOut, wasStopped, longest },
    effects: [...(longest.count > 0 ? lengthEffects(verdict, evidence) : []), ...(othersMatter ? lossEffects : [])],
  };
};
