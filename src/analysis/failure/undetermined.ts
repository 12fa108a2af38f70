import { hasBenchmark } from '../../record/holds.js';
import type { Evidence } from '../evidence.js';
import { type Exclusions, exclusionsOf } from './arithmetic.js';
import { isTraced } from './failure.js';
import { byEpisode, type FailureRule } from './rule.js';

export type UndeterminedFacts =
  | { variant: 'unexplained' }
  | { variant: 'counted'; exclusions: Exclusions }
  | { variant: 'near-round'; succeeded: number; round: number }
  /** `roomyContext`: a limit that lets one answer take minutes. */
  | { variant: 'settings'; roomyContext?: number };

/** An answer of this many tokens takes minutes. */
const ROOMY_CONTEXT = 16_000;

/** The round number that a count of successes falls just short of. People ask for round numbers of prompts. */
function nearRoundOf(succeeded: number): number | undefined {
  if (succeeded < 20 || [10, 16, 25].some((step) => succeeded % step === 0)) return undefined;
  const step = 10 ** Math.floor(Math.log10(succeeded));
  return Math.min(Math.ceil(succeeded / step) * step, 2 ** Math.ceil(Math.log2(succeeded)));
}

/** Settings or the start of a run, and nothing of how it went. */
function hasNoOutcome({ run, known, metrics }: Evidence): boolean {
  const hasFigure = Object.values(metrics).some((value) => value !== null);
  const sawServer = run.samples?.length || run.events?.length || run.log || run.setup.epochMs !== undefined;
  return known.succeeded === null && !hasFigure && !sawServer;
}

export const undetermined: FailureRule<UndeterminedFacts> = {
  cause: 'undetermined',
  explain: (open, evidence) =>
    byEpisode(open.filter(isTraced), evidence, () => ({ confidence: 'possible', facts: { variant: 'unexplained' } })),
  infer(losses, evidence) {
    if (losses.count !== null) {
      const { exclusions, ruledOut } = exclusionsOf(losses, evidence);
      return { confidence: 'possible', facts: { variant: 'counted', exclusions }, ruledOut };
    }
    const { run } = evidence;
    const { succeeded } = evidence.counts;
    if (hasNoOutcome(evidence)) {
      const { maxModelLen = 0 } = run.server;
      const roomyContext = maxModelLen >= ROOMY_CONTEXT && !hasBenchmark(run) ? maxModelLen : undefined;
      return { confidence: 'possible', facts: { variant: 'settings', roomyContext } };
    }
    const round = nearRoundOf(succeeded);
    if (round === undefined || succeeded < 0.8 * round) return undefined;
    return { confidence: 'possible', facts: { variant: 'near-round', succeeded, round } };
  },
};
