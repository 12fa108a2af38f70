import type { JsonObject } from '../../json/values.js';
import { idsOf, type Post, type TokenizeRoutes, turn } from '../tokenize.js';

/** SGLang takes the same requests as vLLM. Its /detokenize answers `text`, and drops special tokens by default. */
export function vllmRoutes(post: Post, model: string): TokenizeRoutes {
  const decode = async (tokens: readonly number[]): Promise<unknown> => {
    const reply = await post('/detokenize', { model, tokens, skip_special_tokens: false });
    return reply?.prompt ?? reply?.text;
  };
  const encodeChat = async (text: string, templateArguments?: JsonObject): Promise<number[] | undefined> => {
    const body = { model, messages: turn(text), add_generation_prompt: true, chat_template_kwargs: templateArguments };
    const ids = idsOf((await post('/tokenize', body))?.tokens);
    return ids?.length ? ids : undefined;
  };
  return {
    encode: async (prompt, special) =>
      idsOf((await post('/tokenize', { model, prompt, add_special_tokens: special }))?.tokens),
    decode,
    renderChat: async (text, templateArguments) => {
      const ids = await encodeChat(text, templateArguments);
      return ids && decode(ids);
    },
    countChat: async (text) => (await encodeChat(text))?.length,
    countMessages: async (request) =>
      idsOf((await post('/tokenize', { model, add_generation_prompt: true, ...request }))?.tokens)?.length || undefined,
  };
}
