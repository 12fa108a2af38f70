import { expect, test } from 'vitest';
import type { RequestRecord } from '../record/request.js';
import { chooseRechecks } from './choose-rechecks.js';
import { recheckOf } from './recheck.js';

const request: RequestRecord = {
  id: 'a',
  phase: 'measured',
  index: 0,
  startMs: 0,
  firstTokenMs: 1,
  endMs: 1000,
  done: true,
};
const stopped = { done: undefined, transportError: { kind: 'stopped', message: '' } } as const;

test.each<[Partial<RequestRecord>, object, string | undefined]>([
  [{ endMs: 900 }, {}, 'slow-alone'],
  [{ endMs: 250 }, {}, 'passes-alone'],
  [{ endMs: 1000 }, { client_wait: 800 }, 'passes-alone'],
  [{ endMs: 900, ...stopped }, {}, 'slow-alone'],
  [{ endMs: 250, ...stopped }, {}, undefined],
  [{ endMs: 250, usage: { cachedTokens: 500 } }, { prefill: 800 }, undefined],
  [{ endMs: 250, usage: { cachedTokens: 0 } }, { prefill: 800 }, 'passes-alone'],
  [{ status: 500, errorBody: '' }, {}, 'fails-alone'],
  [{ status: 429, errorBody: '' }, {}, undefined],
])('a request that lost 800 of its 1,000 ms, resent as %j with %j: %s', (alone, excessMs, verdict) => {
  const run = { setup: {}, server: {}, requests: [request, { ...request, phase: 'recheck' as const, ...alone }] };
  expect(
    recheckOf(
      { run, slow: [{ request, extraMs: 800, excessMs: { prefill: 0, client_wait: 0, ...excessMs } }] },
      request,
    ),
  ).toBe(verdict);
});

test('the sample is bounded, covers a rare cause, and leaves out what the server has explained', () => {
  const requests = Array.from({ length: 200 }, (_, index): RequestRecord => {
    const failed = { id: `${index}`, phase: 'measured', index, startMs: index, endMs: index + 1 } as const;
    if (index === 77) return { ...failed, status: 200, done: true };
    return { ...failed, status: index % 2 ? 500 : 429, errorBody: '{"error":"no"}' };
  });
  const chosen = chooseRechecks(
    { setup: {}, server: {}, requests, end: { startMs: 0, endMs: 200, serverAlive: true } },
    'auto',
  );
  expect(chosen.map(({ status }) => status)).toEqual([500, 200, ...Array(14).fill(500)]);
});
