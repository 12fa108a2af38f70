// What the live page is told, from the window in memory and, for a fleet's past, from Prometheus.
import { analyse } from '../../analysis/analyse.js';
import type { RequestRecord } from '../../record/request.js';
import type { ServerSample } from '../../record/sample.js';
import { pageOf } from '../../report/page.js';
import { curveOf } from '../../report/page-curve.js';
import type { PageRun } from '../../report/page-types.js';
import type { ReadRange } from '../../watch/fleet.js';
import type { Watch } from '../../watch/start.js';
import type { LiveRequest, LiveState } from '../../web/live-state.js';
import type { PageSource } from '../../web/serve.js';
import type { Casebook } from './casebook.js';

interface Parts {
  watch: Watch;
  casebook: Casebook;
  /** Brings the casebook up to date. */
  catchUp(running: RequestRecord[]): void;
  inFlight(): Promise<RequestRecord[]>;
  now(): number;
  epochMs: number;
  readRange?: ReadRange;
}

type Facts = Pick<LiveState, 'baseUrl' | 'source' | 'proxyUrl' | 'stopLoops' | 'recordPath' | 'recordError'>;

/** A fleet's last stretch is in memory. */
const HELD_MS = 15 * 60_000;
const REREAD_MS = 30_000;
const MAX_READS = 4;
/** The page asks for one request's curve in full when it is opened. */
const STATE_CURVE_STEPS = 20_000;
const REQUEST_CURVE_STEPS = 20_000;

/** A slice alone cannot tell a queue from a prefill. */
function drawSettledLanes({ requests, lanes }: PageRun, inView: RequestRecord[], casebook: Casebook): void {
  const settled = new Map(inView.map((request) => [request.index, casebook.laneOf(request)]));
  requests.index.forEach((index, row) => {
    const lane = settled.get(index);
    if (lane) [lanes.startMs[row], lanes.spans[row], lanes.flags[row]] = [lane.startMs, lane.spans, lane.flags];
  });
}

export function pageSourceOf(
  { watch, casebook, catchUp, inFlight, now, epochMs, readRange }: Parts,
  facts: () => Facts,
): PageSource {
  const reads = new Map<string, { atMs: number; samples: Promise<ServerSample[]> }>();

  /** The page asks every second, and a long range is dear to Prometheus. */
  function pastSamples(key: string, read: () => Promise<ServerSample[]>): Promise<ServerSample[]> {
    const kept = reads.get(key);
    if (kept && now() - kept.atMs < REREAD_MS) return kept.samples;
    const samples = read();
    reads.delete(key);
    reads.set(key, { atMs: now(), samples });
    for (const old of [...reads.keys()].slice(0, -MAX_READS)) reads.delete(old);
    return samples;
  }

  return {
    async state(view) {
      const rangeAt = (nowMs: number) =>
        'windowMs' in view
          ? { fromMs: nowMs - view.windowMs, toMs: nowMs }
          : { fromMs: view.fromEpochMs - epochMs, toMs: view.toEpochMs - epochMs };
      const asked = rangeAt(now());
      const isPast = readRange && asked.toMs - asked.fromMs + Math.max(0, now() - asked.toMs) > HELD_MS + 1000;
      const past =
        isPast && (await pastSamples(JSON.stringify(view), () => readRange(asked.fromMs, Math.min(asked.toMs, now()))));
      const running = await inFlight();
      catchUp(running);
      const nowMs = now();
      const range = rangeAt(nowMs);
      const run = watch.runOf(range.fromMs, range.toMs, running);
      const analysis = casebook.selected(analyse(past ? { ...run, samples: past } : run), range);
      const page = pageOf([analysis], { curveSteps: STATE_CURVE_STEPS, range, nowMs });
      for (const shown of page.runs) drawSettledLanes(shown, run.requests, casebook);
      return {
        page,
        epochMs,
        nowMs,
        ...range,
        requestsFromMs: watch.window.requestsFromMs(),
        ...facts(),
        marks: casebook.marksBetween(range),
      };
    },
    async request(id): Promise<LiveRequest | undefined> {
      const running = await inFlight();
      const request = [...watch.window.requests(), ...running].find((one) => one.id === id);
      if (!request) return undefined;
      const { text, reasoning } = request;
      return { id, curve: curveOf(request, REQUEST_CURVE_STEPS), text, reasoning };
    },
  };
}
