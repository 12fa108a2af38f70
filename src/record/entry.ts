import type { LogFacts, ServerEvent } from './event.js';
import { roundTimes } from './precision.js';
import type { RequestRecord } from './request.js';
import { withFacts } from './restarts.js';
import type { Run, RunEnd, ServerFacts, Setup } from './run.js';
import type { ServerSample } from './sample.js';
import { countAmong } from './share.js';

/** What the server's log gained during the run. `samples` are its stats lines, kept only when no scrape answered. */
export interface LogEntry {
  type: 'log';
  log: LogFacts;
  events: ServerEvent[];
  server: ServerFacts;
  samples?: ServerSample[];
}

/** One step of a run, and one line of the record. Every other entry belongs to the latest `run`. */
export type Entry =
  | { type: 'run'; setup: Setup; server: ServerFacts }
  | { type: 'request'; request: RequestRecord }
  /** `server` adds to what the run knows of the server. */
  | { type: 'sample'; sample: ServerSample; server?: ServerFacts }
  /** What a watch has learnt of the server. With `sinceMs`, it came back then with these settings in place of the old. */
  | { type: 'server'; server: ServerFacts; sinceMs?: number }
  | LogEntry
  | { type: 'end'; end: RunEnd };

/** A run of a set duration has no plan but what came due. A request shows that all those before it did. */
function withDue(setup: Setup, entry: Entry): Setup {
  const { planned = 0, workload } = setup;
  if (entry.type === 'request' && entry.request.phase === 'measured') {
    const due = countAmong(setup.shard, entry.request.index + 1);
    return due > planned ? { ...setup, planned: due } : setup;
  }
  if (entry.type !== 'end') return setup;
  const { planned: due = 0, repeatedRows = workload?.repeatedRows } = entry.end;
  return { ...setup, planned: Math.max(planned, due), workload: { ...workload, repeatedRows } };
}

/** Folds an entry, live or read from a file, into `runs`. A request is kept, not copied, with its times rounded. */
export function addEntry(runs: Run[], entry: Entry): void {
  if (entry.type === 'run') {
    runs.push({ setup: entry.setup, server: entry.server, requests: [] });
    return;
  }
  // Evidence that starts mid-run still makes a run, of which nothing else is known.
  if (runs.length === 0) runs.push({ setup: {}, server: {}, requests: [] });
  const run = runs[runs.length - 1] as Run;
  if (run.setup.durationMs !== undefined) run.setup = withDue(run.setup, entry);
  if (entry.type === 'end') run.end = entry.end;
  else if (entry.type === 'request') run.requests.push(roundTimes(entry.request));
  else if (entry.type === 'server') Object.assign(run, withFacts(run, entry.server, entry.sinceMs));
  else if (entry.type === 'log') {
    run.log = entry.log;
    run.events = entry.events;
    run.server = { ...entry.server, ...run.server };
    if (entry.samples) run.samples = entry.samples;
  } else {
    run.samples ??= [];
    run.samples.push(entry.sample);
    if (entry.server) run.server = { ...entry.server, ...run.server };
  }
}
