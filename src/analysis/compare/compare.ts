// What changed between two sets of runs, beyond their run-to-run noise.
import type { Analysis } from '../analyse.js';
import type { Interval } from '../intervals.js';
import { mean } from '../statistics.js';
import { changeInterval, failureInterval, geometricMean, rateOf, type Tally, totalOf } from './difference.js';
import { isPartial, type Measure, measuresOf, valuesOf } from './measures.js';
import { type Obstacle, obstaclesOf } from './obstacles.js';

/** The chance of any false alarm, shared equally among the metrics. The rest of 5% is left to the failure rate. */
const FAMILY_ALPHA = 0.04;
/** "The same" means that a change of this size is ruled out. */
const SAME_WITHIN = 0.05;
/** A change that is surely smaller than this is the same, however certain it is. */
const NEGLIGIBLE = 0.01;

export type Change = 'better' | 'worse' | 'same' | 'unclear';

export interface MetricChange extends Measure {
  base?: number;
  next?: number;
  /** next / base - 1. */
  change?: number;
  /** Absent when the runs are too few, or not comparable. */
  interval?: Interval;
  verdict: Change;
  isComparable: boolean;
}

export interface FailureChange {
  base: Tally;
  next: Tally;
  /** For the difference of the two rates. */
  interval: Interval;
  verdict: Change;
}

export interface Comparison {
  base: Analysis[];
  next: Analysis[];
  metrics: MetricChange[];
  /** Absent when a side does not say how many requests it sent. */
  failures?: FailureChange;
  obstacles: Obstacle[];
  /** How many runs of each side did not finish. */
  leftOut: { base: number; next: number };
  /** Those that the sides did not measure alike. */
  unshared: Measure[];
}

/** A change as a loss: positive is worse. */
export const lossOf = ({ figure }: Measure, change: number): number => (figure === 'throughput' ? -change : change);

function verdictOf(losses: number[], negligible: number, sameWithin: number): Change {
  const reach = Math.max(...losses.map(Math.abs));
  if (reach <= negligible) return 'same';
  if (losses.every((loss) => loss > 0)) return 'worse';
  if (losses.every((loss) => loss < 0)) return 'better';
  return reach <= sameWithin ? 'same' : 'unclear';
}

function changeOf(
  measure: Measure,
  before: number[],
  after: number[],
  alpha: number,
  isComparable: boolean,
): MetricChange {
  // A figure of 0, such as a goodput, has no logarithm. It counts as a thousandth of the largest.
  const floor = Math.max(...before, ...after) / 1000 || 1;
  const positive = (values: number[]): number[] => values.map((value) => (value > 0 ? value : floor));
  const centreOf = (values: number[]): number | undefined =>
    values.length === 0 ? undefined : (values.every((value) => value > 0) ? geometricMean : mean)(values);
  const [base, next] = [centreOf(before), centreOf(after)];
  const change = base && next !== undefined ? next / base - 1 : undefined;
  const interval = isComparable ? changeInterval(positive(before), positive(after), alpha) : undefined;
  const losses = interval?.map((end) => lossOf(measure, end));
  const verdict = losses ? verdictOf(losses, NEGLIGIBLE, SAME_WITHIN) : 'unclear';
  return { ...measure, base, next, change, interval, verdict, isComparable };
}

function talliesOf(runs: Analysis[]): Tally[] {
  return runs.flatMap(({ known: { planned, succeeded } }) =>
    planned && succeeded !== null ? { planned, lost: planned - succeeded } : [],
  );
}

function failuresOf(before: Tally[], after: Tally[], isComparable: boolean): FailureChange | undefined {
  if (before.length === 0 || after.length === 0) return undefined;
  const [base, next, interval] = [totalOf(before), totalOf(after), failureInterval(before, after)];
  // Runs of unequal size can give an interval that misses 0, yet equal totals are neither better nor worse.
  const losses = rateOf(base) === rateOf(next) ? [...interval, 0] : interval;
  const verdict = isComparable ? verdictOf(losses, 0, NEGLIGIBLE) : 'unclear';
  return { base, next, interval, verdict };
}

export function compare(allBase: Analysis[], allNext: Analysis[]): Comparison {
  const [base, next] = [allBase.filter((one) => !isPartial(one)), allNext.filter((one) => !isPartial(one))];
  const obstacles = base.length > 0 && next.length > 0 ? obstaclesOf(base, next) : [];
  const goodputs = [...base, ...next].flatMap(({ run }) => run.setup.goodputMs ?? []);
  const limits = new Set(goodputs.map(({ ttft, tpot, e2el }) => `${ttft} ${tpot} ${e2el}`));
  const hasOtherLimits = limits.size > 1;
  const all = measuresOf([...base, ...next]);
  const shared = all.filter(
    ({ key }) =>
      valuesOf(base, key).length > 0 &&
      valuesOf(next, key).length > 0 &&
      !(hasOtherLimits && key === 'request_goodput'),
  );
  const metrics = shared.map((measure) => {
    const isComparable = !obstacles.some(({ figures }) => figures.includes(measure.figure));
    const alpha = FAMILY_ALPHA / shared.length;
    return changeOf(measure, valuesOf(base, measure.key), valuesOf(next, measure.key), alpha, isComparable);
  });
  // Other lengths alone may come from the failures themselves, so only other settings excuse them.
  const isSameTest = !obstacles.some(({ variant }) => variant === 'setting');
  const failures = failuresOf(talliesOf(base), talliesOf(next), isSameTest);
  const leftOut = { base: allBase.length - base.length, next: allNext.length - next.length };
  return { base, next, metrics, failures, obstacles, leftOut, unshared: all.filter((one) => !shared.includes(one)) };
}
