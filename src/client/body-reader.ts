// Readers turn a response's body into an exchange. They know nothing of sockets or HTTP framing.

import { asObject, parseJson } from '../json/values.js';
import type { Exchange } from '../record/request.js';
import { appendBytes, createByteList, textOf } from '../sse/byte-list.js';
import { addEvent, closeAnswer, createAnswer } from './answer.js';
import { readCompletionEvent } from './completion-event.js';
import { type BodyReader, createStreamReader } from './event-stream.js';
import { MAX_ERROR_BODY_BYTES, MAX_EVENT_BYTES } from './limits.js';

const OPEN_BRACE = 0x7b;
const OPEN_ANGLE = 0x3c;
/** White space and the bytes of a byte order mark. */
const LEADING = new Set(Buffer.from(' \t\r\n\ufeff'));

/** Reads the body of a response whose `status` is set. Its first byte decides how: `Content-Type` is often wrong. */
export function createBodyReader(exchange: Exchange): BodyReader {
  const status = exchange.status ?? 0;
  if (status < 200 || status > 299) return createWholeReader(exchange, false);
  const stream = createStreamReader(exchange);
  let reader: BodyReader | undefined;

  function choose(bytes: Buffer, start: number, end: number): BodyReader | undefined {
    let at = start;
    while (at < end && LEADING.has(bytes[at] as number)) at++;
    if (at === end) return undefined;
    if (bytes[at] === OPEN_BRACE) return createWholeReader(exchange, true);
    return bytes[at] === OPEN_ANGLE ? createWholeReader(exchange, false) : stream;
  }

  return {
    push(bytes, start, end, atMs) {
      reader ??= choose(bytes, start, end);
      (reader ?? stream).push(bytes, start, end, atMs);
    },
    close: () => reader?.close(),
    shortcut: () => reader?.shortcut?.(),
  };
}

/** An error body, a web page, or the answer of a server that ignored `stream`. */
function createWholeReader(exchange: Exchange, mayBeAnswer: boolean): BodyReader {
  const body = createByteList();
  const limit = mayBeAnswer ? MAX_EVENT_BYTES : MAX_ERROR_BODY_BYTES;
  let lastMs = 0;
  return {
    push(bytes, start, end, atMs) {
      if (body.length > limit) return;
      appendBytes(body, bytes, start, end);
      lastMs = atMs;
      if (body.length <= limit) return;
      exchange.transportError = { kind: 'malformed', message: `the body went past the limit of ${limit} bytes` };
    },
    close() {
      const text = textOf(body);
      const json = mayBeAnswer ? asObject(parseJson(text.trim())) : undefined;
      const event = json && readCompletionEvent(json);
      if (event?.hasChoice && !event.isError) {
        const answer = createAnswer();
        exchange.unstreamed = true;
        // A whole reply has ended properly even if it names no reason.
        if (!event.finishReason) exchange.done = true;
        addEvent(answer, exchange, event, lastMs);
        closeAnswer(answer, exchange);
      } else if (json || !mayBeAnswer || !exchange.transportError) {
        // Left out above: JSON that was cut short, which may be half an answer and is not the server's complaint.
        exchange.errorBody = text;
      }
    },
  };
}
