import { expect, test } from 'vitest';
import type { Setup } from '../record/run.js';
import { createGuard, type Memory } from './memory.js';

const MB = 2 ** 20;
const ROOMY = { used: 100 * MB, limit: 4096 * MB };

/** How many requests end before the guard stops the run, and what it says. */
function stopOf(setup: Setup, memory: Partial<Memory>, status = 200): [number, string] | undefined {
  let said = '';
  const read = () => ({ heap: ROOMY, machine: ROOMY, ...memory });
  const guard = createGuard([{ setup, server: {}, requests: [] }], (line) => (said = line), {
    maxRequests: 50_000,
    read,
  });
  for (let index = 0; index < 50_000; index++) {
    const answer = status === 200 ? { firstTokenMs: 1, done: true } : { errorBody: 'no' };
    if (guard({ id: '', phase: 'measured', index, endMs: 100 * index, status, ...answer })) return [index + 1, said];
  }
  return undefined;
}

test('a run with room is left alone, up to the most requests that a plan may have', () => {
  expect(stopOf({ planned: 50_000 }, {})).toBeUndefined();
});

test('a run of a set duration stops at the most requests', () => {
  expect(stopOf({ durationMs: 1e9 }, {})).toEqual([
    50_000,
    'Stopped after 50,000 requests, since that is the most that a run may have.',
  ]);
});

test('room is left for the report, and more of it for failures', () => {
  const tight = { used: 70 * MB, limit: 100 * MB };
  const [ended, said] = stopOf({ durationMs: 1e9 }, { heap: tight });
  expect(said).toContain("Node's heap of 100 MB is nearly full");
  expect(ended).toBeGreaterThan(10_000);
  expect(stopOf({ durationMs: 1e9 }, { heap: tight }, 500)[0]).toBeLessThan(ended / 2);
  expect(stopOf({ durationMs: 1e9 }, { machine: tight })).toEqual([
    ended,
    expect.stringContaining("machine's memory of 100 MB"),
  ]);
});
