// Reads a generation request's body, and decides what the server is sent.

import type { IncomingMessage, ServerResponse } from 'node:http';
import { gunzipSync } from 'node:zlib';
import { forward, HUNG_UP, type Trip, type Upstream } from './forward.js';
import { canBeStreamed, type Generation, type Route, withFields } from './generation.js';
import { countPrompt } from './prompt-count.js';
import { encodingOf, type Tap } from './tap.js';

/** A larger body is forwarded unread. */
const MAX_BODY_BYTES = 64 * 2 ** 20;

export interface Intake {
  path: string;
  route: Route;
  tap: Tap;
  /** By prompt hash, from replies that had usage. */
  promptTokens: Map<number, number>;
}

/** Calls `onRead` at the end of the body, or as soon as it is too large. */
function collect(request: IncomingMessage, onRead: (chunks: Buffer[], isWhole: boolean) => void): void {
  const chunks: Buffer[] = [];
  let size = 0;
  const finish = (): void => {
    request.off('data', add).off('end', finish);
    onRead(chunks.splice(0), size <= MAX_BODY_BYTES);
  };
  const add = (bytes: Buffer): void => {
    chunks.push(bytes);
    size += bytes.length;
    if (size > MAX_BODY_BYTES) finish();
  };
  request.on('data', add).on('end', finish);
}

function textOf(request: IncomingMessage, chunks: Buffer[]): string | undefined {
  const bytes = Buffer.concat(chunks);
  try {
    return (encodingOf(request) ? gunzipSync(bytes, { maxOutputLength: MAX_BODY_BYTES }) : bytes).toString();
  } catch {
    return undefined;
  }
}

/** Forwards the body as it comes, and keeps a copy to read later. */
export function passOn(upstream: Upstream, request: IncomingMessage, response: ServerResponse, intake: Intake): void {
  // Paused, so that no byte flows before the server's connection is there to take it.
  collect(request.pause(), (chunks, isWhole) => {
    if (isWhole) intake.tap.readRequestLater(() => textOf(request, chunks));
  });
  forward(upstream, request, response, { path: intake.path, tap: intake.tap });
}

/** Running counts give a stopped answer its usage. OpenAI's own API refuses fields that it does not know. */
function streamingFields({ address, dropsConnections }: Upstream): Record<string, unknown> {
  const isStrict = /(^|\.)(openai|azure)\.com$/.test(new URL(address.baseUrl).hostname);
  return {
    stream: true,
    stream_options: { include_usage: true, ...(!isStrict && { continuous_usage_stats: true }) },
    ...(dropsConnections && { timings_per_token: true }),
  };
}

/** Holds the request until its body is read, since an unstreamed one must be made to stream. */
export function guard(upstream: Upstream, request: IncomingMessage, response: ServerResponse, intake: Intake): void {
  const { path, route, tap, promptTokens } = intake;
  const onClose = (): void => void tap.end(upstream.now(), HUNG_UP);
  const continues = /^100-continue$/i.test(request.headers.expect ?? '');
  if (continues) response.writeContinue();
  response.on('close', onClose);

  function stoppable(trip: Trip, generation: Generation, text: string): Trip {
    const assembles = !encodingOf(request) && canBeStreamed(generation);
    if (generation.ignoreEos || !(assembles || generation.streamed)) return trip;
    const knownPromptTokens = () => promptTokens.get(generation.promptHash);
    const askPromptTokens = () => countPrompt(upstream, request, generation.body);
    const stopping = { generation, isChat: route === 'chat', assembles, knownPromptTokens, askPromptTokens };
    // Events cannot be added to a compressed stream.
    const changes = { ...trip.changes, 'accept-encoding': 'identity' };
    if (!assembles) return { ...trip, stopping, changes };
    const body = withFields(text, generation.body, streamingFields(upstream));
    const framing = { 'content-length': String(body.length), 'transfer-encoding': undefined };
    return { ...trip, stopping, body: [body], changes: { ...changes, ...framing } };
  }

  collect(request, (body, isWhole) => {
    response.off('close', onClose);
    request.pause();
    const trip: Trip = { path, tap, body, changes: continues ? { expect: undefined } : {} };
    const text = isWhole ? textOf(request, body) : undefined;
    const generation = text === undefined ? undefined : tap.readRequest(text);
    forward(upstream, request, response, generation && text ? stoppable(trip, generation, text) : trip);
  });
}
