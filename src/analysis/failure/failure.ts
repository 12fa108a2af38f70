import { finishedBadly } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Evidence } from '../evidence.js';
import { lastTokenMsOf } from '../latency.js';
import { type ErrorBody, readErrorBody } from './error-body.js';

/** A failed request, with its error read once. */
export interface Failure {
  request: RequestRecord;
  body: ErrorBody;
  /** The HTTP status, unless it was a 2xx. */
  status?: number;
  /** The server answered 200 and then reported an error. */
  inStream: boolean;
  /** The server's own words, else the system's, else what was missing. */
  words: string;
  tookMs?: number;
  /** It stands for `count` failures that no request on record owns, so its `request` is only a stand-in. */
  loose?: { from: 'client' | 'log'; count: number; line?: number };
}

export function countOf(failures: readonly Failure[]): number {
  return failures.reduce((sum, { loose }) => sum + (loose?.count ?? 1), 0);
}

/** Too few and too scattered to be a crash, which takes every request from some point on. */
export function areIsolated(failures: readonly Failure[], { counts, succeeded, run }: Evidence): boolean {
  if (run.events?.some(({ kind }) => kind === 'engine-dead')) return false;
  const lastIndex = failures.reduce((last, { request }) => Math.max(last, request.index), -1);
  const wentOn = succeeded.some(({ index }) => index > lastIndex);
  return counts.succeeded > 0 && counts.failed <= Math.max(1, (wentOn ? 0.1 : 0.03) * counts.planned);
}

/** The body says no more than the status does. */
export function isBare({ body }: Failure): boolean {
  return /^(bad request|unprocessable \w+|not found|internal server error)?\.?$/i.test(body.message);
}

function wordsOf(request: RequestRecord, body: ErrorBody, status: number | undefined): string {
  if (body.message !== '') return body.message;
  if (status !== undefined) return `HTTP ${status} with an empty body`;
  if (request.errorBody !== undefined) return 'an error with no message';
  if (finishedBadly(request)) return `finish reason "${request.finishReason}"`;
  if (request.transportError !== undefined) return request.transportError.message;
  if (request.firstTokenMs === undefined) return 'the response held no token';
  return 'the stream ended with no finish reason and no [DONE]';
}

export function failureOf(request: RequestRecord): Failure {
  const body = readErrorBody(request.errorBody);
  const status = request.status !== undefined && request.status >= 300 ? request.status : undefined;
  const { startMs, endMs } = request;
  return {
    request,
    body,
    status,
    inStream: status === undefined && (request.errorBody !== undefined || finishedBadly(request)),
    words: wordsOf(request, body, status),
    // Other tools do not time a failure.
    tookMs: startMs === undefined || endMs === undefined || request.imported ? undefined : endMs - startMs,
  };
}

/** The connection or the stream ended early, and nothing said why. */
export function wasCut({ request, status, inStream }: Failure): boolean {
  if (status !== undefined || inStream || request.finishReason !== undefined || request.done) return false;
  return request.transportError ? request.transportError.kind === 'closed' : request.firstTokenMs !== undefined;
}

/** The time from the last token, or from the start when none came, to the end. */
export function silenceMsOf({ request }: Failure): number | undefined {
  const lastMs = lastTokenMsOf(request) ?? request.startMs;
  return lastMs === undefined || request.endMs === undefined ? undefined : request.endMs - lastMs;
}
