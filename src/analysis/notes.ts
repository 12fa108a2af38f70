// What is worth saying and is no cause: traps in the setup, and what a server's own evidence shows when all is well.
import type { ServerEvent } from '../record/event.js';
import type { Run } from '../record/run.js';
import { LATE_MS, latenessOf } from './bias/shards-out-of-step.js';
import type { Evidence } from './evidence.js';
import { countGapOf } from './failure/contradiction.js';
import { strayResponsesOf } from './failure/loose.js';
import type { Finding } from './finding.js';
import { crashesOf } from './log/crashes.js';
import { countOf, eventsOf } from './log/events.js';
import { highest } from './sampled/queues.js';
import { type Trap, trapsOf } from './traps.js';

export type Note =
  | Trap
  | { id: 'late-shard' | 'clock-skew'; shards: { index: number; byMs: number }[] }
  | { id: 'clocks-unchecked'; shards: number[] }
  | { id: 'one-shard'; index: number; count: number }
  | { id: 'late-start'; lateMs: number }
  | { id: 'workers-lost'; threads: number }
  | { id: 'server-idle'; samples: number }
  | { id: 'server-calm'; samples: number; running: number; waiting: number; kvUsage: number }
  | { id: 'earlier-start-failed' | 'orderly-stop'; event: ServerEvent }
  | { id: 'context-truncated'; event: ServerEvent; times: number }
  | { id: 'stray-errors'; statuses: { status?: number; count: number; line?: number }[] }
  | { id: 'fewer-than-asked'; ended: number; asked: number };

type Notes = (Note | false | undefined)[];

function shardNotes({ setup: { shard, shards = [], startAtMs, epochMs }, end, requests }: Run): Notes {
  const late = latenessOf(shards).flatMap((byMs, index) => (byMs >= LATE_MS ? { index, byMs } : []));
  const skewed = shards.flatMap(({ skewMs }, index) => (skewMs ? { index, byMs: skewMs } : []));
  const unchecked = shards.flatMap(({ startMs, skewMs }, i) =>
    startMs !== undefined && skewMs === undefined ? i : [],
  );
  const lateMs = end && startAtMs !== undefined && epochMs !== undefined ? epochMs + end.startMs - startAtMs : 0;
  return [
    late.length > 0 && { id: 'late-shard', shards: late },
    skewed.length > 0 && { id: 'clock-skew', shards: skewed },
    unchecked.length > 0 && shards.length > 1 && { id: 'clocks-unchecked', shards: unchecked },
    shard && shard.count > 1 && { id: 'one-shard', index: shard.index, count: shard.count },
    lateMs >= LATE_MS && requests.some(({ phase }) => phase === 'measured') && { id: 'late-start', lateMs },
  ];
}

function loadNote({ run, timeline, known }: Evidence, findings: readonly Finding[]): Note | undefined {
  const points = timeline.points.filter(({ running }) => running !== undefined);
  const isServerOnly = run.requests.length === 0 && known.succeeded === null;
  if (!isServerOnly || points.length === 0 || findings.length > 0) return undefined;
  const samples = points.length;
  const isIdle = points.every((point) => !point.running && !point.waiting && !point.generationTokensPerSecond);
  if (isIdle && !timeline.change.counters.generationTokens) return { id: 'server-idle', samples };
  const [running, waiting] = [highest(points, 'running'), highest(points, 'waiting')];
  return { id: 'server-calm', samples, running, waiting, kvUsage: highest(points, 'kvUsage') };
}

function logNotes(run: Run): Notes {
  const crashes = crashesOf(run);
  const mended = crashes.find(({ atStart, recovered }) => atStart && recovered)?.root;
  const [stop] = eventsOf(run, 'shutdown');
  const cut = eventsOf(run, 'truncated');
  return [
    mended && { id: 'earlier-start-failed', event: mended },
    stop && crashes.length === 0 && eventsOf(run, 'engine-dead').length > 0 && { id: 'orderly-stop', event: stop },
    cut[0] && { id: 'context-truncated', event: cut[0], times: countOf(cut) },
  ];
}

/** Where a client gave its own account, the log's statuses only word it. */
function strayNote({ run, failures }: Evidence): Note | undefined {
  if (run.requests.length > 0 || failures.some(({ loose }) => loose?.from !== 'log')) return undefined;
  const statuses = strayResponsesOf(run, failures).map((lines) => ({
    status: lines[0]?.status,
    count: countOf(lines),
    line: lines[0]?.line,
  }));
  return statuses.length > 0 ? { id: 'stray-errors', statuses } : undefined;
}

export function notesOf(evidence: Evidence, findings: readonly Finding[]): Note[] {
  const { run } = evidence;
  const threads = run.end?.client?.lostThreads ?? 0;
  const gap = countGapOf(run);
  const notes: Notes = [
    ...shardNotes(run),
    threads > 0 && { id: 'workers-lost', threads },
    loadNote(evidence, findings),
    ...logNotes(run),
    strayNote(evidence),
    gap && !gap.isExact && gap.ended < gap.asked && { id: 'fewer-than-asked', ended: gap.ended, asked: gap.asked },
    ...trapsOf(evidence),
  ];
  return notes.flatMap((note) => note || []);
}
