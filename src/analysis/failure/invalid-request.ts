import { type Objection, serve } from '../../dialects/dialect.js';
import { dialectOf, objectionIn } from '../../dialects/index.js';
import { inputTokensOf } from '../../record/outcome.js';
import type { Evidence } from '../evidence.js';
import type { Action } from '../finding.js';
import { type Failure, isBare, isTraced } from './failure.js';
import { type Argument, benchFlag, type FailureRule, standing } from './rule.js';

export interface InvalidFacts {
  /** `crossed` and `bare` are reasoned from a status alone. */
  variant: Exclude<Objection['to'], 'batch'> | 'route' | 'template' | 'empty' | 'field' | 'other' | 'crossed' | 'bare';
  /** Only a longer success shows that length is not the reason. */
  longerPassed?: boolean;
  /** The field of the body that the route needs. */
  field?: string;
}

const REFUSALS = new Set([400, 413, 415, 422]);
/** Older vLLM calls every error inside a stream a 400, a crash too, so there only the words count. */
const BAD_INPUT =
  /cannot be empty|provided and non-empty|out of vocabulary|validation error|may be provided|not a multimodal/i;
/** These say by themselves what is wrong with a body: its size, or its type. */
const TELLING = new Set([413, 415]);

/** Objections that any server may have. */
const COMMON: [RegExp, InvalidFacts['variant']][] = [
  [/chat template/i, 'template'],
  [/cannot be empty/i, 'empty'],
  [
    /ignore_eos|stream_options|extra.{0,20}(forbidden|not permitted)|un(known|recognized) (field|request argument)/i,
    'field',
  ],
];

/** A completions body has no `messages` and a chat body no `prompt`, so the other's route refuses every one. */
function crossingOf({ run: { setup } }: Evidence): { field: string; backend: string } | undefined {
  const route = /(\/chat)?\/completions\/?(?:\?|$)/.exec(setup.url ?? '');
  if (!route || setup.backend === undefined || Boolean(route[1]) === /chat/.test(setup.backend)) return undefined;
  return route[1] ? { field: 'messages', backend: 'openai-chat' } : { field: 'prompt', backend: 'openai' };
}

function argue(failures: Failure[], evidence: Evidence): Argument<InvalidFacts> {
  const isStated = !failures.every(isBare);
  const longerPassed = !isStated && !failures.some(({ status = 0 }) => TELLING.has(status));
  const as = (variant: InvalidFacts['variant'], actions: Action[], field?: string): Argument<InvalidFacts> => ({
    confidence: isStated ? 'confirmed' : 'likely',
    facts: { variant, longerPassed, field },
    ruledOut: ['context-length-exceeded'],
    actions,
  });
  const allSay = (pattern: RegExp): boolean => failures.every(({ words }) => pattern.test(words));
  const { field, backend } = crossingOf(evidence) ?? {};
  if (field && allSay(new RegExp(field, 'i'))) return as('route', benchFlag(evidence, '--backend', backend), field);
  const own = objectionIn(failures[0]?.words ?? '');
  const flags = own?.flags.map((flag) => serve(flag)) ?? [];
  if (own && own.to !== 'batch' && allSay(own.words)) return as(own.to, flags);
  const variant = COMMON.find(([pattern]) => allSay(pattern))?.[1] ?? 'other';
  if (variant !== 'template') return as(variant, []);
  const { chatTemplate } = dialectOf(evidence.run.server).remedies;
  return as(variant, [...(chatTemplate ?? []), ...benchFlag(evidence, '--backend', 'openai')]);
}

export const invalidRequest: FailureRule<InvalidFacts> = {
  cause: 'invalid-request',
  infer({ failures }, evidence) {
    if (!failures.some(({ status = 0 }) => REFUSALS.has(status))) return undefined;
    const crossing = evidence.counts.succeeded === 0 && crossingOf(evidence);
    if (!crossing) return { confidence: 'possible', facts: { variant: 'bare' } };
    return {
      confidence: 'likely',
      facts: { variant: 'crossed' },
      actions: benchFlag(evidence, '--backend', crossing.backend),
    };
  },
  explain(open, evidence) {
    // With no words, only a success that was at least as long shows that length is not the reason.
    const longest = evidence.succeeded.reduce((most, request) => Math.max(most, inputTokensOf(request) ?? 0), 0);
    const refused = open.filter((failure) => {
      const { request, status, inStream, words } = failure;
      if (objectionIn(words)?.to === 'media') return true;
      if (inStream) return request.firstTokenMs === undefined && BAD_INPUT.test(words);
      if (!REFUSALS.has(status ?? 0)) return false;
      if (!isBare(failure) || TELLING.has(status ?? 0)) return true;
      // Without its output limit, a prompt's length settles nothing.
      return isTraced(failure) && (request.promptTokens ?? Infinity) <= longest;
    });
    return standing(refused, evidence, argue);
  },
};
