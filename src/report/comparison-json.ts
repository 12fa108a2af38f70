// What `compare --json` prints: the usual report of every run, and the comparison. Never rename a key.
import { rateOf, type Tally } from '../analysis/compare/difference.js';
import type { Compared } from './comparison.js';
import { reportOf } from './json.js';
import { gateSummaryOf, wordedObstacle } from './words/comparison.js';
import { comparisonNotes } from './words/comparison-notes.js';

const inPercent = (fraction: number): number => Math.round(fraction * 1e5) / 1000;
const tallyReport = (tally: Tally) => ({ failed: tally.lost, planned: tally.planned, rate: rateOf(tally) });

export function comparisonReportOf(compared: Compared): object {
  const { base, next, failures, obstacles, gate } = compared;
  const metrics = compared.metrics.map((one) => [
    one.key,
    {
      base: one.base ?? null,
      new: one.next ?? null,
      change_percent: one.change === undefined ? null : inPercent(one.change),
      interval_percent: one.interval?.map(inPercent) ?? null,
      verdict: one.verdict,
      comparable: one.isComparable,
    },
  ]);
  const { format, runs } = reportOf([...base, ...next]);
  return {
    format,
    comparison: {
      base: { name: compared.baseName, num_runs: base.length },
      new: { name: compared.nextName, num_runs: next.length },
      comparable: obstacles.length === 0,
      metrics: Object.fromEntries(metrics),
      failures: failures
        ? {
            base: tallyReport(failures.base),
            new: tallyReport(failures.next),
            interval_percentage_points: failures.interval.map(inPercent),
            verdict: failures.verdict,
          }
        : null,
      findings: obstacles.map((obstacle) => ({
        cause: 'settings-not-comparable',
        kind: 'bias',
        reason: obstacle.reason,
        ...wordedObstacle(obstacle),
        figures: obstacle.figures,
      })),
      remarks: comparisonNotes(compared),
      gate: gate
        ? {
            max_regression_percent: gate.marginPercent,
            outcome: gate.outcome,
            summary: gateSummaryOf(gate),
            regressions: gate.regressions,
            undecided: gate.undecided,
          }
        : null,
    },
    runs: runs.map((run, i) => ({ side: i < base.length ? 'base' : 'new', ...run })),
  };
}
