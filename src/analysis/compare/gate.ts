// `--max-regression`: whether a comparison may let a release through.
import { type Comparison, lossOf, type MetricChange } from './compare.js';
import { rateOf } from './difference.js';

/** Runs in which no metric can rule out a loss of this size, or of the margin if that is larger, show nothing. */
const BLIND_BEYOND = 0.25;

export interface Gate {
  outcome: 'passed' | 'failed' | 'not-judged';
  marginPercent: number;
  whyNot?: 'no-base' | 'no-new' | 'not-comparable' | 'no-common-metric' | 'one-run' | 'too-noisy';
  /** The keys of the metrics that got worse by more than the margin and the noise. */
  regressions: string[];
  /** The keys of the others whose interval reaches past the margin. */
  undecided: string[];
}

const worstOf = (one: MetricChange): number =>
  Math.max(...(one.interval ?? [Number.NaN]).map((end) => lossOf(one, end)));

function whyNotJudged({ base, next, metrics, obstacles }: Comparison, margin: number): Gate['whyNot'] {
  if (base.length === 0 || next.length === 0) return base.length === 0 ? 'no-base' : 'no-new';
  if (obstacles.length > 0) return 'not-comparable';
  if (metrics.length === 0) return 'no-common-metric';
  if (metrics.every(({ interval }) => !interval)) return 'one-run';
  const canSee = metrics.some((one) => worstOf(one) <= Math.max(margin, BLIND_BEYOND));
  return canSee ? undefined : 'too-noisy';
}

export function gateOf(comparison: Comparison, marginPercent: number): Gate {
  const { metrics, failures } = comparison;
  const margin = marginPercent / 100;
  const worse = metrics.filter((one) => one.verdict === 'worse' && lossOf(one, one.change ?? Infinity) > margin);
  const failsMore = failures?.verdict === 'worse' && rateOf(failures.next) > rateOf(failures.base) * (1 + margin);
  const failureRate = { key: 'failure_rate' };
  const regressed = [...(failsMore ? [failureRate] : []), ...worse];
  const mayFailMore = !failures || (failures.verdict === 'unclear' && rateOf(failures.next) > rateOf(failures.base));
  const open = [
    ...(mayFailMore ? [failureRate] : []),
    ...metrics.filter((one) => !worse.includes(one) && !(worstOf(one) <= margin)),
  ];
  const keys = { marginPercent, regressions: regressed.map(({ key }) => key), undecided: open.map(({ key }) => key) };
  if (regressed.length > 0) return { outcome: 'failed', ...keys };
  const whyNot = whyNotJudged(comparison, margin);
  return { outcome: whyNot ? 'not-judged' : 'passed', whyNot, ...keys };
}
