import { dialectOf } from '../../dialects/index.js';
import type { Evidence } from '../evidence.js';
import type { Action } from '../finding.js';
import { type Range, rangeOver } from '../sorted.js';
import { codeOf, type Failure, isTraced, wasCut } from './failure.js';
import { type Argument, benchFlag, byEpisode, type FailureRule, standing } from './rule.js';

export interface EmptyFacts {
  /** `unseen` and `unnoticed` are the word of a client that drops error events, and may not read reasoning. */
  variant: 'ended-at-once' | 'swallowed' | 'no-finish' | 'unseen' | 'unnoticed';
  countedTokens?: Range;
}

function isEmpty(failure: Failure): boolean {
  const { request, status } = failure;
  if (!isTraced(failure)) return codeOf(failure) === 'NO_TOKEN' || codeOf(failure) === 'UNNOTICED';
  const ended = request.transportError === undefined || request.finishReason !== undefined || request.done === true;
  return status === undefined && request.firstTokenMs === undefined && ended && !wasCut(failure);
}

/** Ways to keep a model from ending at once, less those that are in use or that this server ignores. */
function actionsOf(failures: Failure[], evidence: Evidence): Action[] {
  const { setup, server } = evidence.run;
  const template = /chat/.test(setup.backend ?? '') ? [] : benchFlag(evidence, '--backend', 'openai-chat');
  if (setup.ignoreEos || !dialectOf(server).canForceLength) return template;
  const field: Action[] = failures.some(isTraced) ? [{ on: 'request', setting: 'min_tokens', value: 1 }] : [];
  return [...template, ...benchFlag(evidence, '--ignore-eos', true), ...field];
}

function argue(failures: Failure[], evidence: Evidence): Argument<EmptyFacts> {
  const actions = actionsOf(failures, evidence);
  if (!failures.some(isTraced)) {
    const variant = failures.every((one) => codeOf(one) === 'UNNOTICED') ? 'unnoticed' : 'unseen';
    const hasErrors = evidence.run.events?.some(({ kind }) => ['engine-dead', 'exception', 'rejected'].includes(kind));
    return { confidence: variant === 'unnoticed' || hasErrors ? 'possible' : 'likely', facts: { variant }, actions };
  }
  const found: Omit<Argument<EmptyFacts>, 'facts'> = { confidence: 'confirmed', ruledOut: ['server-error'] };
  // One token is the end-of-sequence token itself.
  const counted = failures.map(({ request }) => request.usage?.completionTokens ?? 0).filter((tokens) => tokens > 1);
  if (counted.length > 0)
    return { ...found, facts: { variant: 'swallowed', countedTokens: rangeOver(counted, Number) } };
  if (failures.every(hasNoFinish)) return { ...found, facts: { variant: 'no-finish' } };
  return { ...found, facts: { variant: 'ended-at-once' }, actions };
}

const hasNoFinish = ({ request }: Failure): boolean => request.finishReason === undefined;

export const emptyResponse: FailureRule<EmptyFacts> = {
  cause: 'empty-response',
  explain(open, evidence) {
    const empty = open.filter(isEmpty);
    // An answer that the model ended is a trait of the model and the prompts. One with no end is the server's trouble.
    const group = empty.every((one) => isTraced(one) && hasNoFinish(one)) ? byEpisode : standing;
    return group(empty, evidence, argue);
  },
};
