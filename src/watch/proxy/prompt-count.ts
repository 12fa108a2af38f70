// Asks the server how long a prompt is, for an answer that was stopped before its usage came.

import type { IncomingMessage } from 'node:http';
import type { Address } from '../../client/api.js';
import { fetchText } from '../../client/fetch-text.js';
import { asAmount, asObject, type JsonObject, parseJson } from '../../json/values.js';

/** The app waits for this. */
const TIMEOUT_MS = 2000;
const KEY_HEADERS = ['authorization', 'api-key', 'x-api-key'];
/** The fields of a generation request that vLLM's /tokenize takes too. */
const PROMPT_FIELDS = [
  'model',
  'prompt',
  'messages',
  'tools',
  'add_generation_prompt',
  'continue_final_message',
  'add_special_tokens',
  'chat_template',
  'chat_template_kwargs',
  'reasoning_effort',
  'documents',
  'response_format',
  'media_io_kwargs',
  'mm_processor_kwargs',
];

/** With the app's own key. Never rejects; `undefined` if the server cannot say. */
export async function countPrompt(
  { address, dropsConnections }: { address: Address; dropsConnections: boolean },
  request: IncomingMessage,
  body: JsonObject,
): Promise<number | undefined> {
  if (Array.isArray(body.prompt)) return typeof body.prompt[0] === 'number' ? body.prompt.length : undefined;
  const keys = KEY_HEADERS.flatMap((name) => (request.headers[name] ? [[name, request.headers[name]]] : []));
  const asApp = keys.length > 0 ? { ...address, headers: Object.fromEntries(keys) } : address;
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  async function post(path: string, json: JsonObject): Promise<JsonObject> {
    const reply = await fetchText(asApp, path, { body: json, signal });
    return ('text' in reply && reply.status === 200 && asObject(parseJson(reply.text))) || {};
  }

  if (!dropsConnections) {
    const fields = Object.fromEntries(PROMPT_FIELDS.map((name) => [name, body[name] ?? undefined]));
    return asAmount((await post('/tokenize', fields)).count);
  }
  const { prompt: content } = body.messages ? await post('/apply-template', body) : body;
  if (typeof content !== 'string') return undefined;
  const { tokens } = await post('/tokenize', { model: body.model, content, add_special: true });
  return Array.isArray(tokens) ? tokens.length : undefined;
}
