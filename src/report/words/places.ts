// Pointing a reader at a moment, or at a line of a log.
import type { LogLine } from '../../analysis/log/events.js';
import type { Run } from '../../record/run.js';
import { duration, fileNameOf, quote } from './phrases.js';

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
  if (clock !== undefined) return `at ${clock}`;
  return atMs - originMs < 100 ? 'at the start' : `${duration(atMs - originMs)} in`;
}

/** "server.log line 212, 13:36:00". */
export function whereOf({ line, atMs }: LogLine, run: Run): string {
  const file = fileNameOf(run.log?.name) ?? 'log';
  const clock = wallClockOf(atMs, run);
  return `${file}${line === undefined ? '' : ` line ${line}`}${clock === undefined ? '' : `, ${clock}`}`;
}

/** `The first exception (server.log line 212, 13:36:00): "..."`. */
export function cite(lead: string, event: LogLine, run: Run): string {
  return `${lead} (${whereOf(event, run)})${event.text ? `: ${quote(event.text, 300)}` : '.'}`;
}
