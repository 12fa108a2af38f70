import { inputTokensOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { type Effect, FIGURES, type Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { percent, plural, whole } from '../phrases.js';
import type { RunRule } from '../rule.js';

/** Random losses up to this share leave even a P99 about where it was. */
const HARMLESS_SHARE = 0.01;
const INVALID_SHARE = 0.5;

function countOf(cause: string, findings: readonly Finding[]): number {
  return findings.reduce((sum, finding) => sum + (finding.cause === cause ? finding.requests.length : 0), 0);
}

interface LongLosses {
  count: number;
  /** The longest prompt that was served. */
  keptTokens?: number;
  /** Every one was longer than that. */
  areLongest: boolean;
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

function lengthEffects(
  { count, keptTokens, areLongest }: LongLosses,
  verdict: Effect['verdict'],
  { run }: Evidence,
): Effect[] {
  const longest = count === 1 ? 'the longest prompt' : `the ${whole(count)} longest prompts`;
  const missing = `${areLongest ? longest : plural(count, 'long prompt')} ${count === 1 ? 'is' : 'are'} missing`;
  const { requestRate, maxConcurrency, rampUp } = run.setup;
  // In a closed loop the next request takes a refused one's slot at once, so the rest meet the planned load.
  const sameLoad = typeof maxConcurrency === 'number' && typeof requestRate !== 'number' && rampUp === undefined;
  return [
    { figures: ['ttft', 'e2el'], verdict, reason: missing, reads: 'low' },
    sameLoad
      ? {
          figures: ['tpot', 'itl'],
          verdict: 'trusted',
          reason: `for prompts ${keptTokens ? `up to ${whole(keptTokens)} tokens` : 'that fit'}`,
        }
      : {
          figures: ['tpot', 'itl'],
          verdict: 'caution',
          reason: 'the rest met a lighter load than planned',
          reads: 'low',
        },
    { figures: ['throughput'], verdict, reason: 'it describes shorter prompts than the dataset has' },
  ];
}

function lossEffects(lost: number, verdict: Effect['verdict'], { counts, run }: Evidence, timedOut: number): Effect[] {
  const latencies = FIGURES.filter((figure) => figure !== 'throughput');
  const why =
    timedOut > 0
      ? `the ${plural(timedOut, 'request')} that timed out ${timedOut === 1 ? 'is' : 'are'} left out`
      : counts.unfinished >= lost || counts.failed === 0
        ? run.end && !run.end.stopped
          ? `${plural(lost, 'request')} went unsent, and the rest met a lighter load`
          : 'the run was stopped, and slow requests are the likeliest to be left out'
        : `${plural(lost, 'request')} ${lost > counts.failed ? 'failed or never finished' : 'failed'}, and the rest met a lighter load`;
  return [
    { figures: latencies, verdict, reason: why, reads: 'low' },
    {
      figures: ['throughput'],
      verdict,
      reason: 'time spent on lost requests counts and their tokens do not',
      reads: 'low',
    },
  ];
}

export const survivorBias: RunRule = {
  cause: 'survivor-bias',
  title: 'the figures cover only the requests that succeeded',
  signal:
    'Over 1% of the plan failed, was skipped or did not finish; or the longest prompts or the slowest requests did.',
  find(evidence, earlier) {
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
    const timedOut = countOf('client-timeout', earlier);
    const othersMatter = (lost - longest.count) / total > HARMLESS_SHARE || timedOut > 0;
    if (longest.count === 0 && !othersMatter) return undefined;

    // Requests that were never sent bias nothing: they only make the run shorter.
    const unsent = evidence.measured.filter(
      (request) =>
        request.imported === undefined &&
        request.startMs === undefined &&
        request.endMs === undefined &&
        request.status === undefined &&
        request.transportError === undefined,
    ).length;
    const verdict =
      (lost - unsent) / (total - unsent) >= INVALID_SHARE && counts.failed + skipped > 0 ? 'invalid' : 'caution';
    const fates: [number, string][] = [
      [counts.failed, 'failed'],
      [skipped, 'did not fit and never ran (--on-overflow skip)'],
      [counts.unfinished, 'did not finish'],
    ];
    return {
      summary: `The figures cover only ${percent(covered / total)} of the plan, ${whole(covered)} of ${plural(total, 'request')}`,
      confidence: 'confirmed',
      evidence: fates.filter(([count]) => count > 0).map(([count, fate]) => `${plural(count, 'request')} ${fate}.`),
      fix: `${counts.failed + skipped > 0 ? 'remove the cause and run again' : run.end && !run.end.stopped ? 'lower --request-rate or raise --max-concurrency' : 'let the run finish'}. Until then, quote the losses beside every figure.`,
      requests: [],
      effects: [
        ...(longest.count > 0 ? lengthEffects(longest, verdict, evidence) : []),
        ...(othersMatter ? lossEffects(lost - longest.count, verdict, evidence, timedOut) : []),
      ],
    };
  },
};
