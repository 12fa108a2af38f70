// A run that lasts for `--duration`: how many prompts it loads, when they are due, and what follows the last of them.
import { InputError } from '../errors/errors.js';
import { randomInt, seededRandom } from '../random/random.js';
import { MAX_PLANNED, MAX_REQUESTS } from '../record/shape.js';
import type { ArrivalOptions, Prompt } from '../workload/options.js';
import type { BenchOptions } from './options.js';

export interface Timed {
  durationMs: number;
  /** The most prompts to send. Those beyond the plan's own go round them again. */
  count: number;
  /** They come due by the clock. Otherwise one comes due when a slot is free. */
  paced: boolean;
  /** Random prompts are made anew on each lap, but for the characters of their shared prefix. */
  remake?: { seed: number; keptChars: number };
}

const FEWEST_LOADED = 1000;
const MOST_LOADED = 20_000;
/** A guess at the most requests that one slot serves in a second. */
const SLOT_RPS = 4;

/** A ramp moves with the index, so its mean rate over time is the harmonic mean. */
function meanRateOf({ requestRate, rampUp }: ArrivalOptions): number {
  if (!rampUp) return requestRate;
  const { strategy, startRps, endRps } = rampUp;
  if (startRps === endRps) return startRps;
  const log = Math.log(endRps / startRps);
  return strategy === 'linear' ? (endRps - startRps) / log : log / (1 / startRps - 1 / endRps);
}

/** How many arrive in the time; Infinity when only the slots set the pace. */
function arrivalCountOf({ duration, arrivals }: BenchOptions): number {
  const count = Math.floor((meanRateOf(arrivals) * (duration?.ms ?? 0)) / 1000 + 1e-9);
  return Math.min(count, duration?.maxPrompts ?? Infinity);
}

/** The options with the number of prompts that a timed run loads. */
export function withPromptsForDuration(options: BenchOptions): BenchOptions {
  const { duration, workload, maxConcurrency } = options;
  if (!duration || workload.ownTiming) return options;
  const arriving = arrivalCountOf(options);
  const seconds = duration.ms / 1000;
  const isPaced = Number.isFinite(meanRateOf(options.arrivals));
  if (!isPaced && maxConcurrency === undefined) {
    throw new InputError('--duration needs --request-rate or --max-concurrency: otherwise all is sent at once.');
  }
  if (arriving < 1) throw new InputError(`--duration ${seconds} is too short for one request at this rate.`);
  const most = Math.min(MAX_PLANNED, MAX_REQUESTS * (options.shard?.count ?? 1));
  if (isPaced && arriving > most) {
    throw new InputError(`--duration ${seconds} at this rate plans over ${most} requests. Shorten it.`);
  }
  const likely = isPaced ? arriving : Math.ceil((maxConcurrency ?? 1) * seconds * SLOT_RPS);
  const enough = workload.dataset.name === 'random' ? 0 : Math.min(MOST_LOADED, likely);
  const numPrompts = Math.min(arriving, Math.max(FEWEST_LOADED, enough));
  return { ...options, workload: { ...workload, numPrompts, cycled: true } };
}

function sharedCharsOf([first, ...others]: readonly Prompt[]): number {
  const text = first?.text ?? '';
  let shared = text.length;
  for (const other of others) while (!other.text.startsWith(text.slice(0, shared))) shared--;
  return shared;
}

/** `offsetsFor` gives the due times of that many prompts, or those of a trace. */
export function timedPlanOf(
  prompts: readonly Prompt[],
  options: BenchOptions,
  durationMs: number,
  offsetsFor: (count: number) => Float64Array,
): { timed: Timed; offsetsMs: Float64Array } {
  const { dataset, seed, ownTiming, oversample } = options.workload;
  const paced = ownTiming === true || Number.isFinite(meanRateOf(options.arrivals));
  const turns = prompts.reduce((most, one) => Math.max(most, 1 + (one.conversation?.followUps.length ?? 0)), 1);
  const supply = ownTiming || (!oversample && dataset.name !== 'random') ? prompts.length : MAX_PLANNED / turns;
  const most = Math.floor(Math.min(supply, ownTiming ? Infinity : arrivalCountOf(options)));
  const all = offsetsFor(paced ? most : Math.min(most, prompts.length));
  // Rounding may put the last arrival a hair past the end.
  const offsetsMs = all.filter((ms) => ms <= durationMs + 1e-6);
  const timed: Timed = { durationMs, count: paced ? offsetsMs.length : most, paced };
  if (dataset.name === 'random' && !prompts[0]?.body)
    timed.remake = { seed, keptChars: dataset.prefixLen ? sharedCharsOf(prompts) : 0 };
  return { timed, offsetsMs };
}

/** How many of the first `sent` prompts repeat an earlier one, where that is not the workload's purpose. */
export function repeatsAmong(sent: number, loaded: number, timed: Timed, { workload }: BenchOptions): number {
  return timed.remake || workload.dataset.name === 'request' ? 0 : Math.max(0, sent - loaded);
}

/** The prompt in a place of the plan. Shuffling a random prompt's words keeps its length and misses the cache. */
export function promptAt({ prompts, timed }: { prompts: readonly Prompt[]; timed?: Timed }, at: number): Prompt {
  const prompt = prompts[at % prompts.length] as Prompt;
  if (at < prompts.length || !timed?.remake) return prompt;
  const { seed, keptChars } = timed.remake;
  // The first word stays, since a word with no space before it is another token.
  const cut = prompt.text.indexOf(' ', Math.max(0, keptChars - 1));
  if (cut < 0) return prompt;
  const words = prompt.text.slice(cut + 1).split(' ');
  const random = seededRandom(seed, `lap ${at}`);
  for (let i = words.length - 1; i > 0; i--) {
    const other = randomInt(random, 0, i);
    [words[i], words[other]] = [words[other] as string, words[i] as string];
  }
  return { ...prompt, text: `${prompt.text.slice(0, cut)} ${words.join(' ')}` };
}

/** How many prompts came due in the first `elapsedMs` and were not among the `begun`. */
export function backlogOf(offsetsMs: Float64Array, { paced }: Timed, elapsedMs: number, begun: number): number {
  let due = begun;
  while (paced && (offsetsMs[due] ?? Infinity) <= elapsedMs) due++;
  return due - begun;
}
