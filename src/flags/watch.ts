import { resolveAddress } from '../client/address.js';
import { InputError } from '../errors/errors.js';
import type { WatchOptions } from '../jobs/watch/watch.js';
import { SERVER_FLAGS } from './bench/server.js';
import { parseFlags } from './parse.js';
import { grouped } from './table.js';
import { integer, KEY_VALUES, many, number, SWITCH, text } from './values.js';

const PORT = integer({ min: 0, max: 65535 });
const DEFAULT_BASE_URL = 'http://127.0.0.1:8000';

const WATCH = {
  name: 'watch',
  usage: '[flags]',
  summary:
    "Serve a live page from a server's /metrics, with findings as they arise. With --proxy-port, also record and " +
    "explain each of an app's requests. Ctrl-C prints the report.",
  flags: {
    ...grouped('Server', {
      'base-url': { type: text('URL'), help: `The server, with or without /v1. Default: ${DEFAULT_BASE_URL}.` },
      'api-key': { ...SERVER_FLAGS['api-key'], help: 'Sent with our own requests. Default: OPENAI_API_KEY.' },
      header: { type: KEY_VALUES, help: "Extra headers on our own requests. The app's keep theirs." },
      insecure: SERVER_FLAGS.insecure,
      interval: {
        type: number({ min: 0.05, max: 300 }, 'SECONDS'),
        help: 'The time between readings. Default: 1, or 5 with --prometheus.',
      },
    }),
    ...grouped('Prometheus', {
      prometheus: { type: text('URL'), help: 'Read a fleet, and past ranges, from here in place of /metrics.' },
      'prometheus-selector': {
        type: text('LABELS'),
        help: 'Which series to read, as in job="vllm".',
      },
      'prometheus-header': { type: KEY_VALUES, help: 'Headers for Prometheus, such as Authorization.' },
    }),
    ...grouped('Page', {
      host: { type: text('HOST'), refused: 'name the server with --base-url, or the address to listen on with --bind' },
      bind: { type: SERVER_FLAGS.host.type, default: '127.0.0.1', help: 'The address that both ports bind to.' },
      'ui-port': { type: PORT, default: 8700, help: "The page's port. 0 takes a free one." },
      'allowed-host': { type: many(text('NAME')), addsUp: true, help: 'More host names that both ports answer to.' },
    }),
    ...grouped('Proxy', {
      'proxy-port': { type: PORT, help: "Forward an app's traffic from this port to the server. 0 takes a free one." },
      'record-text': { type: SWITCH, help: 'Keep prompts and answers in the record.' },
      'stop-loops': { type: SWITCH, help: 'End a looping answer with the finish reason "repetition".' },
    }),
    ...grouped('Output', {
      record: { type: text('FILE'), help: 'Where to write the record. Default: inquest-DATE.jsonl.' },
      json: { type: SWITCH, help: 'Print the last report as JSON, alone, on standard output.' },
      verbose: { type: SWITCH, help: 'Print every finding of the last report in full.' },
    }),
  },
  examples: [
    { about: 'A dashboard', command: 'inquest watch --base-url http://127.0.0.1:8000' },
    { about: 'Each request too, with the app pointed at port 8001', command: 'inquest watch --proxy-port 8001' },
    {
      about: 'A fleet',
      command: `inquest watch --prometheus http://127.0.0.1:9090 --prometheus-selector 'job="vllm"'`,
    },
  ],
};

type WatchFlags = WatchOptions & { output: { json: boolean; verbose: boolean } };

/** Checks every flag, with no network. Returns nothing when it has printed `--help`. */
export function readWatchFlags(argv: string[], env: NodeJS.ProcessEnv): WatchFlags | undefined {
  const values = parseFlags(WATCH, argv)?.values;
  if (!values) return undefined;
  const { prometheus: url, insecure, 'proxy-port': port } = values;
  const needs = (flag: keyof typeof values, other: keyof typeof values): void => {
    if (values[flag] && values[other] === undefined) throw new InputError(`--${flag} needs --${other}.`);
  };
  needs('record-text', 'proxy-port');
  needs('stop-loops', 'proxy-port');
  needs('prometheus-selector', 'prometheus');
  needs('prometheus-header', 'prometheus');
  const baseUrl = values['base-url'] ?? (url === undefined ? DEFAULT_BASE_URL : undefined);
  if (port !== undefined && baseUrl === undefined) throw new InputError('--proxy-port needs --base-url.');
  if (port && port === values['ui-port']) throw new InputError(`--proxy-port and --ui-port are both ${port}.`);

  const headers = { ...values.header };
  if (values['api-key'] && !Object.keys(headers).some((name) => name.toLowerCase() === 'authorization'))
    headers.Authorization = `Bearer ${values['api-key']}`;
  const address = baseUrl === undefined ? undefined : resolveAddress({ baseUrl, headers, insecure }, env);
  const selector = values['prometheus-selector'];
  return {
    address,
    prometheus: url === undefined ? undefined : { url, selector, headers: values['prometheus-header'], insecure },
    intervalMs: 1000 * (values.interval ?? (url === undefined ? 1 : 5)),
    page: {
      host: values.bind.replace(/^\[|\]$/g, ''),
      port: values['ui-port'],
      allowedHosts: values['allowed-host'] ?? [],
    },
    proxy:
      port === undefined || baseUrl === undefined
        ? undefined
        : { baseUrl, insecure, port, recordText: values['record-text'], stopLoops: values['stop-loops'] },
    recordPath: values.record,
    output: { json: values.json, verbose: values.verbose },
  };
}
