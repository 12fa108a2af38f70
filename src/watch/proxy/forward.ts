// One request's trip to the server, and every way in which it can end. Nothing is sent twice.

import { type ClientRequest, type IncomingMessage, type ServerResponse, request as send } from 'node:http';
import type { Socket } from 'node:net';
import type { Address } from '../../client/api.js';
import { idleLimitMsOf, type Pool } from '../../client/pool.js';
import { transportErrorOf } from '../../client/transport-error.js';
import { dialectByHeader } from '../../dialects/recognise.js';
import { codeOf } from '../../errors/errors.js';
import type { TransportError } from '../../record/request.js';
import { type HeaderChanges, headBytes, requestHeaders } from './heads.js';
import { relay, type Stopping } from './relay.js';
import type { Tap } from './tap.js';

export interface Upstream {
  address: Address;
  /** The server's `Host` header. */
  host: string;
  pool: Pool;
  now(): number;
  /** Set by the first reply that says so. */
  dropsConnections: boolean;
}

export interface Trip {
  path: string;
  tap?: Tap;
  /** What has been read of the body, or a body in its place. The rest follows from the request. */
  body?: Buffer[];
  changes?: HeaderChanges;
  stopping?: Stopping;
  /** The request asks for another protocol. */
  upgrade?: boolean;
}

export const HUNG_UP: TransportError = { kind: 'timeout', code: 'APP_HUNG_UP', message: 'the app hung up' };

export function refuse(response: ServerResponse, status: number, message: string): void {
  const body = JSON.stringify({ error: { message, type: 'inquest_proxy_error', param: null, code: status } });
  const headers = { 'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(body) };
  response.writeHead(status, status === 502 ? 'Bad Gateway' : undefined, headers).end(body);
}

function statusLineOf({ statusCode, statusMessage }: Pick<IncomingMessage, 'statusCode' | 'statusMessage'>): string {
  return `HTTP/1.1 ${statusCode} ${statusMessage}`;
}

export function forward(upstream: Upstream, request: IncomingMessage, response: ServerResponse, trip: Trip): void {
  const { address, pool, now } = upstream;
  const { path, tap, stopping, upgrade } = trip;
  let outgoing: ClientRequest | undefined;
  let reply: IncomingMessage | undefined;
  let ended = false;
  let isReused = false;

  function end(atMs: number, idleLimitMs: number, error?: TransportError, stopped?: boolean): void {
    if (ended) return;
    ended = true;
    pool.release(connection, atMs, idleLimitMs);
    // A server may answer before it has read the body. The app's connection lives on if the rest is drained.
    if (!upgrade) request.unpipe().resume();
    void tap?.end(atMs, error, stopped);
  }

  function fail(error: TransportError): void {
    if (ended) return;
    const atMs = now();
    const mayBeStale = isReused && !reply && error.kind === 'closed';
    const hint = mayBeStale ? ' The connection was a kept one, which the server may have just closed as idle.' : '';
    if (response.headersSent) response.socket ? response.socket.destroySoon() : response.destroy();
    else refuse(response, 502, `The Inquest proxy got no answer from ${address.baseUrl}: ${error.message}.${hint}`);
    end(atMs, 0, error);
  }

  function onBroken(thrown: unknown): void {
    if (reply?.complete) return;
    const error = transportErrorOf(codeOf(thrown)?.startsWith('HPE_') ? 'malformed' : 'closed', thrown);
    if (/^(aborted|socket hang up)$/.test(error.message)) {
      const message = `the connection closed before ${reply ? 'the response was complete' : 'any response'}`;
      fail({ kind: 'closed', message });
    } else fail(error);
  }

  function onReply(received: IncomingMessage): void {
    reply = received.on('error', onBroken);
    const { server = '', 'keep-alive': hint = '' } = received.headers;
    // llama.cpp closes after a stream without saying so, and gives each idle connection one of its few threads.
    upstream.dropsConnections ||= dialectByHeader(`${server}`)?.reusesConnections === false;
    const onEnd = (atMs: number, reusable: boolean, stopped?: boolean): void => {
      const keepAlive =
        reusable && !upstream.dropsConnections && !!outgoing?.shouldKeepAlive && outgoing.writableFinished;
      const headers = new Map([['keep-alive', `${hint}`]]);
      end(atMs, idleLimitMsOf({ status: 0, keepAlive, headers }), undefined, stopped);
    };
    try {
      relay(received, { response, now, tap, stopping, hasEnded: () => ended, onEnd, onError: fail });
    } catch (error) {
      fail(transportErrorOf('malformed', error));
    }
  }

  function onUpgrade(received: IncomingMessage, socket: Socket, early: Buffer): void {
    const app = request.socket;
    ended = true;
    app.write(Buffer.concat([headBytes(statusLineOf(received), received.rawHeaders), early]));
    app.on('close', () => pool.release(connection, now(), 0)).pipe(socket);
    socket.on('close', () => app.destroySoon()).pipe(app);
  }

  function start(socket: Socket, idleMs: number | undefined): void {
    isReused = idleMs !== undefined;
    if (tap) Object.assign(tap.record, { connectedMs: now() }, idleMs !== undefined && { idleMs });
    // As a list, Node sends headers in their order and case.
    const headers = requestHeaders(request, upstream, trip.changes) as never;
    const sending = send({ method: request.method, path, headers, createConnection: () => socket }, onReply);
    outgoing = sending.on('error', onBroken).on('information', (interim) => {
      if (interim.statusCode === 100) response.writeContinue();
      else if (request.httpVersion !== '1.0')
        response.socket?.write(headBytes(statusLineOf(interim), interim.rawHeaders));
    });
    // With no agent, Node closes the connection unless told otherwise.
    sending.shouldKeepAlive = true;
    if (tap) sending.on('finish', () => ended || Object.assign(tap.record, { sentMs: now() }));
    if (upgrade) sending.on('upgrade', onUpgrade);
    for (const bytes of trip.body?.splice(0) ?? []) sending.write(bytes);
    if (upgrade || request.readableEnded) sending.end();
    else request.pipe(sending);
  }

  const connection = pool.acquire(
    {
      onConnected(socket, idleMs) {
        try {
          start(socket, idleMs);
        } catch (error) {
          // On a kept connection this runs before `acquire` has returned.
          queueMicrotask(() => fail(transportErrorOf('malformed', error)));
        }
      },
      onBytes() {},
      // Once the request is out, Node reports a break, after it has delivered what came before.
      onClosed: (error) => error && (!outgoing || error.kind === 'tls') && fail(error),
    },
    now(),
  );
  response.on('close', () => end(now(), 0, HUNG_UP));
}
