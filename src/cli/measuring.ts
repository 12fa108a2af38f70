// What `bench` and `sweep` share as commands: the progress bar, the report, and the exit code.
import type { Analysis } from '../analysis/analyse.js';
import type { BenchOutput } from '../flags/bench/output.js';
import type { Measured } from '../jobs/bench.js';
import { saveOutputs } from '../jobs/files/outputs.js';
import type { SeriesHooks } from '../jobs/series.js';
import { EXIT_INTERRUPTED, interruptSignal } from './interrupt.js';
import { putMeasuringFirst } from './one-core.js';
import { type Progress, startProgress } from './progress.js';
import { say } from './say.js';
import { keepHeapSmall } from './small-heap.js';

/** It sets V8's flags and takes Ctrl-C, which only a command may do to its process. */
export function terminalHooks(
  output: BenchOutput,
  env: NodeJS.ProcessEnv,
  onStart?: () => void,
): Required<SeriesHooks> {
  keepHeapSmall(env, 'measuring');
  let progress: Progress | undefined;
  return {
    signal: interruptSignal(),
    say(line) {
      progress?.clear();
      say(line);
    },
    onMeasuring({ planned = 0, durationMs }) {
      const endPriority = putMeasuringFirst();
      keepHeapSmall(env, 'measuring');
      onStart?.();
      if (output.progress) progress = startProgress(planned, process.stderr, () => performance.now(), durationMs);
      return {
        count: (outcome) => progress?.count(outcome),
        stop() {
          progress?.stop();
          progress = undefined;
          endPriority();
          keepHeapSmall(env, 'reporting');
        },
      };
    },
  };
}

interface Ending {
  signal: AbortSignal;
  /** A run that measured nothing must not replace the result file of one that did. */
  hasResult(analysis: Analysis): boolean;
  /** The runs that `--fail-on` judges. Default: all. */
  gated?: Analysis[];
}

/** Prints the report, writes the files, and gives the exit code. */
export async function conclude(
  { analyses, record, isCutShort }: Measured,
  output: BenchOutput,
  { signal, hasResult, gated = analyses }: Ending,
): Promise<number> {
  // Loaded only now, to keep start-up short.
  const { gateFails, showReport } = await import('./show.js');
  await showReport(analyses, output, [record?.path() ?? '']);
  if (record) say(record.lastLine());
  await saveOutputs(analyses, output, say, hasResult);

  if (signal.aborted) return EXIT_INTERRUPTED;
  if (isCutShort || record?.hasFailed() || analyses.every(({ counts }) => !counts.succeeded)) return 1;
  return output.failOn && gateFails(gated, output.failOn) ? 3 : 0;
}
