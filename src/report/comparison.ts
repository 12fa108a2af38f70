// A comparison as words and cells, which the terminal, Markdown and the page each lay out.
import type { Change, Comparison, FailureChange, MetricChange } from '../analysis/compare/compare.js';
import { rateOf, type Tally } from '../analysis/compare/difference.js';
import type { Gate } from '../analysis/compare/gate.js';
import { labelOf, wordedObstacle } from './words/comparison.js';
import { list, plural, whole } from './words/phrases.js';

export interface Compared extends Comparison {
  baseName: string;
  nextName: string;
  sharesFile?: boolean;
  gate?: Gate;
}

export interface Row {
  cells: string[];
  verdict: Change;
  metric?: MetricChange;
}

export const HEADINGS = ['Metric', 'Base', 'New', 'Change', 'Interval', 'Verdict'];
export const METHOD =
  'Base and New are geometric means over the runs. Intervals come from the spread between runs, and hold for all metrics together at 95%.';

export function figureText(value: number | undefined): string {
  if (value === undefined) return '-';
  return value >= 1000 ? whole(value) : value.toFixed(value >= 100 ? 1 : value >= 1 ? 2 : 3);
}

export function signed(fraction: number, unit = '%'): string {
  const size = Math.abs(fraction * 100);
  return `${fraction < 0 && size >= 0.05 ? '-' : '+'}${size >= 1000 ? whole(size) : size.toFixed(1)}${unit}`;
}

function metricRow(metric: MetricChange): Row {
  const { key, base, next, change, interval, verdict, isComparable } = metric;
  const range = interval?.map((end) => signed(end)).join(' to ') ?? (isComparable ? 'too few runs' : 'not comparable');
  const cells = [
    labelOf(key),
    figureText(base),
    figureText(next),
    change === undefined ? '-' : signed(change),
    range,
    verdict,
  ];
  return { cells, verdict, metric };
}

function failureRow({ base, next, interval: [low, high], verdict }: FailureChange): Row {
  const count = ({ lost, planned }: Tally): string => `${whole(lost)}/${whole(planned)}`;
  const change = signed(rateOf(next) - rateOf(base), ' pt');
  const range = `${signed(low, '')} to ${signed(high, ' pt')}`;
  return { cells: ['Failed requests', count(base), count(next), change, range, verdict], verdict };
}

export function rowsOf({ failures, metrics }: Comparison): Row[] {
  return [...(failures ? [failureRow(failures)] : []), ...metrics.map(metricRow)];
}

export function headlineOf(comparison: Comparison): string {
  const rows = rowsOf(comparison);
  if (rows.length === 0) return 'Nothing to compare';
  const counts = (['worse', 'better', 'same', 'unclear'] as const).flatMap((verdict) => {
    const count = rows.filter((row) => row.verdict === verdict).length;
    return count > 0 ? `${count} ${verdict === 'same' ? 'the same' : verdict}` : [];
  });
  const extent = comparison.metrics.some(({ isComparable }) => isComparable) ? 'Partly' : 'Not';
  return `${comparison.obstacles.length > 0 ? `${extent} comparable` : 'NEW against BASE'}: ${list(counts)}`;
}

export function sidesOf({ base, next, baseName, nextName }: Compared): string[] {
  return [`BASE: ${baseName}, ${plural(base.length, 'run')}`, `NEW: ${nextName}, ${plural(next.length, 'run')}`];
}

export function warningsOf({ obstacles }: Comparison): string[] {
  return obstacles.map(wordedObstacle).map(({ summary, fix }) => `${summary} Fix: ${fix} (settings-not-comparable)`);
}
