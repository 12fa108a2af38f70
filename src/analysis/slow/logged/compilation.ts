// Kernels that the server compiled while it was already taking requests.
import type { Run } from '../../../record/run.js';
import type { Claim } from '../../bridge.js';
import { cite, countOf, duringRun, eventsOf } from '../../log/events.js';
import { plural } from '../../phrases.js';

export function compileSentences(run: Run): string[] {
  const events = duringRun(eventsOf(run, 'compiling'), run);
  const [first] = events;
  return first ? [cite(`The log shows ${plural(countOf(events), 'compilation')} after start-up`, first, run)] : [];
}

/** A log says that kernels were compiled, and not how long anyone waited for them. */
export function coldStartInLog(run: Run): Claim | undefined {
  const evidence = compileSentences(run);
  if (evidence.length === 0) return undefined;
  return {
    summary: 'The server compiled kernels while requests waited: a cold start',
    confidence: 'possible',
    evidence: [...evidence, 'The log does not say what that cost. A rerun with a new --seed would be free of it.'],
    fix: 'warm up at the same shapes and concurrency, with different prompts (--num-warmups).',
    requests: [],
  };
}
