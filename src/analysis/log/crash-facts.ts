// A crash in a log, put as the case for a cause.
import { actionOf } from '../../dialects/actions.js';
import { type SettingName, serve } from '../../dialects/dialect.js';
import { dialectOf } from '../../dialects/index.js';
import type { Run, ServerFacts } from '../../record/run.js';
import type { Argument } from '../failure/rule.js';
import type { Action } from '../finding.js';
import { type Crash, crashesOf, onsetOf } from './crashes.js';
import { countOf, eventsOf, type LogLine, lineOf } from './events.js';
import { type Trouble, troubleOf } from './exceptions.js';

export interface CrashFacts {
  variant: 'crash';
  atStart: boolean;
  trouble?: Trouble;
  /** The first exception, or with no `hasRoot` the notice of the death. */
  onset: LogLine;
  hasRoot: boolean;
  hasNotice: boolean;
  /** A worker went with no exception of its own. */
  isSilent: boolean;
  echoes: number;
  times: number;
  recovered: boolean;
  load?: { running: number; waiting: number; kvUsage?: number };
  answers?: { count: number; statuses: number[]; line?: number };
  /** The log has access lines, in which a stream that was cut is a 200. */
  logsSuccesses?: boolean;
}

export interface StartingFacts {
  variant: 'still-starting';
  start: LogLine;
  trouble?: Trouble;
  error?: LogLine;
}

/** An older stats line says nothing of the load at a death. */
const FRESH_MS = 60_000;

function actionsOf(trouble: Trouble | undefined, text: string, server: ServerFacts): Action[] {
  const { moreCache, noGraphs } = dialectOf(server).remedies;
  const named = (...names: SettingName[]): Action[] => names.flatMap((name) => actionOf(server, name) ?? []);
  const fits = /(?:estimated maximum model length is |stored in KV cache \()(\d+)/.exec(text)?.[1];
  const actions: Partial<Record<Trouble, Action[]>> = {
    'cache-too-small': [actionOf(server, 'context', Number(fits) || undefined), ...moreCache.flat()],
    'no-cache-memory': named('memoryShare'),
    'memory-taken': named('memoryShare'),
    'out-of-memory': named('memoryShare', 'batchTokens', 'running'),
    watchdog: [serve('NCCL_DEBUG', 'INFO')],
    kernel: [serve('CUDA_LAUNCH_BLOCKING', 1), ...(noGraphs ?? [])],
    nccl: [serve('NCCL_DEBUG', 'INFO')],
    'port-taken': [serve('--port')],
    'no-model': [serve('HF_TOKEN')],
    'context-too-long': named('context'),
  };
  return (trouble && actions[trouble]) ?? [];
}

function argumentOf(crash: Crash, times: number, run: Run): Argument<CrashFacts> {
  const { root, notice, atStart, recovered } = crash;
  const onset = lineOf(onsetOf(crash));
  const trouble = troubleOf(root?.text)?.id;
  const echoes = countOf(crash.echoes.filter(({ line }) => line === undefined || line !== root?.line));
  const isSilent = /died unexpectedly/.test(onset.text ?? '');
  const [hasRoot, hasNotice] = [root !== undefined, notice !== undefined];
  return {
    // Some watchdogs only warn.
    confidence: notice ? 'confirmed' : crash.isPhaseKnown && trouble !== 'watchdog' ? 'likely' : 'possible',
    facts: { variant: 'crash', atStart, trouble, onset, hasRoot, hasNotice, isSilent, echoes, times, recovered },
    actions: actionsOf(trouble, root?.text ?? '', run.server),
    span: onset.atMs === undefined ? undefined : { fromMs: onset.atMs, toMs: crash.answers.at(-1)?.atMs ?? onset.atMs },
  };
}

/** Told by the first of them. */
export function loggedDeathOf(deaths: Crash[], run: Run): Argument<CrashFacts> | undefined {
  const [first] = deaths;
  if (first === undefined) return undefined;
  const argument = argumentOf(first, deaths.length, run);
  const { facts } = argument;
  const { atMs = -Infinity } = facts.onset;
  const last = run.samples?.findLast((sample) => sample.atMs <= atMs && sample.running !== undefined);
  if (last?.running !== undefined && atMs - last.atMs <= FRESH_MS)
    facts.load = { running: last.running, waiting: last.waiting ?? 0, kvUsage: last.kvUsage };
  const { answers } = first;
  const statuses = [...new Set(answers.flatMap(({ status }) => status ?? []))];
  if (answers[0]) facts.answers = { count: countOf(answers), statuses, line: answers[0].line };
  facts.logsSuccesses = eventsOf(run, 'response').some(({ status }) => status === 200);
  // The detokenizer runs in the API server, whose loop can fail while the engine itself is sound.
  const confidence = facts.trouble === 'detokenizer' ? 'possible' : argument.confidence;
  return { ...argument, confidence, ruledOut: ['server-unreachable'] };
}

/** The last start-up that failed with no good one after it. */
export function failedStartOf(run: Run): Argument<CrashFacts> | undefined {
  const failed = crashesOf(run).filter(({ atStart, recovered }) => atStart && !recovered);
  const last = failed.findLast(({ root }) => root) ?? failed.at(-1);
  return last && { ...argumentOf(last, failed.length, run), ruledOut: ['engine-died'] };
}

/** A log that ends between the start of the server and its first sign of serving. */
export function unfinishedStartOf({ events = [], samples = [], server }: Run): Argument<StartingFacts> | undefined {
  const start = events.findLast(({ kind }) => kind === 'starting');
  const quiet = ['starting', 'exception', 'stalled', 'compiling'];
  if (start === undefined || samples.length > 0 || !events.every(({ kind }) => quiet.includes(kind))) return undefined;
  const error = events.findLast(({ kind }) => kind === 'exception');
  const trouble = troubleOf(error?.text)?.id;
  return {
    confidence: 'possible',
    facts: { variant: 'still-starting', start: lineOf(start), trouble, error: error && lineOf(error) },
    actions: actionsOf(trouble, error?.text ?? '', server),
  };
}
