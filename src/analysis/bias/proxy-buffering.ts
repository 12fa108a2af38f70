import { digestOf } from '../../record/digest.js';
import { gapCountOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { ClientLoad } from '../../record/run.js';
import type { Evidence } from '../evidence.js';
import type { Confidence, Effect } from '../finding.js';
import { ttftMsOf } from '../latency.js';
import { sortedOf } from '../sorted.js';
import { median } from '../statistics.js';
import { bufferingOf, isBuffered, MIN_BURST } from './buffered.js';
import { FULL } from './client-bottleneck.js';
import type { BiasClaim, BiasRule } from './rule.js';
import { figureOf, meanTokensOf } from './totals.js';

/** Times and sizes are medians over the streams that were held back. */
export type BufferingFacts =
  | { variant: 'whole'; streams: number; events: number; waitMs: number }
  | { variant: 'blocks'; streams: number; blockEvents: number; apartMs: number }
  | { variant: 'totals'; meanTokens: number; waitMs: number; itlMs: number };

/** A stall holds back the few streams that it meets. A buffer holds back all that pass through it. */
export const MIN_SHARE = 0.25;
const MIN_SURE = 3;
/** A client in Python takes under this to parse an event that has already arrived. */
const PARSE_MS = 0.25;
/** Blocks that fill faster than this for each event did not wait for an engine: their reader fell behind. */
const MIN_STEP_MS = 1;
/** A pause of this length can gather a block by itself. */
const LONG_PAUSE_MS = 100;
/** A client reads what piled up within this long of waking. */
const WAKING_MS = 50;

/** A client that stood still finds a stream's first events waiting for it, all together. */
function wasReadLate({ startMs = 0, firstTokenMs = 0 }: RequestRecord, client: ClientLoad | undefined): boolean {
  const leastMs = Math.min(LONG_PAUSE_MS, (firstTokenMs - startMs) / 2);
  return (client?.pauses ?? []).some(
    ({ atMs, durationMs }) =>
      durationMs >= leastMs && firstTokenMs >= atMs && firstTokenMs <= atMs + durationMs + WAKING_MS,
  );
}

function claimOf(
  confidence: Confidence,
  facts: BufferingFacts,
  requests: RequestRecord[],
  verdict: Effect['verdict'],
): BiasClaim<BufferingFacts> {
  return {
    confidence,
    facts,
    requests,
    actions: [{ on: 'gateway', setting: 'proxy_buffering', value: 'off' }],
    ruledOut: requests.length > 0 ? ['stream-stall', 'multi-token-chunks'] : [],
    effects: [
      { figures: ['ttft'], verdict, reads: 'high' },
      { figures: ['tpot'], verdict, reads: 'low' },
      { figures: ['itl'], verdict },
    ],
  };
}

/** Hidden reasoning also leaves a TPOT near 0, but the events that do come are a step apart. */
function fromTotals({ metrics }: Evidence): BiasClaim<BufferingFacts> | undefined {
  const [waitMs, itlMs] = [figureOf(metrics, 'mean_ttft_ms'), figureOf(metrics, 'mean_itl_ms')];
  const meanTokens = meanTokensOf(metrics, 'output');
  const isInstant = itlMs > 0 && itlMs < PARSE_MS && figureOf(metrics, 'mean_tpot_ms') < PARSE_MS;
  if (!isInstant || !(meanTokens >= MIN_BURST && waitMs >= 20 * meanTokens * itlMs)) return undefined;
  return claimOf('likely', { variant: 'totals', meanTokens, waitMs, itlMs }, [], 'invalid');
}

function burstGapMsOf(request: RequestRecord): number {
  const { decodeMs, count, instant } = digestOf(request);
  return decodeMs / (count - instant);
}

export const proxyBuffering: BiasRule<BufferingFacts> = (evidence) => {
  const { run, succeeded } = evidence;
  if (!succeeded.some(gapCountOf)) return fromTotals(evidence);
  const client = run.end?.client;
  const streams = succeeded.filter((request) => gapCountOf(request) + 1 >= MIN_BURST);
  const held = streams.filter(isBuffered);
  const requests = held.filter((request) => !wasReadLate(request, client));
  if (requests.length === 0 || requests.length < Math.max(MIN_SHARE * streams.length, Math.min(2, streams.length)))
    return undefined;

  const blocks = requests.filter((request) => bufferingOf(request) === 'blocks');
  const waitMs = median(sortedOf(requests, (request) => ttftMsOf(request) ?? 0));
  const facts: BufferingFacts =
    blocks.length >= requests.length / 2
      ? {
          variant: 'blocks',
          streams: streams.length,
          blockEvents: median(blocks.map((request) => digestOf(request).largestBurst)),
          apartMs: median(sortedOf(blocks, burstGapMsOf)),
        }
      : { variant: 'whole', streams: streams.length, events: median(requests.map(gapCountOf)) + 1, waitMs };
  if (facts.variant === 'blocks' && facts.apartMs < MIN_STEP_MS * facts.blockEvents) return undefined;
  // A client that is full or late makes such bursts by itself.
  const heldMs = facts.variant === 'blocks' ? facts.apartMs : waitMs;
  if (client && (client.busy >= FULL || client.meanLagMs >= heldMs / 4)) return undefined;

  // A stall before the first token would release the streams of one moment, and no others.
  const firstMs = requests[0]?.firstTokenMs ?? 0;
  const isOneMoment = requests.every(({ firstTokenMs = 0 }) => Math.abs(firstTokenMs - firstMs) <= WAKING_MS);
  if (isOneMoment && requests.length < streams.length) return undefined;
  const isSure = requests.length >= MIN_SURE && !isOneMoment;
  // Those that were read late prove nothing, but a buffer that the others prove held them too.
  const verdict = held.length >= streams.length / 2 ? 'invalid' : 'caution';
  return claimOf(isSure ? 'confirmed' : 'likely', facts, held, verdict);
};
