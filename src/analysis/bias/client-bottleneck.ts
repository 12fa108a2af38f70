import type { ClientLoad } from '../../record/run.js';
import type { Evidence } from '../evidence.js';
import type { Action, Effect } from '../finding.js';
import { isPaced, sendDelaysOf } from '../send-delays.js';
import { mean, sum } from '../statistics.js';
import { type BiasRule, hasFound, onClient } from './rule.js';
import { figureOf, meanE2elMsOf } from './totals.js';

/** Each part is there only when it shows something. */
export interface ClientBottleneckFacts {
  /** `busy` is the main thread's share, `workersBusy` each worker's. */
  load?: { busy: number; p99LagMs: number; workersBusy: number[] };
  paused?: { times: number; totalMs: number; runMs: number };
  /** The mean delay in sending, with a slot free. */
  lateMs?: number;
  /** The mean TTFT by each side's clock. */
  ttft?: { clientMs: number; serverMs: number };
  /** What is short. Absent when the client did not measure itself. */
  limit?: 'machine' | 'main-thread' | 'cores' | 'workers';
  cores?: number;
}

export const FULL = 0.9;
/** Scheduling noise on a busy machine stays under these. */
export const MIN_DELAY_MS = 100;
const MIN_PAUSE_MS = 150;
export const LONG_PAUSE_MS = 750;

/** How much longer the client's mean TTFT is than the server's own, when both cover the same requests. */
function unseenMsOf({ timeline: { change }, metrics, counts }: Evidence): number {
  const own = change.histograms.ttftMs;
  if (!own || change.sinceStart || Math.abs(own.count - counts.succeeded) > 0.1 * counts.succeeded) return Number.NaN;
  return figureOf(metrics, 'mean_ttft_ms') - own.sum / own.count;
}

function loadOf({ busy, p99LagMs, threads: [main, ...workers] = [] }: ClientLoad): ClientBottleneckFacts['load'] {
  return { busy: main && workers.length > 0 ? main.busy : busy, p99LagMs, workersBusy: workers.map((one) => one.busy) };
}

/** Workers take over the reading. They cannot help past the cores, or when the main thread is the one that is full. */
function scalingOf({
  cores = Infinity,
  threads: [main, ...workers] = [],
}: ClientLoad): [ClientBottleneckFacts['limit'], Action] {
  if (main && main.busy >= FULL) return ['main-thread', onClient('--shard')];
  const used = Math.max(1, workers.length);
  const wanted = Math.min(cores, 2 * used);
  return wanted <= used ? ['cores', onClient('--shard')] : ['workers', onClient('--workers', wanted)];
}

export const clientBottleneck: BiasRule<ClientBottleneckFacts> = (evidence, earlier) => {
  const { run, measured, metrics, counts } = evidence;
  if (!(counts.succeeded > 0)) return undefined;
  const client = run.end?.client;
  const runMs = figureOf(metrics, 'duration') * 1000;
  const ttftMs = figureOf(metrics, 'mean_ttft_ms');
  const lateMs = mean(sendDelaysOf(measured, run.setup).lateMs);
  const pauses = (client?.pauses ?? []).map(({ durationMs }) => durationMs).filter((ms) => ms >= MIN_PAUSE_MS);
  const unseenMs = unseenMsOf(evidence);

  const isFull = client !== undefined && client.busy >= FULL && runMs >= 1000;
  const isLagging = client !== undefined && client.meanLagMs >= Math.max(MIN_DELAY_MS / 2, 0.2 * ttftMs);
  const hasPaused =
    sum(pauses) >= Math.max(LONG_PAUSE_MS, 0.3 * runMs) ||
    sum(pauses.filter((ms) => ms >= LONG_PAUSE_MS)) >= 0.01 * runMs;
  // A burst cannot leave in one instant, and its latencies count from each start.
  const hasSchedule = isPaced(run.setup) || (run.setup.maxConcurrency ?? Infinity) <= counts.planned / 2;
  const isLate = hasSchedule && lateMs >= Math.max(MIN_DELAY_MS, 0.05 * meanE2elMsOf(metrics));
  const isApart = unseenMs >= Math.max(MIN_DELAY_MS, 0.5 * ttftMs);
  const isMeasured = isFull || isLagging || hasPaused || isLate;
  // An idle client is not the cause of a gap; the network, a router or a pool of connections is.
  const isSuspect = isApart && !client && !hasFound('client-connection-cap', earlier);
  if (!isMeasured && !isSuspect) return undefined;

  const [limit, action] = hasPaused && !isFull ? (['machine'] as const) : client ? scalingOf(client) : [];
  const effects: Effect[] = [
    { figures: ['ttft', 'e2el'], verdict: 'caution', reads: 'high' },
    { figures: ['tpot', 'itl'], verdict: 'caution' },
    { figures: ['throughput'], verdict: 'caution', reads: 'low' },
  ];
  return {
    confidence: isMeasured ? 'confirmed' : 'possible',
    facts: {
      load: client && (isFull || isLagging) ? loadOf(client) : undefined,
      paused: hasPaused ? { times: pauses.length, totalMs: sum(pauses), runMs } : undefined,
      lateMs: isLate ? lateMs : undefined,
      ttft: unseenMs >= 0.2 * ttftMs ? { clientMs: ttftMs, serverMs: ttftMs - unseenMs } : undefined,
      limit,
      cores: client?.cores,
    },
    actions: action ? [action] : [],
    effects: isMeasured ? effects : effects.slice(0, 1),
  };
};
