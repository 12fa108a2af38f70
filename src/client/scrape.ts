import { isServerSeries, samplesOf } from '../dialects/from-series.js';
import { parseSeries } from '../prometheus/parse.js';
import { roundMs } from '../record/precision.js';
import type { ServerFacts } from '../record/run.js';
import type { ServerSample } from '../record/sample.js';
import type { Address } from './api.js';
import { createFetcher } from './fetch-text.js';
import { createMask, secretsOf } from './secrets.js';

/** Where a server's Prometheus text is. */
export interface MetricsSource {
  address: Address;
  path: string;
}

export interface ScrapeOptions {
  timeoutMs: number;
  signal: AbortSignal;
  /** Buckets are most of the text, and of a sample. */
  buckets: boolean;
}

/** `absent`: the reply shows that there are no metrics here, rather than none just now. */
export type Scraped = { samples: ServerSample[]; server: ServerFacts } | { missed: string; absent: boolean };

/** The text is parsed on the thread that stamps tokens. */
const MAX_BYTES = 8 * 2 ** 20;
const isTotal = (name: string): boolean => !name.endsWith('_bucket') && isServerSeries(name);

/** Returns a function that scrapes once, and never rejects. */
export function createScraper(source: MetricsSource, now: () => number): (options: ScrapeOptions) => Promise<Scraped> {
  const fetch = createFetcher(source.address);
  const mask = createMask(secretsOf(source.address, source.path));
  let { path } = source;
  return async ({ buckets, ...limits }) => {
    const get = () => fetch(path, { ...limits, maxBytes: MAX_BYTES });
    let reply = await get();
    // Some versions of vLLM mount the route as a folder.
    if ('status' in reply && reply.status === 307 && reply.headers.location?.endsWith(`${path}/`)) {
      path += '/';
      reply = await get();
    }
    if ('error' in reply) return { missed: mask(reply.error.message), absent: reply.error.kind === 'malformed' };
    const { status, text } = reply;
    if (status !== 200) return { missed: `HTTP ${status}`, absent: status === 501 || (status < 500 && status !== 429) };
    const atMs = roundMs(now());
    const scraped = samplesOf(parseSeries(text, buckets ? isServerSeries : isTotal), atMs);
    if (scraped.samples.length > 0) return scraped;
    // SGLang and TGI list a series only once it has a value.
    const mayCome = text.trim() === '' || /^# TYPE (vllm|sglang|tgi)[:_]/m.test(text);
    return { missed: 'no series of a known server', absent: !mayCome };
  };
}
