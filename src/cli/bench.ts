import type { Analysis } from '../analysis/analyse.js';
import { freshRun } from '../bench/fresh-run.js';
import type { BenchOptions } from '../bench/options.js';
import { runBench } from '../bench/run.js';
import { secretsOf } from '../client/address.js';
import { reasonOf } from '../errors/errors.js';
import { type BenchOutput, readBenchFlags } from '../flags/bench/read.js';
import type { FollowedLog } from '../importers/follow-log.js';
import { checkWritable } from '../jobs/files/output-file.js';
import { startRecordFile } from '../jobs/files/record-file.js';
import { checkResultFile } from '../jobs/files/result-file.js';
import { addEntry, type Entry } from '../record/entry.js';
import { outcomeOf } from '../record/outcome.js';
import type { Run } from '../record/run.js';
import { printable } from '../terminal/text.js';
import { EXIT_INTERRUPTED, interruptSignal } from './interrupt.js';
import { putMeasuringFirst } from './one-core.js';
import { type Progress, startProgress } from './progress.js';
import { keepHeapSmall } from './small-heap.js';
import { trafficLines } from './traffic-lines.js';

/** Half of the command's code, and none of it is needed before the last request has ended. */
const loadReporting = () => import('./reporting.js');

/** Runs the benchmark with its record and its progress bar. */
async function measure(options: BenchOptions, output: BenchOutput, signal: AbortSignal, follow?: () => FollowedLog) {
  const { numRuns = 1 } = options;
  const runs: Run[] = [];
  let log = follow?.();
  let isCutShort = false;
  let progress: Progress | undefined;
  let endPriority: (() => void) | undefined;

  function say(line: string): void {
    progress?.clear();
    process.stderr.write(`${printable(line)}\n`);
  }
  function onMeasuring(): void {
    endPriority = putMeasuringFirst();
    if (runs.length === 1)
      (output.json ? process.stderr : process.stdout).write(`${trafficLines(options).join('\n')}\n`);
    if (!output.progress) return;
    progress = startProgress(
      runs.at(-1)?.setup.planned ?? 0,
      process.stderr,
      () => performance.now(),
      options.duration?.ms,
    );
  }
  function stopProgress(): void {
    progress?.stop();
    progress = undefined;
  }
  function onEntry(entry: Entry): void {
    record.append(entry);
    addEntry(runs, entry);
    if (entry.type === 'request' && entry.request.phase === 'measured') progress?.count(outcomeOf(entry.request));
    if (entry.type !== 'end') return;
    stopProgress();
    endPriority?.();
  }
  async function choose() {
    const { recheck = 'none' } = options;
    const chosen = recheck === 'none' ? [] : (await loadReporting()).chooseRechecks(runs.at(-1) as Run, recheck);
    // In the log, a recheck would pass for one more request of the run.
    if (chosen.length > 0) log?.stop();
    return chosen;
  }

  async function runOnce(number: number): Promise<void> {
    if (numRuns > 1) say(`Starting run ${number} of ${numRuns}...`);
    if (number > 1) {
      log?.close();
      log = undefined;
      log = follow?.();
    }
    const own = numRuns > 1 ? freshRun(options, number) : options;
    await runBench(own, { onEntry, say, onMeasuring, signal, chooseRechecks: choose });
    const gained = await log?.finish(runs.at(-1) as Run, secretsOf(options.address), say);
    if (gained) onEntry(gained);
  }

  const record = startRecordFile(output.recordPath, output.result?.dir, say);
  try {
    for (let number = 1; number <= numRuns && !isCutShort; number++) {
      await runOnce(number).catch((error) => {
        if (number === 1) throw error;
        // The finished runs are still reported.
        stopProgress();
        say(`Run ${number} could not be made: ${reasonOf(error)}`);
        isCutShort = true;
      });
      if (signal.aborted) break;
      isCutShort ||= numRuns > 1 && runs.at(-1)?.end?.stopped === 'cannot-run';
    }
    if (isCutShort) say(`Stopped before all ${numRuns} runs were made.`);
    record.close();
    return { runs, isCutShort, record };
  } catch (error) {
    stopProgress();
    record.close();
    throw error;
  } finally {
    log?.close();
  }
}

export async function run(argv: string[], env = process.env, onAnalyses?: (all: Analysis[]) => void): Promise<number> {
  const flags = readBenchFlags(argv, env);
  if (!flags) return 0;
  const { options, output } = flags;
  if (output.result) checkResultFile(output.result);
  if (output.htmlPath) checkWritable(output.htmlPath, '--html');
  if (output.csvPath) checkWritable(output.csvPath, '--csv');

  const { serverLogPath } = output;
  // The log readers are loaded only when they are needed, to keep start-up short.
  const reader = serverLogPath ? await import('../importers/follow-log.js') : undefined;
  const follow = reader && (() => reader.followLog(serverLogPath as string));

  keepHeapSmall(env);
  const signal = interruptSignal();
  const { runs, isCutShort, record } = await measure(options, output, signal, follow);
  const { analyse, gateFails, saveOutputs, showReport } = await loadReporting();
  const analyses = runs.map((each) => analyse(each));
  showReport(analyses, output, [record.path() ?? '']);
  process.stderr.write(`${printable(record.lastLine())}\n`);
  await saveOutputs(analyses, output, ({ run }) => run.requests.some((request) => request.phase === 'measured'));
  onAnalyses?.(analyses);

  if (signal.aborted) return EXIT_INTERRUPTED;
  if (isCutShort || record.hasFailed() || analyses.every(({ counts }) => !counts.succeeded)) return 1;
  return output.failOn && gateFails(analyses, output.failOn) ? 3 : 0;
}
