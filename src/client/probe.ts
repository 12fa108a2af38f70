// Asks a server what it is and what its limits are: its list of models, then at most four requests.

import { recognise } from '../dialects/recognise.js';
import { asLimit, asObject, asObjects, asString, definedFields, type JsonObject, parseJson } from '../json/values.js';
import type { Exchange } from '../record/request.js';
import type { ServerFacts } from '../record/run.js';
import type { Address } from './api.js';
import { type Fetched, fetchText } from './fetch-text.js';
import { DETAIL_TIMEOUT_MS, PROBE_TIMEOUT_MS } from './limits.js';
import { keptHeaders, redact } from './redact.js';
import { createMask, secretsOf } from './secrets.js';

export interface Probe {
  facts: ServerFacts;
  /** The real model behind each served name. */
  roots: Record<string, string>;
  /** How `GET /v1/models` went. */
  reply: Exchange;
}

interface ProbeOptions {
  /** The model whose limits are wanted, where a server has several. */
  model?: string;
  signal?: AbortSignal;
  timeoutMs?: number;
}

/** What a gateway answers for a server that is gone, and vLLM's `/health` for a dead engine. */
const DOWN_STATUSES = new Set([500, 502, 503, 504]);

export async function probeServer(address: Address, options: ProbeOptions = {}): Promise<Probe> {
  const { model, signal, timeoutMs = PROBE_TIMEOUT_MS } = options;
  const mask = createMask(secretsOf(address));
  const fetched = await fetchText(address, '/v1/models', { timeoutMs, signal });
  const list = jsonOf(fetched)?.data;
  // Ollama with no models lists `null`.
  const isList = Array.isArray(list) || list === null;
  const reply = redact(replyOf(fetched, isList), mask);
  if ('error' in fetched || (!isList && fetched.status !== 404)) return { facts: {}, roots: {}, reply };

  const entries = asObjects(list).filter(({ id }) => typeof id === 'string');
  const named = entries.filter(({ id }) => id === model);
  const get = async (path: string) => jsonOf(await fetchText(address, path, { timeoutMs: DETAIL_TIMEOUT_MS, signal }));
  const details = await recognise(entries, fetched.headers.server, get, model ?? asString(entries[0]?.id));
  const facts = definedFields<ServerFacts>({
    ...details,
    version: details.version && mask(details.version),
    simulated: entries.some((entry) => entry.simulated === true) || undefined,
    models: isList ? entries.map(({ id }) => id as string) : undefined,
    maxModelLen: sharedLimit(named) ?? sharedLimit(entries) ?? details.maxModelLen,
  });
  const roots = entries.flatMap(({ id, root }) => (typeof root === 'string' ? [[id, root]] : []));
  return { facts: facts ?? {}, roots: Object.fromEntries(roots), reply };
}

/** The limit that these models agree on. A LoRA adapter lists none, and has its parent's. */
function sharedLimit(entries: JsonObject[]): number | undefined {
  const limits = new Set(entries.filter(({ parent }) => !parent).map((entry) => asLimit(entry.max_model_len)));
  return limits.size === 1 ? [...limits][0] : undefined;
}

function jsonOf(fetched: Fetched): JsonObject | undefined {
  return 'error' in fetched || fetched.status !== 200 ? undefined : asObject(parseJson(fetched.text));
}

function replyOf(fetched: Fetched, isList: boolean): Exchange {
  if ('error' in fetched) return { transportError: fetched.error };
  const { status, headers, text } = fetched;
  return isList ? { status } : { status, headers: keptHeaders(new Map(Object.entries(headers))), errorBody: text };
}

/** Whether the server still answers. A 404 or 401 counts: not every server has `/health`. */
export async function isAlive(address: Address, signal?: AbortSignal): Promise<boolean> {
  const health = await fetchText(address, '/health', { timeoutMs: PROBE_TIMEOUT_MS, signal });
  return !('error' in health) && !DOWN_STATUSES.has(health.status);
}
