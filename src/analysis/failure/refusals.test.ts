import { expect, test } from 'vitest';
import { worded } from '../../report/words/worded.js';
import { analyse } from '../analyse.js';

/** One refusal of a prompt of 50 tokens, beside one success of `goodTokens`. */
function findingOf(status, message, { server = {}, goodTokens = 10 } = {}) {
  const errorBody = message && JSON.stringify({ error: { message } });
  const requests = [
    { startMs: 0, endMs: 5, status, errorBody, promptTokens: 50 },
    { startMs: 10, firstTokenMs: 20, endMs: 90, status: 200, done: true, promptTokens: goodTokens },
  ].map((one, index) => ({ id: `r${index}`, phase: 'measured', index, ...one }));
  return worded(analyse({ setup: { planned: 2 }, server, requests })).findings.find(({ kind }) => kind === 'failure');
}

test.each([
  [500, 'image input is not supported - hint: provide the mmproj', 'invalid-request', '(--mmproj FILE)'],
  [400, 'At most 1 image(s) may be provided in one prompt.', 'invalid-request', 'raise --limit-mm-per-prompt'],
  [
    500,
    'input (600 tokens) is too large to process. increase the physical batch size',
    'context-length-exceeded',
    'serve with --ubatch-size 600 --batch-size 600 or more',
  ],
])("an error of one server gets that server's flags, though its kind is hidden (%#)", (status, words, cause, fix) => {
  expect(findingOf(status, words)).toMatchObject({ cause, confidence: 'confirmed', fix: expect.stringContaining(fix) });
});

test.each([
  ['vllm', true],
  ['llama.cpp', true],
  ['ollama', false],
  ['tgi', false],
])('--chat-template is advised only where it exists: %s', (kind, hasFlag) => {
  expect(findingOf(400, 'no chat template', { server: { kind } }).fix.includes('--chat-template')).toBe(hasFlag);
});

test.each([
  [400, 60, true],
  [413, 10, false],
  [415, 10, false],
])('a bare %i cites longer successes only where there are some', (status, goodTokens, cites) => {
  const { cause, evidence } = findingOf(status, undefined, { goodTokens });
  expect(cause).toBe('invalid-request');
  expect(evidence.join().includes('Longer prompts succeeded')).toBe(cites);
});
