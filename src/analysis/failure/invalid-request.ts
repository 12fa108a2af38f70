import { serve } from '../../dialects/dialect.js';
import { inputTokensOf } from '../../record/outcome.js';
import type { Evidence } from '../evidence.js';
import { type Failure, isBare, isTraced } from './failure.js';
import { type Argument, benchFlag, type FailureRule, standing } from './rule.js';

export interface InvalidFacts {
  /** `crossed` and `bare` are reasoned from a status alone. */
  variant: 'route' | 'no-media' | 'template' | 'items' | 'empty' | 'field' | 'other' | 'crossed' | 'bare';
  /** False when only a longer success shows that length is not the reason. */
  isStated?: boolean;
  /** The field of the body that the route needs. */
  field?: string;
}

const REFUSALS = new Set([400, 413, 415, 422]);
/** Older vLLM calls every error inside a stream a 400, a crash too, so there only the words count. */
const BAD_INPUT =
  /cannot be empty|provided and non-empty|out of vocabulary|validation error|may be provided|not a multimodal/i;
/** llama.cpp refuses media that it cannot read with a 500. */
const NO_MEDIA = /\b(image|audio|video) input is not supported/i;

/** With the server's flag that lifts the objection. */
const OBJECTIONS: [RegExp, InvalidFacts['variant'], flag?: string][] = [
  [NO_MEDIA, 'no-media', '--mmproj'],
  [/chat template/i, 'template', '--chat-template'],
  [/At most \d+ \w+\(s\) may be provided/, 'items', '--limit-mm-per-prompt'],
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
  const found = {
    confidence: isStated ? 'confirmed' : 'likely',
    ruledOut: ['context-length-exceeded'],
  } satisfies Partial<Argument<object>>;
  const { field, backend } = crossingOf(evidence) ?? {};
  if (field && failures.every(({ words }) => words.toLowerCase().includes(field)))
    return {
      ...found,
      facts: { variant: 'route', isStated, field },
      actions: benchFlag(evidence, '--backend', backend),
    };
  const [, variant = 'other', flag] =
    OBJECTIONS.find(([pattern]) => failures.every(({ words }) => pattern.test(words))) ?? [];
  const plain = variant === 'template' ? benchFlag(evidence, '--backend', 'openai') : [];
  return { ...found, facts: { variant, isStated }, actions: flag ? [serve(flag), ...plain] : [] };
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
      if (NO_MEDIA.test(words)) return true;
      if (inStream) return request.firstTokenMs === undefined && BAD_INPUT.test(words);
      if (!REFUSALS.has(status ?? 0)) return false;
      if (!isBare(failure) || status === 413 || status === 415) return true;
      // Without its output limit, a prompt's length settles nothing.
      return isTraced(failure) && (request.promptTokens ?? Infinity) <= longest;
    });
    return standing(refused, evidence, (failures) => argue(failures, evidence));
  },
};
