import { buildBody, buildSavedBody } from '../client/body.js';
import { buildPoolingBody } from '../client/pooling-body.js';
import type { Sender } from '../client/sender.js';
import { lengthOf, type Piece } from '../client/write-pieces.js';
import { dialectOf } from '../dialects/index.js';
import { hashText } from '../random/random.js';
import { isPoolingBackend } from '../record/pooling.js';
import type { Phase, RequestRecord } from '../record/request.js';
import type { ServerFacts } from '../record/run.js';
import { placeAt, type Share } from '../record/share.js';
import { withMedia } from '../workload/media/wire.js';
import type { Prompt } from '../workload/options.js';
import { isChatBody } from '../workload/saved-request.js';
import type { Clock } from './clock.js';
import { dispatch } from './dispatch.js';
import type { BenchOptions } from './options.js';
import { routeBeside } from './routes.js';
import { promptAt, type Timed } from './timed.js';

/** Prompts of one phase, and when each is due. */
export interface Batch {
  phase: Phase;
  model: string;
  kind: ServerFacts['kind'];
  prompts: readonly Prompt[];
  offsetsMs: ArrayLike<number>;
  timed?: Timed;
  /** Only this share of `prompts` is sent. `offsetsMs` and `timed` are already its own. */
  share?: Share;
  notBeforeMs?: number;
  /** The place in the plan of the first prompt, where that is not 0. */
  firstIndex?: number;
  onRequest(request: RequestRecord): void;
}

/** Sends a batch and reports each request as it ends. An abort stops the sender, which ends those in flight. */
export async function sendPrompts(
  batch: Batch,
  options: BenchOptions,
  sender: Sender,
  clock: Clock,
  signal: AbortSignal,
): Promise<{ startMs: number; endMs: number }> {
  const { phase, model, kind, offsetsMs, timed } = batch;
  const { backend, ignoreEos, extraBody, maxConcurrency } = options;
  const idPrefix = phase === 'measured' ? options.requestIdPrefix : `${options.requestIdPrefix}${phase}-`;
  // A dataset's body is adapted to the server like any prompt. One that an app sent is not.
  const adaptTo = ['request', 'recorded'].includes(options.workload.dataset.name) ? undefined : kind;
  // A saved body may hold megabytes of media, so a row of repeats encodes it once.
  let last: { saved: Prompt['body']; own?: string; bytes: Buffer } | undefined;
  function bodyOf({ text, maxTokens, body: saved, model: own }: Prompt): Buffer | Piece[] {
    if (!saved)
      return buildBody({
        backend,
        model: own ?? model,
        kind,
        text,
        maxTokens: maxTokens || undefined,
        ignoreEos,
        extraBody,
      });
    if (last?.saved !== saved || last.own !== own)
      last = {
        saved,
        own,
        bytes: buildSavedBody(saved.fields, { model: own ?? model, ignoreEos, extraBody, kind: adaptTo }),
      };
    return saved.media ? withMedia(last.bytes, saved.media) : last.bytes;
  }
  function routeOf({ body: saved }: Prompt): string | undefined {
    const chat = backend === 'openai-chat';
    return saved && isChatBody(saved.fields) !== chat ? routeBeside(options.endpoint, !chat) : undefined;
  }
  // An abort may come from inside one of the sender's own callbacks, which must return first.
  const stop = (): void => queueMicrotask(() => sender.stop());
  signal.addEventListener('abort', stop);
  try {
    return await dispatch(
      {
        offsetsMs,
        maxConcurrency,
        timed,
        notBeforeMs: batch.notBeforeMs,
        // llama.cpp gives each connection one of its few threads, even before a request has come.
        connector: dialectOf({ kind }).reusesConnections ? sender.connector : undefined,
        build(at) {
          const place = placeAt(batch.share, at);
          const index = (batch.firstIndex ?? 0) + place;
          const prompt = promptAt(batch, place);
          const { text, maxTokens, promptTokens, line, item } = prompt;
          const id = `${idPrefix}${index}`;
          const { body, expected } = isPoolingBackend(backend)
            ? buildPoolingBody(backend, prompt.model ?? model, prompt.batch?.texts ?? [text], extraBody)
            : { body: bodyOf(prompt) };
          const facts: RequestRecord = { id, phase, index, promptHash: prompt.body?.hash ?? hashText(text) };
          // The words of a saved body are no count of its media, tools and turns.
          if (!prompt.body || prompt.body.count) facts.promptTokens = promptTokens;
          if (maxTokens > 0) facts.maxTokens = maxTokens;
          if (prompt.batch) facts.longestInputTokens = prompt.batch.longestTokens;
          if (options.lora) facts.adapter = prompt.model;
          if (prompt.body?.fields.ignore_eos === true) facts.ignoreEos = true;
          if (line !== undefined) facts.line = line;
          if (item !== undefined) facts.item = item;
          const bytes = Buffer.isBuffer(body) ? body.length : lengthOf(body);
          return { request: { facts, prepared: { ...sender.prepare(id, body, routeOf(prompt)), expected } }, bytes };
        },
        send(_index, { facts, prepared }, dueMs, onEnd) {
          sender.send(prepared, (exchange) => {
            onEnd();
            // Spreading both into a new object keeps kilobytes more for each request, and doubles the GC pauses.
            batch.onRequest(Object.assign(facts, { dueMs }, exchange));
          });
        },
      },
      clock,
      signal,
    );
  } finally {
    signal.removeEventListener('abort', stop);
  }
}
