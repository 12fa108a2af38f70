import { idsOf, type Post, type TokenizeRoutes, turn } from '../tokenize.js';

export function llamaCppRoutes(post: Post, model: string): TokenizeRoutes {
  const routes: TokenizeRoutes = {
    encode: async (content, special) =>
      idsOf((await post('/tokenize', { model, content, add_special: special }))?.tokens),
    decode: async (tokens) => (await post('/detokenize', { model, tokens }))?.content,
    renderChat: async (text, templateArguments) =>
      (await post('/apply-template', { model, messages: turn(text), chat_template_kwargs: templateArguments }))?.prompt,
    // Its rendered template leaves BOS for the tokenizer to add.
    countChat: async (text) => {
      const rendered = await routes.renderChat(text);
      return typeof rendered === 'string' ? (await routes.encode(rendered, true))?.length : undefined;
    },
    countMessages: async (request) => {
      // Its template holds only a marker for an image.
      if (/"type":"(image|video)_url"/.test(JSON.stringify(request.messages))) return undefined;
      const rendered = (await post('/apply-template', { model, ...request }))?.prompt;
      return typeof rendered === 'string' ? (await routes.encode(rendered, true))?.length : undefined;
    },
  };
  return routes;
}
