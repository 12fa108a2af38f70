// Another benchmark's counts that cannot all be true, as in a paste that was edited or put together from two runs.
import type { Run } from '../../record/run.js';
import { FIGURES, type Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { plural, whole } from '../phrases.js';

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

function againstPlan(run: Run): string[] {
  const gap = countGapOf(run);
  if (!gap?.isExact) return [];
  return [
    `Successes and failures add up to ${whole(gap.ended)}, but num_prompts is ${whole(gap.asked)}, and the ${run.reported?.flags?.dataset_name} dataset gives exactly that many.`,
  ];
}

function againstThroughput({ reported }: Run): string[] {
  const { succeeded, metrics: { duration, request_throughput: rate } = {} } = reported ?? {};
  if (!succeeded || !duration || !rate) return [];
  const implied = rate * duration;
  if (Math.abs(implied - succeeded) <= 0.5 + ROUNDING * (rate + duration) + 0.02 * implied) return [];
  return [
    `${rate.toFixed(2)} req/s x ${duration.toFixed(2)} s makes ${plural(Math.round(implied), 'successful request')}, not ${whole(succeeded)}.`,
  ];
}

export function contradictionsOf({ run }: Evidence): Finding[] {
  const evidence = [...againstPlan(run), ...againstThroughput(run)];
  if (evidence.length === 0) return [];
  return [
    {
      cause: 'undetermined',
      kind: 'failure',
      confidence: 'possible',
      summary: 'The counts contradict each other, so requests may be missing',
      evidence,
      fix: "give inquest diagnose one run's unedited output, or its result file from --save-result --save-detailed.",
      effects: [{ figures: FIGURES, verdict: 'caution', reason: 'the counts contradict each other' }],
      requests: [],
    },
  ];
}
