import type { Analysis } from '../analysis/analyse.js';
import { freshRun } from '../bench/fresh-run.js';
import type { BenchOptions } from '../bench/options.js';
import type { Run } from '../record/run.js';
import type { RecordFile } from './files/record-file.js';
import { type RunFiles, runSeries, type SeriesHooks, type Step } from './series.js';

export interface Measured {
  analyses: Analysis[];
  record?: RecordFile;
  /** Not all that was asked for could be done. */
  isCutShort: boolean;
}

/** Makes one run, or `numRuns` of them, and analyses each. Bad input throws before any load is sent. */
export async function bench(options: BenchOptions, files: RunFiles, hooks: SeriesHooks): Promise<Measured> {
  const { numRuns = 1 } = options;
  const { signal, say } = hooks;
  let isStopped = false;

  function next(runs: readonly Run[]): Step | undefined {
    const number = runs.length + 1;
    if (number > 1 && signal?.aborted) return undefined;
    const stopped = runs.at(-1)?.end?.stopped;
    isStopped = stopped === 'limit' || (numRuns > 1 && stopped === 'cannot-run');
    if (number > numRuns || isStopped) return undefined;
    if (numRuns > 1) say(`Starting run ${number} of ${numRuns}...`);
    return { name: `Run ${number}`, options: numRuns > 1 ? freshRun(options, number) : options };
  }

  const { runs, record, isBroken } = await runSeries(next, files, hooks);
  const isCutShort = isBroken || isStopped;
  if (isCutShort && numRuns > 1) say(`Stopped before all ${numRuns} runs were made.`);
  // Half of the command's code, and none of it is needed before the last request has ended.
  const { analyse } = await import('../analysis/analyse.js');
  return { analyses: runs.map((run) => analyse(run)), record, isCutShort };
}
