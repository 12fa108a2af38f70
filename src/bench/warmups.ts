import { hashText } from '../random/random.js';
import type { ServerFacts } from '../record/run.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import type { Prompt, WorkloadOptions } from '../workload/options.js';
import { overflows, truncatePrompt } from '../workload/overflow.js';
import { loadPrompts } from '../workload/prompts.js';
import { isStandard } from '../workload/standard/options.js';
import type { Loaded } from './fit-prompts.js';
import type { BenchOptions } from './options.js';

/** Prompts of the same dataset that the run does not measure. */
async function sparePrompts(
  loaded: Loaded,
  count: number,
  tokenizer: Tokenizer,
  options: WorkloadOptions,
): Promise<Prompt[]> {
  // More prompts of these would share their prefixes with the measured ones.
  if (isStandard(options.dataset) && options.dataset.name !== 'hf') return [];
  const taken = loaded.prompts.length;
  const random = options.dataset.name === 'random';
  if (!random && (taken !== options.numPrompts || loaded.workload.repeatedRows)) return [];
  // Another seed gives other random text; a file is read further. Twice the count leaves room for some that don't fit.
  const wider: WorkloadOptions = random
    ? { ...options, seed: options.seed + 2 ** 32, numPrompts: count }
    : { ...options, oversample: false, numPrompts: taken + 2 * count };
  // Rows may ask the same words about different images.
  const identityOf = ({ text, body }: Prompt): number => (body?.media ? body.hash : hashText(text));
  const { prompts } = await loadPrompts(wider, tokenizer, () => {});
  const spare = new Set(prompts.map(identityOf));
  for (const prompt of loaded.prompts) spare.delete(identityOf(prompt));
  return prompts.filter((prompt) => spare.has(identityOf(prompt)));
}

/** A prefix cache matches from the first token on, so a different start is enough to miss it. */
async function withVariedStart(prompt: Prompt, number: number, tokenizer: Tokenizer): Promise<Prompt> {
  const start = `${number} (warm-up)\n`;
  const added = (await tokenizer.encode(start, false)).length;
  return { text: start + prompt.text, promptTokens: prompt.promptTokens + added, maxTokens: prompt.maxTokens };
}

/** Prompts like the measured ones that leave nothing in the server's prefix cache for a measured one to reuse. */
export async function chooseWarmups(
  loaded: Loaded,
  measured: readonly Prompt[],
  { maxModelLen = Infinity }: ServerFacts,
  tokenizer: Tokenizer,
  { numWarmups, workload }: Pick<BenchOptions, 'numWarmups' | 'workload'>,
): Promise<Prompt[]> {
  if (numWarmups === 0) return [];
  const spare = await sparePrompts(loaded, numWarmups, tokenizer, workload);
  const warmups = spare.filter((prompt) => !overflows(prompt, maxModelLen)).slice(0, numWarmups);
  const fitting = measured.filter((prompt) => !overflows(prompt, maxModelLen));
  const models = fitting.length > 0 ? fitting : measured;
  while (warmups.length < numWarmups) {
    const model = models[warmups.length % models.length] as Prompt;
    const varied = await withVariedStart(model, warmups.length + 1, tokenizer);
    const pushedOver = fitting.length > 0 && overflows(varied, maxModelLen);
    warmups.push(pushedOver ? await truncatePrompt(varied, maxModelLen, tokenizer, workload) : varied);
  }
  return warmups;
}
