// The requests of an embeddings or rerank run. Inputs are fitted to the server's limit one by one, and then batched.
import { InputError } from '../errors/errors.js';
import type { ServerFacts } from '../record/run.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import type { Prompt, WorkloadOptions } from '../workload/options.js';
import { loadPrompts } from '../workload/prompts.js';
import { fitPrompts, type Loaded } from './fit-prompts.js';
import type { BenchOptions, PoolingOptions } from './options.js';
import { chooseWarmups } from './warmups.js';

/** As in vLLM, the query takes half of a pair's length, less a separator. */
async function queryOf({ query }: PoolingOptions, workload: WorkloadOptions, tokenizer: Tokenizer) {
  const { dataset } = workload;
  if (!query || dataset.name !== 'random') return undefined;
  const inputLen = query === 'paired' ? Math.floor(dataset.inputLen / 2) - 1 : dataset.inputLen;
  const one = { ...workload, dataset: { ...dataset, inputLen }, numPrompts: 1, seed: workload.seed + 2 ** 33 };
  return (await loadPrompts(one, tokenizer, () => {})).prompts[0];
}

/** Counts the query and its separator among a document's special tokens, so that every length is that of a pair. */
function pairedWith({ promptTokens }: Prompt, tokenizer: Tokenizer): Tokenizer {
  const lead = new Array<number>(promptTokens).fill(0);
  return {
    ...tokenizer,
    encode: async (text, special) => [...(special ? lead : []), ...(await tokenizer.encode(text, special))],
  };
}

function inBatches(inputs: Prompt[], size: number, query: Prompt | undefined, queryTokens: number): Prompt[] {
  if (size === 1 && !query) return inputs;
  return Array.from({ length: Math.ceil(inputs.length / size) }, (_, i) => {
    const batch = inputs.slice(i * size, (i + 1) * size);
    const texts = [...(query ? [query] : []), ...batch].map(({ text }) => text);
    const promptTokens = batch.reduce((sum, one) => sum + one.promptTokens, queryTokens);
    const longestTokens = batch.reduce((most, one) => Math.max(most, one.promptTokens), queryTokens);
    return { text: texts.join('\n'), batch: { texts, longestTokens }, promptTokens, maxTokens: 0 };
  });
}

/** As in vLLM, `--num-prompts` counts inputs, and a request carries a batch of them. */
export async function loadPoolingPrompts(
  pooling: PoolingOptions,
  facts: ServerFacts,
  plain: Tokenizer,
  given: BenchOptions,
  say: (line: string) => void,
): Promise<Loaded & { warmups: Prompt[] }> {
  const query = await queryOf(pooling, given.workload, plain);
  // Read apart, the query is one of the inputs.
  const taken = pooling.query === 'apart' ? 1 : 0;
  const size = pooling.batchSize - taken;
  const tokenizer = query && !taken ? pairedWith(query, plain) : plain;
  const options = {
    ...given,
    numWarmups: given.numWarmups * size,
    workload: { ...given.workload, numPrompts: given.workload.numPrompts - taken },
  };
  const withoutOutput = (prompts: Prompt[]): Prompt[] => prompts.map((prompt) => ({ ...prompt, maxTokens: 0 }));
  const loaded = await loadPrompts(options.workload, tokenizer, say);
  const whole = loaded.prompts.find(({ body }) => body);
  if (whole) {
    const place = whole.line === undefined ? 'the dataset' : `${loaded.workload.path} line ${whole.line}`;
    throw new InputError(`--backend ${options.backend} takes plain text, and ${place} holds messages or media.`);
  }
  const all = { prompts: withoutOutput(loaded.prompts), workload: { ...loaded.workload, outputLen: undefined } };
  const { prompts, workload } = await fitPrompts(all, facts, tokenizer, options, say);
  const warmups = withoutOutput(await chooseWarmups(all, prompts, facts, tokenizer, options));
  const batched = (inputs: Prompt[]): Prompt[] => inBatches(inputs, size, query, taken * (query?.promptTokens ?? 0));
  return {
    prompts: batched(prompts),
    warmups: batched(warmups),
    workload: { ...workload, ...(query && { dataset: 'random-rerank' }), ...(size > 1 && { batchSize: size }) },
  };
}
