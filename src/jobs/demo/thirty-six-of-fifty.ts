import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Random, randomInt, seededRandom } from '../../random/random.js';
import { createDetokenizer } from '../../server/simulated/tokenizer.js';
import { writeTokens } from '../../server/simulated/writer.js';
import type { Story } from './story.js';

const PROMPTS = 50;
const LONG_LINES = new Set([3, 7, 12, 15, 18, 22, 26, 29, 33, 37, 40, 44, 47, 49]);

function prose(tokens: number, random: Random): string {
  const writer = writeTokens(random);
  const detokenizer = createDetokenizer(true);
  return Array.from({ length: tokens }, () => detokenizer.push(writer.next().value)).join('');
}

export const THIRTY_SIX_OF_FIFTY: Story = {
  title: '36 of 50',
  setting: [
    'A server runs with --max-model-len 2400 --max-num-seqs 8, and gets 50 prompts, 3 at a time.',
    'The usual summary says that 36 succeeded. Why? Is concurrency to blame? Are the latencies right?',
    'The server is simulated, and runs at 8 times the speed of an 8B model.',
  ],
  server: { model: 'meta-llama/Llama-3.1-8B', maxModelLen: 2400, maxNumSeqs: 8, speed: 8 },
  prepare(folder) {
    const random = seededRandom(0, 'demo');
    const rows = Array.from({ length: PROMPTS }, (_, i) => {
      const tokens = LONG_LINES.has(i + 1) ? randomInt(random, 2150, 2390) : randomInt(random, 1760, 2140);
      return `${JSON.stringify({ prompt: prose(tokens, random) })}\n`;
    });
    const path = join(folder, 'prompts.jsonl');
    writeFileSync(path, rows.join(''));
    const load = `--custom-skip-chat-template --ignore-eos --num-prompts ${PROMPTS} --max-concurrency 3`;
    return ['--dataset-name', 'custom', '--dataset-path', path, ...load.split(' ')];
  },
};
