// A crash in a log, put as the case for a cause.
import type { Run } from '../../record/run.js';
import type { Argument } from '../bridge.js';
import { percent, plural, whole } from '../phrases.js';
import { type Crash, crashesOf, onsetOf } from './crashes.js';
import { cite, countOf, duringRun, eventsOf, whereOf } from './events.js';
import { DETOKENIZER, remedyOf, WATCHDOG } from './exceptions.js';

type Titled = Argument & { title: string };

const WORKER_GONE = /died unexpectedly/;
const FIND_ROOT = "grep -n -m5 -E 'Error|Exception|Killed' server.log";

function loadSentences(crash: Crash, { samples = [] }: Run): string[] {
  const { atMs = -Infinity } = onsetOf(crash);
  const last = samples.findLast((sample) => sample.atMs <= atMs && sample.running !== undefined);
  if (last?.running === undefined || atMs - last.atMs > 60_000) return [];
  const cache = last.kvUsage === undefined ? '' : `, with the KV cache ${percent(last.kvUsage)} full`;
  return [`Just before, ${whole(last.running)} were running and ${whole(last.waiting ?? 0)} waiting${cache}.`];
}

function answerSentences({ answers }: Crash, run: Run): string[] {
  const [first] = answers;
  if (first === undefined) return [];
  const statuses = [...new Set(answers.map(({ status }) => status))].join(' or ');
  return [
    `After it, ${plural(countOf(answers), 'request')} got HTTP ${statuses} (from ${whereOf({ line: first.line }, run)}).`,
  ];
}

function argumentOf(crash: Crash, lead: string, run: Run): Titled {
  const { root, notice, atStart } = crash;
  const echoes = crash.echoes.filter(({ line }) => line === undefined || line !== root?.line);
  // Some watchdogs only warn.
  const isSure = crash.isPhaseKnown && !WATCHDOG.test(root?.text ?? '');
  const remedy = remedyOf(root?.text);
  const isSilent = WORKER_GONE.test(onsetOf(crash).text ?? '');
  const missing = isSilent
    ? 'No exception of its own is logged, as when a process is killed for lack of memory or crashes in native code.'
    : 'It holds only echoes: the exception that began it is not in it.';
  const evidence = root
    ? [cite('The first exception', root, run)]
    : [cite('The log says so', onsetOf(crash), run), missing];
  if (root && echoes.length > 0)
    evidence.push(`What follows it only repeats the news (${plural(countOf(echoes), 'error')}).`);
  if (notice === undefined) evidence.push('An engine rarely outlives that error, and the log shows no work after it.');
  const unknown = root
    ? `mend that exception (its traceback is at ${whereOf({ line: root.line }, run)}), or upgrade the server.`
    : isSilent
      ? `look for a kill or a segfault in dmesg -T, and for OOMKilled in the container's status. If this log is an excerpt, ${FIND_ROOT} finds the first exception.`
      : `${FIND_ROOT} on the whole log would find the first exception. If there is none, look for a kill in dmesg -T.`;
  return {
    title: remedy ? `${lead}: ${remedy.title}` : lead,
    confidence: notice ? 'confirmed' : isSure ? 'likely' : 'possible',
    evidence,
    fix: remedy?.fix(run.server, root?.text ?? '', atStart) ?? unknown,
  };
}

/** The first death of a serving engine, within the run if there is one. */
export function loggedDeathOf(run: Run): Titled | undefined {
  const deaths = crashesOf(run).filter((crash) => !crash.atStart && duringRun([onsetOf(crash)], run).length > 0);
  const [first] = deaths;
  if (first === undefined) return undefined;
  const argument = argumentOf(first, 'the engine died', run);
  const { evidence } = argument;
  evidence.push(...loadSentences(first, run), ...answerSentences(first, run));
  if (deaths.length > 1) evidence.push(`The log has ${whole(deaths.length)} such deaths.`);
  else if (first.recovered) evidence.push('The server was started again afterwards.');
  if (eventsOf(run, 'response').some(({ status }) => status === 200))
    evidence.push('A stream that it cut is still logged as 200, since the access line is written with the headers.');
  // The detokenizer runs in the API server, whose loop can fail while the engine itself is sound.
  const isFrontEnd = DETOKENIZER.test(first.root?.text ?? '');
  return { ...argument, ...(isFrontEnd && { confidence: 'possible' }), ruledOut: ['server-unreachable'] };
}

/** The last start-up that failed with no good one after it. */
export function failedStartOf(run: Run): Titled | undefined {
  const failed = crashesOf(run).filter(({ atStart, recovered }) => atStart && !recovered);
  const last = failed.findLast(({ root }) => root) ?? failed.at(-1);
  if (last === undefined) return undefined;
  const argument = argumentOf(last, 'the server failed to start', run);
  if (failed.length > 1) argument.evidence.push(`It failed ${whole(failed.length)} times.`);
  return { ...argument, ruledOut: ['engine-died'] };
}

/** A log that ends between the start of the server and its first sign of serving. */
export function unfinishedStartOf(run: Run): Titled | undefined {
  const { events = [], samples = [] } = run;
  const start = events.findLast(({ kind }) => kind === 'starting');
  if (start === undefined || samples.length > 0) return undefined;
  const quiet = ['starting', 'exception', 'stalled', 'compiling'];
  if (!events.every(({ kind }) => quiet.includes(kind))) return undefined;
  const error = events.findLast(({ kind }) => kind === 'exception');
  const remedy = remedyOf(error?.text);
  return {
    title: `the log ends before start-up does${remedy ? `: ${remedy.title}` : ''}`,
    confidence: 'possible',
    evidence: [
      `Start-up began (${whereOf(start, run)}), and no later line says that the server is ready.`,
      ...(error ? [cite('The last exception', error, run)] : []),
    ],
    fix:
      remedy?.fix(run.server, error?.text ?? '', true) ??
      'curl -i http://HOST:PORT/health would settle it: 200 means ready. Loading and compiling can take many minutes.',
  };
}
