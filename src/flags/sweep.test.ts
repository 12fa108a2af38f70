import { expect, test } from 'vitest';
import { readSweepFlags } from './sweep.js';

const read = (line) => readSweepFlags(line.split(' '), {});

test.each([
  ['--goodput ttft:5', 'pass one of'],
  ['--sweep-max-concurrency 1 --sweep-request-rate 1', 'pass one of'],
  ['--sweep-max-concurrency auto', 'auto needs limits'],
  ['--sweep-max-concurrency 1,2 --attainment 0.9', '--attainment needs limits'],
  ['--sweep-max-concurrency 1,2.5', '--sweep-max-concurrency must be a whole number'],
  ['--sweep-request-rate 1 --request-rate 2', 'cannot be given with --request-rate'],
  ['--sweep-max-concurrency 4 --multi-turn --multi-turn-concurrency 2', 'with --multi-turn-concurrency'],
  ['--sweep-request-rate 1 --dataset-name burstgpt --dataset-path t.csv --self-timed', 'with --self-timed'],
  ['--sweep-request-rate auto --goodput ttft:5 --attainment 95', '--attainment must be'],
  ['--sweep-request-rate auto --goodput tpot:0', 'tpot:0 cannot be met'],
])('refuses %s', (line, message) => {
  expect(() => read(line)).toThrow(message);
});

test('keeps the other axis as it was given', () => {
  expect(read('--sweep-request-rate 2,0.5 --max-concurrency 3')).toMatchObject({
    sweep: { axis: 'rate', loads: [2, 0.5] },
    options: { maxConcurrency: 3 },
    numPrompts: undefined,
  });
});

test.each(['request-rate', 'max-concurrency'])("a sweep of %s replaces a trace's own timing", (axis) => {
  const { options } = read(`--sweep-${axis} 1,2 --dataset-name timed_trace --dataset-path trace.jsonl`);
  expect(options.workload.ownTiming).toBe(false);
});
