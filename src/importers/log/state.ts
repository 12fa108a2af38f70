// What is known so far of the log being read, and the ways to add to it.

import { type Log, own } from '../../dialects/log.js';
import type { ServerEvent } from '../../record/event.js';
import type { ServerSample } from '../../record/sample.js';
import { advance, type Clock } from './clock.js';
import { addEvent, createEvents, type Events } from './events.js';
import { replicaOf } from './header.js';
import { addSample, createSamples, type Samples } from './samples.js';

export interface LogState extends Log {
  /** The last header with a time stamp, until the clock has read it. Most lines never need their time. */
  unread: string | undefined;
  clock: Clock;
  unstamped?: boolean;
  cutTracebackLine?: number;
  /** By replica. */
  phases: Map<string, ServerEvent['kind']>;
  events: Events;
  samples: Samples;
}

const MAX_REPLICAS = 256;

export function createLog(): LogState {
  const log: LogState = {
    line: 0,
    header: '',
    unread: undefined,
    stamped: false,
    clock: {},
    server: {},
    flags: {},
    phases: new Map(),
    events: createEvents(),
    samples: createSamples(),
    emit: (event) => emit(log, event),
    latestEvents: (count) => log.events.list.slice(-count),
    enter: (phase, text) => enter(log, phase, text),
    sample: (values, engine, intervalMs) => sample(log, values, engine, intervalMs),
    stamp(time) {
      if (!log.stamped) log.unread = time;
    },
  };
  return log;
}

export function now(log: LogState): number | undefined {
  if (log.unread !== undefined) advance(log.clock, log.unread);
  log.unread = undefined;
  return log.clock.nowMs;
}

function emit(log: LogState, event: ServerEvent): boolean {
  event.line ??= log.line;
  const kept = addEvent(log.events, event);
  if (!kept) return false;
  if (!('atMs' in kept)) kept.atMs = now(log);
  if (kept.text) kept.text = own(kept.text);
  if (kept.requestId) kept.requestId = own(kept.requestId);
  return true;
}

function enter(log: LogState, kind: 'starting' | 'ready' | 'shutdown', text?: string): void {
  if (setPhase(log, kind)) emit(log, text ? { kind, text } : { kind });
}

export function setPhase(log: LogState, kind: ServerEvent['kind'], replica = replicaOf(log.header)): boolean {
  const before = log.phases.get(replica);
  if (before === kind || (!before && log.phases.size >= MAX_REPLICAS)) return false;
  log.phases.set(own(replica), kind);
  return true;
}

function sample(log: LogState, values: ServerSample, engine: string, intervalMs: number): void {
  const replica = replicaOf(log.header);
  const name = replica && engine ? `${replica}/${engine}` : replica || engine;
  values.atMs = now(log) ?? 0;
  if (!log.stamped) {
    const lastMs = log.samples.latest.get(name)?.atMs;
    if (lastMs !== undefined && values.atMs <= lastMs) values.atMs = lastMs + intervalMs;
    log.clock.nowMs = values.atMs;
    log.unstamped = true;
  }
  // An excerpt may skip from the start-up to the load.
  if (log.phases.get(replica) === 'starting') enter(log, 'ready');
  addSample(log.samples, values, log.samples.latest.has(name) ? name : own(name));
}
