// Numbers with their units, as axes and legends show them.
import type { Unit } from '../report/panels.js';

export type { Unit };

const DIGITS = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });
const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const COMPACT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });
const DAY_MS = 86_400_000;

function plain(value: number): string {
  return (Math.abs(value) >= 100 ? WHOLE : DIGITS).format(value);
}

export function format(value: number | null | undefined, unit: Unit): string {
  if (value === null || value === undefined) return '–';
  if (unit === 'ms') return Math.abs(value) < 999.5 ? `${plain(value)} ms` : `${plain(value / 1000)} s`;
  if (unit === 'share') return `${plain(value * 100)}%`;
  return unit === 'count'
    ? plain(value)
    : `${plain(value)} ${value === 1 && unit !== 'tokens/s' ? unit.replace(/s$/, '') : unit}`;
}

/** An axis keeps one unit for all its ticks. A unit that is a word stands beside the title instead. */
export function tickLabels(ticks: readonly number[], unit: Unit): string[] {
  if (unit === 'share') return ticks.map((tick) => format(tick, unit));
  if (unit !== 'ms') return ticks.map((tick) => COMPACT.format(tick));
  const inSeconds = ticks.some((tick) => tick >= 1000);
  return ticks.map((tick) =>
    inSeconds ? `${Number((tick / 1000).toPrecision(6))} s` : `${Number(tick.toPrecision(6))} ms`,
  );
}

/** The epoch from which local times read as a log's own do, in whatever zone the page is opened. */
export function epochOfWallClock(wallClockMs: number): number {
  const offsetAt = (epochMs: number) => new Date(epochMs).getTimezoneOffset() * 60_000;
  return wallClockMs + offsetAt(wallClockMs + offsetAt(wallClockMs));
}

/** The local time of day, or with no `epochMs` the time into the run. `stepMs` is the precision that is wanted. */
export function timeLabel(atMs: number, epochMs?: number, stepMs = 1000): string {
  const decimals = stepMs >= 1000 ? 0 : stepMs >= 100 ? 1 : stepMs >= 10 ? 2 : 3;
  if (epochMs === undefined) {
    return stepMs >= 60_000 ? `${WHOLE.format(atMs / 60_000)} min` : `${(atMs / 1000).toFixed(decimals)} s`;
  }
  const date = new Date(Math.round(epochMs + atMs));
  const two = (value: number) => String(value).padStart(2, '0');
  const minute = `${two(date.getHours())}:${two(date.getMinutes())}`;
  if (stepMs >= DAY_MS || (stepMs >= 3_600_000 && minute === '00:00')) {
    return date.toLocaleDateString('en-US', { month: 'short', day: 'numeric' });
  }
  if (stepMs >= 60_000) return minute;
  const fraction = `.${String(date.getMilliseconds()).padStart(3, '0')}`.slice(0, decimals && decimals + 1);
  return `${minute}:${two(date.getSeconds())}${fraction}`;
}
