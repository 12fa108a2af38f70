// How long comparable prompts and answers are. A length is no cost of the server's, so no fit can judge it.
import { digestOf } from '../../record/digest.js';
import { inputTokensOf, outcomeOf, outputTokensOf } from '../../record/outcome.js';
import type { Loop, RequestRecord } from '../../record/request.js';
import { middleOf, sortedOf, valueAt } from '../sorted.js';
import { LONG_PROMPT_TIMES } from './prompts.js';
import type { Replica } from './replica.js';

/** Two peers and the request itself. */
const MIN_IDENTICAL = 3;
/** However alike the others are, an answer is long only from this many times their median. */
const LONG_ANSWER_TIMES = 2.5;
/** Of the log lengths of different prompts' answers, in chat traffic. */
const NATURAL_DEVIATION = 0.8;
/** A few lengths can be alike by chance, so the natural deviation weighs as much as this many of them. */
const NATURAL_WEIGHT = 2;
/** The fence stands this many deviations past the largest length that is to be expected. */
const FENCE_DEVIATIONS = 1.2;
/** Lengths beyond this many times the median are left out of the spread, lest they hide each other. */
const FAR_TIMES = 4;

export interface Norm {
  /** Empty unless they share a prompt and an output limit. */
  twins: readonly RequestRecord[];
  count: number;
  inputTokens?: number;
  /** Of the answers that do not loop. */
  outputTokens?: number;
  /** The same, as far as answers that ended by themselves show it. */
  uncutTokens?: number;
  maxTokens?: number;
  /** Lengths above these stand apart from the rest. */
  inputFence: number;
  outputFence: number;
}

/**
 * Lengths are near log-normal, so the largest of n lies about sqrt(2 ln n) deviations above the median.
 */
function fenceOf(lengths: Float64Array, leastTimes: number, naturalWeight: number): number {
  const middle = valueAt(lengths, 0.5);
  if (middle === undefined || lengths.length < 2) return Infinity;
  const near = lengths.filter((length) => length <= FAR_TIMES * middle);
  const squares = near.reduce((total, length) => total + Math.log(Math.max(1, middle) / Math.max(1, length)) ** 2, 0);
  const deviation = Math.sqrt((squares + naturalWeight * NATURAL_DEVIATION ** 2) / (near.length + naturalWeight));
  // A small sample understates its spread.
  const deviations =
    (Math.sqrt(2 * Math.log(lengths.length)) + FENCE_DEVIATIONS) * (1 + (naturalWeight / lengths.length) ** 2);
  return middle * Math.max(leastTimes, Math.exp(deviations * deviation));
}

/** An answer's length, scaled down by as much as its own limit exceeds the usual one: it was asked to be long. */
function scaledOutputOf(request: RequestRecord, usualMaxTokens = Infinity): number {
  return outputTokensOf(request) / Math.max(1, (request.maxTokens ?? 0) / usualMaxTokens);
}

/** The client ended it, or has not seen its end, so its length is only a least. */
export function isCutOff(request: RequestRecord): boolean {
  return request.transportError?.kind === 'timeout' || outcomeOf(request) === 'unfinished';
}

function normOf(all: readonly RequestRecord[], isIdentical: boolean): Norm {
  const ended = all.filter((request) => outcomeOf(request) === 'succeeded');
  const plain = ended.filter((request) => !(digestOf(request).loop && request.finishReason !== 'stop'));
  const maxTokens = middleOf(ended, (request) => request.maxTokens);
  const inputs = sortedOf(ended, inputTokensOf);
  const outputs = sortedOf(plain, (request) => scaledOutputOf(request, maxTokens));
  const uncut = sortedOf(plain, (one) => (one.finishReason === 'length' ? undefined : scaledOutputOf(one, maxTokens)));
  const outputTokens = valueAt(outputs, 0.5);
  return {
    twins: isIdentical ? plain : [],
    count: Math.max(0, (isIdentical ? all : ended).length - 1),
    inputTokens: valueAt(inputs, 0.5),
    outputTokens,
    // An answer that its own limit cut says only that it would have been longer.
    uncutTokens: uncut.length > outputs.length / 2 ? Math.max(valueAt(uncut, 0.5) ?? 0, outputTokens ?? 0) : undefined,
    maxTokens,
    inputFence: isIdentical ? Infinity : Math.min(fenceOf(inputs, LONG_PROMPT_TIMES, 0), stepFenceOf(inputs)),
    outputFence: fenceOf(outputs, LONG_ANSWER_TIMES, isIdentical ? 0 : NATURAL_WEIGHT),
  };
}

/** However wide the spread, prompts far above the next longest stand apart. */
function stepFenceOf(lengths: Float64Array): number {
  const isStep = (length: number, i: number) => length >= LONG_PROMPT_TIMES ** 2 * (lengths[i - 1] ?? Infinity);
  const step = lengths.findIndex((length, i) => i > lengths.length / 2 && isStep(length, i));
  return (lengths[step - 1] ?? Infinity) * LONG_PROMPT_TIMES;
}

/** Identical requests are the best peers, and the only ones where a few requests cannot carry a fit. */
export function normFinderOf({ traffic, setup }: Replica): (request: RequestRecord) => Norm {
  const norm = normOf(traffic.requests, false);
  // An app asks for titles and essays alike, so only identical requests show that a length is out of line.
  const general = setup.watched ? { ...norm, inputFence: Infinity, outputFence: Infinity } : norm;
  const norms = new Map<string, Norm>();
  return (request) => {
    const twins = traffic.twinsOf(request);
    if (twins.length < MIN_IDENTICAL) return general;
    const key = `${request.promptHash} ${request.maxTokens}`;
    let own = norms.get(key);
    if (!own) {
      const group = twins.filter(({ maxTokens }) => maxTokens === request.maxTokens);
      const identical = normOf(group, true);
      // Identical requests can all be long together, which only the rest of the run shows.
      const isUsable = group.length >= MIN_IDENTICAL && identical.twins.length > 1;
      const isAllLong =
        (identical.outputTokens ?? 0) > general.outputFence || (identical.inputTokens ?? 0) > general.inputFence;
      own = isUsable && !isAllLong ? identical : general;
      norms.set(key, own);
    }
    return own;
  };
}

/** An answer that stopped by itself ran away only if it is also long. */
export function runawayOf(request: RequestRecord, norm: Norm): Loop | undefined {
  const { loop } = digestOf(request);
  const wasStopped = request.loop || isCutOff(request) || ['length', 'repetition'].includes(request.finishReason ?? '');
  return wasStopped || scaledOutputOf(request, norm.maxTokens) >= 2 * (norm.outputTokens ?? Infinity)
    ? loop
    : undefined;
}

/** The tokens that it should have produced, which are its own unless their number is the fault. */
export function dueTokensOf(request: RequestRecord, norm: Norm, loop?: Loop): number {
  const [tokens, usual] = [outputTokensOf(request), norm.outputTokens];
  if (!loop && request.finishReason !== 'repetition')
    return usual !== undefined && scaledOutputOf(request, norm.maxTokens) > norm.outputFence ? usual : tokens;
  // Peers that were cut before this loop began do not show how long its answer should have been.
  const wereCutShort = norm.uncutTokens === undefined && (usual ?? 0) < (loop?.startToken ?? 0);
  return usual !== undefined && !wereCutShort && tokens - usual >= usual / 2
    ? usual
    : Math.max(1, loop?.startToken ?? tokens);
}
