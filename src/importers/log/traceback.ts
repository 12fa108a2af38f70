// Folds each Python traceback, with its chained exceptions, into the one event that it stands for.

import { DIALECTS } from '../../dialects/index.js';
import { type Role as IntroducedRole, type Message, own } from '../../dialects/log.js';
import type { ServerEvent } from '../../record/event.js';
import type { ServerFacts } from '../../record/run.js';
import { processOf, replicaOf } from './header.js';
import { type LogState, now, setPhase } from './state.js';

type Role = IntroducedRole | 'ignored';

interface Traceback {
  header: string;
  process: string;
  /** The logger's file and line, which every line of one logged message repeats. */
  source: string;
  replica: string;
  line: number;
  atMs: number | undefined;
  role?: Role | undefined;
  intro?: string;
  /** It was logged as a warning, so the server went on. */
  warning: boolean;
  /** Whose code its frames are in. */
  server?: ServerFacts['kind'];
  client?: boolean;
  starting?: boolean;
  /** The detokenizer's file, if a frame is in it. Its exceptions often have no words that say so. */
  detokenizer?: string | undefined;
  /** Its first line was seen, which tells it from a dump of stacks. */
  begun?: boolean;
  frame?: string;
  /** The first and last exceptions that say something of their own, and the last of all. */
  root?: string;
  real?: string;
  last?: string;
  /** No more lines are due, unless it is chained to another. */
  whole: boolean;
}

export type Tracebacks = Traceback[];

const MAX_OPEN = 64;
const START = 'Traceback (most recent call last)';
const SOURCE = /\w\.py:\d+/;
const EXCEPTION =
  /^(?:(?:[a-z_]\w{0,40}\.){0,8}(?:[A-Z]\w{0,60})?(?:Error|Exception|ExceptionGroup|Interrupt|SystemExit)|(?:[a-z_]\w{0,40}\.){1,8}[A-Z]\w{0,60})(?:\(\w{1,60}\))?(?:: |:?\s*$|\(['"])/;
const FLATTENED = / (?=(?:[a-z_]\w{0,40}\.){0,8}[A-Z]\w{0,60}(?:Error|Exception): )/;
const ECHO =
  /^[\w.]*(?:EngineDeadError|EngineGenerateError)|Engine loop (?:has died|is not running)|Background loop (?:has errored|is stopped)|Engine process \(pid \d+\) died|Executor failed|^RuntimeError: cancelled/;
const STARTUP_ECHO =
  /Engine core initialization failed|Engine process failed to start|WorkerProc initialization failed/;
const WRAPPER = /^[\w.]*(?:ExceptionGroup|CancelledError|GeneratorExit)|response already started/;
const REFUSAL =
  /maximum context length|longer than the (?:maximum model|model's context) length|exceeds the maximum allowed length|is too large: \d|VLLMValidationError|max_tokens must be at least|The model `[^`]{1,200}` does not exist/;
const DETOKENIZER_FRAME = /[\\/](detokenizer(?:_utils)?\.py)"/;
const CLIENT_FRAME = /bench|aiohttp|[\\/](?:openai[\\/]_|httpx|requests[\\/]|urllib)|request_func/;
const STARTUP_FRAME =
  /in (?:from_engine_args|from_vllm_config|create_engine_config|load_model|_?initialize_(?:kv_)?caches?|init_device|wait_for_engine_startup|init_memory_pool)\s*$/;

const PYTHON_SERVERS = DIALECTS.flatMap(({ kind, log }) => (log?.python ? { kind, ...log.python } : []));

/** The server that logs its refusals under such a header. */
export function refuserOf(header: string): ServerFacts['kind'] {
  return PYTHON_SERVERS.find(({ refusalHeader }) => refusalHeader?.test(header))?.kind;
}

function open(log: LogState, all: Tracebacks, role?: Role, intro?: string): Traceback {
  const header = own(log.header);
  const process = processOf(header);
  const source = SOURCE.exec(header)?.[0] ?? '';
  for (const each of all.filter((each) => each.process === process && (each.whole || each.source === source)))
    close(log, all, each);
  if (all[0] && all.length >= MAX_OPEN) close(log, all, all[0]);
  const traceback: Traceback = {
    header,
    process,
    source,
    replica: replicaOf(header),
    line: log.line,
    atMs: now(log),
    role,
    intro: intro && own(intro),
    warning: /WARN|DEBUG|^\[rank\d+\]:W/.test(log.header),
    whole: false,
  };
  all.push(traceback);
  return traceback;
}

/** Many formats put a header on a message's first line only, so a line with none goes on with the latest. */
function ownerOf(log: LogState, all: Tracebacks): Traceback | undefined {
  const latest = all.at(-1);
  if (!latest || latest.header === log.header) return latest;
  const process = processOf(log.header);
  const source = SOURCE.exec(log.header)?.[0] ?? '';
  return (
    all.findLast((each) => each.process === process && each.source === source) ??
    (source ? undefined : all.findLast((each) => each.process.startsWith(process)))
  );
}

/** Says whether the message was part of a traceback. */
export function readTraceback(log: LogState, all: Tracebacks, message: string): boolean {
  // An exception group draws a margin beside its members.
  const margin = message.startsWith('|') || message.startsWith('+');
  const text = margin ? message.replace(/^[|+ ]+(?:Exception Group )?/, '') : message;
  if (text.startsWith('File "')) {
    const traceback = ownerOf(log, all) ?? open(log, all);
    traceback.server ??= PYTHON_SERVERS.find(({ frame }) => frame.test(text))?.kind;
    if (!traceback.server && CLIENT_FRAME.test(text)) traceback.client = true;
    if (STARTUP_FRAME.test(text)) traceback.starting = true;
    traceback.detokenizer ??= DETOKENIZER_FRAME.exec(text)?.[1];
    traceback.frame = text;
    traceback.whole = false;
  } else if (text.startsWith(START)) {
    const before = ownerOf(log, all);
    const traceback = before && !before.whole ? before : open(log, all);
    traceback.begun = true;
    if (text.length > START.length + 10) readFlattened(log, all, traceback, text);
  } else if (
    text.startsWith('During handling of the above') ||
    text.startsWith('The above exception was') ||
    (margin && text.startsWith('-'))
  ) {
    const traceback = ownerOf(log, all);
    // A group's closing rule has no number in it.
    if (traceback && (!margin || /\d/.test(text))) traceback.whole = false;
  } else if (EXCEPTION.test(text)) {
    const before = ownerOf(log, all);
    // A message of several lines can quote other exceptions, and V0 logs one by its repr before its traceback.
    if (before?.whole && !ECHO.test(text) && !REFUSAL.test(text) && log.line - before.line < 200 && !log.stamped)
      return true;
    const traceback = before && !before.whole ? before : open(log, all);
    // A refusal pasted without its frames has only its header to name the server.
    if (REFUSAL.test(text)) traceback.server ??= refuserOf(log.header);
    link(traceback, text);
    if (/^[\w.]+\(['"]/.test(text)) traceback.whole = false;
  } else return false;
  return true;
}

function readFlattened(log: LogState, all: Tracebacks, traceback: Traceback, text: string): void {
  const [frames = '', ...exceptions] = text.split(FLATTENED);
  for (const frame of frames.split(/(?=File ")/).slice(1)) readTraceback(log, all, frame);
  for (const exception of exceptions)
    link(traceback, exception.split(/ During handling| The above exception/)[0] ?? '');
}

function link(traceback: Traceback, line: string): void {
  const text = own(line.trimEnd());
  traceback.last = ECHO.test(traceback.last ?? '') && WRAPPER.test(text) ? traceback.last : text;
  traceback.whole = true;
  if (ECHO.test(text) || STARTUP_ECHO.test(text) || WRAPPER.test(text)) return;
  traceback.real = text;
  if (text.includes(': ')) traceback.root ??= text;
}

/** A line of another kind from the same process ends a traceback that has its last line. */
export function closeWhole(log: LogState, all: Tracebacks): void {
  const process = processOf(log.header);
  for (const each of all.filter((each) => each.whole && each.process === process)) close(log, all, each);
}

export function closeAll(log: LogState, all: Tracebacks): void {
  for (const each of [...all]) {
    const { begun, server, last, intro, warning, frame = '', line, atMs } = each;
    if (begun && server && !last && !intro && !warning) {
      const place = /([^\\/"]{1,100})", (line \d+(?:, in \S+)?)/.exec(frame)?.slice(1).join(', ') ?? 'a frame';
      log.emit({ kind: 'exception', text: `A traceback that is cut short, after ${place}`, line, atMs });
      log.cutTracebackLine ??= line;
    }
    close(log, all, each);
  }
}

function close(log: LogState, all: Tracebacks, traceback: Traceback): void {
  all.splice(all.indexOf(traceback), 1);
  const { role, server, real, root, last = '', line, atMs, intro } = traceback;
  const say = (kind: ServerEvent['kind'], text: string | undefined) => log.emit({ kind, text, line, atMs });
  const fromClient = !server && !role && (traceback.client || /^(?:aiohttp|openai|httpx|requests)\./.test(last));
  if (fromClient || role === 'ignored') return;
  const named = PYTHON_SERVERS.find((each) => last.startsWith(`${each.package}.`))?.kind;
  if (server ?? named) log.server.kind ??= server ?? named;
  if (/^(?:KeyboardInterrupt|SystemExit)/.test(real ?? '')) {
    if (real?.startsWith('K') && setPhase(log, 'shutdown', traceback.replica)) say('shutdown', real);
    return;
  }
  const deadly = role === 'fatal' || role === 'startup';
  const starting = role === 'startup' || traceback.starting || STARTUP_ECHO.test(last);
  if (!deadly && !starting && real && (role === 'refusal' || (REFUSAL.test(real) && !ECHO.test(last)))) {
    say('rejected', real.replace(/^[\w.]+: /, ''));
    return;
  }
  if (traceback.warning && !deadly) return;
  const cause = root && real && !real.includes(root.slice(root.indexOf(': ') + 2, 80)) ? ` (from ${root})` : '';
  const place = traceback.detokenizer && !starting ? ` (in ${traceback.detokenizer})` : '';
  if (real) say('exception', place || cause ? real.slice(0, 300) + place + cause : real);
  if (starting) {
    if (setPhase(log, 'startup-failed', traceback.replica)) say('startup-failed', real ?? (last || intro));
  } else if (deadly || ECHO.test(last)) {
    say('engine-dead', ECHO.test(last) ? last : intro);
    if (deadly) setPhase(log, 'engine-dead', traceback.replica);
  } else if (!last && intro) say(role === 'refusal' ? 'rejected' : 'exception', intro);
}

/** The messages that introduce a traceback. */
export function introductions(log: LogState, all: Tracebacks): Message[] {
  const introduce = (role: Role, server: ServerFacts['kind'], heads: string[]): Message => ({
    heads,
    server,
    read(_, text) {
      const at = text.indexOf(START);
      open(log, all, role, at < 0 ? text : text.slice(0, at).replace(/: $/, ''));
      if (at >= 0) readTraceback(log, all, text.slice(at));
    },
  });
  return [
    ...PYTHON_SERVERS.flatMap(({ kind, introductions }) =>
      Object.entries(introductions).map(([role, heads]) => introduce(role as Role, kind, heads)),
    ),
    introduce('ignored', undefined, ['Exception ignored in', '--- Logging error ---']),
  ];
}
