import { expect, test } from 'vitest';
import { syntheticRun } from '../../test/support/synthetic-run.js';
import { analyse } from '../analysis/analyse.js';
import { makeDigest } from '../record/digest.js';
import { pageOf } from './page.js';
import { curveOf } from './page-curve.js';
import { STATES } from './page-types.js';

test('a page of too many requests lists a sample that keeps a rare cause, and counts them all', () => {
  const refused = (status: number) => ({ status, errorBody: 'no', firstTokenMs: undefined, gapsMs: undefined });
  const shapes = Array.from({ length: 2000 }, (_, i) => ({
    output: 10,
    ...(i === 777 ? refused(401) : i % 2 === 0 && refused(429)),
  }));
  const [run] = pageOf([analyse(syntheticRun(shapes))], { maxRows: 400 }).runs;
  const { index, state, status } = run.requests;
  expect([index.length, run.lanes.spans.length, run.curves.length]).toEqual([100, 100, 100]);
  expect(index).toEqual(index.toSorted((a, b) => a - b));
  expect(state.filter((one) => STATES[one] === 'succeeded')).toHaveLength(40);
  const { rows } = run.findings.find(({ cause }) => cause === 'auth-rejected');
  expect(rows.map((row) => [index[row], status[row]])).toEqual([[777, 401]]);
  expect(run.verdict.text).toContain('1,001 of 2,000 requests failed');
  expect(run.omitted[0]).toContain('100 of 2,000 requests');
});

test('a stream whose gaps are gone is drawn with its pause, its length and its events', () => {
  const gapsMs = Float32Array.from({ length: 100 }, (_, i) => (i === 30 ? 2000 : 10));
  const digest = makeDigest({ id: '', phase: 'measured', index: 0, gapsMs });
  expect(curveOf({ digest }, 4)).toEqual([300, 30, 2000, 1, 690, 69]);
});
