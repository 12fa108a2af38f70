import type { Analysis } from '../analysis/analyse.js';
import { hasFullAccount } from '../record/holds.js';
import { plural, whole } from './words/phrases.js';

function watchedLineOf({ requests, samples = [] }: Analysis['run'], succeeded: number): string | undefined {
  if (succeeded > 0) return `${plural(succeeded, 'request')} succeeded. None failed or was slow.`;
  const isSeen = requests.length === 0 && samples.length > 0 && samples.every(({ missed }) => missed === undefined);
  return isSeen ? "The server's metrics show no queue, hang or runaway." : undefined;
}

/** Whether the calm line itself says that the server is simulated. */
export function namesSimulation({ run, known }: Analysis): boolean {
  return Boolean(run.server.simulated && !run.setup.watched && known.succeeded && known.failed === 0);
}

/** The one line for evidence in which nothing is wrong. It claims no more than the evidence shows. */
export function calmLineOf({ run, known, metrics }: Analysis): string | undefined {
  // Nothing can be said for requests that a watch counted and no longer holds.
  if (run.setup.watched)
    return run.requests.length < (known.planned ?? 0) ? undefined : watchedLineOf(run, known.succeeded ?? 0);
  const noDoubt = 'no fault or bias was found.';
  if (known.succeeded && known.failed === 0) {
    const where = run.server.simulated ? ' (simulated server)' : '';
    return `All ${whole(known.succeeded)} requests succeeded, with no fault or bias found${where}.`;
  }
  if (hasFullAccount(run)) return undefined;
  if (known.succeeded) {
    return `${plural(known.succeeded, 'request')} succeeded; the evidence does not say how many were sent. Otherwise ${noDoubt}`;
  }
  if (Object.values(metrics).some((value) => value !== null)) return `The evidence has no counts. Otherwise ${noDoubt}`;
  const calm = "The server's own account shows no failure";
  return run.samples?.length ? `${calm} and no slowdown.` : `${calm}. It has no stats lines to judge speed by.`;
}
