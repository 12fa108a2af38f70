import { endpointOf, withoutCredentials } from '../client/address.js';
import { buildBody } from '../client/body.js';
import { fetchText } from '../client/fetch-text.js';
import { buildPoolingBody } from '../client/pooling-body.js';
import { probeServer } from '../client/probe.js';
import { createSender } from '../client/sender.js';
import { dialectOf } from '../dialects/index.js';
import { isPoolingBackend } from '../record/pooling.js';
import type { Exchange, RequestRecord } from '../record/request.js';
import type { ServerFacts } from '../record/run.js';
import { sleepUntil } from './clock.js';
import type { BenchOptions } from './options.js';
import type { RunContext } from './plan.js';
import { cannotConnect, describeFailure, isUnusable } from './unusable.js';

// No dataset prompt, so that it warms no cache and cannot be too long.
const CHECK_TEXT = 'Ready? Count: 1, 2,';
const CHECK_MAX_TOKENS = 4;
// A refusal comes at once. A server that takes longer is busy or loading, and that settles the doubt too.
const CHECK_TIMEOUT_MS = 5000;
const RETRY_GAP_MS = 1000;
/** Ollama's own limit on loading a model. */
const LOAD_TIMEOUT_MS = 300_000;

/** What a probe found, with the model chosen from it. */
export interface Target {
  facts: ServerFacts;
  /** The reply to GET /v1/models. */
  reply: Exchange;
  /** The `model` of each request body; absent when neither the flags nor the server name one. */
  servedModel?: string;
  /** The name under which the model's tokenizer is found. */
  modelId?: string;
}

export type Readiness =
  { usable: true; target: Target; check?: RequestRecord } | { usable: false; target: Target; check: RequestRecord };

/** With no `--model`, takes the first model listed, as vLLM does: its `id` for requests, its `root` for the tokenizer. */
export async function findTarget(options: BenchOptions, signal: AbortSignal): Promise<Target> {
  const named = options.servedModelName ?? options.model;
  const { facts, roots, reply } = await probeServer(options.address, { model: named, signal });
  const servedModel = named ?? facts.models?.[0];
  const modelId = options.model ?? (servedModel === undefined ? undefined : (roots[servedModel] ?? servedModel));
  return { facts, reply, servedModel, modelId };
}

function isListed({ facts, servedModel }: Target): boolean {
  const tag = dialectOf(facts).models.defaultTag ?? '';
  return (
    servedModel !== undefined && (facts.models ?? []).some((name) => name === servedModel || name === servedModel + tag)
  );
}

/** Has the model loaded, where the server does so on first use and only then tells its limit. */
export async function withModelLoaded(target: Target, options: BenchOptions, context: RunContext): Promise<Target> {
  const { facts, servedModel: model = '' } = target;
  const { name, models } = dialectOf(facts);
  if (!models.load || facts.maxModelLen !== undefined || !isListed(target)) return target;
  const { signal, say } = context;
  say(`Asking ${name} to load ${model}, so that loading is not timed.`);
  const { route, body } = models.load(model, options.pooling !== undefined);
  await fetchText(options.address, route, { body, signal, timeoutMs: LOAD_TIMEOUT_MS });
  return findTarget(options, signal);
}

/** A list that holds the model speaks for the address, the model and the usual route. */
function leavesDoubt(target: Target, options: BenchOptions): boolean {
  // A list does not say whether a model embeds or reranks.
  return !isListed(target) || options.pooling !== undefined || options.endpoint !== endpointOf(options.backend);
}

/** An answer with no token still shows that the server generates: a model may stop at once. */
function isAnswered(exchange: Exchange): boolean {
  const clean = exchange.errorBody === undefined && exchange.transportError === undefined;
  return exchange.status === 200 && clean;
}

/** One tiny generation request. Where none can be made, the probe's own failure stands for it. */
async function attempt(
  target: Target,
  options: BenchOptions,
  { clock, signal }: RunContext,
  timeoutMs: number,
): Promise<{ check: RequestRecord; sent: boolean }> {
  const facts = {
    id: `${options.requestIdPrefix}ready-check${options.shard ? `-${options.shard.index}` : ''}`,
    phase: 'ready-check',
    index: 0,
  } as const;
  const model = target.servedModel;
  if (model === undefined || cannotConnect(target.reply) || signal.aborted) {
    const nowMs = clock.now();
    return { check: { ...facts, ...target.reply, startMs: nowMs, endMs: nowMs }, sent: false };
  }
  const { address, endpoint, backend, ignoreEos } = options;
  // The user's own fields go along, since a gateway may need them, but not their output limit.
  const { max_tokens: _, max_completion_tokens: __, min_tokens: ___, ...extraBody } = options.extraBody;
  const prompt = { text: CHECK_TEXT, maxTokens: CHECK_MAX_TOKENS };
  const texts = backend === 'vllm-rerank' ? [CHECK_TEXT, CHECK_TEXT] : [CHECK_TEXT];
  const { body, expected } = isPoolingBackend(backend)
    ? buildPoolingBody(backend, model, texts, extraBody)
    : { body: buildBody({ backend, model, kind: target.facts.kind, ...prompt, ignoreEos, extraBody }) };
  const sender = createSender(address, endpoint, { now: clock.now, timeoutMs });
  const stop = (): void => sender.stop();
  signal.addEventListener('abort', stop);
  const exchange = await new Promise<Exchange>((resolve) =>
    sender.send({ ...sender.prepare(facts.id, body), expected }, resolve),
  );
  signal.removeEventListener('abort', stop);
  stop();
  return { check: { ...facts, ...(!expected && { maxTokens: CHECK_MAX_TOKENS }), ...exchange }, sent: true };
}

function sayWhyNot({ facts, servedModel }: Target, check: Exchange, options: BenchOptions, context: RunContext): void {
  const { baseUrl } = options.address;
  const reason = describeFailure(check);
  if (servedModel !== undefined) context.say(`Cannot use ${withoutCredentials(baseUrl + options.endpoint)}: ${reason}`);
  else if (check.status !== 200 && check.status !== 404) context.say(`Cannot use ${baseUrl}: ${reason}`);
  else context.say(`${baseUrl}/v1/models names no model (${reason}). Check the address, or pass --model.`);
  if (facts.models?.length) context.say(`The server lists: ${facts.models.join(', ')}`);
}

/** Tries until the server answers or `--ready-check-timeout-sec` has passed. Only the last attempt is kept. */
async function waitUntilReady(first: Target, options: BenchOptions, context: RunContext): Promise<Readiness> {
  const { clock, signal, say } = context;
  const deadlineMs = clock.now() + options.readyCheckTimeoutMs;
  let target = first;
  let lastReason: string | undefined;
  for (let attempts = 1; ; attempts++) {
    const timeoutMs = Math.min(options.requestTimeoutMs, Math.max(deadlineMs - clock.now(), CHECK_TIMEOUT_MS));
    const { check, sent } = await attempt(target, options, context, timeoutMs);
    if (sent && isAnswered(check)) {
      if (attempts > 1) say(`The server is ready, after ${attempts} attempts.`);
      // It may have finished loading since the probe, and only now tell its limits.
      const { models, maxModelLen } = target.facts;
      const isKnown = models?.length && (!dialectOf(target.facts).models.load || maxModelLen !== undefined);
      return { usable: true, target: isKnown ? target : await findTarget(options, signal), check };
    }
    if (signal.aborted) return { usable: false, target, check };
    if (clock.now() >= deadlineMs) {
      say(`The server was not ready within ${options.readyCheckTimeoutMs / 1000} s (${attempts} attempts).`);
      sayWhyNot(target, check, options, context);
      return { usable: false, target, check };
    }
    const reason = `${check.status ?? check.transportError?.kind}`;
    if (reason !== lastReason) {
      say(`Waiting up to ${Math.ceil((deadlineMs - clock.now()) / 1000)} s for the server: ${describeFailure(check)}`);
    }
    lastReason = reason;
    await sleepUntil(clock, Math.min(clock.now() + RETRY_GAP_MS, deadlineMs), signal);
    if (!signal.aborted) target = await findTarget(options, signal);
  }
}

/** Decides whether the server can be used. It generates only when asked to wait, or when the probe leaves doubt. */
export async function checkReady(target: Target, options: BenchOptions, context: RunContext): Promise<Readiness> {
  if (options.readyCheckTimeoutMs > 0) return waitUntilReady(target, options, context);
  if (!leavesDoubt(target, options)) return { usable: true, target };

  const { check, sent } = await attempt(target, options, context, Math.min(options.requestTimeoutMs, CHECK_TIMEOUT_MS));
  const neverSpoke = target.reply.status === undefined && check.status === undefined;
  if (!sent || neverSpoke || isUnusable(check)) {
    if (!context.signal.aborted) sayWhyNot(target, check, options, context);
    return { usable: false, target, check };
  }
  // Any other failure may belong to this prompt or this moment, so the run itself is left to tell.
  if (!isAnswered(check)) context.say(`Warning: a test request failed: ${describeFailure(check)}`);
  else if (target.facts.models?.length && !isListed(target)) {
    context.say(`Warning: the server answers to ${target.servedModel}, but lists: ${target.facts.models.join(', ')}`);
  }
  return { usable: true, target, check };
}
