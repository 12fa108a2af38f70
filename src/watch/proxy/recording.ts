// Reads a copy of one generation's bytes into a record. Nothing here touches the app's connection.

import type { IncomingMessage } from 'node:http';
import { addToken, createAnswer } from '../../client/answer.js';
import type { Address } from '../../client/api.js';
import { createBodyReader } from '../../client/body-reader.js';
import type { BodyReader } from '../../client/event-stream.js';
import { MAX_EVENT_BYTES, MAX_TOKEN_EVENTS } from '../../client/limits.js';
import { keptHeaders } from '../../client/redact.js';
import { asObject, type JsonObject, parseJson } from '../../json/values.js';
import { outcomeOf } from '../../record/outcome.js';
import type { RequestRecord, SeenLoop, TransportError } from '../../record/request.js';
import { appendBytes, createByteList, textOf } from '../../sse/byte-list.js';
import { createSseDecoder, endSse, heldBytesOf, pushSse } from '../../sse/decoder.js';
import { type Generation, type Route, readGeneration } from './generation.js';
import { createLoopWatch } from './loops.js';
import { makePrivate, type Sent } from './privacy.js';
import { asChatEvent } from './responses-api.js';

export interface Recording {
  readRequest(text: string): Generation | undefined;
  readHead(reply: IncomingMessage, atMs: number): void;
  /** Takes the body, decompressed. */
  push(bytes: Buffer, atMs: number): void;
  /** If the reply should end now: its looping answers, its latest event and how many tokens it has had. */
  stoppable(): { indexes: number[]; last: JsonObject; tokens: number } | undefined;
  snapshot(): RequestRecord;
  finish(atMs: number, error?: TransportError, stopped?: boolean): RequestRecord;
}

interface RecordingOptions {
  request: IncomingMessage;
  address: Address;
  route: Route;
  recordText: boolean;
}

export function isEventStream({ statusCode, headers }: IncomingMessage): boolean {
  return statusCode === 200 && /event-stream/i.test(headers['content-type'] ?? '');
}

export function createRecording(
  record: RequestRecord,
  { request, address, route, recordText }: RecordingOptions,
): Recording {
  const sent: Sent = { request, address, body: undefined };
  const loops = createLoopWatch();
  // The reader gives its token times only at the end, so a running request has its own.
  const live = createAnswer();
  const events = createSseDecoder({ onEvent, onStrayLine() {} });
  const whole = createByteList();
  let generation: Generation | undefined;
  let head: IncomingMessage | undefined;
  let reader: BodyReader | undefined;
  let streamed = false;
  let translated = false;
  let last: JsonObject = {};
  let arrivalMs = 0;

  function feed(bytes: Buffer): void {
    reader?.push(bytes, 0, bytes.length, arrivalMs);
  }

  function readJson(json: JsonObject): void {
    const event = translated ? asChatEvent(json) : json;
    if (translated) feed(Buffer.from(streamed ? `data: ${JSON.stringify(event)}\n\n` : JSON.stringify(event)));
    if (!loops.push(event, arrivalMs)) return;
    last = event;
    if (live.tokenEvents < MAX_TOKEN_EVENTS) addToken(live, arrivalMs);
  }

  function onEvent(bytes: Buffer, start: number, end: number): void {
    // `[DONE]` is passed over, since a parse that fails is slow.
    const json = bytes[start] === 0x5b ? undefined : asObject(parseJson(bytes.toString('utf8', start, end)));
    if (json) readJson(json);
  }

  function loopOf(allTokens?: number): SeenLoop | undefined {
    return generation?.ignoreEos ? undefined : loops.loop(allTokens);
  }

  function closeBody(): void {
    const json = whole.length > 0 ? asObject(parseJson(textOf(whole))) : undefined;
    if (json) readJson(json);
    else if (streamed) endSse(events);
    else if (translated) feed(whole.bytes.subarray(0, whole.length));
    reader?.close();
  }

  return {
    readRequest(text) {
      generation = readGeneration(text);
      sent.body = generation?.body ?? text;
      if (generation) record.promptHash = generation.promptHash;
      if (generation) record.modelHash = generation.modelHash;
      if (generation?.maxTokens) record.maxTokens = generation.maxTokens;
      if (generation?.ignoreEos) record.ignoreEos = true;
      return generation;
    },
    readHead(reply, atMs) {
      head = reply;
      record.headersMs = atMs;
      record.status = reply.statusCode;
      streamed = isEventStream(reply);
      translated = route === 'responses' && reply.statusCode === 200;
      reader = createBodyReader(record);
    },
    push(bytes, atMs) {
      arrivalMs = atMs;
      if (!translated) feed(bytes);
      if (streamed && heldBytesOf(events) <= MAX_EVENT_BYTES) pushSse(events, bytes, 0, bytes.length);
      else if (!streamed && record.status === 200 && whole.length <= MAX_EVENT_BYTES) appendBytes(whole, bytes);
    },
    stoppable() {
      const isOpen = !record.done && record.errorBody === undefined;
      const indexes = generation && isOpen ? loops.stoppable(generation) : undefined;
      return indexes && { indexes, last, tokens: live.tokenEvents };
    },
    snapshot() {
      const { errorBody: _body, transportError: _error, ...snapshot } = record;
      const loop = loopOf();
      // Keys are masked at the end, so a running request shows no text.
      delete loop?.passage;
      if (loop) snapshot.loop = loop;
      if (live.tokenEvents === 0) return snapshot;
      return { ...snapshot, firstTokenMs: live.firstTokenMs, gapsMs: live.gapsMs.slice(0, live.tokenEvents - 1) };
    },
    finish(atMs, error, stopped = false) {
      record.endMs = atMs;
      if (error && !record.done && record.errorBody === undefined) record.transportError ??= error;
      closeBody();
      if (stopped) record.finishReason = 'repetition';
      const loop = loopOf(record.usage?.completionTokens);
      if (loop) record.loop = { ...loop, stopped };
      if (head && outcomeOf(record) === 'failed') {
        record.headers = keptHeaders(new Map(Object.entries(head.headers).map(([name, value]) => [name, `${value}`])));
      }
      return makePrivate(record, sent, recordText);
    },
  };
}
