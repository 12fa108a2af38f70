import { failedStartOf, unfinishedStartOf } from '../log/crash-argument.js';
import type { Failure } from './failure.js';
import { type FailureRule, quotesOf } from './rule.js';

const STARTING = /loading model|model is loading|not ready|starting up/i;
const WAIT = 'pass --ready-check-timeout-sec 600 to wait for it';

/** By the system's code or the server's words. The first match wins. */
const VARIANTS: { pattern: RegExp; title: string; fix: string }[] = [
  {
    pattern: /ECONNREFUSED/,
    title: 'nothing is listening at that host and port',
    fix: `check --base-url, or --host and --port. If the server is still starting, ${WAIT}.`,
  },
  { pattern: /ENOTFOUND|EAI_AGAIN/, title: 'the host name is unknown', fix: 'check the host in --base-url or --host.' },
  {
    pattern: /CERT|SELF_SIGNED|UNABLE_TO_(VERIFY|GET)/,
    title: "the server's certificate was not accepted",
    fix: 'set NODE_EXTRA_CA_CERTS to the file of its authority, or pass --insecure.',
  },
  {
    pattern: /WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|EPROTO/,
    title: 'the port does not speak TLS',
    fix: 'use http:// in --base-url.',
  },
  {
    pattern: STARTING,
    title: 'the server is still starting',
    fix: `${WAIT}.`,
  },
];

const NO_ANSWER = {
  title: 'the server did not answer',
  fix: `check the scheme, host and port in --base-url, and any firewall between. If the server is still starting, ${WAIT}.`,
};

function neverConnected({ request }: Failure): boolean {
  return request.transportError?.kind === 'connect' || request.transportError?.kind === 'tls';
}

export const serverUnreachable: FailureRule = {
  cause: 'server-unreachable',
  title: 'the server could not be reached',
  signal:
    'No connection, no TLS handshake or no HTTP reply, before anything had succeeded; or a log whose start-up failed.',
  explain(open, { run, succeeded, counts }) {
    const firstAnswerMs = succeeded.reduce((first, request) => Math.min(first, request.firstTokenMs ?? 0), Infinity);
    const failures = open.filter((failure) => {
      const { request, status, words } = failure;
      const isLate = request.imported
        ? counts.succeeded > 0 && (failure.loose !== undefined || request.index > (succeeded[0]?.index ?? 0))
        : (request.endMs ?? 0) > firstAnswerMs;
      if (isLate) return false;
      if (status === 503) return STARTING.test(words);
      const isHeard = request.status !== undefined || request.transportError?.kind === 'unknown';
      const silent = request.phase === 'ready-check' && !isHeard;
      return neverConnected(failure) || (silent && request.transportError?.kind !== 'proxy');
    });
    const [first] = failures;
    if (first === undefined) return undefined;
    const text = `${first.request.transportError?.code} ${first.words}`;
    const logged = failedStartOf(run) ?? unfinishedStartOf(run);
    const { title, fix } = logged ?? VARIANTS.find(({ pattern }) => pattern.test(text)) ?? NO_ANSWER;
    return {
      failures,
      title,
      placed: true,
      confidence: 'confirmed',
      evidence: [
        ...(logged?.evidence ?? []),
        ...(run.setup.url === undefined ? [] : [`The address was ${run.setup.url}`]),
        ...quotesOf(failures),
      ],
      ruledOut: ['engine-died'],
      fix,
    };
  },
  infer: (_losses, { run, counts }) =>
    counts.succeeded > 0 ? undefined : (failedStartOf(run) ?? unfinishedStartOf(run)),
};
