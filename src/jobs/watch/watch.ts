import { setTimeout as sleep } from 'node:timers/promises';
import type { Analysis } from '../../analysis/analyse.js';
import { withoutCredentials } from '../../client/address.js';
import type { Address } from '../../client/api.js';
import { probeServer } from '../../client/probe.js';
import { codeOf, RunError, reasonOf } from '../../errors/errors.js';
import type { RequestRecord } from '../../record/request.js';
import { duration } from '../../report/words/phrases.js';
import { clockFrom } from '../../watch/clock.js';
import { type Fleet, fleetReader } from '../../watch/fleet.js';
import { metricsReader, poll } from '../../watch/poll.js';
import { type ProxyThread, startProxyThread } from '../../watch/proxy-thread.js';
import { createWatch, type Status } from '../../watch/start.js';
import type { Mark } from '../../web/live-state.js';
import { servePage } from '../../web/serve.js';
import { startRecordFile } from '../files/record-file.js';
import { createCasebook, look } from './casebook.js';
import { lastReportOf } from './last-report.js';
import { pageSourceOf } from './state.js';

const LOOK_MS = 500;
/** After each analysis, rest this many times as long as it took. */
const REST_TIMES = 9;

export interface WatchOptions {
  /** Absent when only Prometheus is read. */
  address?: Address;
  prometheus?: Fleet;
  intervalMs: number;
  page: { host: string; port: number; allowedHosts: string[] };
  proxy?: { baseUrl: string; insecure: boolean; port: number; recordText: boolean; stopLoops: boolean };
  recordPath?: string;
}

export interface WatchHooks {
  /** Ends the watch. */
  signal: AbortSignal;
  /** A line for the user. It may quote a server, so it is not yet safe for a terminal. */
  say(line: string): void;
  /** The source of metrics came up or went away. */
  onStatus(line: string): void;
  /** A finding that has just arisen. */
  onMark(mark: Mark): void;
}

export interface Watched {
  analysis: Analysis;
  /** Lines to follow the report: what it covers, and where the record is. */
  remarks: string[];
  /** What ended the watch, when the signal did not. */
  fault?: unknown;
}

function statusLine(url: string, { state, reason, sinceMs }: Status, before: Status): string {
  if (state === 'down') return `${reason?.includes(url) ? '' : `Cannot read ${url}: `}${reason}. Still trying.`;
  if (state === 'absent') return `No metrics at ${url}: ${reason}. Still trying.`;
  return before.state === 'starting' ? `Reading ${url}` : `${url} is back after ${duration(sinceMs - before.sinceMs)}.`;
}

function cannotListen(host: string, port: number): (error: unknown) => never {
  return (error) => {
    const code = codeOf(error);
    if (code === 'EADDRINUSE')
      throw new RunError(`port ${port} on ${host} is in use. Give --ui-port another, or 0 for a free one.`);
    throw new RunError(`cannot listen on port ${port} of ${host}: ${reasonOf(error)}. Check --bind and --ui-port.`);
  };
}

/** Serves the live page and the proxy until the signal aborts. */
export async function runWatch(options: WatchOptions, { signal, say, onStatus, onMark }: WatchHooks): Promise<Watched> {
  const { address, prometheus, intervalMs } = options;
  const { host, allowedHosts } = options.page;
  const [zeroNs, epochMs] = [process.hrtime.bigint(), Date.now()];
  const now = clockFrom(zeroNs);
  const stop = new AbortController();
  if (signal.aborted) stop.abort();
  signal.addEventListener('abort', () => stop.abort());

  let recordError: string | undefined;
  const record = startRecordFile(options.recordPath, undefined, say, (message) => {
    recordError = message;
    say(`Warning: ${message}`);
  });
  const fleet = prometheus && fleetReader(prometheus, { epochMs, intervalMs, now });
  const sourceUrl = withoutCredentials(prometheus?.url ?? `${address?.baseUrl}/metrics`);
  const watch = createWatch({
    url: address && withoutCredentials(address.baseUrl),
    probe: address && (async () => (await probeServer(address, { signal: stop.signal })).facts),
    epochMs,
    now,
    onEntry: record.append,
    onStatus: (status, before) => onStatus(statusLine(sourceUrl, status, before)),
  });
  const casebook = createCasebook();
  let proxy: ProxyThread | undefined;
  const inFlight = async () => (await proxy?.inFlight()) ?? [];
  let lookedMs = -Infinity;
  /** On a busy machine the loop below rests long, so the page asks for a look too. */
  function catchUp(running: RequestRecord[]): void {
    if (now() - lookedMs < LOOK_MS) return;
    lookedMs = now();
    for (const mark of look(watch, casebook, running, lookedMs)) onMark(mark);
  }
  const source = pageSourceOf(
    { watch, casebook, catchUp, inFlight, now, epochMs, readRange: fleet?.readRange },
    () => ({
      baseUrl: address?.baseUrl,
      source: { kind: fleet ? 'prometheus' : 'metrics', url: sourceUrl, ...watch.status() },
      proxyUrl: proxy?.url,
      stopLoops: options.proxy?.stopLoops ?? false,
      recordPath: record.path() ?? '',
      recordError,
    }),
  );

  let page: Awaited<ReturnType<typeof servePage>> | undefined;
  try {
    page = await servePage(source, options.page).catch(cannotListen(host, options.page.port));
    if (options.proxy) {
      const settings = { ...options.proxy, host, allowedHosts, zeroNs };
      const listeners = { onRequest: watch.addRequest, say, onLost: (error: Error) => stop.abort(error) };
      proxy = await startProxyThread(settings, listeners);
    }
    watch.begin();
    const read = fleet?.read ?? metricsReader(address as Address, now);
    const polling = poll(read, { intervalMs, now, signal: stop.signal }, watch.addScraped).catch((error: unknown) =>
      stop.abort(error),
    );
    if (proxy) say(`Proxy: ${proxy.url} (point the app here; it forwards to ${address?.baseUrl})`);
    say(`Page: ${page.url}`);
    if (!/^(127\.|::1$|localhost$)/.test(host)) say(`Warning: anyone who can reach ${host} can use these ports.`);

    let hasFaulted = false;
    while (!stop.signal.aborted) {
      const startMs = now();
      // A fault in a rule must not take the app's proxy down.
      await inFlight()
        .then(catchUp)
        .catch((error: unknown) => {
          if (!hasFaulted) say(`Warning: the analysis failed: ${reasonOf(error)}. The record goes on.`);
          hasFaulted = true;
        });
      const restMs = Math.max(LOOK_MS, REST_TIMES * (now() - startMs));
      await sleep(restMs, undefined, { signal: stop.signal }).catch(() => {});
    }
    await Promise.all([polling, proxy?.close()]);
    watch.end();
  } finally {
    page?.close();
    record.close();
  }

  const recordPath = record.hasFailed() ? undefined : record.path();
  const { analysis, remarks } = await lastReportOf({ watch, casebook, recordPath, nowMs: now() });
  return { analysis, remarks: [...remarks, record.lastLine()], fault: signal.aborted ? undefined : stop.signal.reason };
}
