// Failures that began in the client.
import type { FdLimitFacts } from '../../../analysis/failure/client-fd-limit.js';
import type { HungUpFacts, TimedOutFacts, TimeoutFacts } from '../../../analysis/failure/client-timeout.js';
import { duration, percent, plural, span, whole } from '../phrases.js';
import { either, type Failed, failureWords, fewerAtOnce, quotesOf, type Said } from './frame.js';

export const clientFdLimit = failureWords<FdLimitFacts>(
  'the client ran out of file descriptors',
  'The system refused the client a socket: too many open files. In a summary, successes stop just under such a limit.',
  (finding, { isApp }) => {
    const { facts, actions: [limit] = [] } = finding;
    const fix = `run \`${limit?.setting} ${limit?.value}\` before ${isApp ? 'inquest watch' : 'the client'} and the server, or ${fewerAtOnce(finding)}.`;
    if (facts.variant === 'stated')
      return {
        evidence: [...quotesOf(facts), 'Each request in flight needs a descriptor. These never reached the server.'],
        fix,
      };
    if (facts.variant === 'peak')
      return {
        evidence: [`About ${whole(facts.inFlight)} requests were in flight, near 1,024, a usual limit on open files.`],
        fix,
      };
    const { succeeded, usualLimit, inFlight } = facts;
    const evidence = [
      `${whole(succeeded)} succeeded of ${inFlight ? `up to ${whole(inFlight)} in flight` : 'an unknown number'}: ${whole(usualLimit - succeeded)} short of ${whole(usualLimit)}, a usual limit on open files.`,
      'Each request in flight needs a descriptor, and the client holds a few of its own. "Too many open files" in its errors would confirm it.',
    ];
    return { evidence, fix };
  },
);

export const clientParseError = failureWords(
  'the benchmark client could not parse the stream',
  'Another client\'s traceback ends in "Chunk too big", UnicodeDecodeError or JSONDecodeError.',
  ({ facts }) => ({
    evidence: [
      ...quotesOf(facts),
      'The server had answered 200. Long lines, keep-alive comments and characters split across reads do this.',
    ],
    fix: 'upgrade that client, or measure with inquest bench, which decodes a stream piece by piece.',
  }),
);

/** What the server's metrics say of a wait, or else `guess`. */
function waitWords(mostWaiting: number | undefined, guess: string): string {
  if (mostWaiting === undefined) return guess;
  return mostWaiting > 0
    ? `while the server had up to ${whole(mostWaiting)} waiting`
    : "though the server's metrics show no queue";
}

const lowerLoad = ({ facts }: Failed): string =>
  `lower the load${facts.log ? '' : ", and read the server's log for a queue or a hang"}`;

function sayHungUp(finding: Failed, { variant, tookMs, tokens, mostWaiting, wereStreamed }: HungUpFacts): Said {
  const closed = `The app closed the connection after ${span(tookMs, duration)}, with ${span(tokens)} tokens received. The server reported no error.`;
  if (variant === 'cancelled') {
    const evidence = [closed, 'It had not been kept waiting, so the server is not at fault.'];
    return {
      title: 'the app hung up',
      evidence,
      fix: "none is needed if users stop answers. Otherwise raise the app's timeout.",
    };
  }
  const guess = wereStreamed ? 'as in a queue or a hang' : 'as with an unstreamed answer, a queue or a hang';
  return {
    title: 'the app gave up waiting',
    evidence: [closed, `Nothing was arriving at the time, ${waitWords(mostWaiting, guess)}.`],
    fix: `${either(["raise the app's timeout", Boolean(mostWaiting) && fewerAtOnce(finding), !wereStreamed && 'stream the answers', finding.actions?.[0] && 'set max_tokens'])}.`,
  };
}

function sayTimedOut(finding: Failed, facts: TimedOutFacts): Said {
  const { limitMs, tokenless, silent, silenceMs, streaming, tokens, mostWaiting } = facts;
  const seconds = finding.actions?.[0]?.value;
  const isKnown = finding.facts.log !== undefined || Boolean(mostWaiting);
  const orElse =
    streaming >= tokenless + silent
      ? 'ask for fewer output tokens'
      : `lower the load${isKnown ? '' : " and read the server's log"}`;
  return {
    evidence: [
      limitMs !== undefined && `The limit was ${duration(limitMs)}.`,
      tokenless > 0 && `${whole(tokenless)} had no token yet, ${waitWords(mostWaiting, 'as in a queue or a hang')}.`,
      silenceMs && `${whole(silent)} had begun, and then sent no token for ${span(silenceMs, duration)}.`,
      tokens && `${whole(streaming)} had not stopped streaming, after ${span(tokens)} tokens: a long answer or a loop.`,
    ],
    fix: `raise --request-timeout${seconds ? ` to ${seconds}` : ''}, or ${orElse}.`,
  };
}

export const clientTimeout = failureWords<TimeoutFacts>(
  'the client gave up waiting',
  "The request met `--request-timeout` or another client's timeout. In a log, requests are aborted after one round time.",
  (finding) => {
    const { facts } = finding;
    if (facts.variant === 'timed-out') return sayTimedOut(finding, facts);
    if (facts.variant === 'stated')
      return { evidence: quotesOf(facts), fix: `raise that client's timeout or ${lowerLoad(finding)}.` };
    if (facts.variant === 'run-length') {
      const evidence = [
        `The run ended after ${duration(facts.runMs)}, just as a usual timeout of that client would end it.`,
      ];
      return { evidence, fix: `${lowerLoad(finding)}.` };
    }
    if (facts.variant !== 'aborts') return sayHungUp(finding, facts);
    const { aborted, abortedShare, timer } = facts;
    return {
      title: 'callers left before their answers ended',
      standsAlone: true,
      evidence: [
        `The log has ${plural(aborted, 'aborted request')}${abortedShare < 1 ? `, ${percent(abortedShare)} of those that it shows` : ''}. A server aborts a request when its caller has gone.`,
        timer?.tookMs
          ? `${whole(timer.count)} had run for ${span(timer.tookMs, duration)}, as under a timeout.`
          : 'Nothing shows a fixed timeout, so a user or a stopped client may also have cancelled them.',
      ],
      fix: `raise the timeout${timer ? ` of about ${duration(timer.ms)}` : ''} in the client and in any gateway, stream the answers, and turn retries off.`,
    };
  },
);
