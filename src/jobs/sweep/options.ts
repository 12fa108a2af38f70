import type { Point } from '../../analysis/sweep/point.js';
import { requestsFor } from '../../analysis/sweep/size.js';
import type { BenchOptions } from '../../bench/options.js';
import type { SweepSetup } from '../../record/run.js';
import { MAX_REQUESTS } from '../../record/shape.js';
import { plural } from '../../report/words/phrases.js';

export interface SweepOptions {
  options: BenchOptions;
  sweep: SweepSetup;
  /** `--num-prompts`, where it was given. */
  numPrompts?: number;
  /** Warm-ups before the first point. */
  firstWarmups: number;
}

/** A point's `--num-prompts`, and its size in words. That flag counts inputs, while a load counts batches of them. */
export function sizeAt(
  load: number,
  { options, sweep, numPrompts: given }: SweepOptions,
  earlier: readonly Point[],
): { numPrompts: number; count: string } {
  if (given !== undefined && given < 1) return { numPrompts: given, count: 'every row' };
  // A query that is read apart takes a place in every batch, and counts as one input.
  const taken = options.pooling?.query === 'apart' ? 1 : 0;
  const batch = (options.pooling?.batchSize ?? 1) - taken;
  const asked = given && Math.ceil((given - taken) / batch);
  const most = Math.max(asked ?? 0, Math.floor(MAX_REQUESTS / batch / (options.workload.multiTurn?.maxTurns ?? 1)));
  const requests = Math.min(most, requestsFor(sweep.axis, load, asked, options.goodputMs, earlier));
  return {
    numPrompts: given && requests === asked ? given : requests * batch + taken,
    count: plural(requests, options.workload.multiTurn ? 'conversation' : 'request'),
  };
}
