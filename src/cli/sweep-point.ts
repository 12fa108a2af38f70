// Runs one point of a sweep, and stops it once it is plainly overloaded.
import { chooseRechecks } from '../analysis/choose-rechecks.js';
import { hasGoodputLimits } from '../analysis/metrics.js';
import { isMiss, isPlainlyOverloaded } from '../analysis/sweep/point.js';
import type { BenchOptions } from '../bench/options.js';
import type { RunContext } from '../bench/plan.js';
import { runBench } from '../bench/run.js';
import { secretsOf } from '../client/address.js';
import { isAlive } from '../client/probe.js';
import type { BenchOutput } from '../flags/bench/read.js';
import { addEntry, type Entry } from '../record/entry.js';
import { outcomeOf } from '../record/outcome.js';
import type { Run, RunEnd, SweepSetup } from '../record/run.js';
import { putMeasuringFirst } from './one-core.js';
import { type Progress, startProgress } from './progress.js';

/** A point that is stopped sooner has too few samples of the server to show why it failed. */
const SHORTEST_MS = 1000;

export async function runPoint(
  options: BenchOptions,
  output: BenchOutput,
  sweep: SweepSetup,
  context: Pick<RunContext, 'signal' | 'say' | 'onEntry'>,
): Promise<Run> {
  const runs: Run[] = [];
  const current = () => runs[0] as Run;
  const stop = new AbortController();
  const interrupt = (): void => stop.abort();
  const tally = { ended: 0, misses: 0, fromMs: Infinity, isOverloaded: false };
  let progress: Progress | undefined;
  let endPriority: (() => void) | undefined;
  let heldEnd: RunEnd | undefined;

  function say(line: string): void {
    progress?.clear();
    context.say(line);
  }
  function keep(entry: Entry): void {
    context.onEntry(entry);
    addEntry(runs, entry);
  }
  function onEntry(entry: Entry): void {
    if (entry.type === 'end') {
      progress?.stop();
      progress = undefined;
      endPriority?.();
    }
    if (entry.type === 'end' && tally.isOverloaded) heldEnd = entry.end;
    else keep(entry.type === 'run' ? { ...entry, setup: { ...entry.setup, sweep } } : entry);
    if (entry.type !== 'request' || entry.request.phase !== 'measured') return;
    const { request } = entry;
    progress?.count(outcomeOf(request));
    if (stop.signal.aborted || !hasGoodputLimits(options)) return;
    tally.ended++;
    if (isMiss(request, options.goodputMs)) tally.misses++;
    tally.fromMs = Math.min(tally.fromMs, request.startMs ?? Infinity);
    if ((request.endMs ?? 0) - tally.fromMs < SHORTEST_MS) return;
    tally.isOverloaded = isPlainlyOverloaded(tally.misses, tally.ended, current().setup.planned ?? 0, sweep.attainment);
    if (tally.isOverloaded) stop.abort();
  }
  function onMeasuring(): void {
    endPriority = putMeasuringFirst();
    if (!output.progress) return;
    progress = startProgress(
      current().setup.planned ?? 0,
      process.stderr,
      () => performance.now(),
      options.duration?.ms,
    );
  }
  function choose() {
    const { recheck = 'none' } = options;
    const chosen = recheck === 'none' ? [] : chooseRechecks(current(), recheck);
    if (chosen.length > 0) log?.stop();
    return chosen;
  }

  const { serverLogPath } = output;
  const log = serverLogPath ? (await import('../importers/follow-log.js')).followLog(serverLogPath) : undefined;
  context.signal.addEventListener('abort', interrupt);
  if (context.signal.aborted) interrupt();
  try {
    await runBench(options, { onEntry, say, onMeasuring, signal: stop.signal, chooseRechecks: choose });
    if (heldEnd) {
      // The run took the stop for Ctrl-C, and so did not ask whether the server had lived.
      const anyFailed = current().requests.some((request) => outcomeOf(request) === 'failed');
      const alive = anyFailed ? await isAlive(options.address, context.signal) : undefined;
      const serverAlive = context.signal.aborted ? undefined : alive;
      keep({ type: 'end', end: { ...heldEnd, stopped: 'overloaded', serverAlive } });
    }
    const gained = await log?.finish(current(), secretsOf(options.address), say);
    if (gained) keep(gained);
    return current();
  } finally {
    context.signal.removeEventListener('abort', interrupt);
    progress?.stop();
    log?.close();
  }
}
