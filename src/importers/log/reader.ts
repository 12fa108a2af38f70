import { DIALECTS, dialectOf } from '../../dialects/index.js';
import type { Message } from '../../dialects/log.js';
import type { Reader } from '../piece.js';
import { HAS_STAMP } from './clock.js';
import { messageStart, plainStart } from './header.js';
import { readNativeCrash } from './native.js';
import { createLog, now } from './state.js';
import { pieceOf } from './summary.js';
import { closeAll, closeWhole, introductions, readTraceback, refuserOf, type Tracebacks } from './traceback.js';

/** Refusals that are logged as plain text, after whatever words each version puts before them. */
const REFUSAL =
  /^(?:[\w .[\]]{0,60}[:=] ['"]?)?((?:This model's maximum context length is|The input \(\d+ tokens\) is longer than|Requested token count exceeds|Input length \(\d+ tokens\) exceeds|'max_tokens' or 'max_completion_tokens' is too large).*)/;
/** Where a second line begins in text that a forum has flattened. */
const NEXT_LINE =
  / (?=\(\w{1,40} pid=\d+\) |\[\d{4}-\d\d-\d\d \d\d:|INFO: +\S+ - ")|(?<!pid=\d{1,9}\)) (?=(?:INFO|WARNING|ERROR|DEBUG) \d\d-\d\d \d\d:|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d,\d{3} [A-Z])|(?<=%\.?) (?=Engine \d+: Avg|Avg prompt)/;
/** Shorter lines cannot hold two stats lines, and are not searched. */
const FLATTENED_LENGTH = 340;
/** A header of a format that we do not know: no quotes, and a separator at its end. */
const CUSTOM_HEADER = String.raw`^[^'"\x60]{1,200}?(?:[\]:|)>-] +|\t|\]|\d )`;
/** These are a server's whatever stands before them. */
const STATS = /Avg prompt throughput: \d|#running-req: \d/;
const LOGGED = /:\d\d:\d\d|INFO|WARN|ERROR|vllm\.|TP\d/;
const NONE: never[] = [];

const escaped = (text: string): string => text.replace(/[^\w ]/g, '\\$&');
const keyOf = (text: string): number => (text.charCodeAt(0) << 14) ^ (text.charCodeAt(1) << 7) ^ text.charCodeAt(2);

/** Reads the log of any server whose dialect has one, in memory that does not grow with its length. */
export function logReader(): Reader {
  const log = createLog();
  const tracebacks: Tracebacks = [];
  const formats = DIALECTS.flatMap((dialect) => dialect.log?.open() ?? []);
  // Servers that run under one framework share its lines.
  const messages = [...new Set(formats.flatMap(({ messages }) => messages)), ...introductions(log, tracebacks)];
  const accessReaders = [...new Set(formats.flatMap(({ readAccess }) => readAccess ?? []))];
  // On a slice of a block, a pattern is several times as fast as `startsWith`.
  const byStart = new Map<number, { head: RegExp; message: Message }[]>();
  for (const message of messages)
    for (const head of message.heads)
      byStart.set(keyOf(head), [
        ...(byStart.get(keyOf(head)) ?? []),
        { head: new RegExp(`^${escaped(head)}`), message },
      ]);
  const heads = messages.flatMap(({ heads, server }) => (server ? heads : []));
  const anyHead = [...heads, 'Traceback (most', 'During handling of', 'The above exception'].map(escaped).join('|');
  const customHeader = new RegExp(`${CUSTOM_HEADER}(?=${anyHead}| *File "|[\\w.]{1,80}Error: )`);
  let firstLine: number | undefined;
  let lastMs: number | undefined;
  let lastHeader: string | undefined;

  function readAccess(text: string): boolean {
    for (const read of accessReaders) if (read(log, text)) return true;
    return false;
  }

  function readMessage(text: string): boolean {
    for (const { head, message } of byStart.get(keyOf(text)) ?? NONE) {
      if (!head.test(text)) continue;
      if (message.server && message.server !== log.server.kind && message.server === dialectOf(log.server).log?.relays)
        continue;
      // With no header, a sentence that merely begins like a message proves nothing.
      if (!log.header && !log.server.kind && !/\d|\.$/.test(text)) continue;
      if (message.read(log, text) === false) continue;
      if (message.server) log.server.kind ??= message.server;
      if (tracebacks.length > 0) closeWhole(log, tracebacks);
      return true;
    }
    return false;
  }

  function readFrom(text: string, start: number, stamped: boolean): boolean {
    log.header = text.slice(0, start);
    log.stamped = stamped;
    if (log.stamped) log.unread = log.header;
    const message = text.slice(start).trimStart();
    const first = message.charCodeAt(0);
    if (first >= 48 && first <= 58)
      return readAccess(message) || readMessage(message.replace(/^\d+ Engines Aggregated: /, ''));
    if (readMessage(message) || readTraceback(log, tracebacks, message) || readAccess(message)) return true;
    const refusal = start > 0 && message.includes('tokens') ? REFUSAL.exec(message)?.[1] : undefined;
    if (refusal === undefined) return false;
    log.emit({ kind: 'rejected', text: refusal });
    const refuser = refuserOf(log.header);
    if (refuser) log.server.kind ??= refuser;
    return true;
  }

  function readAnyFormat(text: string, stamped: number): boolean {
    const plain = stamped || plainStart(text, false);
    if (plain) return readFrom(text, plain, stamped > 0);
    const start = messageStart(text);
    if (readFrom(text, start, start > 7 && HAS_STAMP.test(text.slice(0, start)))) return true;
    if (log.server.kind && readNativeCrash(log, text.slice(start))) return true;
    if (start === 0 && !LOGGED.test(text) && !STATS.test(text)) return false;
    const header = customHeader.exec(text)?.[0];
    if (!header || !(LOGGED.test(header) || STATS.test(text))) return false;
    return readFrom(text, header.length, HAS_STAMP.test(header));
  }

  function readLine(text: string, stamped = plainStart(text, true)): void {
    if (!readAnyFormat(text, stamped)) return;
    if (firstLine === undefined) {
      firstLine = log.line;
      now(log);
    }
    // What follows a log in a paste may have stamps too, so only known lines move its end.
    lastHeader = log.unread;
    lastMs = log.clock.nowMs;
  }

  function quotes(text: string, stamped: number): boolean {
    const message = text.slice(stamped || messageStart(text));
    return (byStart.get(keyOf(message)) ?? []).some((each) => each.message.quotes && each.head.test(message));
  }

  return {
    push(text, line) {
      log.line = line;
      const stamped = plainStart(text, true);
      if (text.length < FLATTENED_LENGTH || quotes(text, stamped)) readLine(text, stamped);
      else {
        let inPrompt = false;
        for (const part of text.split(NEXT_LINE)) {
          if (!inPrompt) readLine(part);
          inPrompt = (inPrompt || part.includes(': prompt: ')) && !part.includes('params: SamplingParams(');
        }
      }
    },
    end() {
      log.unread = lastHeader;
      const endMs = lastHeader === undefined ? lastMs : now(log);
      closeAll(log, tracebacks);
      return pieceOf(log, firstLine, endMs);
    },
  };
}
