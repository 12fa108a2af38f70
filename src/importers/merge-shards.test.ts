import { expect, test } from 'vitest';
import { analyse } from '../analysis/analyse.js';
import { sendDelaysOf } from '../analysis/send-delays.js';
import { shardSetupOf } from '../bench/share.js';
import { plannedIndexes } from '../record/share.js';
import { worded } from '../report/words/worded.js';
import { mergeShards } from './merge-shards.js';

const START_MS = 1_900_000_000_000;

/** One of three shards of 30 requests, with one slot. It was launched `index` seconds after the first. */
function shard(index, { lateMs = 0, skewMs = 0, takesMs = 200, whole = {}, more = {} } = {}) {
  const serverClock = { lowMs: -skewMs - 100, highMs: -skewMs + 1100 };
  const epochMs = START_MS - 5000 + 1000 * index + skewMs;
  const asked = { epochMs, planned: 30, maxConcurrency: 3, requestRate: null, requestIdPrefix: 'r', ...whole };
  const setup = shardSetupOf(asked, { index, count: 3 }, { plan: 'abc', serverClock, ...more });
  const dueMs = 5000 - 1000 * index + lateMs;
  const requests = [...plannedIndexes(setup)].map((at, i) => {
    const startMs = dueMs + i * takesMs;
    const times = { dueMs, startMs, firstTokenMs: startMs + 10 + at, endMs: startMs + takesMs };
    return { id: `r${at}`, phase: 'measured', index: at, status: 200, done: true, ...times };
  });
  const end = { startMs: dueMs, endMs: requests.at(-1).endMs };
  const samples = [end.startMs, end.endMs].map((atMs, i) => ({ atMs, counters: { generationTokens: 30 * i } }));
  return { name: `s${index}`, run: { setup, server: {}, requests, samples, end } };
}
const merged = (...records) => worded(analyse(mergeShards(records)));
const findingOf = ({ findings }) => findings.find(({ cause }) => cause === 'shards-out-of-step');

test('shards in step give the figures of one run, one set of samples, and no alarm', () => {
  const analysis = merged(shard(2), shard(0), shard(1));
  expect(analysis.counts).toEqual({ planned: 30, succeeded: 30, failed: 0, unfinished: 0 });
  expect(analysis.metrics).toMatchObject({ duration: 2, median_ttft_ms: 24.5 });
  expect(analysis.metrics.p99_ttft_ms).toBeCloseTo(10 + 0.99 * 29);
  expect(analysis.run.setup.maxConcurrency).toBe(3);
  expect(analysis.run.samples).toHaveLength(2);
  expect([findingOf(analysis), analysis.notes]).toEqual([undefined, []]);
});

test("a missing shard's requests are unfinished", () => {
  const analysis = merged(shard(0), shard(2));
  expect(analysis.counts).toEqual({ planned: 30, succeeded: 20, failed: 0, unfinished: 10 });
  expect(analysis.measured[4]).toMatchObject({ id: 'r4', index: 4 });
  expect(findingOf(analysis).evidence[0]).toContain('shard 1 is missing');
  expect(analysis.trust.throughput.verdict).toBe('caution');
});

test('a killed shard plans only its own requests, alone and merged', () => {
  const killed = shard(1);
  killed.run = { ...killed.run, requests: killed.run.requests.slice(0, 8), end: undefined };
  expect(analyse(killed.run).measured.map(({ index }) => index)).toEqual([1, 4, 7, 10, 13, 16, 19, 22, 25, 28]);
  expect(merged(shard(0), killed, shard(2)).counts).toMatchObject({ planned: 30, unfinished: 2 });
});

test('a paced run of a set duration knows what a missing shard had due', () => {
  const whole = { durationMs: 2000 };
  expect(merged(shard(0, { whole }), shard(1, { whole })).counts).toMatchObject({ planned: 30, unfinished: 10 });
});

test('a late start is a finding, and a skewed clock is corrected and named', () => {
  expect(findingOf(merged(shard(0), shard(1, { lateMs: 1500 }), shard(2))).evidence[0]).toMatch(/shard 1 was late/);
  const skewed = merged(shard(0, { skewMs: 60_000 }), shard(1), shard(2));
  expect(skewed.metrics.duration).toBe(2);
  expect(skewed.notes).toMatchObject([{ id: 'clock-skew', text: expect.stringMatching(/shard 0 is about .* ahead/) }]);
});

test("a wait for a shard's own slot is not the client's lateness", () => {
  const { measured, run } = merged(shard(0), shard(1, { takesMs: 900 }), shard(2));
  expect(Math.max(...sendDelaysOf(measured, run.setup).lateMs)).toBe(0);
});

test('the advice for a full client rests on the busiest shard, and every lost thread counts', () => {
  const [idle, full] = [0.1, 0.97].map((busy) => ({ busy, meanLagMs: 1, p99LagMs: 2 }));
  const records = [shard(0), shard(1), shard(2)];
  const pauses = [{ atMs: 5000, durationMs: 60 }];
  records[0].run.end.client = { ...idle, pauses, cores: 8, threads: [idle, idle, idle], lostThreads: 1 };
  records[1].run.end.client = { ...full, pauses: [], cores: 8, threads: [full, idle, idle], lostThreads: 2 };
  const { run, findings } = merged(...records);
  expect(run.end.client).toMatchObject({ pauses, lostThreads: 3 });
  const { evidence, fix } = findings.find(({ cause }) => cause === 'client-bottleneck');
  expect(evidence[0]).toContain('main thread was 97% busy');
  expect(fix).toContain('more workers cannot relieve');
});

test.each([
  [shard(0), /both shard 0\/3/],
  [shard(1, { more: { plan: 'xyz' } }), /plans differ/],
  [shard(1, { more: { count: 2 } }), /of 3 and of 2 shards/],
  [shard(1, { whole: { startAtMs: START_MS } }), /--start-at differs/],
])('a repeated or foreign shard is refused: %#', (other, message) => {
  expect(() => mergeShards([shard(0), other])).toThrow(message);
});
