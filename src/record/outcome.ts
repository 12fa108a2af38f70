import type { Exchange, RequestRecord } from './request.js';

export type Outcome = 'succeeded' | 'failed' | 'unfinished';

const BAD_FINISHES = new Set(['abort', 'error']);

export function finishedBadly(exchange: Exchange): boolean {
  return BAD_FINISHES.has(exchange.finishReason ?? '');
}

export function gapCountOf({ digest, gapsMs }: Exchange): number {
  return digest?.count ?? gapsMs?.length ?? 0;
}

/** Another tool may stamp a first token on a role-only opener, and may count the tokens that it asked for. */
function deliveredToken(request: Partial<RequestRecord>): boolean {
  const { firstTokenMs, startMs, text, digest, imported } = request;
  if (text || digest?.textChars) return true;
  if (firstTokenMs === undefined || firstTokenMs === startMs) return false;
  return imported?.outputTokens !== 0 || gapCountOf(request) > 1;
}

/** A success delivered a token, ended properly and carried no error. What breaks after a proper end costs nothing. */
export function outcomeOf(exchange: Exchange & Pick<RequestRecord, 'imported'>): Outcome {
  if (exchange.imported) return exchange.imported.succeeded && deliveredToken(exchange) ? 'succeeded' : 'failed';
  if (exchange.errorBody !== undefined || finishedBadly(exchange)) return 'failed';
  if (exchange.pooledInputs !== undefined) return 'succeeded';
  const ended = exchange.finishReason !== undefined || exchange.done === true;
  if (ended) return exchange.firstTokenMs === undefined ? 'failed' : 'succeeded';
  const neverEnded = exchange.endMs === undefined && exchange.transportError === undefined;
  return neverEnded || exchange.transportError?.kind === 'stopped' ? 'unfinished' : 'failed';
}

/** The requests that a run's figures are over. */
export const isMeasuredSuccess = (request: RequestRecord): boolean =>
  request.phase === 'measured' && outcomeOf(request) === 'succeeded';

/** A snapshot of a request that the proxy is still carrying. */
export function isRunning(request: RequestRecord): boolean {
  return request.startMs !== undefined && request.endMs === undefined && outcomeOf(request) === 'unfinished';
}

export function tokenEventsOf(exchange: Exchange): number {
  return exchange.firstTokenMs === undefined || exchange.pooledInputs !== undefined ? 0 : 1 + gapCountOf(exchange);
}

/** The server's count, else the client's tokenizer's, else one token an event. A server that cannot count says 0. */
export function outputTokensOf(request: RequestRecord): number {
  const { usage, imported, countedOutputTokens } = request;
  return usage?.completionTokens || imported?.outputTokens || (countedOutputTokens ?? tokenEventsOf(request));
}

/** The server's count, else the client's. */
export function inputTokensOf(request: RequestRecord): number | undefined {
  return request.usage?.promptTokens || request.promptTokens;
}

/** A whole answer is one event however long it is, so with no count its length is unknown. */
export function knownOutputOf(request: RequestRecord): number | undefined {
  const isUncounted = !request.usage?.completionTokens && request.countedOutputTokens === undefined;
  return request.unstreamed && isUncounted && request.pooledInputs === undefined ? undefined : outputTokensOf(request);
}
