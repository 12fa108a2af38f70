// What a log adds to an episode, whoever saw it: preemptions, compilations and a watchdog.
import type { ServerEvent } from '../../record/event.js';
import type { Run } from '../../record/run.js';
import type { Span } from '../finding.js';
import { crashesOf } from '../log/crashes.js';
import { countOf, duringRun, eventsOf, generatedAfter, type LogLine, lineOf } from '../log/events.js';
import { WATCHDOG } from '../log/exceptions.js';

/** vLLM prints its stats this often, so a line may come this long after what it tells of. */
export const LOG_INTERVAL_MS = 10_000;

export interface Logged {
  count: number;
  first: LogLine;
}

export interface LoggedHang extends Logged {
  gaveUp?: LogLine;
  /** What followed the last warning. `starting`: nothing shows that the server had begun to serve. */
  outcome: 'gave-up' | 'resumed' | 'silent' | 'starting';
  /** The engine was serving, and never went on. */
  bearsOut: boolean;
}

export const isWatchdog = ({ text = '' }: ServerEvent): boolean => WATCHDOG.test(text);

export const spanOfLine = ({ atMs = 0 }: ServerEvent): Span => ({ fromMs: atMs, toMs: atMs });

/** A line that cannot be placed may belong to any span. */
export function within(span: Span | undefined, events: readonly ServerEvent[], run: Run): ServerEvent[] {
  const { fromMs = -Infinity, toMs = Infinity } = run.log?.unaligned && run.requests.length > 0 ? {} : (span ?? {});
  const isNear = (atMs: number) => atMs >= fromMs - LOG_INTERVAL_MS && atMs <= toMs + LOG_INTERVAL_MS;
  return duringRun(events, run).filter(({ atMs }) => atMs === undefined || isNear(atMs));
}

export function loggedOf(events: readonly ServerEvent[]): Logged | undefined {
  return events[0] && { count: countOf(events), first: lineOf(events[0]) };
}

/** With no span, those of the whole run. */
export function loggedPreemptionsOf(run: Run, span?: Span): Logged | undefined {
  return loggedOf(within(span, eventsOf(run, 'preempted'), run));
}

export function loggedCompilationsOf(run: Run, span?: Span): Logged | undefined {
  return loggedOf(within(span, eventsOf(run, 'compiling'), run));
}

/** Timed-out waits for the engine. Those during start-up are compilation, and those after a crash are its echoes. */
export function alarmsOf(run: Run): ServerEvent[] {
  const echoes = new Set(crashesOf(run).flatMap(({ root, echoes }) => (root && !isWatchdog(root) ? echoes : [])));
  const events = run.events ?? [];
  const lastReady = events.findLastIndex(({ kind }) => kind === 'ready');
  let isStarting = false;
  const alarms = events.filter((event, i) => {
    if (event.kind === 'starting' || event.kind === 'ready') isStarting = event.kind === 'starting';
    if (isStarting && i < lastReady) return false;
    return (event.kind === 'stalled' || isWatchdog(event)) && !echoes.has(event);
  });
  return duringRun(alarms, run);
}

export function hangInAlarms(alarms: readonly ServerEvent[], run: Run): LoggedHang | undefined {
  const logged = loggedOf(alarms);
  if (logged === undefined) return undefined;
  const gaveUp = alarms.find(isWatchdog);
  if (gaveUp) return { ...logged, gaveUp: lineOf(gaveUp), outcome: 'gave-up', bearsOut: true };
  if (generatedAfter(alarms.at(-1)?.atMs, run)) return { ...logged, outcome: 'resumed', bearsOut: false };
  const wasServing =
    (run.samples ?? []).some(({ atMs }) => atMs <= (logged.first.atMs ?? atMs)) ||
    (run.events ?? []).some(({ kind }) => kind === 'ready' || kind === 'response' || kind === 'received');
  return { ...logged, outcome: wasServing ? 'silent' : 'starting', bearsOut: wasServing };
}

/** What the log says of a standstill. One that never ended has a span that reaches to `Infinity`. */
export function loggedHangOf(span: Span, run: Run): LoggedHang | undefined {
  return hangInAlarms(within(span, alarmsOf(run), run), run);
}
