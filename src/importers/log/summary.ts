// Turns what was read of a log into a piece of evidence.
import { dialectOf } from '../../dialects/index.js';
import type { LogFacts } from '../../record/event.js';
import type { Piece } from '../piece.js';
import { listSamples } from './samples.js';
import type { LogState } from './state.js';

export function pieceOf(log: LogState, line: number | undefined, endMs: number | undefined): Piece[] {
  const { server, clock, flags } = log;
  const samples = listSamples(log.samples);
  // A traceback is closed late, and takes its place by the line at which it began.
  const events = log.events.list.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
  if (!server.kind && !events.some(({ kind }) => kind === 'response')) return [];
  if (samples.length + events.length === 0 && Object.keys(server).length < 2) return [];

  const facts: LogFacts = {};
  if (clock.nowMs !== undefined) {
    const times = [...samples, ...events].flatMap(({ atMs }) => atMs ?? []);
    // Logs that were joined end to end can step back before their first line.
    const firstMs = times.reduce((a, b) => Math.min(a, b), 0);
    for (const each of [...samples, ...events]) each.atMs = (each.atMs ?? 0) - firstMs;
    facts.firstMs = 0;
    facts.lastMs = times.reduce((a, b) => Math.max(a, b), Math.max(endMs ?? 0, 0)) - firstMs;
    if (clock.wallClockMs !== undefined)
      Object.assign(facts, { wallClockMs: clock.wallClockMs + firstMs, hasYear: clock.hasYear });
  }
  if (Object.keys(flags).length > 0) facts.flags = flags;

  const count = (n: number, noun: string) => `${n.toLocaleString('en-US')} ${noun}${n === 1 ? '' : 's'}`;
  const warnings: string[] = [];
  if (log.unstamped) {
    facts.unstamped = true;
    if (samples.length > 1)
      warnings.push('its stats lines have no time stamps, so their times assume the usual interval');
  }
  if (log.samples.thinned) {
    facts.thinned = true;
    warnings.push(
      `kept ${count(samples.length, 'sample')} of ${count(log.samples.lines, 'stats line')}: the extremes of each stretch, the worst episode and the end. Cut the log to the time in question to see every line`,
    );
  }
  if (log.cutTracebackLine !== undefined)
    warnings.push(`the traceback at line ${log.cutTracebackLine} is cut short. Its last line would name the exception`);
  if (log.events.folded > 0)
    warnings.push(`counted ${count(log.events.folded, 'repeated event')} without their own times and request ids`);

  const dialect = dialectOf(server);
  const name = [server.kind ? `${dialect.article} ${dialect.name}` : 'a server', log.generation]
    .filter(Boolean)
    .join(' ');
  const eventCount = events.length + log.events.folded;
  const lines = !dialect.log?.hasStatsLines || log.samples.lines === 0 ? [] : [count(log.samples.lines, 'stats line')];
  const about = `${name} log with ${[...lines, ...(eventCount || !lines.length ? [count(eventCount, 'event')] : [])].join(' and ')}`;
  const run = { server, events, log: facts, ...(samples.length > 0 && { samples }) };
  return [{ kind: 'log', about, line, run, ...(warnings.length > 0 && { warnings }) }];
}
