import { readSweepFlags } from '../flags/sweep.js';
import { sweep } from '../jobs/sweep/sweep.js';
import { conclude, terminalHooks } from './measuring.js';

export async function run(argv: string[], env = process.env): Promise<number> {
  const flags = readSweepFlags(argv, env);
  if (!flags) return 0;
  const hooks = terminalHooks(flags.output, env);
  const swept = await sweep(flags, flags.output, hooks);
  // A search overloads the server on purpose, so only its answer is gated.
  const answer = flags.sweep.loads ? undefined : swept.found?.capacity;
  return conclude(swept, flags.output, {
    signal: hooks.signal,
    hasResult: ({ counts }) => counts.succeeded + counts.failed > 0,
    gated: answer && [answer.analysis],
  });
}
