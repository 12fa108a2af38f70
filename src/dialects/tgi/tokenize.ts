import type { JsonObject } from '../../json/values.js';
import { idsOf, type Post, type TokenizeRoutes, turn } from '../tokenize.js';

/** TGI always adds special tokens; they are the ones that cover no text. It has no /detokenize. */
export function tgiRoutes(post: Post, model: string): TokenizeRoutes {
  const chat = (text: string): Promise<JsonObject | undefined> =>
    post('/chat_tokenize', { model, messages: turn(text) });
  return {
    encode: async (inputs, special) => {
      const tokens: unknown = await post('/tokenize', { inputs });
      if (!Array.isArray(tokens)) return undefined;
      return idsOf(tokens.filter((token) => special || token?.stop !== 0).map((token) => token?.id));
    },
    decode: async () => undefined,
    renderChat: async (text) => (await chat(text))?.templated_text,
    countChat: async (text) => ((await chat(text))?.tokenize_response as unknown[] | undefined)?.length,
    countMessages: async (request) =>
      ((await post('/chat_tokenize', { model, ...request }))?.tokenize_response as unknown[] | undefined)?.length,
  };
}
