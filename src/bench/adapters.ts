import { dialectOf } from '../dialects/index.js';
import { pick, seededRandom } from '../random/random.js';
import type { ServerFacts } from '../record/run.js';
import type { Prompt } from '../workload/options.js';
import { changed } from '../workload/random.js';

export interface LoraOptions {
  modules: string[];
  assignment: 'random' | 'round-robin';
}

/** Each request names a LoRA adapter as its model. */
export function withAdapters(prompts: Prompt[], { modules, assignment }: LoraOptions, seed: number): Prompt[] {
  const random = seededRandom(seed, 'adapters');
  return prompts.map((prompt, i) =>
    changed(prompt, {
      model: assignment === 'random' ? pick(random, modules) : modules[i % modules.length],
    }),
  );
}

export function warnOfUnlisted(
  { modules }: LoraOptions,
  { models, kind }: ServerFacts,
  say: (line: string) => void,
): void {
  const unlisted = [...new Set(modules)].filter((name) => models?.length && !models.includes(name));
  if (unlisted.length === 0) return;
  const dialect = dialectOf({ kind });
  const fate = dialect.models.adaptersByName
    ? 'Their requests are sent all the same.'
    : `${dialect.name} does not choose an adapter by name, so this measures none.`;
  say(`Warning: of --lora-modules, the server does not list: ${unlisted.join(', ')}. ${fate}`);
}
