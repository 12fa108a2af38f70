import { type Analysis, analyse } from '../analysis/analyse.js';
import { whole } from '../analysis/phrases.js';
import { firstLoad } from '../analysis/sweep/search.js';
import { type Sweep, sweepOf } from '../analysis/sweep/sweep.js';
import { drain } from '../bench/drain.js';
import { withDatasetFetched } from '../bench/fetch-dataset.js';
import { freshRun } from '../bench/fresh-run.js';
import { unlessAborted } from '../bench/interrupt.js';
import type { BenchOptions } from '../bench/options.js';
import type { RunContext } from '../bench/plan.js';
import { findTarget } from '../bench/ready-check.js';
import { reasonOf } from '../errors/errors.js';
import { readSweepFlags, type SweepOptions } from '../flags/sweep.js';
import { checkWritable } from '../jobs/files/output-file.js';
import { saveOutputs } from '../jobs/files/outputs.js';
import { type RecordFile, startRecordFile } from '../jobs/files/record-file.js';
import { checkResultFile } from '../jobs/files/result-file.js';
import { loadName, resultOf } from '../report/sweep-words.js';
import { printable } from '../terminal/text.js';
import { checkDataset } from '../workload/prompts.js';
import { EXIT_INTERRUPTED, interruptSignal } from './interrupt.js';
import { gateFails, showReport } from './show.js';
import { runPoint } from './sweep-point.js';
import { sizeAt } from './sweep-size.js';

const say = (line: string): void => void process.stderr.write(`${printable(line)}\n`);

function optionsAt(load: number, flags: SweepOptions, sofar: Sweep | undefined): BenchOptions {
  const { options, sweep, numPrompts: given } = flags;
  const earlier = sofar?.points ?? [];
  const { numPrompts, count } = sizeAt(load, flags, earlier);
  const why = given && numPrompts > given ? `, since --num-prompts ${whole(given)} is too few to hold this load` : '';
  say(`Point ${earlier.length + 1}: ${loadName(sweep.axis, load)}, ${count}${why}.`);
  return {
    ...freshRun(options, earlier.length + 1),
    ...(sweep.axis === 'rate' ? { arrivals: { ...options.arrivals, requestRate: load } } : { maxConcurrency: load }),
    workload: { ...options.workload, numPrompts },
    ...(earlier.length === 0 ? { numWarmups: flags.firstWarmups } : { readyCheckTimeoutMs: 0 }),
  };
}

/** How many requests the server says that it runs at once. */
async function slotsOf(
  options: BenchOptions,
  context: Pick<RunContext, 'signal' | 'say'>,
): Promise<number | undefined> {
  const { signal } = context;
  async function ask(): Promise<number | undefined> {
    // As in a run, a bad file is refused before the server is touched.
    await checkDataset((await withDatasetFetched(options, context)).workload);
    return (await findTarget(options, signal)).facts.maxNumSeqs;
  }
  // The first point reports an interruption.
  return unlessAborted(ask(), signal).catch((error) => (signal.aborted ? undefined : Promise.reject(error)));
}

async function runPoints(flags: SweepOptions, record: RecordFile, signal: AbortSignal): Promise<Analysis[]> {
  const { options, output, sweep } = flags;
  const said = new Set<string>();
  // Every point would repeat the notices about the dataset and the tokenizer.
  function sayOnce(line: string): void {
    if (!said.has(line)) say(line);
    said.add(line);
  }
  const analyses: Analysis[] = [];
  let sofar: Sweep | undefined;
  const searchesSlots = !sweep.loads && sweep.axis === 'concurrency';
  const slots = searchesSlots ? await slotsOf(options, { signal, say: sayOnce }) : undefined;
  let load: number | undefined = sweep.loads?.[0] ?? firstLoad(sweep.axis, slots);
  while (load !== undefined) {
    const context = { signal, say: sayOnce, onEntry: record.append };
    const run = await runPoint(optionsAt(load, flags, sofar), output, sweep, context).catch((error) => {
      if (analyses.length === 0) throw error;
      // The finished points are still reported.
      say(`Point ${analyses.length + 1} could not be made: ${reasonOf(error)}`);
    });
    if (!run) break;
    const earlierRuns = analyses.map((earlier) => earlier.run);
    analyses.push(analyse(run, earlierRuns));
    sofar = sweepOf(analyses);
    const point = sofar?.points.at(-1);
    if (point) say(`Point ${analyses.length}: ${resultOf(point)}.`);
    load = sofar?.next;
    const leftWork = run.end?.stopped || run.requests.some(({ transportError }) => transportError?.kind === 'timeout');
    if (load !== undefined && leftWork) await drain(run, options.metrics, { signal, say });
    if (signal.aborted) break;
  }
  return analyses;
}

export async function run(argv: string[], env = process.env): Promise<number> {
  const flags = readSweepFlags(argv, env);
  if (!flags) return 0;
  const { output } = flags;
  if (output.result) checkResultFile(output.result);
  if (output.htmlPath) checkWritable(output.htmlPath, '--html');
  if (output.csvPath) checkWritable(output.csvPath, '--csv');

  const signal = interruptSignal();
  const record = startRecordFile(output.recordPath, output.result?.dir, say);
  const analyses = await runPoints(flags, record, signal).finally(record.close);
  showReport(analyses, output, [record.path() ?? '']);
  say(record.lastLine());
  await saveOutputs(analyses, output, ({ counts }) => counts.succeeded + counts.failed > 0);

  if (signal.aborted) return EXIT_INTERRUPTED;
  const sweep = sweepOf(analyses);
  const isCutShort = sweep?.cutShort === 'server-down' || sweep?.next !== undefined;
  if (isCutShort || record.hasFailed() || analyses.every(({ counts }) => !counts.succeeded)) return 1;
  // A search overloads the server on purpose, so only its answer is gated.
  const gated = !flags.sweep.loads && sweep?.capacity ? [sweep.capacity.analysis] : analyses;
  return output.failOn && gateFails(gated, output.failOn) ? 3 : 0;
}
