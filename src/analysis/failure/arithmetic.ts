// What a run's totals prove about requests that are known only as a count.
import { figureOf, meanE2elMsOf, meanTokensOf } from '../bias/totals.js';
import type { Evidence } from '../evidence.js';
import { type CauseId, causesIf } from '../finding.js';
import { isPaced } from '../send-delays.js';
import type { Losses } from './rule.js';

/** The output limit that vLLM's client sends when no flag sets one. */
const DEFAULT_OUTPUT: Record<string, number> = { custom: 256, random: 128, sonnet: 150, spec_bench: 256 };
/** The lowest usual limit on open files is macOS's 256. */
const FEW_SOCKETS = 200;
/** aiohttp's default. The benchmark clients set 6 hours. */
export const SHORTEST_TIMEOUT_MS = 300_000;

/** The sum that shows how little time the failures can have taken. */
interface SlotTime {
  slots: number;
  runMs: number;
  succeeded: number;
  lost: number;
  eachMs: number;
  /** What `eachMs` was worked out from, where the evidence does not give it. */
  answer?: { tokens: number; ttftMs: number; tpotMs: number };
  /** The most that a failure took on average. */
  mostMs: number;
  wereInstant: boolean;
  /** Too little time is left over for even one round of cut streams. */
  noneCut: boolean;
}

/** What the size and length of the run exclude. */
export interface Exclusions {
  slotTime?: SlotTime;
  /** Too short for a timeout. */
  shortRunMs?: number;
  /** Too few to run out of file descriptors. */
  fewInFlight?: number;
}

/** Tokens that every survivor generated, when the total divides so. A mean is whole by chance once in n runs. */
function equalOutputOf({ metrics, counts }: Evidence): number | undefined {
  const tokens = meanTokensOf(metrics, 'output');
  return counts.succeeded >= 5 && tokens > 0 && Number.isInteger(tokens) ? tokens : undefined;
}

export function outputLimitOf(evidence: Evidence): number | undefined {
  const { outputLen, dataset = '' } = evidence.run.setup.workload ?? {};
  const byDefault = Object.hasOwn(DEFAULT_OUTPUT, dataset) ? DEFAULT_OUTPUT[dataset] : undefined;
  return outputLen ?? equalOutputOf(evidence) ?? byDefault;
}

/** In a closed loop, the slot time that the survivors left is the most that the failures can have taken. */
function slotTimeOf(losses: Losses, evidence: Evidence): SlotTime | undefined {
  const { run, metrics, counts } = evidence;
  // A log may hold more failures than the run had, and those used none of its slots.
  const lost = Math.min(losses.count ?? 0, evidence.known.failed ?? Infinity);
  const cap = run.setup.maxConcurrency;
  const tokens = equalOutputOf(evidence);
  // Mean TPOT weighs short answers too much, so it gives the mean latency only for equal lengths.
  const isExact = tokens !== undefined || typeof metrics.mean_e2el_ms === 'number';
  const hasPace = typeof (metrics.mean_e2el_ms ?? metrics.mean_tpot_ms) === 'number';
  if (!cap || !lost || !isExact || !hasPace || isPaced(run.setup)) return undefined;
  const slots = Math.min(cap, counts.planned);
  const runMs = figureOf(metrics, 'duration') * 1000;
  const eachMs = meanE2elMsOf(metrics);
  const usedMs = counts.succeeded * eachMs;
  // Printed figures have two decimals.
  const roundingMs = 5 * slots + 0.005 * figureOf(metrics, 'total_output_tokens');
  const spareMs = slots * runMs - usedMs + (roundingMs || 0);
  const mostMs = spareMs / lost;
  if (!(mostMs > 0 && mostMs < eachMs)) return undefined;
  const wereInstant = mostMs < Math.min(1000, eachMs / 4);
  const noneCut = wereInstant && spareMs < (slots * eachMs) / 10;
  const [ttftMs, tpotMs] = [figureOf(metrics, 'mean_ttft_ms'), figureOf(metrics, 'mean_tpot_ms')];
  const answer =
    tokens === undefined || typeof metrics.mean_e2el_ms === 'number' ? undefined : { tokens, ttftMs, tpotMs };
  return { slots, runMs, succeeded: counts.succeeded, lost, eachMs, answer, mostMs, wereInstant, noneCut };
}

export function exclusionsOf(losses: Losses, evidence: Evidence): { exclusions: Exclusions; ruledOut: CauseId[] } {
  const { run, known, metrics } = evidence;
  if (!losses.count) return { exclusions: {}, ruledOut: [] };
  const slotTime = slotTimeOf(losses, evidence);
  const runMs = figureOf(metrics, 'duration') * 1000;
  const inFlight = Math.min(
    run.setup.maxConcurrency ?? Infinity,
    known.planned ?? Infinity,
    (metrics.max_concurrent_requests ?? Infinity) + losses.count,
  );
  const [isShort, isFew] = [runMs < SHORTEST_TIMEOUT_MS, inFlight < FEW_SOCKETS];
  return {
    exclusions: slotTime
      ? { slotTime }
      : { shortRunMs: isShort ? runMs : undefined, fewInFlight: isFew ? inFlight : undefined },
    ruledOut: [
      ...causesIf(slotTime || isShort, 'client-timeout'),
      ...causesIf(slotTime?.wereInstant, 'stream-cut'),
      ...causesIf(slotTime?.noneCut, 'engine-died'),
      ...causesIf(isFew, 'client-fd-limit'),
      ...causesIf(known.succeeded, 'server-unreachable'),
    ],
  };
}
