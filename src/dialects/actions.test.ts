import { expect, test } from 'vitest';
import { actionOf, smallerStepsOf, spell } from './actions.js';
import { dialectOf } from './index.js';

test('a setting is spelled as its server takes it, and as vLLM does when the server is unknown', () => {
  expect(spell(actionOf({ kind: 'sglang' }, 'running', 8))).toBe('--max-running-requests 8');
  expect(spell(actionOf({ kind: 'ollama' }, 'running', 8))).toBe('OLLAMA_NUM_PARALLEL=8');
  expect(spell(actionOf({ kind: 'ollama' }, 'context'))).toBe('OLLAMA_CONTEXT_LENGTH');
  expect(actionOf({}, 'context', 2644)).toEqual({ on: 'server', setting: '--max-model-len', value: 2644 });
});

test('a server gets no action for a setting that it lacks', () => {
  expect(actionOf({ kind: 'llama.cpp' }, 'apiProcesses', 4)).toBeUndefined();
});

test('a value stays within what the server accepts', () => {
  expect(actionOf({ kind: 'llama.cpp' }, 'running', 512).value).toBe(256);
  expect(actionOf({ kind: 'vllm', maxNumSeqs: 1024 }, 'batchTokens', 512)?.value).toBe(1024);
  expect(actionOf({ kind: 'sglang', maxNumSeqs: 1024 }, 'stepTokens', 512)?.value).toBe(512);
});

test.each([
  [{ kind: 'vllm', maxNumSeqs: 1024 }, '--long-prefill-token-threshold 512'],
  [{ kind: 'vllm', maxModelLen: 400 }, '--long-prefill-token-threshold 400'],
  [{}, '--long-prefill-token-threshold 512'],
  [{ kind: 'sglang' }, '--chunked-prefill-size 512 --enable-mixed-chunk'],
  [{ kind: 'llama.cpp', maxNumSeqs: 4 }, '--batch-size 128'],
  [{ kind: 'llama.cpp', maxNumSeqs: 200 }, '--batch-size 200'],
  [{ kind: 'tgi' }, ''],
  [{ kind: 'tensorrt-llm' }, ''],
  [{ kind: 'ollama' }, ''],
] as const)('smaller steps leave %j able to start, with all its slots', (server, flags) => {
  expect(spell(...smallerStepsOf(server))).toBe(flags);
});

test('switches and request fields can be pasted', () => {
  const { embed, noPrefixCache } = dialectOf({ kind: 'llama.cpp' }).remedies;
  expect(spell(...(embed ?? []))).toBe('--embeddings --pooling mean');
  expect(spell(...(noPrefixCache ?? []))).toBe(`--extra-body '{"cache_prompt": false}'`);
});
