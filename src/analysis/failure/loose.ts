// Failures that belong to no request on record: errors that a client printed, and those in a server's log.

import { readOverflow } from '../../dialects/overflow.js';
import type { ServerEvent } from '../../record/event.js';
import type { Exchange, RequestRecord } from '../../record/request.js';
import type { Run } from '../../record/run.js';
import { episodesOf } from '../episodes.js';
import { countOf as countEvents } from '../log/events.js';
import { groupBy } from '../sorted.js';
import { countOf, type Failure, failureOf, isBare } from './failure.js';

/** Fewer bare statuses than this are a stray probe, unless they are much of the traffic. */
const MIN_BARE = 3;
const MUCH = 0.25;
/** A reader folds like lines into one event, so only a long quiet parts two bursts in a log. */
const LOG_QUIET_MS = 300_000;

function standIn(facts: Exchange & Partial<RequestRecord>): RequestRecord {
  return { id: '', phase: 'measured', index: -1, ...facts };
}

export function printedFailuresOf({ reported }: Run): Failure[] {
  return (reported?.errors ?? []).map(({ text: _, count, ...facts }) => {
    const phase = reported?.initialTestFailed ? 'ready-check' : 'measured';
    const request = standIn({ ...facts, phase });
    return { ...failureOf(request), loose: { from: 'client', count } };
  });
}

/** What a server refuses or aborts once it is dying or stopping only echoes that. */
export function eventsWhileUp({ events = [] }: Run): ServerEvent[] {
  const kept: ServerEvent[] = [];
  let isUp = true;
  let troubleAt: number | undefined;
  for (const event of events) {
    if (event.kind === 'exception') troubleAt ??= kept.length;
    if (event.kind === 'finished' || event.kind === 'ready') troubleAt = undefined;
    if (event.kind === 'engine-dead' && isUp && troubleAt !== undefined) {
      const since = kept.splice(troubleAt);
      for (const one of since) if (one.kind !== 'aborted' && (one.status ?? 0) < 500) kept.push(one);
    }
    if (event.kind === 'engine-dead' || event.kind === 'shutdown' || event.kind === 'startup-failed') isUp = false;
    else if (event.kind === 'starting' || event.kind === 'ready') isUp = true;
    if (isUp) kept.push(event);
  }
  return kept;
}

function loggedFailure(event: ServerEvent, status: number, startMs?: number): Failure {
  const { requestId: id = '', text, atMs, promptTokens, maxTokens, line, count = 1, kind } = event;
  const errorBody = kind === 'response' ? undefined : text;
  const failure = failureOf(standIn({ id, status, errorBody, startMs, endMs: atMs, promptTokens, maxTokens }));
  return { ...failure, lacks: errorBody ? failure.lacks : 'reason', loose: { from: 'log', count, line } };
}

function statusOf({ status, text = '' }: ServerEvent): number {
  if (status !== undefined && status >= 300) return status;
  if (/does not exist|not found/i.test(text)) return 404;
  if (/unauthori[sz]ed|api key/i.test(text)) return 401;
  return /queue is full|overload|too many requests/i.test(text) ? 503 : 400;
}

/** The access lines of each error status. A 499 is a caller that left. */
function errorLinesOf(events: ServerEvent[]): Map<number, ServerEvent[]> {
  const lines = events.filter(({ kind, status = 0 }) => kind === 'response' && status >= 400 && status !== 499);
  return groupBy(lines, ({ status = 0 }) => status);
}

/** A refusal is often logged twice, in words and as an access line. It counts once. */
export function loggedFailuresOf(run: Run): Failure[] {
  const events = eventsWhileUp(run);
  const worded = events.flatMap((event) =>
    event.kind === 'rejected' || (event.kind === 'exception' && readOverflow(event.text ?? '')?.limit)
      ? loggedFailure(event, statusOf(event))
      : [],
  );
  const total = countEvents(events.filter(({ kind }) => kind === 'response'));
  const errors = errorLinesOf(events);
  const bare = [...errors].flatMap(([status, lines]) => {
    // Some versions answer 500 to what they refuse.
    const told = worded.filter((one) => one.status === status || (status === 500 && !errors.has(one.status ?? 0)));
    const count = countEvents(lines) - countOf(told);
    const thrown = status >= 500 ? events.filter(({ kind }) => kind === 'exception') : [];
    const matters = count >= MIN_BARE || (count > 0 && told.length === 0 && (count >= MUCH * total || thrown[0]));
    if (!matters) return [];
    const momentOf = ({ atMs = 0 }: ServerEvent) => ({ fromMs: atMs, toMs: atMs });
    const bursts = told.length > 0 ? [lines] : episodesOf(lines, momentOf, { quietMs: LOG_QUIET_MS });
    return bursts.map((burst) => {
      const first = burst[0] as ServerEvent;
      const isNear = ({ atMs = 0 }: ServerEvent): boolean => Math.abs(atMs - (first.atMs ?? 0)) < LOG_QUIET_MS;
      const near = bursts.length === 1 ? thrown[0] : thrown.find(isNear);
      const whole = { atMs: burst.at(-1)?.atMs, count: countEvents(burst) - countOf(told) };
      return loggedFailure({ ...(near ?? first), ...whole }, status, first.atMs);
    });
  });
  return [...worded, ...bare];
}

/** Gives a bare status the words that the log has for it: by request id, else by length, else when all say the same. */
export function withLoggedWords(failures: Failure[], logged: Failure[]): Failure[] {
  const worded = logged.filter((one) => !isBare(one));
  if (worded.length === 0) return failures;
  const byId = new Map(worded.map((one) => [/^(?:(?:chat)?cmpl-)?(.*)$/s.exec(one.request.id)?.[1], one]));
  const byLength = new Map(worded.map((one) => [one.body.overflow?.promptTokens, one]));
  const kinds = new Map(worded.map((one) => [one.body.overflow ? 'context' : one.words.replace(/\d+/g, '0'), one]));
  const byStatus = groupBy([...kinds.values()], ({ status }) => status);
  return failures.map((failure) => {
    const { request, status } = failure;
    // To another client, a refusal inside a 200 is an answer with no token.
    const { kind, code } = request.transportError ?? {};
    const isEmpty = kind === 'unknown' && (code === 'UNNOTICED' || request.status === 200);
    if (status === undefined ? !isEmpty : !isBare(failure)) return failure;
    const alike = byStatus.get(status ?? 400) ?? [];
    const told =
      (request.id ? (byId.get(request.id) ?? byId.get(`${request.id}-0`)) : undefined) ??
      (request.promptTokens ? byLength.get(request.promptTokens) : undefined) ??
      (alike.length === 1 ? alike[0] : undefined);
    return told
      ? { ...failure, inStream: status === undefined, body: told.body, words: told.words, lacks: undefined }
      : failure;
  });
}

/** The access lines of each error status that no logged failure has, since they were too few to count. */
export function strayResponsesOf(run: Run, logged: Failure[]): ServerEvent[][] {
  const counted = new Set(logged.map(({ status }) => status));
  const errors = errorLinesOf(eventsWhileUp(run));
  // Some versions answer 500 to what they refuse in words.
  const hasLine = (status?: number) =>
    run.events?.some((event) => event.kind === 'response' && event.status === status);
  if (![...counted].every(hasLine)) errors.delete(500);
  return [...errors].flatMap(([status, lines]) => (counted.has(status) ? [] : [lines]));
}
