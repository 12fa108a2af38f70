import { asObject, parseJson } from '../json/values.js';
import type { Exchange } from '../record/request.js';
import { appendBytes } from '../sse/byte-list.js';
import { createSseDecoder, endSse, heldBytesOf, isBetweenEvents, pushSse, type SseDecoder } from '../sse/decoder.js';
import { addEvent, addToken, closeAnswer, createAnswer, excessOf } from './answer.js';
import { readCompletionEvent } from './completion-event.js';
import { MAX_ERROR_BODY_BYTES, MAX_EVENT_BYTES } from './limits.js';
import { createShortcut, type Shortcut } from './shortcut.js';
import { learnTemplate, matchesTemplate, type TokenTemplate } from './token-template.js';

export interface BodyReader {
  /** Bytes that arrived at `atMs`, which the caller may reuse. Bad ones set the exchange's `transportError`. */
  push(bytes: Buffer, start: number, end: number, atMs: number): void;
  /** Completes the exchange with what has come. Call it once, however the response ended. */
  close(): void;
  /** Does a little of the work that `close` left, and tells whether more remains. */
  step?(): boolean;
  /** A quicker way to add tokens, which holds until the next `push`. */
  shortcut?(): Shortcut | undefined;
}

/** A stream whose events all differ, as with log probabilities, stops paying for new templates. */
const MAX_UNUSED_TEMPLATES = 3;

/** Reads a streamed completion. It is over at `[DONE]`, an error event or a bad event; later events are ignored. */
export function createStreamReader(exchange: Exchange): BodyReader {
  const answer = createAnswer();
  const decoder = createSseDecoder({ onEvent, onStrayLine });
  let template: TokenTemplate | undefined;
  let unusedTemplates = 0;
  let strayText = '';
  let sawEvent = false;
  let over = false;
  let closing = false;
  let arrivalMs = 0;
  let pushedTokens = 0;

  function onEvent(bytes: Buffer, start: number, end: number, type: string): void {
    if (!over && template && type === '' && matchesTemplate(template, bytes, start, end)) {
      appendBytes(answer[template.field], bytes, start + template.beforeBytes, end - template.afterBytes);
      addToken(answer, arrivalMs);
      unusedTemplates = 0;
    } else {
      parseEvent(bytes.toString('utf8', start, end).trim(), type);
    }
  }

  function parseEvent(data: string, type: string): void {
    sawEvent = true;
    if (data === '[DONE]' && exchange.transportError?.kind !== 'malformed') {
      exchange.done = true;
      over = true;
    }
    if (over) return;
    const json = parseJson(data);
    const object = asObject(json);
    const event = object && readCompletionEvent(object);
    if (type === 'error' || event?.isError) {
      endWithError(data);
    } else if (event) {
      addEvent(answer, exchange, event, arrivalMs);
      if (event.finishReason) template = undefined;
      else if (answer.hasContent && !exchange.finishReason && unusedTemplates < MAX_UNUSED_TEMPLATES) {
        const learned = learnTemplate(data, event);
        if (learned || !event.usage) unusedTemplates++;
        template = learned ?? template;
      }
    } else if (data !== '' && (type === '' || type === 'message')) {
      // Events of other types, such as `ping`, need not be JSON.
      if (!closing) endMalformed(`an event is not a JSON object: ${data}`);
      else exchange.transportError ??= { kind: 'closed', message: 'the response ended in the middle of an event' };
    }
  }

  function onStrayLine(line: string): void {
    if (over) return;
    const json = asObject(parseJson(line));
    // Older llama.cpp sends an `error:` field, and a gateway may append a bare JSON error.
    if (line.startsWith('error:')) endWithError(line.slice('error:'.length).trim());
    else if (json && readCompletionEvent(json).isError) endWithError(line);
    else if (!sawEvent) strayText += `${line}\n`;
  }

  function endWithError(body: string): void {
    exchange.errorBody = body;
    over = true;
  }

  function endMalformed(message: string): void {
    exchange.transportError = { kind: 'malformed', message };
    over = true;
  }

  return {
    push(bytes, start, end, atMs) {
      if (over && heldBytesOf(decoder) > MAX_EVENT_BYTES) return;
      arrivalMs = atMs;
      // Tokens that came by the shortcut used the template too.
      if (answer.tokenEvents > pushedTokens) unusedTemplates = 0;
      pushSse(decoder, bytes, start, end);
      pushedTokens = answer.tokenEvents;
      const message = over ? undefined : (excessOfStream(decoder, strayText) ?? excessOf(answer));
      if (message) endMalformed(message);
    },
    shortcut: () => (template && !over && isBetweenEvents(decoder) ? createShortcut(template, answer) : undefined),
    close() {
      closing = true;
      if (!over) endSse(decoder);
      if (!sawEvent && strayText !== '') exchange.errorBody ??= strayText.trimEnd();
      closeAnswer(answer, exchange);
    },
  };
}

function excessOfStream(decoder: SseDecoder, strayText: string): string | undefined {
  if (heldBytesOf(decoder) > MAX_EVENT_BYTES) return `an event went past the limit of ${MAX_EVENT_BYTES} bytes`;
  if (strayText.length > MAX_ERROR_BODY_BYTES) return `the body went past the limit of ${MAX_ERROR_BODY_BYTES} bytes`;
  return undefined;
}
