// What one replica's work costs, fitted to the requests that it served:
//   a step = base + a x sequences + c x context tokens + the prompts prefilled in it
//   a prompt = fixed + b x its tokens
import { digestOf } from '../../record/digest.js';
import type { Pause } from '../../record/gaps.js';
import { outputTokensOf } from '../../record/outcome.js';
import { roundMs } from '../../record/precision.js';
import type { RequestRecord } from '../../record/request.js';
import { countUpTo, middleOf, runningTotals, sortedOf, valueAt } from '../sorted.js';
import { type Drift, driftsOf, isWithin, type Paced } from './drift.js';
import { fitPrefill, type PrefillCost } from './prefill.js';
import { type Observation, predictMs, refit } from './regression.js';
import { type Slots, slotsOf } from './slots.js';
import { firstMsOf, type Load, lastMsOf, PREFILL_SLACK, prefillTokensOf, sentMsOf, type Traffic } from './traffic.js';

/** Fewer requests cannot carry four terms, so their median pace stands for all loads. */
const MIN_FITTED = 8;
/** More requests than this, spread evenly over the run, make the fit no better. */
const MAX_FITTED = 1000;
/** The weights settle within this many rounds. */
const ROUNDS = 8;
/** A pause holds a true gap from this many usual ones. Less is a row of slow steps, which counts as pace. */
const GAP_STEPS = 5;
/** This share of the requests shows the lightest load, so that a crowd is seen even where it met nearly all. */
const LIGHT_SHARE = 0.05;

/** Prompts that take this share of the engine's time leave it no room for more. */
const BUSY_SHARE = 0.7;

/** The load that a stream ran under. */
export interface Work extends Load {
  /** What the prompts that were prefilled meanwhile cost, for each of its tokens. */
  prefillMs: number;
}

export interface Model {
  slots?: Slots;
  /** Of a prompt that the server has not seen. */
  prefill: PrefillCost;
  /** The TTFT of a prompt like this one with nothing in its way. One that repeats an earlier prompt may be cheaper. */
  promptMsOf(request: RequestRecord): number;
  /** The same, had the prefix cache served it no better than a new prompt. */
  uncachedMsOf(request: RequestRecord): number;
  /** The tokens' cost, over the prompts whose first token came between these times. */
  prefillMsBetween(fromMs: number, toMs: number): number;
  workOf(stream: RequestRecord): Work;
  /** The time that a token takes. */
  paceMsAt(work: Work): number;
  /** At the median load. */
  usualPaceMs: number;
  /** The sequences that ran when the server was least busy. */
  lightSequences: number;
  /** Those that the calmest quarter of the requests ran among, at most. */
  calmSequences: number;
  drifts: Drift[];
}

export const hasGap = ({ gapMs }: Pick<Pause, 'gapMs'>, usualMs: number): boolean => gapMs >= GAP_STEPS * usualMs;

/** One gap holds much of it. Many slow steps in a row are a slower pace. */
export const isSilence = (pause: Pause, usualMs: number): boolean =>
  hasGap(pause, usualMs) && pause.gapMs > pause.lostMs / 4;

/** What a stream lost in true gaps. */
function gapsMsOf(stream: RequestRecord): number {
  const { pauses, usualMs } = digestOf(stream);
  return pauses.reduce((totalMs, pause) => totalMs + (hasGap(pause, usualMs) ? pause.lostMs : 0), 0);
}

/** By tokens and not by events, so that chunks of several tokens do not read as a slow pace. */
function steadyPaceMsOf(stream: RequestRecord): number | undefined {
  const { count, decodeMs } = digestOf(stream);
  const steps = outputTokensOf(stream) - 1;
  return (count > 0 && steps > 0 && (decodeMs - gapsMsOf(stream)) / steps) || undefined;
}

function spreadOver<T>(items: T[]): T[] {
  const stride = Math.ceil(items.length / MAX_FITTED);
  return items.filter((_, i) => i % stride === 0);
}

function fit(rows: Observation[], scaled?: (costs: number[]) => Observation[]): number[] {
  let costs = [middleOf(rows, ({ ms, terms }) => ms / (terms[0] as number)) ?? 0];
  if (rows.length < MIN_FITTED) return costs;
  if (!scaled) costs = refit(rows);
  for (let round = 0; round < ROUNDS; round++) costs = refit(scaled?.(costs) ?? rows, costs);
  return costs;
}

/**
 * A server that slows down also gathers a crowd, which a plain fit would blame. So each block of time gets a level of
 * its own, and the load keeps only what it explains within blocks.
 */
function fitWithinBlocks(rows: Observation[]): number[] {
  const size = Math.max(MIN_FITTED, Math.ceil(Math.sqrt(rows.length)));
  const blocks = Array.from({ length: Math.ceil(rows.length / size) }, (_, i) => rows.slice(i * size, (i + 1) * size));
  return fit(rows, (costs) =>
    blocks.flatMap((block) => {
      const level = middleOf(block, ({ terms, ms }) => ms / predictMs(costs, terms)) ?? 1;
      return block.map(({ terms, ms }) => ({ terms, ms: ms / level }));
    }),
  );
}

const termsOf = ({ sequences, contextTokens, prefillMs }: Work): number[] => [1, sequences, contextTokens, prefillMs];

function fitSteps(paced: RequestRecord[], workOf: Model['workOf']): Pick<Model, 'paceMsAt' | 'drifts'> {
  const rows = paced
    .map((stream) => {
      const work = workOf(stream);
      const ms = steadyPaceMsOf(stream) as number;
      return { fromMs: firstMsOf(stream), toMs: lastMsOf(stream), ...work, terms: termsOf(work), ms };
    })
    .sort((a, b) => a.fromMs + a.toMs - b.fromMs - b.toMs);
  const within = fitWithinBlocks(rows);
  const drifts = driftsOf(
    rows.map(
      (row): Paced => ({
        ...row,
        paceMs: row.ms,
        ownContextTokens: row.contextTokens / row.sequences,
        ratio: row.ms / predictMs(within, row.terms),
      }),
    ),
  );
  const costs = fit(rows.filter((row) => !isWithin(drifts, row)));
  // Streams cannot wait longer for a prompt than it takes, whatever else happened to come with the prompts.
  const bounded = costs.map((cost, term) => (term === 3 ? Math.min(cost, PREFILL_SLACK) : cost));
  return { paceMsAt: (work) => predictMs(bounded, termsOf(work)), drifts };
}

/** Answers that came whole show one time each, which their lengths must split. */
function fitWhole(answers: RequestRecord[]): PrefillCost & { paceMs: number } {
  const rows = spreadOver(answers).map((answer) => ({
    terms: [Math.max(1, outputTokensOf(answer)), prefillTokensOf(answer), 1],
    ms: lastMsOf(answer) - sentMsOf(answer) - (answer.serverTimings?.queueMs ?? 0),
  }));
  const [paceMs = 0, tokenMs = 0, fixedMs = 0] = fit(rows.filter(({ ms }) => ms > 0));
  return { paceMs, tokenMs, fixedMs };
}

/** An engine that does little but prefill levels off too, and more slots would serve no more requests. */
function unlessPrefillBound(slots: Slots | undefined, { streams }: Traffic, stepMs: number): Slots | undefined {
  if (!slots?.isSure || slots.isStated) return slots;
  const { tokenMs } = fitPrefill(
    streams.filter((stream) => !slots.handoverOf(stream)),
    stepMs,
  );
  const [first, last] = [streams.findIndex(slots.handoverOf), streams.findLastIndex(slots.handoverOf)];
  const prefillMs = streams
    .slice(first + 1, last + 1)
    .reduce((ms, stream) => ms + tokenMs * prefillTokensOf(stream), 0);
  const waitingMs = firstMsOf(streams[last] as RequestRecord) - firstMsOf(streams[first] as RequestRecord);
  return slots.count > 1 && prefillMs > BUSY_SHARE * waitingMs ? { ...slots, isSure: false } : slots;
}

/** With no start times, which requests ran together is a guess, and shows no limit. */
export function modelOf(traffic: Traffic, isPlaced: boolean, statedSlots?: number): Model {
  const { streams, firstsMs } = traffic;
  const paced = spreadOver(streams.filter(steadyPaceMsOf));
  const whole = paced.length > 0 ? undefined : fitWhole(traffic.requests.filter(traffic.cameWhole));
  const pacesMs = sortedOf(paced, steadyPaceMsOf);
  const stepMs = valueAt(pacesMs, LIGHT_SHARE) ?? 0;
  const slots = isPlaced ? unlessPrefillBound(slotsOf(traffic, statedSlots), traffic, stepMs) : undefined;
  // A later turn, or a prompt that was sent before, where the server does not say what its prefix cache served.
  const isRepeat = (request: RequestRecord): boolean =>
    request.usage?.cachedTokens === undefined &&
    ((request.turn ?? 1) > 1 || (traffic.twinsOf(request)[0]?.firstTokenMs ?? Infinity) < sentMsOf(request));
  // A plateau that a slow intake reached may be the prompts' own doing, so it cannot say when one of them began.
  const sureSlots = slots?.isSure ? slots : undefined;
  const costOf = (own: RequestRecord[]) => (own.length > 0 ? fitPrefill(own, stepMs, sureSlots) : undefined);
  const repeat = costOf(streams.filter(isRepeat));
  const fresh = streams.filter((stream) => !isRepeat(stream));
  // One request alone would be its own measure.
  const prefill = (fresh.length > 1 ? undefined : repeat) ?? costOf(fresh) ?? whole ?? { fixedMs: 0, tokenMs: 0 };
  const costFor = (request: RequestRecord): PrefillCost => (repeat && isRepeat(request) ? repeat : prefill);
  const prefilledMs = runningTotals(streams, (stream) => costFor(stream).tokenMs * prefillTokensOf(stream));
  const prefillMsBetween = (fromMs: number, toMs: number): number =>
    (prefilledMs[countUpTo(firstsMs, toMs)] as number) - (prefilledMs[countUpTo(firstsMs, fromMs)] as number);
  const workOf = (stream: RequestRecord): Work => {
    const [fromMs, toMs] = [firstMsOf(stream), lastMsOf(stream)];
    const { sequences, contextTokens } = traffic.loadDuring(fromMs, toMs);
    // Prompts of its own first step came before it streamed, and those that made a gap are not in its steady pace.
    const othersMs = prefillMsBetween(Math.min(toMs, fromMs + stepMs / 2), toMs) - gapsMsOf(stream);
    const prefillMs = roundMs(Math.max(0, othersMs) / Math.max(1, outputTokensOf(stream) - 1));
    return { sequences: Math.max(1, Math.fround(sequences)), contextTokens, prefillMs };
  };
  const steps = whole ? { paceMsAt: () => whole.paceMs, drifts: [] } : fitSteps(paced, workOf);
  // A server that has slowed down is slower at prompts too.
  const timesAt = (atMs: number): number =>
    steps.drifts.find(({ fromMs, toMs }) => fromMs <= atMs && atMs <= toMs)?.times ?? 1;
  const msOf = ({ fixedMs, tokenMs }: PrefillCost, request: RequestRecord): number =>
    (fixedMs + tokenMs * prefillTokensOf(request)) * timesAt(firstMsOf(request));
  const loads = sortedOf(paced, (stream) => workOf(stream).sequences);
  return {
    slots,
    prefill,
    promptMsOf: (request) => msOf(costFor(request), request),
    uncachedMsOf: (request) => Math.max(msOf(costFor(request), request), msOf(prefill, request)),
    prefillMsBetween: (fromMs, toMs) => prefillMsBetween(fromMs, toMs) * timesAt(toMs),
    workOf,
    usualPaceMs: whole?.paceMs ?? valueAt(pacesMs, 0.5) ?? 0,
    lightSequences: valueAt(loads, LIGHT_SHARE) ?? 1,
    calmSequences: valueAt(loads, 1 / 4) ?? 1,
    ...steps,
  };
}
