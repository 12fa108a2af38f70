// The error texts of vLLM's and SGLang's benchmark clients, as the facts that our own client would have recorded.
import type { ErrorFacts } from '../../record/reported.js';
import type { TransportError } from '../../record/request.js';

/** They keep a refusal's status phrase. SGLang's adds the body after a colon. */
const PHRASES: [number, string][] = [
  [400, 'Bad Request'],
  [401, 'Unauthorized'],
  [403, 'Forbidden'],
  [404, 'Not Found'],
  [405, 'Method Not Allowed'],
  [407, 'Proxy Authentication Required'],
  [408, 'Request Time-?out'],
  [413, '(?:Request Entity|Payload|Content) Too Large'],
  [415, 'Unsupported Media Type'],
  [422, 'Unprocessable (?:Entity|Content)'],
  [424, 'Failed Dependency'],
  [429, 'Too Many Requests'],
  [500, 'Internal Server Error'],
  [501, 'Not Implemented'],
  [502, 'Bad Gateway'],
  [503, 'Service (?:Temporarily )?Unavailable'],
  [504, 'Gateway Time-?out'],
];
const STATUSES = PHRASES.map(([status, phrase]) => ({
  status,
  pattern: new RegExp(`^(?:HTTP )?(?:${status}:? )?${phrase}\\b[.:]?`, 'i'),
}));

const NO_TOKEN = /Never received a (valid chunk|token)/;
/** Older clients look for `choices` in every event, so an error event ends in this and its words are lost. */
const LOST_EVENT = /KeyError: \\?'choices\\?'/;

/** The first match wins: a traceback also holds the exceptions that led to its last. */
const BREAKS: [RegExp, TransportError['kind'], code?: string][] = [
  [/Too many open files/, 'connect', 'EMFILE'],
  [/Client(Http)?Proxy\w*Error/, 'proxy'],
  [/CERTIFICATE_VERIFY_FAILED/, 'tls', 'CERTIFICATE_VERIFY_FAILED'],
  [/WRONG_VERSION_NUMBER/, 'tls', 'WRONG_VERSION_NUMBER'],
  [/gaierror|ConnectorDNSError|Name or service not known|failure in name resolution/, 'connect', 'ENOTFOUND'],
  [/ConnectionTimeoutError|Errno 110\] Connect call failed/, 'connect', 'ETIMEDOUT'],
  [/ConnectionRefusedError|Connect call failed|Connection refused/, 'connect', 'ECONNREFUSED'],
  [/ClientConnectorError|Cannot connect to host/, 'connect'],
  [/Chunk too big|LineTooLong|UnicodeDecodeError/, 'malformed', 'CLIENT_LIMIT'],
  [/JSONDecodeError/, 'malformed', 'CLIENT_JSON'],
  [/ClientPayloadError|TransferEncodingError|payload is not completed|ended without a terminal event/, 'closed', 'CUT'],
  [
    /ServerDisconnectedError|Server disconnected|Connection ?reset|Broken ?pipe|closing transport|ClientOSError/i,
    'closed',
  ],
  [/TimeoutError/, 'timeout'],
];

/** A traceback's last exception, or else the text itself. */
function lastExceptionOf(text: string): string {
  const tail = text.slice(-4000);
  return (
    [...tail.matchAll(/(?:^|\s)((?:\w+\.){0,6}[A-Z]\w{0,60}(?:Error|Exception|TooLong)(?::.*)?)$/gm)].at(-1)?.[1] ??
    text.trim()
  );
}

export function readClientError(error: string | undefined): ErrorFacts {
  if (error === undefined)
    return { transportError: { kind: 'unknown', message: 'an error whose text is not in the file' } };
  const text = error.trim();
  for (const { status, pattern } of STATUSES) {
    const phrase = pattern.exec(text)?.[0];
    if (phrase !== undefined) return { status, errorBody: text.slice(phrase.length).trim() || phrase };
  }
  if (text.startsWith('{')) return { status: 200, errorBody: text };
  const message = lastExceptionOf(text) || 'an error with no message';
  if (NO_TOKEN.test(text)) return { status: 200, transportError: { kind: 'unknown', code: 'NO_TOKEN', message } };
  if (LOST_EVENT.test(text))
    return { status: 200, errorBody: message, transportError: { kind: 'unknown', code: 'LOST_EVENT', message } };
  const [, kind = 'unknown', code] = BREAKS.find(([pattern]) => pattern.test(text)) ?? [];
  // aiohttp gives a cut body the code 400, which is its parser's and no HTTP status.
  return { ...((code === 'CUT' || kind === 'malformed') && { status: 200 }), transportError: { kind, code, message } };
}
