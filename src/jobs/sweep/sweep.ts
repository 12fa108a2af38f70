import { type Analysis, analyse } from '../../analysis/analyse.js';
import { hasGoodputLimits } from '../../analysis/metrics.js';
import { isMiss, isPlainlyOverloaded } from '../../analysis/sweep/point.js';
import { firstLoad } from '../../analysis/sweep/search.js';
import { type Sweep, sweepOf } from '../../analysis/sweep/sweep.js';
import { drain } from '../../bench/drain.js';
import { freshRun } from '../../bench/fresh-run.js';
import type { BenchOptions } from '../../bench/options.js';
import type { Run } from '../../record/run.js';
import { loadName, resultOf } from '../../report/sweep-words.js';
import { whole } from '../../report/words/phrases.js';
import type { Measured } from '../bench.js';
import { type RunFiles, runSeries, type SeriesHooks, type Step } from '../series.js';
import { type SweepOptions, sizeAt } from './options.js';

/** A point that is stopped sooner has too few samples of the server to show why it failed. */
const SHORTEST_MS = 1000;

/** Stops a point once too many of its requests have missed the limits for it to pass. */
function overloadCheck({ options, sweep }: SweepOptions): Step['reasonToStop'] {
  if (!hasGoodputLimits(options)) return undefined;
  let [ended, misses, fromMs] = [0, 0, Infinity];
  return (request, { planned = 0 }) => {
    ended++;
    if (isMiss(request, options.goodputMs)) misses++;
    fromMs = Math.min(fromMs, request.startMs ?? Infinity);
    const isLongEnough = (request.endMs ?? 0) - fromMs >= SHORTEST_MS;
    return isLongEnough && isPlainlyOverloaded(misses, ended, planned, sweep.attainment) ? 'overloaded' : undefined;
  };
}

/** A server may go on with requests whose client has left. */
const leftWork = ({ end, requests }: Run): boolean =>
  end?.stopped !== undefined || requests.some(({ transportError }) => transportError?.kind === 'timeout');

const isAtLimit = ({ end }: Run): boolean => end?.stopped === 'limit';

/** Makes one run for each load of the list, or for each that the search asks for. */
export async function sweep(
  asked: SweepOptions,
  files: RunFiles,
  hooks: SeriesHooks,
): Promise<Measured & { found?: Sweep }> {
  const { options, sweep: setup, numPrompts: given } = asked;
  const { axis, loads } = setup;
  const { say, signal = new AbortController().signal } = hooks;
  const analyses: Analysis[] = [];
  let found: Sweep | undefined;

  const said = new Set<string>();
  // Every point would repeat the notices about the dataset and the tokenizer.
  function sayOnce(line: string): void {
    if (!said.has(line)) say(line);
    said.add(line);
  }
  function withLoad(base: BenchOptions, load: number): BenchOptions {
    return {
      ...base,
      ...(axis === 'rate' ? { arrivals: { ...base.arrivals, requestRate: load } } : { maxConcurrency: load }),
      workload: { ...base.workload, numPrompts: sizeAt(load, asked, found?.points ?? []).numPrompts },
    };
  }
  function announce(load: number): void {
    const { numPrompts, count } = sizeAt(load, asked, found?.points ?? []);
    const why = given && numPrompts > given ? `, since --num-prompts ${whole(given)} is too few to hold this load` : '';
    say(`Point ${analyses.length + 1}: ${loadName(axis, load)}, ${count}${why}.`);
  }
  function stepAt(load: number): Step {
    const number = analyses.length + 1;
    const opening = number === 1 ? { numWarmups: asked.firstWarmups } : { readyCheckTimeoutMs: 0 };
    const own = withLoad({ ...freshRun(options, number), ...opening, sweep: setup }, load);
    const step: Step = { name: `Point ${number}`, options: own, say: sayOnce, reasonToStop: overloadCheck(asked) };
    if (number > 1 || loads || axis === 'rate') announce(load);
    else {
      // A search begins at the server's slots, which the point's own probe tells.
      step.fitTo = ({ maxNumSeqs }, probed) => {
        const likeliest = firstLoad(axis, maxNumSeqs);
        announce(likeliest);
        return withLoad(probed, likeliest);
      };
    }
    return step;
  }
  async function next(runs: readonly Run[]): Promise<Step | undefined> {
    const run = runs.at(-1);
    if (!run) return stepAt(loads?.[0] ?? firstLoad(axis));
    analyses.push(analyse(run, runs.slice(0, -1)));
    found = sweepOf(analyses);
    const point = found?.points.at(-1);
    if (point) say(`Point ${analyses.length}: ${resultOf(point)}.`);
    if (found?.next === undefined || isAtLimit(run)) return undefined;
    if (leftWork(run)) await drain(run, options.metrics, { signal, say });
    return signal.aborted ? undefined : stepAt(found.next);
  }

  const { runs, record } = await runSeries(next, files, hooks);
  return {
    analyses,
    record,
    found,
    isCutShort: found?.cutShort === 'server-down' || found?.next !== undefined || runs.some(isAtLimit),
  };
}
