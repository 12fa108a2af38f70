import type { CauseOf } from '../../../analysis/finding.js';
import type { Words } from '../voice.js';
import {
  emptyResponse,
  malformedResponse,
  proxyInterference,
  serverError,
  staleKeepalive,
  streamCut,
} from './answers.js';
import { clientFdLimit, clientParseError, clientTimeout } from './client.js';
import { contextLengthExceeded } from './context.js';
import { undetermined } from './counted.js';
import { detokenizerError, engineDied, serverUnreachable } from './crashes.js';
import { admissionRejected, authRejected, invalidRequest, wrongModelOrEndpoint } from './refusals.js';

export const FAILURE_WORDS: Record<CauseOf<'failure'> | 'undetermined', Words> = {
  'client-fd-limit': clientFdLimit,
  'client-parse-error': clientParseError,
  'context-length-exceeded': contextLengthExceeded,
  'auth-rejected': authRejected,
  'wrong-model-or-endpoint': wrongModelOrEndpoint,
  'detokenizer-error': detokenizerError,
  'engine-died': engineDied,
  'server-unreachable': serverUnreachable,
  'proxy-interference': proxyInterference,
  'client-timeout': clientTimeout,
  'admission-rejected': admissionRejected,
  'invalid-request': invalidRequest,
  'malformed-response': malformedResponse,
  'server-error': serverError,
  'empty-response': emptyResponse,
  'stale-keepalive': staleKeepalive,
  'stream-cut': streamCut,
  undetermined,
};
