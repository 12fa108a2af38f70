// Ollama's server: its own lines, as Go's slog writes them, and the access lines of the Gin framework.
import { type Log, type LogFormat, learn, numberIn } from '../log.js';

const LINE = /^time=(\S{19,40}) level=[A-Z]+ source=[\w.]{1,60}:\d+ msg="([^"]{1,200})"(.*)/;
const ACCESS = /^(\d{4}\/\d\d\/\d\d) - (\d\d:\d\d:\d\d) \| *(\d{3}) *\|[^|]{1,40}\|[^|]{1,60}\| *POST +"([^"?]*)/;
const OWN_ROUTE = /^\/api\/(?:generate|chat)$/;
const SHARED_ROUTE = /^\/v1\/(?:(?:chat\/)?completions|responses|messages)$/;
/** What Ollama itself logs when a client leaves while its model loads. */
const CLIENT_LEFT = 499;
/** How far an access line may be from the abort that it echoes. */
const NEARBY_LINES = 16;

/** `abortLines` are those of its latest aborts whose access lines are still to come. */
function readLine(log: Log, abortLines: number[], line: string): boolean {
  const [, time = '', message = '', fields = ''] = LINE.exec(line) ?? [];
  const version = /^Listening on \S+ \(version ([\w.+-]{1,40})\)$/.exec(message)?.[1];
  const isConfig = message === 'server config' && fields.includes('OLLAMA_');
  const isCut = message === 'truncating input prompt';
  const isAbort = message.startsWith('aborting completion request');
  // Any Go program may log in this layout, so only these words show that it is Ollama.
  if (!(version || isConfig || isCut || isAbort)) return false;
  log.server.kind = 'ollama';
  log.stamp(time);
  // `limit` is not the context's length: newer versions cut a prompt to about half of that.
  if (isCut) log.emit({ kind: 'truncated', text: message + fields, promptTokens: numberIn(fields, / prompt=(\d+)/) });
  else if (isAbort) {
    log.emit({ kind: 'aborted' });
    if (abortLines.length > NEARBY_LINES) abortLines.shift();
    abortLines.push(log.line);
  } else log.enter(isConfig ? 'starting' : 'ready');
  learn(log, { version });
  return true;
}

/** `text` follows the `[GIN]` that ends the header. */
function readGinAccess(log: Log, abortLines: number[], text: string): boolean {
  const [, date, time, status, route = ''] = (log.header.includes('[GIN]') && ACCESS.exec(text)) || [];
  if (OWN_ROUTE.test(route)) log.server.kind = 'ollama';
  else if (!SHARED_ROUTE.test(route)) return false;
  log.stamp(`${date} ${time}`);
  // A request whose client left is logged as a 500, which is no error of the server's.
  const isEcho = status === '500' && abortLines.some((line) => log.line - line <= NEARBY_LINES);
  if (isEcho) abortLines.pop();
  log.emit({ kind: 'response', status: isEcho ? CLIENT_LEFT : Number(status) });
  return true;
}

export const OLLAMA_LOG: LogFormat = {
  open() {
    const abortLines: number[] = [];
    return {
      messages: [{ heads: ['time='], quotes: true, read: (log, text) => readLine(log, abortLines, text) }],
      readAccess: (log, text) => readGinAccess(log, abortLines, text),
    };
  },
  hasStatsLines: false,
  relays: 'llama.cpp',
  python: null,
};
