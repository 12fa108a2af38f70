import { describe, expect, it } from 'vitest';
import { FLAGS, lanesOf, PHASES } from './lanes.js';
import { marksOf } from './marks.js';

const STREAM = { startMs: 1000, firstTokenMs: 1100, gapsMs: new Float32Array(10).fill(20) };
const ENDED = { ...STREAM, endMs: 1300, finishReason: 'stop' };

function laneOf(fields, { nowMs = undefined, setup = {}, slow = undefined } = {}) {
  const request = { id: 'a', phase: 'measured', index: 0, ...fields };
  const { startMs, spans, flags } = lanesOf(
    { measured: [request], slow: slow ? [{ request, ...slow }] : [], run: { setup } },
    nowMs,
  );
  const phases = spans[0].map((value, i) => (i % 2 ? value : PHASES[value])).join(' ');
  return { startMs: startMs[0], phases, flags: flags[0] };
}

describe('lanesOf', () => {
  it('shows the wait for a slot only where the plan had a rate', () => {
    const late = { ...ENDED, dueMs: 400 };
    expect(laneOf(late)).toEqual({ startMs: 1000, phases: 'prefill 100 decode 200', flags: 0 });
    expect(laneOf(late, { setup: { requestRate: 5 } })).toMatchObject({
      startMs: 400,
      phases: 'client-wait 600 prefill 100 decode 200',
    });
  });

  it("splits the wait by the server's timings", () => {
    expect(laneOf({ ...ENDED, serverTimings: { queueMs: 70 } }).phases).toBe('queue 70 prefill 30 decode 200');
  });

  it("places a slow request's stall", () => {
    const slow = { excessMs: { queue: 0 }, stalls: [{ fromMs: 1140, toMs: 1240 }] };
    expect(laneOf(ENDED, { slow })).toMatchObject({
      phases: 'prefill 100 decode 40 stall 100 decode 60',
      flags: FLAGS.slow,
    });
  });

  it('grows while the request runs, and flags a loop before it ends', () => {
    expect(laneOf({ startMs: 1000 }, { nowMs: 1050 })).toMatchObject({ phases: 'silent 50', flags: FLAGS.running });
    expect(laneOf({ ...STREAM, loop: { startToken: 4 } }, { nowMs: 1310 })).toMatchObject({
      phases: 'prefill 100 decode 80 loop 130',
      flags: FLAGS.running + FLAGS.loop,
    });
    expect(laneOf(STREAM, { nowMs: 9300 }).phases).toBe('prefill 100 decode 200 stall 8000');
  });

  it('keeps what a failed request delivered', () => {
    expect(laneOf({ ...STREAM, endMs: 2000, transportError: { kind: 'closed' } })).toMatchObject({
      phases: 'prefill 100 decode 200 failed 700',
      flags: FLAGS.failed,
    });
  });

  it('guesses no phases for an answer that came whole, and no time for a request never sent', () => {
    expect(laneOf({ ...ENDED, firstTokenMs: 1300, gapsMs: undefined, unstreamed: true }).phases).toBe('whole 300');
    expect(laneOf({})).toEqual({ startMs: null, phases: '', flags: 0 });
  });
});

it('marks a failure where it broke, slowness where it began, and no bias', () => {
  const requests = [{ startMs: 50, endMs: 60 }, { startMs: 10, endMs: 90 }, {}];
  const findings = ['bias', 'failure', 'slow'].map((kind) => ({ kind, cause: kind, requests }));
  expect(marksOf({ findings }).map(({ finding, atMs }) => [finding, atMs])).toEqual([
    [1, 60],
    [2, 10],
  ]);
});
