import { expect, test } from 'vitest';
import { run } from '../../cli/serve.js';
import { parseServe } from './read.js';

function noticesOf(line: string, notices: string[] = []): string[] {
  parseServe(line.split(' '), (notice) => notices.push(notice));
  return notices;
}

test('a parser is refused only where it would change the answers, and then gets no notice', () => {
  expect(noticesOf('m --simulate --reasoning-parser qwen3')).toHaveLength(1);
  const notices: string[] = [];
  expect(() => noticesOf('m --reasoning-parser qwen3', notices)).toThrow('--reasoning-parser cannot be honoured');
  expect(notices).toEqual([]);
});

test("the other engine's flags get a notice", () => {
  expect(noticesOf('m --sim-speed 2 --sim-step-ms 1').join()).toContain('--sim-speed, --sim-step-ms have no effect');
  expect(noticesOf('m --simulate --threads 1').join()).toContain('--threads has no effect');
  expect(noticesOf('m --simulate --sim-speed 2')).toEqual([]);
  expect(noticesOf('m --threads 1 --seed 3')).toEqual([]);
});

test('takes one model, by position or by --model', () => {
  for (const argv of [['a'], ['--model', 'a'], ['a', '--model', 'a']])
    expect(parseServe(argv, () => {})?.model).toBe('a');
  expect(() => noticesOf('a --model b')).toThrow('two models are named');
  expect(() => noticesOf('--simulate')).toThrow('name a model');
});

test('a fault that needs --simulate is refused before the model is looked for', async () => {
  await expect(run(['missing.gguf', '--fault', 'loop'])).rejects.toThrow(/loop.*--simulate/);
});
