// No line here may hold a label of the summary block, such as "Mean TTFT": scripts search for those.
import type { Analysis } from '../analysis/analyse.js';
import type { Interval } from '../analysis/intervals.js';
import { selectedMetricsOf, selectedPercentilesOf } from '../analysis/metrics.js';
import { stacked, tableBlocks } from '../terminal/table.js';
import { duration } from './words/phrases.js';

const FOUR_DIGITS = new Intl.NumberFormat('en-US', {
  maximumSignificantDigits: 4,
  maximumFractionDigits: 2,
  roundingPriority: 'lessPrecision',
} as Intl.NumberFormatOptions);

const THREE_DIGITS = new Intl.NumberFormat('en-US', {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 2,
  roundingPriority: 'lessPrecision',
} as Intl.NumberFormatOptions);

function range([low, high]: Interval, digits = FOUR_DIGITS): string {
  return `${digits.format(low)}-${digits.format(high)}`;
}

export function estimateLines({ run, estimates }: Analysis, withMeans: boolean): string[] {
  const { intervals, fromDue, steadyState } = estimates;
  const means = selectedMetricsOf(run.setup).flatMap((metric) => {
    const interval = intervals[`mean_${metric}_ms`];
    return interval && withMeans ? `${metric.toUpperCase()} ${range(interval, THREE_DIGITS)}` : [];
  });
  const { mean_ttft_ms: ttftMs, mean_e2el_ms: e2elMs } = fromDue ?? {};
  const parts = [
    steadyState &&
      `Steady state: ${FOUR_DIGITS.format(steadyState.requestsPerSecond)} req/s, ${FOUR_DIGITS.format(steadyState.tokensPerSecond)} tok/s.`,
    ttftMs && e2elMs && `Means from the due time: TTFT ${duration(ttftMs)}, E2EL ${duration(e2elMs)}.`,
  ];
  return [
    means.length > 0 ? `95% intervals of means, ms: ${means.join(', ')}.` : '',
    parts.filter(Boolean).join(' '),
  ].filter(Boolean);
}

export function intervalTable({ run, estimates: { intervals } }: Analysis, columns: number): string[] {
  if (Object.values(intervals).every((interval) => interval === null)) return [];
  const names = ['mean', 'median', ...selectedPercentilesOf(run.setup).map((percent) => `p${percent}`)];
  const rows = selectedMetricsOf(run.setup).map((metric) => [
    `  ${metric.toUpperCase()}`,
    ...names.map((name) => {
      const interval = intervals[`${name}_${metric}_ms`];
      return interval ? range(interval) : 'too few samples';
    }),
  ]);
  return stacked(tableBlocks([['95% intervals, ms', ...names], ...rows], columns, 0));
}
