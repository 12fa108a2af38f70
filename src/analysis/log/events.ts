// Finding a log's events.
import type { ServerEvent } from '../../record/event.js';
import { hasBenchmark, hasFullAccount } from '../../record/holds.js';
import type { Run } from '../../record/run.js';

/** A line of the log, as a finding's facts hold it. */
export type LogLine = Pick<ServerEvent, 'line' | 'atMs' | 'text'>;

export const lineOf = ({ line, atMs, text }: ServerEvent): LogLine => ({ line, atMs, text });

export function eventsOf({ events = [] }: Run, kind: ServerEvent['kind']): ServerEvent[] {
  return events.filter((event) => event.kind === kind);
}

export function countOf(events: readonly ServerEvent[]): number {
  return events.reduce((total, { count = 1 }) => total + count, 0);
}

/** A log may cover hours around a run. Only what fell within the run counts, where the two share a clock. */
export function duringRun(events: readonly ServerEvent[], run: Run): ServerEvent[] {
  const { end, log } = run;
  if (end === undefined || (!hasFullAccount(run) && hasBenchmark(run)) || log?.unaligned) return [...events];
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
