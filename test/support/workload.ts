import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { withDatasetFetched } from '../../src/bench/fetch-dataset.js';
import { readBenchFlags } from '../../src/flags/bench/read.js';
import type { Tokenizer } from '../../src/tokenizer/tokenizer.js';
import { checkDataset, loadPrompts } from '../../src/workload/prompts.js';
import { tempDir, words } from './cli.js';

/** A token for each match, a BOS, and a template of two tokens. */
export function splitter(pattern = /\S+/g): Tokenizer {
  const count = (text: string): number => text.match(pattern)?.length ?? 0;
  return {
    source: 'server',
    name: 'splitter',
    encode: async (text, special) => Array(count(text) + Number(special)).fill(0),
    decode: () => Promise.reject(new Error('no /detokenize')),
    renderChat: async (text) => `<|user|> ${text} <|bot|>`,
    countChat: async (text) => count(text) + 2,
  };
}

export function fileOf(name: string, content: string | Buffer, folder = tempDir()): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

/** The prompts that these flags of `inquest bench` give, and all that is said on the way. */
export async function promptsOf(flags: string, { tokenizer = splitter(), env = {} } = {}) {
  const said: string[] = [];
  const say = (line: string) => void said.push(line);
  const given = readBenchFlags(words(flags), {}, say)?.options;
  if (!given) throw new Error('no options');
  const options = await withDatasetFetched(given, { signal: new AbortController().signal, say }, env);
  await checkDataset(options.workload);
  return { ...(await loadPrompts(options.workload, tokenizer, say)), options, said: said.join('\n') };
}
