import { serve } from '../../dialects/dialect.js';
import { dialectOf } from '../../dialects/index.js';
import { isPooling } from '../../record/pooling.js';
import type { Evidence } from '../evidence.js';
import type { Action } from '../finding.js';
import { type Failure, isBare, isTraced } from './failure.js';
import { type Argument, benchFlag, byEpisode, type FailureRule, headerValues, standing } from './rule.js';
import { areForeign } from './shared-facts.js';

export interface WrongModelFacts {
  /** `either`: no body says which is wrong. `named`: only the commands differ. `replica`: the same request worked too. */
  variant: 'model' | 'adapter' | 'redirect' | 'either' | 'pooling' | 'endpoint' | 'named' | 'replica';
  /** The model or adapter that was asked for, where the evidence has its name. */
  asked?: string;
  served: string[];
  locations?: string[];
  /** The adapters that worked, and the requests that succeeded. */
  working?: { adapters: string[]; succeeded: number };
}

const UNKNOWN_MODEL =
  /\bmodel\b.{0,200}(does not exist|not found|is not (served|available))|(unknown|invalid|no such) model|model_not_found/i;
const WRONG_TASK =
  /does not support (the )?((chat )?completions|embedding|rerank|pooling|score)|pooling type 'none' is not/i;

function isRedirect({ status = 0 }: Failure): boolean {
  return status >= 300 && status < 400;
}

function matches(failure: Failure, { counts }: Evidence): boolean {
  const { status, body, words } = failure;
  if (status === undefined) return body.form === 'html' && counts.succeeded === 0;
  if (status === 404 || status === 405 || isRedirect(failure) || WRONG_TASK.test(words)) return true;
  return status < 500 && UNKNOWN_MODEL.test(words);
}

const namesModel = ({ words }: Failure): boolean => UNKNOWN_MODEL.test(words);

function argue(failures: Failure[], evidence: Evidence): Argument<WrongModelFacts> {
  const { setup, server } = evidence.run;
  const served = server.models ?? [];
  const as = (variant: WrongModelFacts['variant'], actions: Action[], more = {}): Argument<WrongModelFacts> => ({
    confidence: 'confirmed',
    facts: { variant, served, ...more },
    actions,
  });
  const address: Action = { on: 'client', setting: '--base-url' };
  if (failures.some(namesModel)) {
    const other = served.find((name) => name !== setup.model);
    const field: Action = { on: 'request', setting: 'model', value: other };
    return as('model', [benchFlag(evidence, '--model', other)[0] ?? field], { asked: setup.model });
  }
  if (failures.some(isRedirect)) return as('redirect', [address], { locations: headerValues(failures, 'location') });
  // A server may answer 404 to both, and other clients and access lines drop the body that tells them apart.
  if (failures.every((one) => !isTraced(one) && one.status === 404 && isBare(one)))
    return as('either', benchFlag(evidence, '--backend'));
  if (!isPooling(setup)) return as('endpoint', [address, ...benchFlag(evidence, '--backend')]);
  const { rerank, embed } = dialectOf(server).remedies;
  const flags = (setup.backend === 'vllm-rerank' ? rerank : embed) ?? [];
  return as('pooling', [...benchFlag(evidence, '--endpoint'), ...flags]);
}

export const wrongModelOrEndpoint: FailureRule<WrongModelFacts> = {
  cause: 'wrong-model-or-endpoint',
  infer({ count, failures }, evidence) {
    const { model: asked } = evidence.run.setup;
    const { models: served = [] } = evidence.run.server;
    if (evidence.counts.succeeded > 0 || failures.length > 0 || !asked || !served[0] || served.includes(asked))
      return undefined;
    const actions = benchFlag(evidence, '--served-model-name', served[0]);
    return { confidence: count ? 'likely' : 'possible', facts: { variant: 'named', asked, served }, actions };
  },
  explain(open, evidence) {
    const { succeeded, counts, run } = evidence;
    const all = open.filter((failure) => matches(failure, evidence));
    if (all.length === 0) return [];
    const served = run.server.models ?? [];
    const adapters = new Set(succeeded.map(({ adapter }) => adapter));
    const models = new Set(succeeded.map(({ modelHash }) => modelHash));
    const asked = all.find((one) => namesModel(one) && one.request.adapter && !adapters.has(one.request.adapter))
      ?.request.adapter;
    if (asked !== undefined) {
      const working = { adapters: [...adapters].flatMap((name) => name ?? []), succeeded: succeeded.length };
      const lacking = all.filter((one) => namesModel(one) && one.request.adapter === asked);
      return standing(lacking, evidence, () => ({
        confidence: 'confirmed',
        facts: { variant: 'adapter', asked, served, working },
        actions: [serve('--enable-lora', true), serve('--lora-modules', `${asked}=PATH`)],
      }));
    }
    // Requests with a `modelHash` differ in their model, and in a route that is not on record.
    const hasWorked = (one: Failure): boolean =>
      one.request.modelHash === undefined ? counts.succeeded > 0 : namesModel(one) && models.has(one.request.modelHash);
    const flaky = areForeign(all, evidence) ? [] : all.filter(hasWorked);
    if (flaky.length > 0)
      return byEpisode(flaky, evidence, () => ({ confidence: 'likely', facts: { variant: 'replica', served } }));
    const named = all.filter((one) => isTraced(one) && namesModel(one));
    return standing(named.length > 0 ? named : all, evidence, argue);
  },
};
