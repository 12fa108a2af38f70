// Finding a log's events, and pointing a reader at them.
import type { ServerEvent } from '../../record/event.js';
import type { Run } from '../../record/run.js';
import { duration, quote } from '../phrases.js';

/** A line of the log, as a finding's facts hold it. */
export type LogLine = Pick<ServerEvent, 'line' | 'atMs' | 'text'>;

export const lineOf = ({ line, atMs, text }: ServerEvent): LogLine => ({ line, atMs, text });

export function eventsOf({ events = [] }: Run, kind: ServerEvent['kind']): ServerEvent[] {
  return events.filter((event) => event.kind === kind);
}

export function countOf(events: readonly ServerEvent[]): number {
  return events.reduce((total, { count = 1 }) => total + count, 0);
}

/** The time of day as the log prints it, if the log has times. */
function wallClockOf(atMs: number | undefined, { log }: Run): string | undefined {
  const date = new Date((log?.wallClockMs ?? Number.NaN) + (atMs ?? Number.NaN));
  return Number.isNaN(date.getTime()) ? undefined : date.toISOString().slice(-13, -5);
}

/** "at 13:36:00", or "40 s in" with no wall clock. */
export function momentOf(atMs: number, run: Run): string {
  const { watched, epochMs } = run.setup;
  // A watch has no start that its user would count from.
  if (watched && epochMs !== undefined) return `at ${new Date(epochMs + atMs).toTimeString().slice(0, 8)}`;
  const clock = wallClockOf(atMs, run);
  const originMs = run.end?.startMs ?? run.samples?.[0]?.atMs ?? 0;
  return clock === undefined ? `${duration(Math.max(0, atMs - originMs))} in` : `at ${clock}`;
}

/** "server.log line 212, 13:36:00". */
export function whereOf({ line, atMs }: Pick<ServerEvent, 'line' | 'atMs'>, run: Run): string {
  const file = run.log?.name?.split(/[/\\]/).at(-1) ?? 'log';
  const clock = wallClockOf(atMs, run);
  return `${file}${line === undefined ? '' : ` line ${line}`}${clock === undefined ? '' : `, ${clock}`}`;
}

/** `The first exception (server.log line 212, 13:36:00): "..."`. */
export function cite(lead: string, event: LogLine, run: Run): string {
  return `${lead} (${whereOf(event, run)})${event.text ? `: ${quote(event.text, 300)}` : '.'}`;
}

/** A log may cover hours around a run. Only what fell within the run counts, where the two share a clock. */
export function duringRun(events: readonly ServerEvent[], { end, reported, log }: Run): ServerEvent[] {
  if (end === undefined || reported !== undefined || log?.unaligned) return [...events];
  // A log's stamps are whole seconds, and a death is logged a little after the streams broke.
  return events.filter(({ atMs }) => atMs === undefined || (atMs >= end.startMs - 2000 && atMs <= end.endMs + 10_000));
}

/** Stats lines average over the seconds before them, so only one that starts after the moment shows later work. */
export function generatedAfter(atMs: number | undefined, { samples = [] }: Run, untilMs = Infinity): boolean {
  if (atMs === undefined) return false;
  return samples.some(
    (sample) => sample.atMs > atMs + 15_000 && sample.atMs < untilMs && sample.rates?.generationTokensPerSecond,
  );
}
