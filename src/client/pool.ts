// Connections to one server. Nothing here retries: a broken connection is its request's outcome.

import type { Socket } from 'node:net';
import { dialectByHeader } from '../dialects/recognise.js';
import type { TransportError } from '../record/request.js';
import type { Dial } from './dial.js';
import type { ResponseHead } from './http-decoder.js';
import { MAX_IDLE_MS } from './limits.js';

/** The request that holds a connection. */
export interface Holder {
  onConnected(socket: Socket, idleMs: number | undefined): void;
  onBytes(bytes: Buffer, length: number, atMs: number): void;
  /** With no error, the peer closed in an orderly way. */
  onClosed(error?: TransportError): void;
}

interface Connection {
  holder: Holder | undefined;
  socket: Socket | undefined;
  idle: { sinceMs: number; limitMs: number; timer: NodeJS.Timeout } | undefined;
  hangUp(): void;
}

export interface Pool {
  /** Calls `onConnected` at once if a connection is ready. One opened ahead is as good as new, and has no `idleMs`. */
  acquire(holder: Holder, atMs: number): Connection;
  /** Keeps the connection for `limitMs` from `sinceMs`, or closes it if that is 0. */
  release(connection: Connection, sinceMs: number, limitMs: number): void;
  /** Opens a connection unless `count` are free. If it fails unused, the request dials and meets the failure itself. */
  connectAhead(count: number): void;
  isConnectingAhead(): boolean;
  closeIdle(): void;
}

/** How long a connection may idle after this response: at most half of what the server announces. */
export function idleLimitMsOf({ keepAlive, headers }: ResponseHead): number {
  // llama.cpp announces Keep-Alive on a stream, and then closes the connection as soon as the stream has ended.
  const willClose =
    dialectByHeader(headers.get('server'))?.reusesConnections === false && headers.has('transfer-encoding');
  if (!keepAlive || willClose) return 0;
  const [, seconds] = /\btimeout\s*=\s*"?(\d+(?:\.\d+)?)/i.exec(headers.get('keep-alive') ?? '') ?? [];
  return seconds === undefined ? MAX_IDLE_MS : Math.min(MAX_IDLE_MS, (Number(seconds) * 1000) / 2);
}

export function createPool(dial: Dial, now: () => number): Pool {
  /** Newest last, and taken from the end, so that spare connections age out. */
  const idle: Connection[] = [];
  /** Opened ahead and never used, oldest first, with the timer that gives each up. */
  const spares = new Map<Connection, NodeJS.Timeout>();

  function forgetSpare(connection: Connection): void {
    clearTimeout(spares.get(connection));
    spares.delete(connection);
  }

  function close(connection: Connection): void {
    if (connection.idle) {
      clearTimeout(connection.idle.timer);
      idle.splice(idle.indexOf(connection), 1);
    }
    forgetSpare(connection);
    connection.idle = undefined;
    connection.holder = undefined;
    connection.hangUp();
  }

  function open(firstHolder?: Holder): Connection {
    const lose = (error?: TransportError) => {
      const { holder } = connection;
      close(connection);
      holder?.onClosed(error);
    };
    const connection: Connection = {
      holder: firstHolder,
      socket: undefined,
      idle: undefined,
      hangUp: dial({
        onReady(socket) {
          connection.socket = socket;
          socket.on('end', () => lose()).on('close', () => lose());
          connection.holder?.onConnected(socket, undefined);
        },
        onError: lose,
        onBytes(length, bytes) {
          const atMs = now();
          // Bytes on an idle connection, such as a 408, mean that the server is done with it.
          if (connection.holder) connection.holder.onBytes(bytes, length, atMs);
          else close(connection);
        },
      }),
    };
    return connection;
  }

  return {
    acquire(holder, atMs) {
      const [spare] = spares.keys();
      if (spare && (spare.socket || idle.length === 0)) {
        forgetSpare(spare);
        spare.holder = holder;
        if (spare.socket) holder.onConnected(spare.socket, undefined);
        return spare;
      }
      for (let connection = idle.pop(); connection?.idle; connection = idle.pop()) {
        const { sinceMs, limitMs, timer } = connection.idle;
        clearTimeout(timer);
        connection.idle = undefined;
        // The timer runs late when the process is busy, so the age is checked here too.
        if (atMs - sinceMs < limitMs && connection.socket?.writable) {
          connection.holder = holder;
          holder.onConnected(connection.socket, atMs - sinceMs);
          return connection;
        }
        close(connection);
      }
      return open(holder);
    },
    release(connection, sinceMs, limitMs) {
      if (limitMs <= 0 || !connection.holder) return close(connection);
      connection.holder = undefined;
      connection.idle = { sinceMs, limitMs, timer: setTimeout(close, limitMs, connection).unref() };
      idle.push(connection);
    },
    connectAhead(count) {
      if (idle.length + spares.size >= count) return;
      const spare = open();
      spares.set(spare, setTimeout(close, MAX_IDLE_MS, spare).unref());
    },
    isConnectingAhead: () => [...spares.keys()].some(({ socket }) => !socket),
    closeIdle() {
      for (const connection of [...idle, ...spares.keys()]) close(connection);
    },
  };
}
