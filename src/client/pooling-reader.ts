// Reads vectors or scores. While bytes arrive they are only copied; they are checked afterwards, a slice at a time.

import { asAmount, asObject, definedFields, type JsonObject, parseJson } from '../json/values.js';
import type { Exchange } from '../record/request.js';
import { readCompletionEvent } from './completion-event.js';
import type { BodyReader } from './event-stream.js';
import { MAX_POOLING_BYTES, READ_BUFFER_BYTES } from './limits.js';
import type { Expected } from './pooling-body.js';

/** Numbers that stand between two commas. Dropping them leaves JSON of the same shape, wherever a slice was cut. */
const INNER_NUMBERS = /(?:,\s*-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?(?=,))+/g;

/** Numbers, rows of numbers, or base64. Servers write a NaN as `null`. */
function isVector(value: unknown): boolean {
  if (typeof value === 'string') return /^[A-Za-z0-9+/]+={0,2}$/.test(value);
  if (!Array.isArray(value) || value.length === 0) return false;
  return (
    value.every(Number.isFinite) ||
    value.every((row) => Array.isArray(row) && row.length > 0 && row.every(Number.isFinite))
  );
}

function holdsResult({ embedding, data, relevance_score, score }: JsonObject): boolean {
  return isVector(embedding ?? data) || Number.isFinite(relevance_score ?? score ?? data);
}

function faultOf(list: unknown, { inputs, results }: Expected): string | undefined {
  if (!Array.isArray(list)) return 'the response has no list of vectors or scores';
  if (list.length < results || list.length > inputs)
    return `the response has results for ${list.length} of ${inputs} inputs`;
  const seen = new Set<unknown>();
  for (const [place, item] of list.entries()) {
    const result = asObject(item);
    if (!result || !holdsResult(result)) return `result ${place} is empty, or holds a value that is no number`;
    const index = result.index ?? place;
    if (seen.has(index) || !((asAmount(index) ?? inputs) < inputs))
      return `result ${place} has a repeated or unknown index`;
    seen.add(index);
  }
  return undefined;
}

/** For a 2xx. Any other status has an error body, which `createBodyReader` reads. */
export function createPoolingReader(exchange: Exchange, expected: Expected): BodyReader {
  const slices: Buffer[] = [];
  let bytesHeld = 0;
  let lastMs: number | undefined;
  let checked = 0;
  let outline = '';

  function judge(): void {
    const json = parseJson(outline.replace(/^\xef\xbb\xbf/, ''));
    const object = asObject(json);
    const isPage = /^\s*[^\s[{\xef]/.test(outline);
    if (isPage || (object && readCompletionEvent(object).isError)) {
      exchange.errorBody = Buffer.concat(slices, Math.min(bytesHeld, READ_BUFFER_BYTES)).toString();
      return;
    }
    const fault =
      json === undefined
        ? 'the response is not JSON'
        : faultOf(object ? (object.data ?? object.results) : json, expected);
    if (fault !== undefined) {
      exchange.transportError = { kind: 'malformed', message: fault };
      return;
    }
    exchange.pooledInputs = expected.inputs;
    exchange.firstTokenMs = lastMs;
    const usage = asObject(object?.usage) ?? {};
    const counts = definedFields({
      promptTokens: asAmount(usage.prompt_tokens ?? usage.input_tokens ?? usage.total_tokens),
      cachedTokens: asAmount(asObject(usage.prompt_tokens_details)?.cached_tokens),
    });
    if (counts) exchange.usage = counts;
  }

  return {
    push(bytes, start, end, atMs) {
      lastMs = atMs;
      bytesHeld += end - start;
      if (bytesHeld <= MAX_POOLING_BYTES) slices.push(Buffer.from(bytes.subarray(start, end)));
      else
        exchange.transportError = {
          kind: 'malformed',
          message: `the body went past the limit of ${MAX_POOLING_BYTES} bytes`,
        };
    },
    close() {},
    step() {
      if (exchange.transportError) return false;
      for (let read = 0; read < READ_BUFFER_BYTES && checked < slices.length; ) {
        const slice = slices[checked++] as Buffer;
        outline += slice.toString('latin1').replace(INNER_NUMBERS, '');
        read += slice.length;
      }
      if (checked < slices.length) return true;
      judge();
      return false;
    },
  };
}
