import { isIPv6 } from 'node:net';
import type { BenchOptions } from '../../bench/options.js';
import { endpointOf, resolveAddress } from '../../client/address.js';
import { BACKENDS, type Backend } from '../../client/api.js';
import { grouped } from '../table.js';
import { integer, KEY_VALUES, one, partialChoice, quoted, SWITCH, text } from '../values.js';
import type { Reading } from './reading.js';
import { REFUSED_BACKENDS } from './unsupported.js';

const BACKEND = partialChoice(BACKENDS, REFUSED_BACKENDS);

const HOST = one('HOST', (word) => {
  const bare = word.replace(/^\[(.*)\]$/, '$1');
  if (isIPv6(bare)) return `[${bare}]`;
  if (/^[\p{L}\p{N}._-]+$/u.test(word) && URL.canParse(`http://${word}`)) return word;
  // A URL may hold a password, so it is not repeated.
  const shown = word.includes('@') ? '' : `, not ${quoted(word)}`;
  throw new Error(`must be a host name or address${shown}. For a whole URL, use --base-url`);
});

const ROUTE = one('PATH', (word) => {
  if (/^https?:/i.test(word)) throw new Error('must be a path such as /v1/completions. Put the server in --base-url');
  if (!/^[!-~]+$/.test(word)) throw new Error('must be a path in printable ASCII, with no spaces');
  return word;
});

const API_KEY = one('KEY', (word) => {
  if (!/^[ -~]+$/.test(word.trim())) throw new Error('must be printable ASCII on one line, and not empty');
  return word.trim();
});

export const SERVER_FLAGS = grouped('Server', {
  backend: {
    type: BACKEND,
    default: 'openai',
    help: 'The request format: completions (openai, vllm), chat, embeddings or rerank.',
  },
  'endpoint-type': { type: BACKEND, origin: 'old' },
  'base-url': { type: text('URL'), help: 'The server, with or without /v1. Replaces --host and --port.' },
  host: { type: HOST, default: '127.0.0.1', help: "The server's host." },
  port: { type: integer({ min: 1, max: 65535 }), default: 8000, help: "The server's port." },
  endpoint: { type: ROUTE, help: "The generation route. Default: the backend's own." },
  header: { type: KEY_VALUES, help: 'Extra request headers.' },
  'api-key': { type: API_KEY, origin: 'ours', help: 'Sent as a bearer token. Default: OPENAI_API_KEY.' },
  insecure: { type: SWITCH, help: 'Do not verify the TLS certificate.' },
  model: { type: text('NAME'), help: 'The model. Default: the first that the server lists.' },
  'served-model-name': { type: text('NAME'), help: 'The name to send, where it differs from --model.' },
  tokenizer: { type: text('NAME'), help: "A tokenizer's folder, file or hub name. Default: the model's." },
  'skip-tokenizer-init': { type: SWITCH, help: 'Load no tokenizer: ask the server for counts, else estimate.' },
});

type ServerOptions = Pick<
  BenchOptions,
  'address' | 'backend' | 'endpoint' | 'model' | 'servedModelName' | 'tokenizer' | 'skipTokenizerInit'
>;

export function readServer(reading: Reading<typeof SERVER_FLAGS>, env: NodeJS.ProcessEnv): ServerOptions {
  const { values, noEffect } = reading;
  // Where vLLM had both flags, --endpoint-type chose the format.
  const backend = values['endpoint-type'] ?? values.backend;
  if (backend !== values.backend) noEffect(['backend'], '--endpoint-type chooses the request format');
  if (values['base-url'] !== undefined) noEffect(['host', 'port'], '--base-url gives the address');
  if (values['skip-tokenizer-init']) noEffect(['tokenizer'], '--skip-tokenizer-init is given');

  const headers = { ...values.header };
  if (Object.keys(headers).some((name) => name.toLowerCase() === 'authorization')) {
    noEffect(['api-key'], '--header sets Authorization');
  } else if (values['api-key'] !== undefined) {
    headers.Authorization = `Bearer ${values['api-key']}`;
  }
  const baseUrl = values['base-url'] ?? `http://${values.host}:${values.port}`;
  return {
    address: resolveAddress({ baseUrl, headers, insecure: values.insecure }, env),
    backend,
    endpoint: readEndpoint(reading, backend),
    model: values.model,
    servedModelName: values['served-model-name'],
    tokenizer: values['skip-tokenizer-init'] ? undefined : values.tokenizer,
    skipTokenizerInit: values['skip-tokenizer-init'],
  };
}

function readEndpoint({ values, say }: Reading<typeof SERVER_FLAGS>, backend: Backend): string {
  const endpoint = endpointOf(backend, values.endpoint);
  const [route, chatPart] = /(\/chat)?\/completions\/?(\?|$)/.exec(endpoint) ?? [];
  if (route && Boolean(chatPart) !== (backend === 'openai-chat')) {
    const wanted = chatPart ? 'openai-chat' : 'openai';
    say(`Warning: --endpoint names a route for --backend ${wanted}, but the backend is ${backend}.`);
  }
  // An address drops its base's /v1, which `--base-url .../v1 --endpoint /completions` needs back.
  const baseHasV1 = /[^/]\/v1\/*$/.test(values['base-url']?.trim() ?? '');
  return baseHasV1 && !endpoint.startsWith('/v1/') ? `/v1${endpoint}` : endpoint;
}
