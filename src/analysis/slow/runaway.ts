import { findLoop } from '../../repetition/detector.js';
import { mayEndInLoop } from '../../repetition/quick-search.js';
import type { Runaway } from './slow-request.js';
import type { Timing } from './timing.js';

/** Fewer tokens than this cost nobody anything. */
const MIN_LOOP_TOKENS = 48;
/** A loop that is less of the answer than this did not make it long. */
const MIN_SHARE = 0.25;

/** The loop in a request's answer, or else in its reasoning. */
export function runawayOf({ request, outputTokens }: Timing): Runaway | undefined {
  const { text = '', reasoning = '' } = request;
  if (request.loop) {
    const { inReasoning, startToken, passageTokens, repeats, exact, passage } = request.loop;
    return { inReasoning, startToken, passageTokens, repeats, exact, passage };
  }
  if (outputTokens < MIN_LOOP_TOKENS) return undefined;
  const allChars = text.length + reasoning.length;
  for (const inReasoning of [false, true]) {
    const searched = inReasoning ? reasoning : text;
    const loop = mayEndInLoop(searched) ? findLoop(searched) : undefined;
    if (loop === undefined) continue;
    const tokensPerChar = outputTokens / allChars;
    const isLarge = loop.chars >= MIN_SHARE * allChars && loop.chars * tokensPerChar >= MIN_LOOP_TOKENS;
    if (!isLarge && request.finishReason !== 'repetition') continue;
    return {
      inReasoning,
      startToken: Math.round((loop.startChar + (inReasoning ? 0 : reasoning.length)) * tokensPerChar),
      passageTokens: Math.max(1, Math.round((loop.chars / loop.repeats) * tokensPerChar)),
      passage: loop.passage,
      repeats: loop.repeats,
      exact: loop.exact,
    };
  }
  return undefined;
}
