import { expect, test } from 'vitest';
import { readSweepFlags } from '../../flags/sweep.js';
import { sizeAt } from './options.js';

const EMBEDDINGS = '--backend openai-embeddings --random-batch-size 16';

test.each([
  ['--num-prompts 6', 16, '16 requests'],
  ['--multi-turn', 40, '40 conversations'],
  [EMBEDDINGS, 640, '40 requests'],
  [`${EMBEDDINGS} --num-prompts 100`, 256, '16 requests'],
  [`${EMBEDDINGS} --num-prompts 1000`, 1000, '63 requests'],
  ['--backend vllm-rerank --dataset-name random-rerank --no-reranker --random-batch-size 5', 161, '40 requests'],
])('a concurrency of 8 is held with %s', (flags, numPrompts, count) => {
  expect(sizeAt(8, readSweepFlags(`--sweep-max-concurrency 8 ${flags}`.split(' '), {}), [])).toEqual({
    numPrompts,
    count,
  });
});

test('a point never plans more requests than a run may have', () => {
  const flags = readSweepFlags('--sweep-request-rate 100000 --goodput ttft:60000'.split(' '), {});
  expect(sizeAt(100_000, flags, []).numPrompts).toBe(5_000_000);
});
