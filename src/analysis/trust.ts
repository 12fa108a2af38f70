import { isPooling } from '../record/pooling.js';
import { figureOf } from './bias/totals.js';
import type { Evidence } from './evidence.js';
import { type CauseId, type Effect, FIGURES, type Figure, type Finding } from './finding.js';
import { firstTokenWitnessesOf } from './metrics.js';

export type Verdict = Effect['verdict'] | 'unknown';

/** Why a figure has its verdict: a finding's effect on it, or a fact about the evidence. */
export type Ground =
  | { finding: Finding; effect: Effect }
  | 'too-fast'
  | 'over-the-cap'
  | 'no-tokens'
  | 'no-success'
  | 'not-given'
  | 'streamed-only';

export interface Trust {
  verdict: Verdict;
  causes: CauseId[];
  grounds: Ground[];
  /** Which way the figure is off, when every cause that says so agrees. */
  reads?: 'low' | 'high';
}

const SEVERITY: Effect['verdict'][] = ['trusted', 'caution', 'invalid'];

/** Slow causes that are no part of the server's usual work. A queue or a long prompt is, and is measured rightly. */
const SLOW_EFFECTS: Partial<Record<CauseId, Effect[]>> = {
  'cold-start': [{ figures: ['ttft', 'e2el'], verdict: 'caution', reads: 'high' }],
  'runaway-generation': [
    { figures: ['e2el'], verdict: 'caution', reads: 'high' },
    { figures: ['throughput'], verdict: 'caution', why: 'waited-for' },
  ],
  'stream-stall': [{ figures: ['tpot', 'itl', 'e2el'], verdict: 'caution', reads: 'high' }],
  'engine-hang': [
    { figures: ['ttft', 'tpot', 'itl', 'e2el'], verdict: 'caution', reads: 'high' },
    { figures: ['throughput'], verdict: 'caution', reads: 'low' },
  ],
  'server-degrading': [{ figures: FIGURES, verdict: 'caution' }],
};

/** A slow cause that struck under 1% of the requests moves no median and no P99. */
function effectsOf({ cause, confidence, requests, effects }: Finding, succeeded: number): Effect[] {
  const isRare = requests.length > 0 && requests.length < succeeded / 100;
  // Time that streams were seen to lose is in the figures, however unsure its cause.
  const isSeen = requests.length > 0 && ['stream-stall', 'engine-hang', 'server-degrading'].includes(cause);
  return effects ?? ((confidence === 'possible' && !isSeen) || isRare ? [] : (SLOW_EFFECTS[cause] ?? []));
}

/** 20,000 tokens a second for one stream. The fastest servers make about 3,000. */
const LEAST_TOKEN_MS = 0.05;
/** The slack in Little's law, for figures that were printed to two decimals. */
const OVER_THE_CAP = 1.1;

/** Whether a figure cannot be true, whatever made it so. */
function impossibilityOf(figure: Figure, { run, metrics }: Evidence): Ground | undefined {
  if (figure === 'throughput') {
    const inFlight = ((figureOf(metrics, 'request_throughput') - 0.005) * figureOf(metrics, 'mean_e2el_ms')) / 1000;
    return inFlight > OVER_THE_CAP * (run.setup.maxConcurrency || Infinity) ? 'over-the-cap' : undefined;
  }
  // Speculation leaves most gaps at 0 and their mean right.
  const statistics = figure === 'itl' ? ['mean'] : ['mean', 'median'];
  return statistics.some((name) => figureOf(metrics, `${name}_${figure}_ms`) < LEAST_TOKEN_MS) ? 'too-fast' : undefined;
}

function trustIn(figure: Figure, evidence: Evidence, findings: readonly Finding[]): Trust {
  const { run, counts, known, metrics, succeeded } = evidence;
  if (isPooling(run.setup) && figure !== 'e2el' && figure !== 'throughput') {
    return { verdict: 'unknown', causes: [], grounds: ['no-tokens'] };
  }
  if (known.succeeded === 0 && known.failed !== 0) {
    const causes = findings.filter((finding) => finding.kind === 'failure').map((finding) => finding.cause);
    return { verdict: 'invalid', causes: [...new Set(causes)], grounds: ['no-success'] };
  }
  if (
    typeof metrics[figure === 'throughput' ? 'request_throughput' : `mean_${figure}_ms`] !== 'number' ||
    known.succeeded === 0
  ) {
    return { verdict: 'unknown', causes: [], grounds: ['not-given'] };
  }
  const all = findings
    .flatMap((finding) => effectsOf(finding, counts.succeeded).map((effect) => ({ finding, effect })))
    .filter(({ effect }) => effect.figures.includes(figure))
    .sort((a, b) => SEVERITY.indexOf(b.effect.verdict) - SEVERITY.indexOf(a.effect.verdict));
  const harms = all.filter(({ effect }) => isDoubted(effect));
  const causes = [...new Set(harms.map(({ finding }) => finding.cause))];
  const impossible = harms[0]?.effect.verdict === 'invalid' ? undefined : impossibilityOf(figure, evidence);
  if (impossible) return { verdict: 'invalid', causes, grounds: [impossible, ...harms] };
  if (harms[0] === undefined) {
    const isPartial = figure === 'ttft' && firstTokenWitnessesOf(succeeded, run.setup).length < succeeded.length;
    return { verdict: 'trusted', causes: [], grounds: isPartial ? [...all, 'streamed-only'] : all };
  }
  const directions = new Set(harms.flatMap(({ effect }) => effect.reads ?? []));
  return {
    verdict: harms[0].effect.verdict,
    causes,
    // A cause may have struck more than once.
    grounds: harms.filter(
      ({ finding, effect }, i) =>
        harms.findIndex((one) => one.finding.cause === finding.cause && one.effect === effect) === i,
    ),
    reads: directions.size === 1 ? [...directions][0] : undefined,
  };
}

/** Each figure gets the worst verdict that any finding gives it. */
export function trustOf(evidence: Evidence, findings: readonly Finding[]): Record<Figure, Trust> {
  const entries = FIGURES.map((figure) => [figure, trustIn(figure, evidence, findings)]);
  return Object.fromEntries(entries) as Record<Figure, Trust>;
}

export function isDoubted({ verdict }: { verdict: Verdict }): boolean {
  return verdict === 'caution' || verdict === 'invalid';
}
