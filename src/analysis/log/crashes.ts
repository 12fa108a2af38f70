// How each life of the server in a log ended, and which exception came first.
import type { ServerEvent } from '../../record/event.js';
import type { Run } from '../../record/run.js';
import { duringRun, generatedAfter } from './events.js';
import { ABOUT_A_REQUEST, ECHO, troubleOf } from './exceptions.js';

export interface Crash {
  /** It never got as far as serving. */
  atStart: boolean;
  /** The line that says that the engine is gone. Absent when the log ends on a fatal exception. */
  notice?: ServerEvent;
  /** The first exception, if the log has it. */
  root?: ServerEvent;
  /** Later errors, which only repeat the news. */
  echoes: ServerEvent[];
  /** The 5xx access lines from then on, until the server starts again. */
  answers: ServerEvent[];
  /** A later start-up in the same log succeeded. */
  recovered: boolean;
  /** The log shows whether it was starting or serving. */
  isPhaseKnown: boolean;
}

/** vLLM waits 300 s for a worker that has crashed. An exception of unknown kind must lie much closer. */
export const FATAL_REACH_MS = 330_000;
export const REACH_MS = 20_000;
const SERVING = new Set(['ready', 'response', 'received', 'finished', 'aborted', 'rejected', 'preempted']);
const ERRORS = new Set(['exception', 'engine-dead', 'startup-failed', 'stalled']);
/** Only a request meets these. */
const MET_BY_A_REQUEST = /EngineDead|EngineCore encountered|output_handler|Engine loop|already dead|Background loop/;

const isNotice = ({ kind }: ServerEvent): boolean => kind === 'engine-dead' || kind === 'startup-failed';
const isFatal = ({ kind, text }: ServerEvent): boolean => ERRORS.has(kind) && troubleOf(text)?.isFatal === true;

/** Each process announces its own start, so a `starting` opens a new life only after the last one served or ended. */
function livesOf(events: readonly ServerEvent[]): ServerEvent[][] {
  const lives: ServerEvent[][] = [[]];
  let isUnderWay = false;
  for (const event of events) {
    if (event.kind === 'starting' && isUnderWay) lives.push([]);
    if (event.kind === 'starting') isUnderWay = false;
    else isUnderWay ||= SERVING.has(event.kind) || isNotice(event) || event.kind === 'shutdown' || isFatal(event);
    lives.at(-1)?.push(event);
  }
  return lives;
}

function isOwnError({ kind, text = '' }: ServerEvent): boolean {
  if (kind === 'stalled' || !ERRORS.has(kind) || text === '' || ECHO.test(text)) return false;
  return !ABOUT_A_REQUEST.test(text);
}

/** A notice may be logged before the traceback that explains it, so the search runs a little past it. */
function rootOf(life: ServerEvent[], notice: ServerEvent, atStart: boolean): ServerEvent | undefined {
  const isWithin = ({ atMs }: ServerEvent, beforeMs: number): boolean =>
    atMs === undefined ||
    notice.atMs === undefined ||
    (atMs >= notice.atMs - beforeMs && atMs <= notice.atMs + REACH_MS);
  const fatal = life.find((event) => isFatal(event) && isWithin(event, FATAL_REACH_MS));
  const near = life.filter((event) => isWithin(event, REACH_MS) && (isOwnError(event) || event === fatal));
  // Start-up logs errors that it survives, such as an optional kernel that fails to import.
  if (atStart && fatal) return fatal;
  if (fatal && !near.includes(fatal)) return fatal;
  const exceptions = near.filter((event) => event.kind === 'exception' || event === fatal);
  return exceptions[0] ?? near.find(({ text = '' }) => /Error|Exception/.test(text) || troubleOf(text));
}

function crashOf(life: ServerEvent[], run: Run, untilMs: number): Omit<Crash, 'recovered'> | undefined {
  const stop = life.findIndex(({ kind }) => kind === 'shutdown');
  const beforeStop = stop < 0 ? life : life.slice(0, stop);
  const fatal = beforeStop.findLast(isFatal);
  const wentOn =
    fatal === undefined ||
    generatedAfter(fatal.atMs, run, untilMs) ||
    life.slice(life.indexOf(fatal)).some(({ kind }) => kind === 'ready' || kind === 'finished');
  // After a signal, errors are the noise of stopping, unless something fatal had already happened.
  const notice = (wentOn ? beforeStop : life).find(isNotice);
  const last = notice ?? (wentOn ? undefined : fatal);
  if (last === undefined) return undefined;
  const start = life.find(({ kind }) => kind === 'starting');
  const served =
    life.slice(0, life.indexOf(last)).some(({ kind }) => SERVING.has(kind)) ||
    (run.samples ?? []).some(
      ({ atMs, rates }) => rates && atMs > (start?.atMs ?? -Infinity) && atMs <= (last.atMs ?? atMs),
    );
  const saysStart = life.some(({ kind }) => kind === 'startup-failed');
  const saysServing = life.some(({ text = '' }) => MET_BY_A_REQUEST.test(text));
  const atStart = !served && (saysStart || (start !== undefined && !saysServing));
  const root = rootOf(life, last, atStart);
  const after = life.slice(life.indexOf(root ?? last) + 1);
  const echoes = after.filter(({ kind }) => ERRORS.has(kind));
  const answers = after.filter(({ kind, status = 0 }) => kind === 'response' && status >= 500);
  const isPhaseKnown = served || atStart || saysServing || notice !== undefined;
  return { atStart, notice, root, echoes, answers, isPhaseKnown };
}

const known = new WeakMap<Run, Crash[]>();

/** In the log's order. An orderly stop is none. */
export function crashesOf(run: Run): Crash[] {
  const cached = known.get(run);
  if (cached) return cached;
  const lives = livesOf(run.events ?? []);
  const lastServing = lives.findLastIndex((life) => life.some(({ kind }) => SERVING.has(kind)));
  const crashes = lives.flatMap((life, i) => {
    const crash = crashOf(life, run, lives[i + 1]?.[0]?.atMs ?? Infinity);
    return crash ? [{ ...crash, recovered: lastServing > i }] : [];
  });
  known.set(run, crashes);
  return crashes;
}

/** The deaths of a serving engine, within the run if there is one. */
export function deathsOf(run: Run): Crash[] {
  return crashesOf(run).filter((crash) => !crash.atStart && duringRun([onsetOf(crash)], run).length > 0);
}

/** The event that dates a crash. */
export function onsetOf({ root, notice }: Crash): ServerEvent {
  return (root ?? notice) as ServerEvent;
}
