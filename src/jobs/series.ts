// The one run loop: `bench`, `sweep` and the library all make their runs here, one after another into one record.
import type { BenchOptions } from '../bench/options.js';
import type { RunContext } from '../bench/plan.js';
import { runBench } from '../bench/run.js';
import { secretsOf } from '../client/address.js';
import { reasonOf } from '../errors/errors.js';
import type { Entry } from '../record/entry.js';
import { createKeeper } from '../record/keeper.js';
import { type Outcome, outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { Run, Setup, StopReason } from '../record/run.js';
import { checkOutputs, type OutputFiles } from './files/outputs.js';
import { type RecordFile, startRecordFile } from './files/record-file.js';
import { createGuard } from './memory.js';

export interface RunFiles extends OutputFiles {
  recordPath?: string;
  /** With no `recordPath`, write no record, in place of one with a new name. */
  unrecorded?: boolean;
  serverLogPath?: string;
}

/** Follows the measured part of one run. */
export interface Meter {
  count(outcome: Outcome): void;
  stop(): void;
}

export interface SeriesHooks extends Pick<RunContext, 'say'> {
  /** Stops the run that is under way, and makes no other. */
  signal?: AbortSignal;
  /** A run's warm-ups are over, and its first measured request is about to be due. */
  onMeasuring?(setup: Setup): Meter;
}

/** One run to make. */
export interface Step extends Pick<RunContext, 'fitTo'>, Partial<Pick<RunContext, 'say'>> {
  /** For messages, such as `Point 3`. */
  name: string;
  options: BenchOptions;
  reasonToStop?(request: RequestRecord, setup: Setup): StopReason | undefined;
}

export interface Series {
  runs: Run[];
  record?: RecordFile;
  /** A run after the first could not be made. Those before it are still reported. */
  isBroken: boolean;
}

async function makeRun(step: Step, { runs, record }: Series, { serverLogPath, result }: RunFiles, hooks: SeriesHooks) {
  const { options, say = hooks.say, fitTo } = step;
  const { recheck = 'none' } = options;
  const current = () => runs.at(-1) as Run;
  // The log readers and the analysis are loaded only when they are needed, to keep start-up short.
  const log = serverLogPath ? (await import('../importers/follow-log.js')).followLog(serverLogPath) : undefined;
  const keep = createKeeper(runs, { detailed: result?.detailed });
  const guard = createGuard(runs, say);
  let meter: Meter | undefined;

  function stopMeter(): void {
    meter?.stop();
    meter = undefined;
  }
  function onEntry(entry: Entry): void {
    record?.append(entry);
    keep(entry);
    if (entry.type === 'request' && entry.request.phase === 'measured') meter?.count(outcomeOf(entry.request));
    if (entry.type === 'end') stopMeter();
  }
  function onMeasuring(): void {
    meter = hooks.onMeasuring?.(current().setup);
  }
  async function chooseRechecks(): Promise<RequestRecord[]> {
    if (recheck === 'none') return [];
    const chosen = (await import('../analysis/choose-rechecks.js')).chooseRechecks(current(), recheck);
    // In the log, a recheck would pass for one more request of the run.
    if (chosen.length > 0) log?.stop();
    return chosen;
  }
  const reasonToStop = (request: RequestRecord) => guard(request) ?? step.reasonToStop?.(request, current().setup);

  try {
    await runBench(options, { signal: hooks.signal, say, onEntry, onMeasuring, fitTo, reasonToStop, chooseRechecks });
    const gained = await log?.finish(current(), secretsOf(options.address), say);
    if (gained) onEntry(gained);
  } finally {
    stopMeter();
    log?.close();
  }
}

/** `next` is given the runs so far, after every run, and gives nothing when there is no more to do. */
export async function runSeries(
  next: (runs: readonly Run[]) => Step | undefined | Promise<Step | undefined>,
  files: RunFiles,
  hooks: SeriesHooks,
): Promise<Series> {
  const { recordPath, unrecorded, result } = files;
  checkOutputs(files);
  const isRecorded = recordPath !== undefined || !unrecorded;
  const record = isRecorded ? startRecordFile(recordPath, result?.dir, hooks.say) : undefined;
  const series: Series = { runs: [], record, isBroken: false };
  try {
    for (let step = await next(series.runs); step; step = await next(series.runs)) {
      const isFirst = series.runs.length === 0;
      try {
        await makeRun(step, series, files, hooks);
      } catch (error) {
        if (isFirst) throw error;
        hooks.say(`${step.name} could not be made: ${reasonOf(error)}`);
        return { ...series, isBroken: true };
      }
    }
    return series;
  } finally {
    record?.close();
  }
}
