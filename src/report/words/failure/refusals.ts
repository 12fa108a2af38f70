// Requests that the server turned down.
import type { AdmissionFacts } from '../../../analysis/failure/admission-rejected.js';
import type { AuthFacts } from '../../../analysis/failure/auth-rejected.js';
import type { InvalidFacts } from '../../../analysis/failure/invalid-request.js';
import type { WrongModelFacts } from '../../../analysis/failure/wrong-model-or-endpoint.js';
import { spell } from '../../../dialects/actions.js';
import { shellWord } from '../../../terminal/text.js';
import { percent, plural, quote } from '../phrases.js';
import type { Voice } from '../voice.js';
import { actionFor, type Failed, failureWords, quoted, quotesOf, type Said, serverActions } from './frame.js';

const LISTED = 'use a name that /v1/models lists';

const routeAdvice = (isBench: boolean, to = '--endpoint'): string =>
  isBench
    ? `match --backend to ${to}: openai for /v1/completions, openai-chat for /v1/chat/completions.`
    : 'send "prompt" to /v1/completions and "messages" to /v1/chat/completions.';

export const authRejected = failureWords<AuthFacts>(
  'the API key is missing or wrong',
  'A 401, or a 403 with an API error body.',
  ({ facts }, _, isBench) => {
    if (!facts.othersPassed) {
      const fix = isBench
        ? 'give the key that the server expects in OPENAI_API_KEY, or with --api-key, which overrides it.'
        : 'have the app send the key that the server expects.';
      return { evidence: quotesOf(facts), fix };
    }
    // Keys are never recorded, and only a benchmark is known to send just one.
    return {
      title: 'access was refused',
      evidence: [
        ...quotesOf(facts),
        `Other requests passed${isBench ? ' with the same key' : ', perhaps with another key'}.`,
      ],
      fix: `check ${isBench ? '' : 'which key these callers send, '}whether the key expired or met a policy, and whether every replica has the same key.`,
    };
  },
);

export const admissionRejected = failureWords<AdmissionFacts>(
  'turned away as too many',
  'A 429, or a 503 that speaks of load.',
  ({ facts }, _, isBench) => ({
    evidence: [
      ...quotesOf(facts),
      facts.sent !== undefined &&
        `That is ${percent((facts.failed ?? 0) / facts.sent)} of the requests sent${facts.scope === 'episode' ? ' in that time' : ''}.`,
      facts.retryAfter && `Retry-After was ${quoted(facts.retryAfter, 3)}.${isBench ? ' Nothing was retried.' : ''}`,
    ],
    fix: `${isBench ? 'lower --request-rate or --max-concurrency' : 'send fewer requests at once'}, or raise the server's queue or rate limit.`,
  }),
);

export const invalidRequest = failureWords<InvalidFacts>(
  'the server refused the request as invalid',
  'A 400, 413, 415 or 422 that is not about the length of the context.',
  (finding, { run: { setup } }, isBench) => {
    const { facts, actions = [] } = finding;
    const flag = spell(...serverActions(finding));
    if (facts.variant === 'bare') {
      const evidence = ['An empty prompt, a missing chat template or a refused field gives the same bare status.'];
      return { evidence, fix: 'send one such request with curl, and read the body of the answer.' };
    }
    const fix = {
      route: `pass ${spell(...actions)}: this route needs "${facts.field}", which --backend ${setup.backend} does not send.`,
      crossed: routeAdvice(true),
      media: `serve a multimodal model with its projector (${flag} FILE), or send only text.`,
      template: `use ${isBench ? '--backend openai' : '/v1/completions'}, or serve ${flag ? `with ${flag}` : 'a model that has a chat template'}.`,
      items: `send fewer items, or raise ${flag} on the server.`,
      empty: 'remove the empty prompts.',
      field: `this server refuses a field of the body: ${isBench ? 'drop the flag that sets it' : 'have the app leave it out'}.`,
      other: `change what the server objects to, in ${isBench ? 'the dataset, the sampling flags or --extra-body' : "the app's request"}.`,
    }[facts.variant];
    const evidence = [
      ...quotesOf(facts),
      facts.longerPassed && 'Longer prompts succeeded, so length is not the reason.',
      facts.variant === 'crossed' && `--backend ${setup.backend} sends a body that ${setup.url} does not take.`,
    ];
    return { evidence, fix };
  },
);

function sayWrong(finding: Failed<WrongModelFacts>, { run }: Voice, isBench: boolean): Said {
  const { variant, asked = '', served, locations, working } = finding.facts;
  const { url = 'the URL', backend } = run.setup;
  const serves = served.length > 0 && `The server serves ${quoted(served)}.`;
  const name = finding.actions?.[0]?.value;
  switch (variant) {
    case 'replica':
      return {
        evidence: [
          `Other requests succeeded with the same model${isBench ? ' and route' : ''}, so not every replica serves them, or not all the time.`,
        ],
        fix: 'ask each replica behind this address for /v1/models, and repair or remove the one that differs.',
      };
    case 'named':
      return {
        evidence: [`The benchmark asks for ${quote(asked)}, and the server's name is ${quote(`${name}`)}.`],
        fix: `pass --served-model-name ${shellWord(`${name}`)} to the benchmark.`,
      };
    case 'model':
      return {
        title: asked ? `the server has no model ${quote(asked)}` : 'wrong model name',
        evidence: [serves],
        fix:
          name === undefined
            ? `${LISTED}.`
            : `${isBench ? 'pass --model' : 'have the app ask for the model'} ${shellWord(`${name}`)}`,
      };
    case 'adapter':
      return {
        title: `the server has no LoRA adapter ${quote(asked)}`,
        evidence: [
          working?.adapters[0] &&
            `No request for it succeeded, while ${plural(working.succeeded, 'request')} for ${quoted(working.adapters)} did.`,
          serves,
        ],
        fix: `serve with --enable-lora --lora-modules ${shellWord(`${actionFor(finding, '--lora-modules')?.value}`)}, or take it out of the benchmark's --lora-modules.`,
      };
    case 'redirect':
      return {
        title: 'the URL redirects',
        evidence: [
          `${url} points to ${locations ? quoted(locations, 3) : 'another address'}. A redirect would be timed, so it is not followed.`,
        ],
        fix: 'pass the final address as --base-url.',
      };
    case 'either':
      return {
        evidence: ['No body was kept, so either the model name or the route is wrong.', serves],
        fix: `${LISTED}, and ${routeAdvice(isBench)}`,
      };
    case 'pooling': {
      const [verb, model] = backend === 'vllm-rerank' ? ['rerank', 'a reranker'] : ['embed', 'an embedding model'];
      const flags = spell(...serverActions(finding));
      return {
        title: `the server does not ${verb} at ${url}`,
        evidence: [serves],
        fix: `check --endpoint, and serve ${model}${flags && ` with ${flags}`}.`,
      };
    }
    default:
      return {
        title: 'wrong endpoint',
        evidence: [`${isBench ? url : 'The route that they asked for'} does not generate text.`, serves],
        fix: `check --base-url, and ${routeAdvice(isBench, 'the route')}`,
      };
  }
}

export const wrongModelOrEndpoint = failureWords<WrongModelFacts>(
  'wrong model or endpoint',
  'A 404, a 405, a redirect or a web page where an answer should be, or an error that names an unknown model.',
  (finding, voice, isBench) => {
    const said = sayWrong(finding, voice, isBench);
    return { ...said, evidence: [...quotesOf(finding.facts), ...said.evidence] };
  },
);
