import { type BenchOptions, RECHECK_MODES } from '../../bench/options.js';
import { resolveAddress } from '../../client/address.js';
import type { Address } from '../../client/api.js';
import { grouped } from '../table.js';
import { choice, one } from '../values.js';
import type { Reading } from './reading.js';

// A URL may hold a password, so it is not repeated.
const METRICS_URL = one('URL|PATH|none', (word) => {
  if (word === 'none' || /^\/[!-~]*$/.test(word) || (/^https?:\/\//i.test(word) && URL.canParse(word))) return word;
  throw new Error('must be a URL such as http://127.0.0.1:8000/metrics, a path on the server, or none');
});

export const EVIDENCE_FLAGS = grouped('Evidence', {
  'server-metrics': {
    type: METRICS_URL,
    origin: 'ours',
    help: "Where to scrape the server's Prometheus metrics during the run. Default: /metrics.",
  },
  recheck: {
    type: choice(RECHECK_MODES),
    default: 'auto',
    origin: 'ours',
    help: 'Afterwards, resend up to 16 requests alone: unclear failures (auto), or slow requests too (all).',
  },
});

function metricsOf(where: string | undefined, address: Address, env: NodeJS.ProcessEnv): BenchOptions['metrics'] {
  if (where === undefined) return { address, path: '/metrics' };
  if (where === 'none') return undefined;
  if (where.startsWith('/')) return { address, path: where, expected: true };
  const url = new URL(where);
  const path = url.pathname + url.search;
  // The server's key and headers go to no other origin.
  const headers = url.origin === new URL(address.baseUrl).origin && !url.username ? address.headers : {};
  const flags = { baseUrl: new URL('/', url).href, headers, insecure: address.insecure };
  return { address: resolveAddress(flags, { ...env, OPENAI_API_KEY: undefined }), path, expected: true };
}

export function readEvidence(
  { values }: Reading<typeof EVIDENCE_FLAGS>,
  address: Address,
  env: NodeJS.ProcessEnv,
): Pick<BenchOptions, 'metrics' | 'recheck'> {
  return { metrics: metricsOf(values['server-metrics'], address, env), recheck: values.recheck };
}
