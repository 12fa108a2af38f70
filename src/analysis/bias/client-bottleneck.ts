import type { ClientLoad } from '../../record/run.js';
import type { Effect } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { duration, percent, plural } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { isPaced, sendDelaysOf } from '../send-delays.js';
import { mean, sum } from '../statistics.js';
import { figureOf, meanE2elMsOf } from './totals.js';

const FULL = 0.9;
/** Scheduling noise on a busy machine stays under these. */
const MIN_DELAY_MS = 100;
const MIN_PAUSE_MS = 150;
const LONG_PAUSE_MS = 750;

/** How much longer the client's mean TTFT is than the server's own, when both cover the same requests. */
function unseenMsOf({ timeline: { change }, metrics, counts }: Evidence): number {
  const own = change.histograms.ttftMs;
  if (!own || change.sinceStart || Math.abs(own.count - counts.succeeded) > 0.1 * counts.succeeded) return Number.NaN;
  return figureOf(metrics, 'mean_ttft_ms') - own.sum / own.count;
}

function loadSentenceOf({ busy, p99LagMs, threads }: ClientLoad): string {
  const [main, ...workers] = threads ?? [];
  const reading = `${duration(p99LagMs)} late`;
  if (!main || workers.length === 0) return `Its thread was ${percent(busy)} busy, and read sockets up to ${reading}.`;
  const busiest = Math.max(...workers.map((worker) => worker.busy));
  return `Its main thread was ${percent(main.busy)} busy. Its ${plural(workers.length, 'worker')} read sockets up to ${reading}, and the busiest was ${percent(busiest)} busy.`;
}

/** Workers take over the reading. They cannot help past the cores, or when the main thread is the one that is full. */
function scalingFixOf(client: ClientLoad | undefined): string {
  if (!client) return 'give the client a core of its own, lower the load, or split it over several client processes.';
  const { cores = Infinity, threads: [main, ...workers] = [] } = client;
  const shard = 'split the run over machines with --shard I/N, or lower the load.';
  if (main && main.busy >= FULL) return `more workers cannot relieve the main thread: ${shard}`;
  const used = Math.max(1, workers.length);
  const wanted = Math.min(cores, 2 * used);
  if (wanted <= used) return `the client has only ${plural(cores, 'core')}: ${shard}`;
  return `pass --workers ${wanted}, on cores that the server does not use. When cores run out, ${shard}`;
}

export const clientBottleneck: RunRule = {
  cause: 'client-bottleneck',
  title: 'the client could not keep up, so the figures partly measure it',
  signal: `Its thread was 90% busy, it stood still for ${LONG_PAUSE_MS} ms at a time or for 30% of the run, or it sent ${MIN_DELAY_MS} ms late on average. A TTFT far above the server's own makes it possible.`,
  find(evidence, earlier) {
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
    const isSuspect = isApart && !client && !earlier.some(({ cause }) => cause === 'client-connection-cap');
    if (!isMeasured && !isSuspect) return undefined;

    const sentences = [
      client && (isFull || isLagging) && loadSentenceOf(client),
      hasPaused &&
        `It stood still ${pauses.length === 1 ? 'once' : plural(pauses.length, 'time')}, for ${duration(sum(pauses))} of the run's ${duration(runMs)}.`,
      isLate && `It sent requests ${duration(lateMs)} late on average, with a slot free.`,
      unseenMs >= 0.2 * ttftMs &&
        `It timed first tokens at ${duration(ttftMs)} on average, and the server at ${duration(ttftMs - unseenMs)}.`,
    ];
    const reason = "it includes the client's own delay";
    const effects: Effect[] = [
      { figures: ['ttft', 'e2el'], verdict: 'caution', reason, reads: 'high' },
      { figures: ['tpot', 'itl'], verdict: 'caution', reason: 'the client read tokens late and in bunches' },
      { figures: ['throughput'], verdict: 'caution', reason: 'the client held the load back', reads: 'low' },
    ];
    return {
      summary: isMeasured
        ? 'The client could not keep up, so the figures partly measure it'
        : 'The client may have added to TTFT',
      confidence: isMeasured ? 'confirmed' : 'possible',
      evidence: sentences.filter((sentence) => typeof sentence === 'string'),
      fix:
        hasPaused && !isFull
          ? 'run the client on an idle machine, or give it a core of its own (taskset).'
          : scalingFixOf(client),
      requests: [],
      effects: isMeasured ? effects : effects.slice(0, 1),
    };
  },
};
