import type { Analysis } from '../analyse.js';
import { isPartial, type Spread, spreadOf } from './measures.js';
import { differingSettingsOf } from './obstacles.js';

/** The spread between the finished runs of `--num-runs`. Empty for runs that are no repeats of one test. */
export function seriesSpreadOf(analyses: readonly Analysis[]): Spread[] {
  const runs = analyses.filter((one) => !isPartial(one) && one.run.end?.stopped === undefined);
  const isSeries = runs.length > 1 && runs.every(({ run }) => run.setup.isolation);
  return isSeries && differingSettingsOf(runs).length === 0 ? spreadOf(runs) : [];
}
