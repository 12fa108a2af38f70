import { type ClientRequest, type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';
import { dialectByHeader } from '../dialects/recognise.js';
import { codeOf } from '../errors/errors.js';
import type { TransportError } from '../record/request.js';
import type { Address } from './api.js';
import { createDialer } from './dial.js';
import { FETCH_IDLE_MS, FETCH_TIMEOUT_MS, MAX_FETCH_BYTES, MAX_TIMER_MS } from './limits.js';
import { createPool, type Pool } from './pool.js';
import { requestHeadOf } from './request-head.js';
import { createMask, secretsOf } from './secrets.js';
import { stoppedError, timeoutError, transportErrorOf } from './transport-error.js';

interface FetchOptions {
  /** Sent as JSON, with POST. */
  body?: unknown;
  timeoutMs?: number;
  signal?: AbortSignal;
  maxBytes?: number;
}

export type Fetched = { status: number; headers: Record<string, string>; text: string } | { error: TransportError };

/**
 * One request off the measured path, by the same route and on a connection of its own. Never rejects.
 * Secrets are masked in the text of an error status; a successful reply is data, and is left as it came.
 */
export async function fetchText(address: Address, path: string, options: FetchOptions = {}): Promise<Fetched> {
  return (await fetchOn(poolFor(address), address, path, options, false)).fetched;
}

/**
 * `fetchText` for a long series of calls, which share connections. Only for calls that are safe to repeat: one that
 * finds its kept connection closed is sent again on a new one.
 */
export function createFetcher(address: Address): (path: string, options?: FetchOptions) => Promise<Fetched> {
  const pool = poolFor(address);
  return async (path, options = {}) => {
    const { fetched, reused } = await fetchOn(pool, address, path, options, true);
    const wasStale = reused && 'error' in fetched && fetched.error.kind === 'closed';
    return wasStale ? fetchText(address, path, options) : fetched;
  };
}

const now = (): number => performance.now();

/** Node's HTTP client reads these sockets, so the pool is given none of their bytes. */
function poolFor(address: Address): Pool {
  const dial = createDialer(address);
  return createPool(({ onReady, onError }) => dial({ onReady, onError }), now);
}

function fetchOn(
  pool: Pool,
  address: Address,
  path: string,
  { body, timeoutMs = FETCH_TIMEOUT_MS, signal, maxBytes = MAX_FETCH_BYTES }: FetchOptions,
  keepAlive: boolean,
): Promise<{ fetched: Fetched; reused: boolean }> {
  if (signal?.aborted) return Promise.resolve({ fetched: { error: stoppedError() }, reused: false });
  return new Promise((resolve) => {
    let reused = false;
    let settled = false;
    let outgoing: ClientRequest | undefined;
    // An orderly close is left to Node, since it may be what ends the body.
    const onClosed = (error?: TransportError) => error && settle({ error });
    const connection = pool.acquire({ onConnected: send, onBytes() {}, onClosed }, now());
    const timer = setTimeout(() => settle({ error: timeoutError(timeoutMs) }), Math.min(timeoutMs, MAX_TIMER_MS));
    const onAbort = () => settle({ error: stoppedError() });
    signal?.addEventListener('abort', onAbort);

    function settle(fetched: Fetched, idleLimitMs = 0): void {
      if (settled) return;
      settled = true;
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
      pool.release(connection, now(), idleLimitMs);
      resolve({ fetched, reused });
    }

    function fail(error: unknown): void {
      settle({ error: transportErrorOf(codeOf(error)?.startsWith('HPE_') ? 'malformed' : 'closed', error) });
    }

    function send(socket: Socket, idleMs: number | undefined): void {
      reused = idleMs !== undefined;
      try {
        const { target, headers } = requestHeadOf(address, path, body !== undefined);
        const method = body === undefined ? 'GET' : 'POST';
        const all = { ...(keepAlive && { Connection: 'keep-alive' }), ...headers };
        outgoing = request({ method, path: target, headers: all, createConnection: () => socket }, receive)
          .on('error', fail)
          .end(JSON.stringify(body));
      } catch (error) {
        // On a kept connection this runs before `acquire` has returned.
        queueMicrotask(() => settle({ error: transportErrorOf('malformed', error) }));
      }
    }

    function receive(response: IncomingMessage): void {
      const chunks: Buffer[] = [];
      let size = 0;
      response.on('error', fail).on('data', (chunk: Buffer) => {
        chunks.push(chunk);
        size += chunk.length;
        if (size <= maxBytes) return;
        settle({ error: { kind: 'malformed', message: `the body went past the limit of ${maxBytes} bytes` } });
      });
      response.on('end', () => {
        const status = response.statusCode ?? 0;
        const headers = Object.fromEntries(Object.entries(response.headers).map(([name, value]) => [name, `${value}`]));
        const text = Buffer.concat(chunks).toString();
        // llama.cpp gives each open connection one of its few threads, so an idle one would hold other calls up.
        const keep =
          keepAlive &&
          outgoing?.shouldKeepAlive &&
          outgoing.writableFinished &&
          dialectByHeader(headers.server)?.reusesConnections !== false;
        const shown = status < 300 ? text : createMask(secretsOf(address))(text);
        settle({ status, headers, text: shown }, keep ? FETCH_IDLE_MS : 0);
      });
    }
  });
}
