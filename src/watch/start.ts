// Gathers the evidence of a watch: readings of the server and the proxy's requests, into the window and the record.
import type { Scraped } from '../client/scrape.js';
import type { Entry } from '../record/entry.js';
import { roundMs, roundTimes } from '../record/precision.js';
import type { RequestRecord } from '../record/request.js';
import type { Run, Setup } from '../record/run.js';
import type { ServerSample } from '../record/sample.js';
import { createFacts, type Probe } from './facts.js';
import { createThinner, tokensOf } from './thin.js';
import { createWindow, type Reading, type Window } from './window.js';

export interface Status {
  state: 'starting' | 'up' | 'down' | 'absent';
  reason?: string;
  sinceMs: number;
}

interface Settings {
  /** The server, with no credentials. Both are absent when only Prometheus is read. */
  url?: string;
  probe?: Probe;
  epochMs: number;
  now(): number;
  onEntry(entry: Entry): void;
  onStatus(status: Status, before: Status): void;
}

export interface Watch {
  window: Window;
  status(): Status;
  addRequest(request: RequestRecord): void;
  addScraped(scraped: Scraped, askedMs: number): void;
  /** The requests and samples of a range, as a run. */
  runOf(fromMs: number, toMs: number, inFlight: RequestRecord[]): Run;
  /** Writes the run's entry. */
  begin(): void;
  end(): void;
}

function readingsOf(samples: ServerSample[]): Reading[] {
  const readings = new Map<number, Reading>();
  for (const sample of samples) if (!readings.get(sample.atMs)?.push(sample)) readings.set(sample.atMs, [sample]);
  return [...readings.values()].sort(([a], [b]) => a.atMs - b.atMs);
}

export function createWatch({ url, probe, epochMs, now, onEntry, onStatus }: Settings): Watch {
  const setup: Setup = { epochMs, watched: true, url };
  const window = createWindow();
  const facts = createFacts(probe, onEntry);
  const thinner = createThinner((sample) => onEntry({ type: 'sample', sample }));
  let status: Status = { state: 'starting', sinceMs: 0 };
  let latest: Reading | undefined;

  function addScraped(scraped: Scraped, askedMs: number): void {
    const isMiss = 'missed' in scraped;
    let hasRestarted = false;
    for (const reading of readingsOf(isMiss ? [{ atMs: askedMs, missed: scraped.missed }] : scraped.samples)) {
      // Silence means something only from a server that has given metrics.
      if (latest ? reading[0].atMs <= latest[0].atMs : isMiss) continue;
      if (!isMiss && reading.length === latest?.length && tokensOf(reading) < tokensOf(latest)) {
        facts.onBreak(reading[0].atMs);
        hasRestarted = true;
      }
      latest = reading;
      window.addReading(reading);
      thinner.add(reading);
    }
    const before = status;
    const state = isMiss ? (scraped.absent ? 'absent' : 'down') : 'up';
    const sinceMs = state === before.state ? before.sinceMs : askedMs;
    status = { state, reason: isMiss ? scraped.missed : undefined, sinceMs };
    if (state !== before.state) onStatus(status, before);
    if (state === 'down') facts.onBreak(askedMs);
    else facts.onAnswer(isMiss ? {} : scraped.server, hasRestarted || state !== before.state);
  }

  return {
    window,
    addScraped,
    status: () => status,
    addRequest(request) {
      window.addRequest(roundTimes(request));
      onEntry({ type: 'request', request });
    },
    runOf(fromMs, toMs, inFlight) {
      const inRange = ({ startMs = 0, endMs = Infinity }: RequestRecord) => startMs <= toMs && endMs >= fromMs;
      const ended = window.requests().filter(inRange);
      const endedIds = new Set(ended.map(({ id }) => id));
      const requests = [...ended, ...inFlight.filter((request) => inRange(request) && !endedIds.has(request.id))];
      const startMs = requests.reduce(
        (first, request) => Math.min(first, request.startMs ?? first),
        Math.max(0, fromMs, window.requestsFromMs() ?? 0),
      );
      const end = { startMs, endMs: Math.max(startMs, Math.min(toMs, now())) };
      return { setup, ...facts.servers(), requests, samples: window.samplesBetween(fromMs, toMs), end };
    },
    begin: () => onEntry({ type: 'run', setup, server: {} }),
    end() {
      thinner.flush();
      onEntry({ type: 'end', end: { startMs: 0, endMs: roundMs(now()), stopped: 'interrupted' } });
    },
  };
}
