import { withoutCredentials } from '../client/address.js';
import { seededRandom } from '../random/random.js';
import type { RequestRecord } from '../record/request.js';
import type { ServerFacts, Setup, StopReason } from '../record/run.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import { arrivalsMs, tracedArrivals } from '../workload/arrivals.js';
import type { Prompt } from '../workload/options.js';
import { checkDataset, loadPrompts } from '../workload/prompts.js';
import { changed } from '../workload/random.js';
import { isChatBody } from '../workload/saved-request.js';
import { warnOfUnlisted, withAdapters } from './adapters.js';
import { chooseTokenizer } from './choose-tokenizer.js';
import { withTurnsAndTime } from './extend-plan.js';
import { withDatasetFetched } from './fetch-dataset.js';
import { fitHistory } from './fit-history.js';
import { fitPrompts } from './fit-prompts.js';
import { withColdCache } from './fresh-run.js';
import { interruptible, unlessAborted } from './interrupt.js';
import type { BenchOptions } from './options.js';
import type { Plan, RunContext } from './plan.js';
import { loadPoolingPrompts } from './pooling-prompts.js';
import { checkReady, findTarget, type Target, withModelLoaded } from './ready-check.js';
import { aimedAt } from './routes.js';
import { withPromptsForDuration } from './timed.js';
import { chooseWarmups } from './warmups.js';

/** A plan, or what was known when it became clear that there would be none. */
export type Prepared =
  | { plan: Plan; options: BenchOptions; tokenizer: Tokenizer }
  | { stopped: StopReason; setup: Setup; server: ServerFacts; check?: RequestRecord };

const finiteOrNull = (value: number): number | null => (Number.isFinite(value) ? value : null);

function setupOf(options: BenchOptions, target: Target | undefined, epochMs: number): Setup {
  const { address, arrivals, workload } = options;
  const { dataset } = workload;
  const model = target?.servedModel ?? options.servedModelName ?? options.model;
  const modelId = target?.modelId ?? options.model;
  return {
    epochMs,
    startAtMs: (options.series?.number ?? 1) === 1 ? options.startAtMs : undefined,
    backend: options.backend,
    url: withoutCredentials(address.baseUrl + options.endpoint),
    proxy: address.proxyUrl && withoutCredentials(address.proxyUrl),
    model,
    modelId: modelId === model ? undefined : modelId,
    planned: workload.numPrompts > 0 && !options.duration ? workload.numPrompts : undefined,
    requestIdPrefix: options.requestIdPrefix,
    seed: workload.seed,
    isolation: options.series?.isolation,
    requestRate: workload.ownTiming ? undefined : finiteOrNull(arrivals.requestRate),
    burstiness: workload.ownTiming ? undefined : finiteOrNull(arrivals.burstiness),
    rampUp: arrivals.rampUp,
    maxConcurrency: options.maxConcurrency ?? null,
    requestTimeoutMs: options.requestTimeoutMs,
    ignoreEos: options.ignoreEos,
    goodputMs: options.goodputMs,
    percentileMetrics: options.percentileMetrics,
    percentiles: options.percentiles,
    workload: { dataset: dataset.name, path: 'path' in dataset ? dataset.path : undefined },
    sweep: options.sweep,
  };
}

/** `--extra-body` beats the dataset, so an output limit in it is the one that must fit and is recorded. */
function withSentLimit(prompts: Prompt[], { backend, extraBody }: BenchOptions): Prompt[] {
  return prompts.map((prompt) => {
    const saved = prompt.body?.fields;
    const chat = saved ? isChatBody(saved) : backend === 'openai-chat';
    // On a chat route the new name wins, and only a saved body can lack it.
    const oldNameHolds = !chat || (saved !== undefined && saved.max_completion_tokens == null);
    const limit = (chat ? extraBody.max_completion_tokens : undefined) ?? (oldNameHolds && extraBody.max_tokens);
    if (typeof limit !== 'number' || !(limit > 0)) return prompt;
    const { conversation } = prompt;
    const followUps = conversation?.followUps.map((turn) => ({ ...turn, maxTokens: limit })) ?? [];
    return changed(prompt, { maxTokens: limit, ...(conversation && { conversation: { ...conversation, followUps } }) });
  });
}

/** The prompts for this server: counted with its tokenizer, and fitted to its limit. */
async function loadFor(target: Target, servedModel: string, options: BenchOptions, { signal, say }: RunContext) {
  const { address, skipTokenizerInit } = options;
  const { facts, modelId = servedModel } = target;
  const wanted = { address, facts, servedModel, modelId, tokenizer: options.tokenizer, skipTokenizerInit };
  const tokenizer = await chooseTokenizer(wanted, say);
  const patient = interruptible(tokenizer, signal);
  if (options.pooling)
    return { tokenizer, ...(await loadPoolingPrompts(options.pooling, facts, patient, options, say)) };
  const loaded = await loadPrompts({ ...options.workload, extraBody: options.extraBody }, patient, say);
  const all = { prompts: withSentLimit(loaded.prompts, options), workload: loaded.workload };
  const { prompts, workload } = fitHistory(await fitPrompts(all, facts, patient, options, say), facts, options, say);
  const warmups = await chooseWarmups(all, prompts, facts, patient, options);
  return { tokenizer, prompts, workload, warmups: withSentLimit(warmups, options) };
}

/** When each prompt is due. A trace's mean rate goes into the setup, since no flag gave one. */
function schedule(prompts: Prompt[], { workload, arrivals, series }: BenchOptions, say: RunContext['say']) {
  if (!workload.ownTiming)
    return {
      offsetsMs: arrivalsMs(prompts.length, arrivals, seededRandom(series?.arrivalSeed ?? workload.seed, 'arrivals')),
    };
  const traced = tracedArrivals(prompts);
  const seconds = ((traced.offsetsMs.at(-1) ?? 0) / 1000).toLocaleString('en-US', { maximumFractionDigits: 1 });
  if (prompts.length > 1) {
    const isSelfTimed = workload.dataset.name === 'timed_trace' || workload.dataset.name === 'burstgpt';
    const flags = isSelfTimed ? '--no-self-timed with --request-rate' : '--request-rate';
    say(`Replaying ${prompts.length} requests as they arrived, over ${seconds} s. ${flags} replaces this timing.`);
  }
  return traced;
}

/** Everything that comes before the first warm-up. Bad input is found before the network is touched, where it can be. */
export async function preparePlan(given: BenchOptions, context: RunContext): Promise<Prepared> {
  const { clock, signal } = context;
  let options = withPromptsForDuration(given);
  let target: Target | undefined;
  let check: RequestRecord | undefined;
  const noPlan = (stopped: StopReason): Prepared => ({
    stopped,
    setup: setupOf(options, target, clock.epochMs),
    server: target?.facts ?? {},
    check,
  });

  async function prepare(): Promise<Prepared> {
    options = await withDatasetFetched(options, context);
    const usual = await checkDataset(options.workload);
    if (usual) options = aimedAt(usual, options);
    signal.throwIfAborted();
    target = await withModelLoaded(await findTarget(options, signal), options, context);
    options = context.fitTo?.(target.facts, options) ?? options;
    // `--on-overflow stop` promises that nothing is sent, so it has its say before the ready check generates.
    const mayRefuse = options.onOverflow === 'stop' && target.facts.maxModelLen !== undefined;
    const early =
      mayRefuse && target.servedModel ? await loadFor(target, target.servedModel, options, context) : undefined;

    const readiness = await checkReady(target, options, context);
    ({ target, check } = readiness);
    signal.throwIfAborted();
    const { servedModel, facts } = target;
    if (!readiness.usable || servedModel === undefined) return noPlan('cannot-run');

    options = await withColdCache(options, facts, context);
    const loaded = options.series?.isolation === 'seed' ? undefined : early;
    const { tokenizer, prompts, workload, warmups } = loaded ?? (await loadFor(target, servedModel, options, context));
    const { offsetsMs, ...rate } = schedule(prompts, options, context.say);
    const setup = { ...setupOf(options, target, clock.epochMs), ...rate, planned: prompts.length, workload };
    const { lora } = options;
    if (lora) warnOfUnlisted(lora, facts, context.say);
    const aimed = (all: Prompt[]): Prompt[] => (lora ? withAdapters(all, lora, given.workload.seed) : all);
    return {
      plan: withTurnsAndTime(
        {
          setup,
          server: facts,
          servedModel,
          prompts: aimed(prompts),
          offsetsMs,
          warmups: aimed(warmups),
          readyCheck: check,
        },
        options,
        context.say,
      ),
      options,
      tokenizer,
    };
  }

  try {
    return await unlessAborted(prepare(), signal);
  } catch (error) {
    if (signal.aborted) return noPlan('interrupted');
    throw error;
  }
}
