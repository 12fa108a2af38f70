// A failed request, with its error read once.
import { type Overflow, readOverflow } from '../../dialects/overflow.js';
import { parseJson } from '../../json/values.js';
import { hasWire } from '../../record/holds.js';
import { finishedBadly, tokenEventsOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { spanOver } from '../episodes.js';
import type { Span } from '../finding.js';
import { lastTokenMsOf } from '../latency.js';

/** What an error body says, whichever server's shape it has. */
interface ErrorBody {
  /** `api` is a JSON error, as model servers send; gateways mostly send `html` or `text`. */
  form: 'api' | 'html' | 'text' | 'empty';
  message: string;
  /** The status that the body itself names, which is all that an error inside a 200 has. */
  code?: number;
  /** What it states about a full context. */
  overflow?: Overflow;
}

export interface ErrorText {
  /** The HTTP status, unless it was a 2xx. */
  status?: number;
  /** The server's own words, else its finish reason, else the system's words. */
  words: string;
  /** What was missing, where nobody said what went wrong. */
  lacks?: 'body' | 'message' | 'good-finish' | 'token' | 'end' | 'reason';
}

export interface Failure extends ErrorText {
  request: RequestRecord;
  body: ErrorBody;
  /** The server answered 200 and then reported an error. */
  inStream: boolean;
  /** Only where its whole exchange is on record. Without that, an absent field proves nothing. */
  tookMs?: number;
  /** It stands for `count` failures that no request on record owns, so its `request` is only a stand-in. */
  loose?: { from: 'client' | 'log'; count: number; line?: number };
}

function fieldOf(value: unknown, key: string): unknown {
  return typeof value === 'object' && value !== null ? (value as Record<string, unknown>)[key] : undefined;
}

function parseBody(text: string): ErrorBody {
  if (text === '') return { form: 'empty', message: '' };
  if (text.startsWith('<')) {
    const words = /<title[^<>]*>([^<]+)/i.exec(text)?.[1] ?? text.replace(/<[^<>]*>/g, ' ');
    return { form: 'html', message: words.replace(/\s+/g, ' ').trim() };
  }
  if (!/^[{[]/.test(text)) return { form: 'text', message: text };
  const json = parseJson(text);
  const error = fieldOf(json, 'error');
  const messages = [fieldOf(error, 'message'), fieldOf(json, 'message'), error, fieldOf(json, 'detail')];
  const codes = [fieldOf(error, 'code'), fieldOf(error, 'http_status_code'), fieldOf(json, 'code')];
  return {
    form: 'api',
    message: messages.find((value): value is string => typeof value === 'string' && value !== '') ?? text,
    code: codes.map(Number).find((code) => code >= 400 && code < 600),
  };
}

function readBody(text: string): ErrorBody {
  const { form, message, code } = parseBody(text.trim());
  const stated = readOverflow(message);
  // Some servers give the numbers only in fields beside the message.
  return { form, message, code, overflow: stated?.limit === undefined ? (readOverflow(text) ?? stated) : stated };
}

function textOf(request: RequestRecord, { message }: ErrorBody, status: number | undefined): Omit<ErrorText, 'status'> {
  if (message !== '') return { words: message };
  if (status !== undefined) return { words: '', lacks: 'body' };
  if (request.errorBody !== undefined) return { words: '', lacks: 'message' };
  if (finishedBadly(request)) return { words: `${request.finishReason}`, lacks: 'good-finish' };
  if (request.transportError) return { words: request.transportError.message };
  return { words: '', lacks: request.firstTokenMs === undefined ? 'token' : 'end' };
}

/** Failures with the same error share one reading of it through `bodies`, since they come by the million. */
export function failureOf(request: RequestRecord, bodies = new Map<string, ErrorBody>()): Failure {
  const { startMs, endMs, errorBody = '' } = request;
  const body = bodies.get(errorBody) ?? readBody(errorBody);
  bodies.set(errorBody, body);
  const status = request.status !== undefined && request.status >= 300 ? request.status : undefined;
  const { words, lacks } = textOf(request, body, status);
  const inStream = status === undefined && (request.errorBody !== undefined || finishedBadly(request));
  const tookMs = startMs === undefined || endMs === undefined || !hasWire(request) ? undefined : endMs - startMs;
  return { request, body, status, words, lacks, inStream, tookMs };
}

export function countOf(failures: readonly Failure[]): number {
  return failures.reduce((sum, { loose }) => sum + (loose?.count ?? 1), 0);
}

export const isLogged = ({ loose }: Failure): boolean => loose?.from === 'log';
export const isTraced = ({ loose, request }: Failure): boolean => !loose && hasWire(request);
export const tokensOf = ({ request }: Failure): number => tokenEventsOf(request);
export const codeOf = ({ request }: Failure): string => request.transportError?.code ?? '';

/** The body says no more than the status does. */
export function isBare({ body }: Failure): boolean {
  return /^(bad request|unprocessable \w+|not found|internal server error)?\.?$/i.test(body.message);
}

/** The connection or the stream ended early, and nothing said why. */
export function wasCut({ request, status, inStream }: Failure): boolean {
  if (status !== undefined || inStream || request.finishReason !== undefined || request.done) return false;
  return request.transportError ? request.transportError.kind === 'closed' : request.firstTokenMs !== undefined;
}

/** The time from the last token, or from the start when none came, to the end. */
export function silenceMsOf({ request }: Pick<Failure, 'request'>): number {
  const lastMs = lastTokenMsOf(request) ?? request.startMs;
  return lastMs === undefined || request.endMs === undefined ? 0 : request.endMs - lastMs;
}

/** NaN where it has no time. */
export function timeOf({ request: { startMs, endMs } }: Failure): Span {
  return { fromMs: startMs ?? endMs ?? Number.NaN, toMs: endMs ?? startMs ?? Number.NaN };
}

export const spanOfAll = (failures: Failure[]): Span => spanOver(failures.map(timeOf));
