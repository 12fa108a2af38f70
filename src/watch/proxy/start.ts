import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, ServerResponse } from 'node:http';
import type { AddressInfo, Socket } from 'node:net';
import { resolveAddress } from '../../client/address.js';
import { createDialer } from '../../client/dial.js';
import { createPool } from '../../client/pool.js';
import { stoppedError } from '../../client/transport-error.js';
import { hostOf, portOf } from '../../client/url.js';
import { codeOf, InputError, RunError, reasonOf } from '../../errors/errors.js';
import { isOwnHost } from '../../host-header/own-host.js';
import type { RequestRecord } from '../../record/request.js';
import { MAX_PLANNED } from '../../record/shape.js';
import { forward, refuse, type Upstream } from './forward.js';
import { type Route, routeOf } from './generation.js';
import { createPathMap, hasBody, headBytes } from './heads.js';
import { guard, passOn } from './intake.js';
import { createRecording } from './recording.js';
import { createTap, type Tap } from './tap.js';

export interface ProxyOptions {
  baseUrl: string;
  host?: string;
  /** Names that a request's `Host` may have, besides this machine's own. */
  allowedHosts?: readonly string[];
  port: number;
  /** Skip TLS verification. */
  insecure?: boolean;
  now(): number;
  recordText?: boolean;
  stopLoops?: boolean;
  /** Called once for each generation request, when it has ended. It may throw. */
  onRequest(request: RequestRecord): void;
  say(message: string): void;
}

export interface RunningProxy {
  url: string;
  /** The generation requests under way, with no `endMs` and no text. */
  inFlight(): RequestRecord[];
  /** Cuts every connection. Requests under way are recorded as stopped. */
  close(): Promise<void>;
}

const BACKLOG = 2048;
const MAX_HEAD_BYTES = 64 * 1024;
const REMEMBERED_PROMPTS = 1000;
const THIS_MACHINE = /^(localhost|127\.0\.0\.1|0\.0\.0\.0|::1?)$/;

async function listen(server: Server, host: string, port: number, target: URL): Promise<string> {
  const isSameHost = hostOf(target) === host || (THIS_MACHINE.test(hostOf(target)) && THIS_MACHINE.test(host));
  if (isSameHost && portOf(target) === port) {
    throw new InputError(`--proxy-port ${port} is the port of --base-url. Give the proxy a port of its own.`);
  }
  try {
    await once(server.listen({ host, port, backlog: BACKLOG }), 'listening');
  } catch (error) {
    const why = codeOf(error) === 'EADDRINUSE' ? 'it is in use. Pass another --proxy-port' : reasonOf(error);
    throw new RunError(`The proxy cannot listen on ${host} port ${port}: ${why}.`);
  }
  return `http://${host.includes(':') ? `[${host}]` : host}:${(server.address() as AddressInfo).port}`;
}

export async function startProxy(options: ProxyOptions): Promise<RunningProxy> {
  const { baseUrl, host = '127.0.0.1', insecure, now, recordText = false, stopLoops } = options;
  // With no environment: the app brings its own key, and nothing but the base URL is dialled.
  const address = resolveAddress({ baseUrl, insecure }, {});
  const dial = createDialer(address);
  const pool = createPool(({ onReady, onError }) => dial({ onReady, onError }), now);
  const target = new URL(address.baseUrl);
  const upstream: Upstream = { address, host: target.host, pool, now, dropsConnections: false };
  const names = [host, ...(options.allowedHosts ?? [])];
  const pathOf = createPathMap(baseUrl.trim(), address);
  const running = new Set<Tap>();
  const promptTokens = new Map<number, number>();
  const sockets = new Set<Socket>();
  let count = 0;
  let hasWarned = false;

  function onFault(error: unknown): void {
    if (hasWarned) return;
    hasWarned = true;
    try {
      options.say(`A request could not be recorded: ${reasonOf(error)}. The app's traffic is still forwarded.`);
    } catch {
      // A closed terminal must not break the app's request either.
    }
  }

  function remember({ promptHash, usage }: RequestRecord): void {
    if (promptHash === undefined || !usage?.promptTokens) return;
    if (promptTokens.size >= REMEMBERED_PROMPTS) promptTokens.delete(promptTokens.keys().next().value as number);
    promptTokens.set(promptHash, usage.promptTokens);
  }

  function tapOf(request: IncomingMessage, route: Route, startMs: number): Tap {
    const facts: RequestRecord = { id: `proxy-${count}`, phase: 'measured', index: count++ % MAX_PLANNED, startMs };
    const onEnd = (record: RequestRecord | undefined): void => {
      running.delete(tap);
      if (record && stopLoops) remember(record);
      if (record) options.onRequest(record);
    };
    const tap = createTap(facts, () => createRecording(facts, { request, address, route, recordText }), onEnd, onFault);
    running.add(tap);
    return tap;
  }

  function handle(request: IncomingMessage, response: ServerResponse, upgrade?: string): void {
    const startMs = now();
    const path = pathOf(request.url ?? '/');
    const route = path && !upgrade ? routeOf(request.method, path) : undefined;
    response.sendDate = false;
    // A browser always names the host.
    if (request.headers.host !== undefined && !isOwnHost(request.headers.host, names)) {
      refuse(response, 403, 'This host name is not allowed. Start inquest watch with --allowed-host NAME.');
    } else if (path === undefined) refuse(response, 400, 'The Inquest proxy reaches only paths under its base URL.');
    else if (upgrade) {
      forward(upstream, request, response, { path, upgrade: true, changes: { connection: 'Upgrade', upgrade } });
    } else if (route) {
      const intake = { path, route, promptTokens, tap: tapOf(request, route, startMs) };
      (stopLoops && route !== 'responses' ? guard : passOn)(upstream, request, response, intake);
    } else forward(upstream, request, response, { path });
  }

  /** A response on a connection that Node has handed over. */
  function lastResponse(request: IncomingMessage): ServerResponse {
    const response = new ServerResponse(request);
    response.shouldKeepAlive = false;
    response.assignSocket(request.socket);
    return response.on('finish', () => request.socket.destroySoon());
  }

  function onUpgrade(request: IncomingMessage, socket: Socket, early: Buffer): void {
    const { method, url, httpVersion, headers, rawHeaders } = request;
    // Java's client offers HTTP/2 with every request, and that would hide the traffic. The offer is declined.
    if (hasBody(request) || /^h2c/i.test(headers.upgrade ?? '')) {
      const head = headBytes(`${method} ${url} HTTP/${httpVersion}`, rawHeaders, { upgrade: undefined });
      socket.unshift(Buffer.concat([head, early]));
      server.emit('connection', socket);
      return;
    }
    socket.unshift(early);
    handle(request, lastResponse(request), headers.upgrade);
  }

  // The proxy has no timers of its own: it closes no idle connection under an app, and waits as long as the app does.
  const server = createServer({ keepAliveTimeout: 0, requestTimeout: 0, maxHeaderSize: MAX_HEAD_BYTES }, handle)
    .on('checkContinue', handle)
    .on('checkExpectation', handle)
    .on('upgrade', onUpgrade)
    .on('connect', (request) => refuse(lastResponse(request), 405, 'The Inquest proxy opens no tunnels.'))
    .on('connection', (socket: Socket) => {
      if (sockets.has(socket)) return;
      sockets.add(socket.on('error', () => {}).on('close', () => sockets.delete(socket)));
    });
  const url = await listen(server, host, options.port, target);
  server.on('error', onFault);

  return {
    url,
    inFlight: () => [...running].flatMap((tap) => tap.snapshot() ?? []),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      const recorded = [...running].map((tap) => tap.end(now(), stoppedError()));
      for (const socket of sockets) socket.destroy();
      pool.closeIdle();
      await Promise.all([closed, ...recorded]);
    },
  };
}
