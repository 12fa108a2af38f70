// How one run of a series keeps clear of the prefix cache that earlier runs filled.

import { randomInt, randomUUID } from 'node:crypto';
import { fetchText } from '../client/fetch-text.js';
import { dialectOf } from '../dialects/index.js';
import type { Isolation, ServerFacts } from '../record/run.js';
import type { BenchOptions } from './options.js';
import type { RunContext } from './plan.js';

/** Datasets whose text comes from the seed, so that another seed gives new prompts of the same shape. */
const GENERATED = new Set<string>(['random', 'random-mm', 'random-rerank', 'prefix_repetition', 'timed_trace']);

const NOTICES: Record<Isolation, string> = {
  'cache-off': 'The server has no prefix cache, so no run can warm the next.',
  reset: "Emptying the server's prefix cache before each run.",
  salt: 'Each run sends its own cache_salt, so that it cannot reuse the prompts of another.',
  'no-reuse': 'Sending cache_prompt: false, so that no request reuses a prompt, of its own run or of another.',
  seed: "Each run draws new prompts of the same shape from a new seed, since the server's cache cannot be emptied.",
  none:
    "Warning: nothing keeps one run from warming the server's prefix cache for the next, so later runs may read " +
    'too fast. Turn prefix caching off, or restart the server between single runs.',
};

/** The options for run `number` (from 1) of a series in one record: its own request ids, and a cold cache. */
export function freshRun(options: BenchOptions, number: number): BenchOptions {
  return { ...options, requestIdPrefix: `${options.requestIdPrefix}run${number}-`, series: { number } };
}

async function emptied({ address }: BenchOptions, facts: ServerFacts, signal: AbortSignal): Promise<boolean> {
  const { reset } = dialectOf(facts).prefixCache;
  if (!reset) return false;
  const post = (route: string) => fetchText(address, route, { body: {}, signal });
  const reply = await post(reset.route);
  if (!('status' in reply) || reply.status !== 200 || !reset.isDone(reply.text)) return false;
  await Promise.all(reset.also.map(post));
  return true;
}

async function choose(
  options: BenchOptions,
  facts: ServerFacts,
  signal: AbortSignal,
): Promise<[Isolation, Partial<BenchOptions>?]> {
  const { extraBody, workload } = options;
  const { dataset } = workload;
  if (facts.prefixCaching === false) return ['cache-off'];
  if (await emptied(options, facts, signal)) return ['reset'];
  const { saltField, reuseField } = dialectOf(facts).prefixCache;
  if (saltField && !facts.simulated) {
    return ['salt', { extraBody: { ...extraBody, [saltField]: `${extraBody[saltField] ?? ''}${randomUUID()}` } }];
  }
  const isGenerated = GENERATED.has(dataset.name);
  const sharesPrefixes = dataset.name === 'timed_trace' || ('prefixLen' in dataset && Number(dataset.prefixLen) > 0);
  // Turning reuse off would also undo the sharing that such a workload is there to measure.
  if (reuseField && extraBody[reuseField] !== true && !(isGenerated && sharesPrefixes) && !workload.multiTurn) {
    return ['no-reuse', { extraBody: { ...extraBody, [reuseField]: false } }];
  }
  // A seed that followed from --seed would find the prompts of the last command still cached.
  return isGenerated ? ['seed', { workload: { ...workload, seed: randomInt(2 ** 31) } }] : ['none'];
}

/** Takes the first way that the server allows. Arrival times keep the seed that was given. */
export async function withColdCache(
  options: BenchOptions,
  facts: ServerFacts,
  { signal, say }: Pick<RunContext, 'signal' | 'say'>,
): Promise<BenchOptions> {
  const { series } = options;
  if (!series) return options;
  const [isolation, changes] = await choose(options, facts, signal);
  signal.throwIfAborted();
  if (series.number === 1 || isolation === 'none') say(NOTICES[isolation]);
  return { ...options, ...changes, series: { ...series, isolation, arrivalSeed: options.workload.seed } };
}
