import { expect, test } from 'vitest';
import { headlineOf, remarksOf, tableOf } from '../../report/sweep-words.js';
import { wordedLimiter } from '../../report/words/limiter.js';
import { analyse } from '../analyse.js';
import { allowedMisses, isPlainlyOverloaded } from './point.js';
import { requestsFor } from './size.js';
import { sweepOf } from './sweep.js';

/** Evenly spaced requests at a server with some slots, of which each request holds one for `holdMs`. */
function atRate(rate, { planned = 100, slots = 4, holdMs = 200, ttft = 500, loads = undefined, failing = 0 } = {}) {
  const freeMs = Array(slots).fill(0);
  const requests = Array.from({ length: planned }, (_, index) => {
    const dueMs = (1000 * index) / rate;
    const sent = { id: `r${index}`, phase: 'measured', index, dueMs, startMs: dueMs };
    if (index < failing) return { ...sent, status: 500, errorBody: 'Internal Server Error', endMs: dueMs + 1 };
    const beganMs = Math.max(dueMs, freeMs[index % slots]);
    freeMs[index % slots] = beganMs + holdMs;
    const gapsMs = new Float32Array(9).fill(holdMs / 10);
    const times = { firstTokenMs: beganMs + holdMs / 10, gapsMs, endMs: beganMs + holdMs };
    return { ...sent, ...times, status: 200, finishReason: 'length' };
  });
  const sweep = { id: 'a', axis: 'rate', attainment: 0.99, loads };
  const setup = { planned, requestRate: rate, goodputMs: { ttft }, sweep };
  return analyse({ setup, server: {}, requests, end: { startMs: 0, endMs: Math.max(...freeMs) } });
}

const pointAt = (rate, server?) => sweepOf([atRate(rate, server)]).points[0];

function search(server) {
  const analyses = [];
  let sweep;
  for (let rate = 8; rate !== undefined; rate = sweep.next) {
    const planned = requestsFor('rate', rate, undefined, { ttft: server.ttft ?? 500 }, sweep?.points ?? []);
    analyses.push(atRate(rate, { ...server, planned }));
    sweep = sweepOf(analyses);
  }
  return sweep;
}

test.each([
  [4, 200, 500],
  [1, 3000, 2000],
  [64, 10_000, 2000],
  [2, 400, 60_000],
])('finds the rate of %i slots held for %i ms, with ttft:%i', (slots, holdMs, ttft) => {
  const { status, capacity, points } = search({ slots, holdMs, ttft });
  expect(status).toBe('found');
  expect(points.length).toBeLessThanOrEqual(12);
  expect(Math.abs(capacity.load / ((1000 * slots) / holdMs) - 1)).toBeLessThan(0.05);
});

test('a rate does not pass because it ended before its queue reached the limit', () => {
  expect(pointAt(22, { ttft: 5000 })).toMatchObject({ attainment: 1, verdict: 'queue-growing', passed: false });
  expect(pointAt(19, { ttft: 5000 }).verdict).toBe('met');
  expect(pointAt(500, { slots: 128, ttft: 5000 })).toMatchObject({ verdict: 'too-short', passed: undefined });
});

test('names prefill when prompts fill the wait, and not when a first token is cheap', () => {
  function limiterWith(prefillMs) {
    const requests = Array.from({ length: 8 }, (_, index) => {
      const firstTokenMs = prefillMs + 400 * index;
      const times = { startMs: 0, firstTokenMs, gapsMs: new Float32Array(300).fill(15), endMs: firstTokenMs + 4500 };
      return { id: `r${index}`, phase: 'measured', index, promptTokens: 400, finishReason: 'length', ...times };
    });
    const sweep = { id: 'a', axis: 'concurrency', attainment: 0.99, loads: [8] };
    const setup = { planned: 8, maxConcurrency: 8, goodputMs: { ttft: 1000 }, sweep };
    return sweepOf([analyse({ setup, server: {}, requests, end: { startMs: 0, endMs: 8000 } })]).limiter.resource;
  }
  expect(limiterWith(400)).toBe('prefill');
  expect(limiterWith(20)).toBe('undetermined');
});

test('a failure is a miss', () => {
  expect(pointAt(5, { failing: 1 })).toMatchObject({ attainment: 0.99, verdict: 'met' });
  const { points, limiter } = sweepOf([atRate(5, { failing: 2 })]);
  expect(points[0]).toMatchObject({ attainment: 0.98, verdict: 'missed' });
  expect(limiter).toMatchObject({ resource: 'failures', cause: 'server-error' });
});

test('a limit that lone requests break is named, and ends the search', () => {
  const sweep = search({ ttft: 5 });
  expect(sweep).toMatchObject({ status: 'unmeetable', capacity: undefined, cutShort: undefined });
  expect(sweep.points).toHaveLength(2);
  expect(remarksOf(sweep).join()).toContain('ttft:5 is too tight: this load needs 20 ms');
});

test('a list with no failing load gives only a lower bound', () => {
  const sweep = sweepOf([2, 4].map((rate) => atRate(rate, { loads: [2, 4] })));
  expect(headlineOf(sweep)).toMatch(/^Capacity: at least 4 req\/s/);
  expect(remarksOf(sweep).join()).toContain('No upper bound');
});

test('only a point that is lost, and not narrowly, is stopped', () => {
  expect(allowedMisses(10, 0.9)).toBe(1);
  expect(isPlainlyOverloaded(20, 30, 100, 0.9)).toBe(true);
  expect(isPlainlyOverloaded(20, 30, 1000, 0.9)).toBe(false);
  expect(isPlainlyOverloaded(11, 90, 100, 0.9)).toBe(false);
});

test('--num-prompts is raised only when it cannot hold the load', () => {
  expect(requestsFor('concurrency', 4, 10, undefined, [])).toBe(10);
  expect(requestsFor('concurrency', 64, 10, undefined, [])).toBe(128);
  expect(requestsFor('rate', 50, 10, undefined, [])).toBe(10);
  expect(requestsFor('rate', 50, 10, { ttft: 500 }, [])).toBe(250);
});

test('a point that was stopped before any request ended shows no figures', () => {
  const run = { ...atRate(8).run, requests: [], end: { startMs: 0, endMs: 50, stopped: 'interrupted' } };
  const { cells } = tableOf(sweepOf([analyse(run)])).rows[0];
  expect(cells.slice(1)).toEqual(['0/100', '-', '-', '-', '-', '-', '-', 'unfinished']);
});

/** Of 32 planned requests, the first `ended` run in batches of `load`, with the gaps that `gapMs` gives. */
function inBatches(load, ended, gapMs, ttftMs = 20) {
  let endMs = 0;
  const requests = Array.from({ length: ended }, (_, index) => {
    const gapsMs = Float32Array.from({ length: 9 }, (_, gap) => gapMs(index, gap));
    const startMs = 3000 * Math.floor(index / load);
    endMs = gapsMs.reduce((totalMs, ms) => totalMs + ms, startMs + ttftMs);
    const times = { startMs, firstTokenMs: startMs + ttftMs, gapsMs, endMs };
    return { id: `r${index}`, phase: 'measured', index, status: 200, finishReason: 'length', ...times };
  });
  const sweep = { id: 'a', axis: 'concurrency', attainment: 0.99, loads: [1, 2] };
  const setup = { planned: 32, maxConcurrency: load, goodputMs: { ttft: 100, tpot: 50 }, sweep };
  const end = { startMs: 0, endMs, stopped: ended < 32 ? 'overloaded' : undefined };
  return analyse({ setup, server: {}, requests, end });
}

test('a point that was stopped early tells the requests that were not run from failures', () => {
  const sweep = sweepOf([inBatches(1, 32, () => 40), inBatches(2, 14, (index) => (index < 6 ? 48 : 60))]);
  expect(sweep.points[1]).toMatchObject({ verdict: 'overloaded', attainment: 6 / 32 });
  expect(tableOf(sweep).rows[1].cells.at(-1)).toBe('missed, 18 not run');
  expect(remarksOf(sweep).join()).toMatch(/did not fail.*6 of 14 at concurrency 2 met the limits/);
});

test('names decode when only TPOT breaks and every step is slower, and not for a pause or a late first token', () => {
  const limiterWith = (gapMs, ttftMs?) =>
    sweepOf([inBatches(1, 32, () => 40), inBatches(2, 14, gapMs, ttftMs)]).limiter;
  const limiter = limiterWith(() => 60);
  expect(limiter).toMatchObject({ resource: 'decode', confidence: 'likely' });
  expect(wordedLimiter(limiter).evidence.join()).toMatch(
    /from 40 ms to 60 ms as the batch grew from 1 to 2.*Throughput still rose/,
  );
  expect(limiterWith((_, gap) => (gap === 4 ? 160 : 42)).resource).toBe('undetermined');
  expect(limiterWith(() => 60, 150).resource).toBe('undetermined');
});
