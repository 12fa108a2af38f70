// Another benchmark's counts that cannot all be true, as in a paste that was edited or put together from two runs.
import type { Run } from '../../record/run.js';
import type { Evidence } from '../evidence.js';
import { FIGURES, type Finding } from '../finding.js';
import { looseFactsOf } from './shared-facts.js';

export interface ContradictionFacts {
  variant: 'contradiction';
  plan?: { asked: number; ended: number; dataset: string };
  pace?: { requestsPerSecond: number; seconds: number; succeeded: number };
}

/** These make their prompts, so they never run short. Any other may have fewer rows, or drop some. */
const EXACT_DATASETS = new Set(['random', 'random-mm', 'sonnet']);
/** Half of the last digit that a console prints. */
const ROUNDING = 0.005;

/** The number of prompts asked for and the number of requests that ended, where they differ. */
export function countGapOf({ reported }: Run): { asked: number; ended: number; isExact: boolean } | undefined {
  const { succeeded, failed, flags = {} } = reported ?? {};
  const asked = Number(flags.num_prompts);
  if (succeeded === undefined || failed === undefined || !(asked > 0) || asked === succeeded + failed) return undefined;
  // A batch puts several prompts in one request.
  const isExact = EXACT_DATASETS.has(`${flags.dataset_name}`) && !(Number(flags.random_batch_size) > 1);
  return { asked, ended: succeeded + failed, isExact };
}

function oddPaceOf({ reported }: Run): ContradictionFacts['pace'] {
  const { succeeded, metrics: { duration: seconds, request_throughput: rate } = {} } = reported ?? {};
  if (!succeeded || !seconds || !rate) return undefined;
  const slack = 0.5 + ROUNDING * (rate + seconds) + 0.02 * rate * seconds;
  return Math.abs(rate * seconds - succeeded) <= slack ? undefined : { requestsPerSecond: rate, seconds, succeeded };
}

export function contradictionsOf(evidence: Evidence): Finding[] {
  const { run } = evidence;
  const gap = countGapOf(run);
  const dataset = `${run.reported?.flags?.dataset_name}`;
  const plan = gap?.isExact ? { asked: gap.asked, ended: gap.ended, dataset } : undefined;
  const own: ContradictionFacts = { variant: 'contradiction', plan, pace: oddPaceOf(run) };
  if (!plan && !own.pace) return [];
  const facts = { ...own, ...looseFactsOf(null, [], evidence) };
  const effects = [{ figures: FIGURES, verdict: 'caution' as const }];
  return [{ cause: 'undetermined', kind: 'failure', confidence: 'possible', facts, effects, requests: [] }];
}
