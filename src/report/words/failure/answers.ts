// Answers that broke on the way, or held nothing.
import type { EmptyFacts } from '../../../analysis/failure/empty-response.js';
import type { ProxyFacts } from '../../../analysis/failure/proxy-interference.js';
import type { ServerErrorFacts } from '../../../analysis/failure/server-error.js';
import type { KeepaliveFacts } from '../../../analysis/failure/stale-keepalive.js';
import type { StreamCutFacts } from '../../../analysis/failure/stream-cut.js';
import { spell } from '../../../dialects/actions.js';
import { duration, span, whole } from '../phrases.js';
import { benchLineOf } from './bench-line.js';
import { actionFor, either, failureWords, landmarkOf, logStep, quoted, quotesOf, serverActions } from './frame.js';

const DIRECTLY = 'connect to the server directly';

export const proxyInterference = failureWords<ProxyFacts>(
  'a proxy or gateway answered in place of the server',
  "A 407, 502 or 504, a gateway's error page, a refused tunnel, or streams that are all cut after the same time.",
  ({ facts }) => {
    if (facts.variant === 'timer') {
      return {
        title: 'a timer between client and server cut them',
        evidence: [
          `Each was cut after ${duration(facts.timerMs)}${facts.ofSilence ? ' of silence' : ''}, though they began at different times.`,
        ],
        fix: `raise the timeout of about ${duration(facts.timerMs)} in the gateway or load balancer, or ${DIRECTLY}.`,
      };
    }
    const { proxy, software, limit } = facts;
    const direct = limit
      ? `raise the gateway's ${limit === 'time' ? 'read timeout' : 'limit on a request body'}, or ${DIRECTLY}.`
      : `${DIRECTLY}. If that works, the gateway's log says why it did not.`;
    return {
      evidence: [
        ...quotesOf(facts),
        proxy && `Requests went through ${proxy}, which the environment names as a proxy.`,
        software && `The reply came from ${quoted(software, 3)}.`,
      ],
      fix: proxy ? "add the server's host to NO_PROXY, so that requests go to it directly." : direct,
    };
  },
);

export const malformedResponse = failureWords(
  'the response could not be read',
  'Bytes that are not valid HTTP or a valid event, or that go past a size limit.',
  ({ facts }) => ({
    evidence: quotesOf(facts),
    fix: 'look at one raw response with `curl -iN`, from the server itself and through any gateway, to see which one breaks it.',
  }),
);

export const serverError = failureWords<ServerErrorFacts>(
  'the server reported an error',
  'A 5xx, an error event inside a 200, or finish reason `abort` or `error`, that no narrower cause explains.',
  (finding, voice) => {
    const { facts } = finding;
    if (facts.isUnworded) {
      const evidence = [
        'The client met an event with no "choices", as an error inside a 200 is, and dropped its words.',
      ];
      return { evidence, fix: logStep(finding, voice, "give inquest diagnose the server's log, which has them") };
    }
    const fix = logStep(
      finding,
      voice,
      `read the server's log ${voice.isApp ? 'for' : 'around'} ${landmarkOf(finding, voice)}`,
    );
    return { evidence: [...quotesOf(facts), facts.stayedUp && 'The server stayed up.'], fix };
  },
);

export const emptyResponse = failureWords<EmptyFacts>(
  'the answer was empty',
  'A 200 that came to its end with no token and no error.',
  (finding, voice, isBench) => {
    const { variant, countedTokens } = finding.facts;
    if (countedTokens) {
      const evidence = [
        `The server counted ${span(countedTokens)} output tokens, but sent no text, reasoning or tool call.`,
      ];
      return { evidence, fix: "check the server's reasoning and tool-call parsers, which can swallow an answer." };
    }
    if (variant === 'no-finish') {
      const evidence = ['The server answered 200, and ended the response with no token and no finish reason.'];
      return {
        evidence,
        fix: logStep(finding, voice, `look in the server's log for ${landmarkOf(finding, voice)}`),
      };
    }
    const field = actionFor(finding, 'min_tokens');
    const ways = either([
      isBench
        ? actionFor(finding, '--backend') && 'apply the chat template (--backend openai-chat)'
        : 'make sure that the app uses the chat route, which applies the chat template',
      actionFor(finding, '--ignore-eos') && 'pass --ignore-eos',
      field && (isBench ? `pass ${spell(field)}` : `set min_tokens to ${field.value}`),
    ]);
    const fix = `${ways || "check the model's chat template and stop strings"}.`;
    if (variant === 'ended-at-once')
      return {
        evidence: ['The server answered 200 and finished before the first token, as a model does that ends at once.'],
        fix,
      };
    return {
      evidence: [
        variant === 'unnoticed'
          ? 'No token came, yet that tool counted each as a success.'
          : 'The server answered 200, and the client never received a token.',
        'An error inside the stream, or reasoning that the client does not read, would look the same.',
      ],
      fix: `${fix} To see the raw answers:`,
      command: benchLineOf(voice.run),
    };
  },
);

export const staleKeepalive = failureWords<KeepaliveFacts>(
  'a reused connection had been closed',
  'A reused connection ended at once, before any header, while the server stayed up.',
  (finding) => {
    const { facts } = finding;
    const [setting, header] = [spell(...serverActions(finding)), actionFor(finding, '--header')];
    const fix = `${either([`raise the keep-alive time of the server${setting && ` (${setting})`} and of any gateway`, header && `pass ${spell(header)}`])}.`;
    if (facts.variant === 'reused') {
      const idle = span(facts.idleMs ?? [0], duration);
      return {
        evidence: [
          `The connection had been idle for ${idle}, and ended before any header came. The request was not retried.`,
        ],
        fix,
      };
    }
    const evidence = [
      ...quotesOf(facts),
      `The connection closed before any header, while ${whole(facts.succeeded)} other requests succeeded.`,
      "A server closes idle connections (vLLM after 5 s) sooner than that client's pool drops them.",
    ];
    return { evidence, fix };
  },
);

export const streamCut = failureWords<StreamCutFacts>(
  'the stream was cut',
  'The response began, then ended with no finish reason and no `[DONE]`, with no sign that the server was gone.',
  (finding, voice) => {
    const { tokens, tookMs, stayedUp, doubt } = finding.facts;
    if (tokens === undefined) {
      const evidence = [
        ...quotesOf(finding.facts),
        'The response began, and the connection ended before it was complete.',
      ];
      const ask = "give inquest diagnose the server's log, which tells a crash from a cut on the way";
      return { evidence, fix: logStep(finding, voice, ask) };
    }
    const ask = `look for ${landmarkOf(finding, voice)} in the logs of the server and of any gateway between`;
    return {
      evidence: [
        `The response began, and ended after ${span(tokens)} tokens with no finish reason and no [DONE].`,
        stayedUp && 'The server stayed up.',
        doubt === 'stop' &&
          'All ended at one moment, as when the server stops, and nothing shows it up just afterwards.',
        doubt === 'timer' &&
          tookMs &&
          `All lasted ${span(tookMs, duration)}, so a gateway's timeout may have cut them.`,
      ],
      fix: logStep(finding, voice, ask),
    };
  },
);
