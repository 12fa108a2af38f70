import { actionOf } from '../../dialects/actions.js';
import { dialectOf } from '../../dialects/index.js';
import type { ServerFacts } from '../../record/run.js';
import type { Evidence } from '../evidence.js';
import type { Action, Claim, Finding } from '../finding.js';

/** It names requests only where some stand apart. */
export type BiasClaim<Facts> = Omit<Claim<Facts>, 'requests'> & Partial<Pick<Claim, 'requests'>>;

/** A rule about the run as a whole. It may build on the findings that came before it. */
export type BiasRule<Facts = object> = (
  evidence: Evidence,
  earlier: readonly Finding[],
) => BiasClaim<Facts> | undefined;

export function onClient(setting: string, value?: Action['value']): Action {
  return { on: 'client', setting, value };
}

/** A rate that builds no queue. At the server's full throughput, random arrivals would. */
export function rateBelow(requestsPerSecond: number): Action {
  return onClient('--request-rate', Number((0.7 * requestsPerSecond).toPrecision(2)) || undefined);
}

/** Room for this many tokens a request. Where the slots divide the context, it has a value only if they are counted. */
export function contextFor(server: ServerFacts, tokens: number): Action {
  const slots = dialectOf(server).contextIsShared ? server.maxNumSeqs : 1;
  return actionOf(server, 'context', slots && slots * tokens);
}

export function hasFound(cause: Finding['cause'], earlier: readonly Finding[]): boolean {
  return earlier.some((finding) => finding.cause === cause);
}
