import type { Evidence } from '../evidence.js';
import type { Action } from '../finding.js';
import { type CrashFacts, failedStartOf, type StartingFacts, unfinishedStartOf } from '../log/crash-facts.js';
import { codeOf, type Failure, isTraced } from './failure.js';
import { type Argument, benchFlag, type FailureRule, standing } from './rule.js';

type Obstacle = 'refused' | 'unknown-host' | 'certificate' | 'no-tls' | 'starting' | 'silent';
export type UnreachableFacts = { variant: Obstacle } | CrashFacts | StartingFacts;

const STARTING = /loading model|model is loading|not ready|starting up/i;
const WAIT_SECONDS = 600;

/** By the system's code or the server's words. The first match wins. */
const OBSTACLES: [RegExp, Obstacle][] = [
  [/ECONNREFUSED/, 'refused'],
  [/ENOTFOUND|EAI_AGAIN/, 'unknown-host'],
  [/CERT|SELF_SIGNED|UNABLE_TO_(VERIFY|GET)/, 'certificate'],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG|EPROTO/, 'no-tls'],
  [STARTING, 'starting'],
];

function actionsOf(variant: Obstacle, evidence: Evidence): Action[] {
  const own = (setting: string, value?: true): Action => ({ on: 'client', setting, value });
  if (variant === 'certificate') return [own('NODE_EXTRA_CA_CERTS'), own('--insecure', true)];
  if (variant === 'unknown-host' || variant === 'no-tls') return [own('--base-url')];
  const wait = benchFlag(evidence, '--ready-check-timeout-sec', WAIT_SECONDS);
  return variant === 'starting' ? wait : [own('--base-url'), ...wait];
}

function argue([first]: Failure[], evidence: Evidence): Argument<UnreachableFacts> {
  const text = first ? `${codeOf(first)} ${first.words}` : '';
  const variant = OBSTACLES.find(([pattern]) => pattern.test(text))?.[1] ?? 'silent';
  const logged = failedStartOf(evidence.run) ?? unfinishedStartOf(evidence.run);
  const { facts, actions } = logged ?? { facts: { variant }, actions: actionsOf(variant, evidence) };
  return { confidence: 'confirmed', facts, actions, ruledOut: ['engine-died'] };
}

export const serverUnreachable: FailureRule<UnreachableFacts> = {
  cause: 'server-unreachable',
  explain(open, evidence) {
    const { succeeded, counts } = evidence;
    const firstAnswerMs = succeeded.reduce((first, request) => Math.min(first, request.firstTokenMs ?? 0), Infinity);
    const unheard = open.filter((failure) => {
      const { request, status, words, loose } = failure;
      const isLate = isTraced(failure)
        ? (request.endMs ?? 0) > firstAnswerMs
        : counts.succeeded > 0 && (loose !== undefined || request.index > (succeeded[0]?.index ?? 0));
      if (isLate) return false;
      if (status === 503) return STARTING.test(words);
      const { kind } = request.transportError ?? {};
      if (kind === 'connect' || kind === 'tls') return true;
      return request.phase === 'ready-check' && request.status === undefined && kind !== 'unknown' && kind !== 'proxy';
    });
    return standing(unheard, evidence, argue);
  },
  infer: (_losses, { run, counts }) =>
    counts.succeeded > 0 ? undefined : (failedStartOf(run) ?? unfinishedStartOf(run)),
};
