// What a watch keeps in memory: the latest requests, and samples that grow coarser with age. The record has the rest.
import { inputTokensOf, knownOutputOf, outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { ServerSample } from '../record/sample.js';

export const MAX_REQUESTS = 5000;
/** Token gaps and text. It binds before the count does when answers are long. */
const MAX_BYTES = 24 * 2 ** 20;
/** A fleet's samples must fit too, so each tier is bounded by its samples as well as by its span. */
const MAX_TIER_SAMPLES = 4000;
const MINUTE_MS = 60_000;
const TIERS = [
  { stepMs: 0, spanMs: 16 * MINUTE_MS },
  { stepMs: 10_000, spanMs: 125 * MINUTE_MS },
  { stepMs: 2 * MINUTE_MS, spanMs: 25 * 60 * MINUTE_MS },
];

/** The samples of one moment: one for each engine, or one miss. */
export type Reading = [ServerSample, ...ServerSample[]];

/** Of every request since the watch began. The tokens are those of the successes, and NaN when a reply gave no count. */
type Totals = Record<'succeeded' | 'failed' | 'unfinished' | 'inputTokens' | 'outputTokens', number>;

export interface Window {
  totals(): Totals;
  addRequest(request: RequestRecord): void;
  addReading(reading: Reading): void;
  /** In the order in which they ended. */
  requests(): readonly RequestRecord[];
  /** When the latest request that was dropped had ended. */
  requestsFromMs(): number | undefined;
  /** From the finest tier that reaches back far enough, with one reading before the range, which rates need. */
  samplesBetween(fromMs: number, toMs: number): ServerSample[];
}

const bytesOf = ({ gapsMs, text = '', reasoning = '', errorBody = '' }: RequestRecord): number =>
  (gapsMs?.byteLength ?? 0) + 2 * (text.length + reasoning.length + errorBody.length);

const isMiss = ([{ missed }]: Reading): boolean => missed !== undefined;

export function createWindow(): Window {
  const requests: RequestRecord[] = [];
  const tiers = TIERS.map((tier) => ({ ...tier, readings: [] as Reading[], samples: 0, isWhole: true }));
  const totals: Totals = { succeeded: 0, failed: 0, unfinished: 0, inputTokens: 0, outputTokens: 0 };
  let bytes = 0;
  let requestsFromMs: number | undefined;
  let latest: Reading | undefined;

  return {
    totals: () => totals,
    requests: () => requests,
    requestsFromMs: () => requestsFromMs,
    addRequest({ body: _recordOnly, ...request }) {
      const outcome = outcomeOf(request);
      totals[outcome]++;
      if (outcome === 'succeeded') {
        totals.inputTokens += inputTokensOf(request) ?? Number.NaN;
        totals.outputTokens += knownOutputOf(request) ?? Number.NaN;
      }
      requests.push(request);
      bytes += bytesOf(request);
      while (requests.length > MAX_REQUESTS || (bytes > MAX_BYTES && requests.length > 1)) {
        const oldest = requests.shift() as RequestRecord;
        bytes -= bytesOf(oldest);
        requestsFromMs = oldest.endMs;
      }
    },
    addReading(reading) {
      const { atMs } = reading[0];
      latest = reading;
      for (const tier of tiers) {
        const last = tier.readings.at(-1);
        // An outage shorter than the step must still show.
        if (last && atMs - last[0].atMs < tier.stepMs && isMiss(last) === isMiss(reading)) continue;
        tier.readings.push(reading);
        tier.samples += reading.length;
        while (tier.readings.length > 2) {
          const oldest = tier.readings[0] as Reading;
          if (oldest[0].atMs >= atMs - tier.spanMs && tier.samples <= MAX_TIER_SAMPLES) break;
          tier.readings.shift();
          tier.samples -= oldest.length;
          tier.isWhole = false;
        }
      }
    },
    samplesBetween(fromMs, toMs) {
      const tier = tiers.find(({ readings, isWhole }) => isWhole || (readings[0] as Reading)[0].atMs <= fromMs);
      const { readings: kept } = tier ?? (tiers.at(-1) as (typeof tiers)[number]);
      const readings = latest && kept.at(-1) !== latest ? [...kept, latest] : kept;
      const first = readings.findIndex(([{ atMs }]) => atMs >= fromMs);
      return first < 0 ? [] : readings.slice(Math.max(0, first - 1)).flatMap((one) => (one[0].atMs <= toMs ? one : []));
    },
  };
}
