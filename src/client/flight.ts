// One request, from its start to its end.

import { outcomeOf } from '../record/outcome.js';
import type { Exchange, TransportError } from '../record/request.js';
import { createBodyReader } from './body-reader.js';
import { addChore } from './chores.js';
import type { BodyReader } from './event-stream.js';
import {
  createHttpDecoder,
  endsAtClose,
  isBetweenChunks,
  MalformedHttp,
  pushHttp,
  type ResponseHead,
} from './http-decoder.js';
import { LINGER_MS, MAX_TIMER_MS, MAX_UNREAD_BYTES } from './limits.js';
import { type Holder, idleLimitMsOf, type Pool } from './pool.js';
import type { Expected } from './pooling-body.js';
import { createPoolingReader } from './pooling-reader.js';
import { keptHeaders } from './redact.js';
import { type Shortcut, takeTokens } from './shortcut.js';
import { stoppedError, timeoutError } from './transport-error.js';
import { type Piece, writePieces } from './write-pieces.js';

export interface FlightOptions {
  now: () => number;
  /** For the whole request, from before it connects. */
  timeoutMs: number;
}

/** Calls `onEnd` once, and never before it has returned. Returns a function that ends the request at once. */
export function startFlight(
  pool: Pool,
  request: readonly Piece[],
  { now, timeoutMs }: FlightOptions,
  onEnd: (exchange: Exchange) => void,
  expected?: Expected,
): () => void {
  const startMs = now();
  const exchange: Exchange = { startMs };
  let head: ResponseHead | undefined;
  let reader: BodyReader | undefined;
  let readMs = startMs;
  let ended = false;
  let reported = false;
  let shortcut: Shortcut | undefined;
  /** Reads that are stamped, and wait to be decoded. */
  let unread: { bytes: Buffer; atMs: number }[] | undefined;
  let unreadBytes = 0;
  let closed: { atMs: number; error?: TransportError } | undefined;

  const decoder = createHttpDecoder({
    onHead(received) {
      head = received;
      exchange.headersMs = readMs;
      exchange.status = head.status;
      const encoding = head.headers.get('content-encoding');
      if (encoding && encoding.toLowerCase() !== 'identity') {
        throw new MalformedHttp(`the body is compressed (${encoding}), which the request did not allow`);
      }
      reader = expected && head.status < 300 ? createPoolingReader(exchange, expected) : createBodyReader(exchange);
    },
    onBody: (bytes, start, end) => reader?.push(bytes, start, end, readMs),
  });

  const holder: Holder = {
    onConnected(socket, idleMs) {
      exchange.connectedMs = idleMs === undefined ? now() : startMs;
      if (idleMs !== undefined) exchange.idleMs = idleMs;
      if (!request.every(Buffer.isBuffer)) {
        return writePieces(socket, request, (readError) => {
          // A file that cannot be read is no fault of the server, so the request is unfinished and not failed.
          if (readError) cutShort({ kind: 'stopped', message: readError.message });
          else if (!ended) exchange.sentMs = now();
        });
      }
      for (let part = 0; part < request.length - 1; part++) socket.write(request[part] as Buffer);
      socket.write(request.at(-1) as Buffer, (error) => {
        if (!error && !ended) exchange.sentMs ??= now();
      });
      // The callback waits for the end of this turn, which may start hundreds of other requests.
      if (socket.writableLength === 0 && !socket.errored) exchange.sentMs = now();
    },
    onBytes(bytes, length, atMs) {
      const start = shortcut && !unread ? takeTokens(shortcut, bytes, length, atMs) : 0;
      if (start === length) return;
      if (!unread) addChore(catchUp);
      unread ??= [];
      unread.push({ bytes: copyOf(bytes, start, length), atMs });
      unreadBytes += length - start;
      if (unreadBytes > MAX_UNREAD_BYTES) catchUp();
    },
    onClosed(error) {
      closed = { atMs: now(), error };
      addChore(catchUp);
    },
  };

  function catchUp(): void {
    for (let read = unread?.shift(); read && !ended; read = unread?.shift()) decode(read.bytes, read.atMs);
    unread = undefined;
    unreadBytes = 0;
    if (!closed) return;
    const message = `the connection closed before ${head ? 'the response was complete' : 'any response'}`;
    end(closed.atMs, closed.error ?? (endsAtClose(decoder) ? undefined : { kind: 'closed', message }));
  }

  function decode(bytes: Buffer, atMs: number): void {
    const start = shortcut ? takeTokens(shortcut, bytes, bytes.length, atMs) : 0;
    if (start === bytes.length) return;
    readMs = atMs;
    let complete: boolean;
    try {
      complete = pushHttp(decoder, bytes, bytes.length, start);
    } catch (error) {
      if (!(error instanceof MalformedHttp)) throw error;
      end(atMs, { kind: 'malformed', message: error.message });
      return;
    }
    shortcut = isBetweenChunks(decoder) ? reader?.shortcut?.() : undefined;
    if (complete) end(atMs, undefined, true);
    else if (exchange.transportError) end(atMs);
    else if (exchange.endMs === undefined && isAnswerOver(exchange)) linger(atMs);
  }

  /** What has already arrived counts, and may end the request first. */
  function cutShort(error?: TransportError): void {
    catchUp();
    end(now(), error);
  }

  /** The last chunk usually follows within microseconds. Waiting for it saves the next request a new connection. */
  function linger(atMs: number): void {
    exchange.endMs = atMs;
    clearTimeout(timer);
    // Timers run before reads, so a busy process gets one more look at the socket.
    timer = setTimeout(() => setImmediate(cutShort), LINGER_MS);
  }

  function end(atMs: number, error?: TransportError, complete = false): void {
    if (ended) return;
    ended = true;
    clearTimeout(timer);
    exchange.endMs ??= atMs;
    if (error && !isAnswerOver(exchange)) exchange.transportError ??= error;
    reader?.close();
    // A server that answered before it had read the whole request would take the rest for a new one.
    const reusable = complete && exchange.sentMs !== undefined && !decoder.surplus && !unread?.length;
    pool.release(connection, atMs, reusable && head ? idleLimitMsOf(head) : 0);
    if (reader?.step) setImmediate(readOn);
    else report();
  }

  /** Other sockets are read, and stamped, between steps. */
  function readOn(): void {
    if (!reported && reader?.step?.()) setImmediate(readOn);
    else report();
  }

  function report(): void {
    if (reported) return;
    reported = true;
    if (head && outcomeOf(exchange) === 'failed') exchange.headers = keptHeaders(head.headers);
    onEnd(exchange);
  }

  const connection = pool.acquire(holder, startMs);
  let timer = setTimeout(() => cutShort(timeoutError(timeoutMs)), Math.min(timeoutMs, MAX_TIMER_MS));
  return () => {
    cutShort(stoppedError());
    while (!reported && reader?.step?.());
    report();
  };
}

function copyOf(bytes: Buffer, start: number, end: number): Buffer {
  const copy = Buffer.allocUnsafe(end - start);
  bytes.copy(copy, 0, start, end);
  return copy;
}

function isAnswerOver(exchange: Exchange): boolean {
  return exchange.done === true || exchange.errorBody !== undefined;
}
