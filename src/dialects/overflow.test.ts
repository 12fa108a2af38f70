import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readOverflow } from './overflow.js';

const LIMIT = "This model's maximum context length is 2400 tokens. However,";
const [L, P, O] = [2400, 2301, 256];

test.each([
  [`${LIMIT} your prompt contains at least 2301 input tokens, which exceeds this limit`, L, P, undefined],
  [`${LIMIT} your prompt contains 999999 characters (more than`, L, undefined, undefined],
  [`${LIMIT} you requested 2557 tokens (2301 in the messages, 256 in the completion).`, L, P, O],
  [`${LIMIT} you requested 2301 tokens in the messages, Please reduce`, L, P, undefined],
  [`${LIMIT} you requested 2301 tokens in the input for embedding generation.`, L, P, undefined],
  [`${LIMIT} your request has 2301 input tokens. None`, L, P, undefined],
  ['This maximum context length is 2400 tokens. However, your request has 2301 input tokens.', L, P, undefined],
  [
    "'max_tokens' or 'max_completion_tokens' is too large: 256. This model's maximum context length is 2400 tokens and your request has 2301 input tokens (256 > 2400 - 2301).",
    L,
    P,
    O,
  ],
  ["'max_tokens' (256) cannot be greater than the model's maximum context length (2400).", L, undefined, O],
  [
    "You passed 2301 input tokens and requested 256 output tokens. However, the model's context length is only 2400, resulting",
    L,
    P,
    O,
  ],
  [
    "You passed 999999 input characters and requested 256 output tokens. However, the model's context length is only 2400 tokens",
    L,
    undefined,
    O,
  ],
  [`${LIMIT} you requested 256 output tokens and your prompt contains 2301 input tokens, for a total of 2557`, L, P, O],
  [`${LIMIT} you requested 256 output tokens and your prompt contains at least 2301 input tokens`, L, P, O],
  [`${LIMIT} you requested 256 output tokens and your prompt contains 999999 characters (more than`, L, undefined, O],
  ['max_tokens=256 cannot be greater than max_model_len=max_total_tokens=2400.', L, undefined, O],
  ['max_completion_tokens=256cannot be greater than max_model_len=max_total_tokens=2400.', L, undefined, O],
  ["Input length (2301) exceeds model's maximum context length (2400).", L, P, undefined],
  ['The decoder prompt (length 2301) is longer than the maximum model length of 2400.', L, P, undefined],
  [
    'The decoder prompt (length 2301) plus the number of requested output tokens (at least 1) is longer than the maximum model length of 2400.',
    L,
    P,
    undefined,
  ],
  ['Prompt length of 2301 is longer than the maximum model length of 2400.', L, P, undefined],
  ['The prompt (total length 2301) is too long to fit into the model (context length 2400).', L, P, undefined],
  ["The input (2301 tokens) is longer than the model's context length (2400 tokens).", L, P, undefined],
  [
    "Requested token count exceeds the model's maximum context length of 2400 tokens. You requested a total of 2557 tokens: 2301 tokens from the input messages and 256 tokens for the completion.",
    L,
    P,
    O,
  ],
  [
    "Requested token count exceeds the model's maximum context length. This model's maximum context length is 2400 tokens on this server. You requested a total of 2557 tokens: 2301 tokens from the input messages and 256 tokens for the completion.",
    L,
    P,
    O,
  ],
  ['max_completion_tokens is too large: 9000.This model supports at most 2400 completion tokens.', L, undefined, 9000],
  ['Input length (2301 tokens) exceeds the maximum allowed length (2400 tokens).', L, P, undefined],
  ['request (2301 tokens) exceeds the available context size (2400 tokens), try increasing it', L, P, undefined],
  ['the request exceeds the available context size, try increasing it', undefined, undefined, undefined],
  ['`inputs` tokens + `max_new_tokens` must be <= 2400. Given: 2301 `inputs` tokens and 256 `max_new_tokens`', L, P, O],
  ['`inputs` must have less than 2400 tokens. Given: 2301', L, P, undefined],
  [
    'the prompt is longer than the context length currently available to the model; shorten it',
    undefined,
    undefined,
    undefined,
  ],
  ['the input length exceeds the context length', undefined, undefined, undefined],
  ['The sum of prompt length (2301.0), query length (0) should not exceed max_num_tokens (2400)', L, P, undefined],
  ['Prompt length (2301) exceeds maximum input length (2400)', L, P, undefined],
  ['Prompt length (2301) exceeds maximum sequence length (2400)', L, P, undefined],
])('reads %s', (text, limit, promptTokens, outputTokens) => {
  expect(readOverflow(text)).toMatchObject({ limit, promptTokens, outputTokens });
});

test.each(['context deadline exceeded', 'Rate limit exceeded', 'temperature must be at most 2', 'CUDA out of memory'])(
  'does not take "%s" for an overflow',
  (text) => expect(readOverflow(text)).toBeUndefined(),
);

test('finds the numbers amid any other text', () => {
  const noise = fc.string().map((text) => text.replace(/\d/g, ''));
  const size = fc.integer({ min: 1, max: 10 ** 7 });
  fc.assert(
    fc.property(noise, noise, size, size, (before, after, promptTokens, limit) => {
      const text = `${before} Input length (${promptTokens}) exceeds model's maximum context length (${limit}). ${after}`;
      expect(readOverflow(text)).toMatchObject({ promptTokens, limit });
    }),
  );
});
