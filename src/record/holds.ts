// What the evidence holds. The analysis asks this, and never which tool made a run.
import type { RequestRecord } from './request.js';
import type { Run } from './run.js';

/**
 * All that crossed the wire is on record: the id that the server saw, the output limit, the status, the finish reason
 * and when a failure ended. Without it, an absent field proves nothing.
 */
export function hasWire({ imported }: RequestRecord): boolean {
  return imported === undefined;
}

/** Every request that was sent is on record with its wire, so counts and figures follow from the requests alone. */
export function hasFullAccount({ requests, reported, setup, end }: Run): boolean {
  if (requests.length > 0) return requests.some(hasWire);
  return reported === undefined && !setup.watched && (setup.planned !== undefined || end !== undefined);
}

/** Without start times, requests are laid out by the run's settings, and nothing shows which ran together. */
export function hasStartTimes({ requests }: Run): boolean {
  return !requests.some(({ imported }) => imported?.unplaced);
}

/** The evidence has a benchmark's settings, so a fix may name its flags. An app's traffic and a bare log have none. */
export function hasBenchmark({ setup, reported }: Run): boolean {
  return (setup.planned ?? setup.backend ?? setup.workload ?? reported) !== undefined;
}
