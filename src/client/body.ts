import { dialectOf } from '../dialects/index.js';
import type { ServerFacts } from '../record/run.js';
import type { Backend } from './api.js';

interface BodyOptions {
  backend: Backend;
  model: string;
  text: string;
  /** Absent: the server's default. */
  maxTokens?: number;
  ignoreEos?: boolean;
  /** Merged over the body. */
  extraBody?: Record<string, unknown>;
  kind?: ServerFacts['kind'];
}

/** The body that `vllm bench serve` sends. */
export function buildBody({ backend, model, text, maxTokens, ignoreEos, extraBody, kind }: BodyOptions): Buffer {
  const isChat = backend === 'openai-chat';
  const body: Record<string, unknown> = {
    model,
    ...(isChat
      ? { messages: [{ role: 'user', content: [{ type: 'text', text }] }], max_completion_tokens: maxTokens }
      : { prompt: text, repetition_penalty: 1, max_tokens: maxTokens, logprobs: null }),
    stream: true,
    stream_options: { include_usage: true },
    ...(ignoreEos && { ignore_eos: true }),
    ...extraBody,
  };
  if (isChat && dialectOf({ kind }).needsMaxTokens) body.max_tokens ??= body.max_completion_tokens;
  return Buffer.from(JSON.stringify(body));
}

/** A request's own body, made to stream and to report its usage. Only what the user asked for is changed besides. */
export function buildSavedBody(
  fields: Record<string, unknown>,
  { model, ignoreEos, extraBody, kind }: Pick<BodyOptions, 'model' | 'ignoreEos' | 'extraBody' | 'kind'>,
): Buffer {
  const streaming = { stream: true, stream_options: { ...(fields.stream_options as object), include_usage: true } };
  const asked = { ...(ignoreEos && { ignore_eos: true }), ...extraBody };
  const body: Record<string, unknown> = { ...fields, model, ...streaming, ...asked };
  if (dialectOf({ kind }).needsMaxTokens) body.max_tokens ??= body.max_completion_tokens;
  return Buffer.from(JSON.stringify(body));
}
