// Each bound, with a case on either side of it.
import { expect, test } from 'vitest';
import { batchingRun } from '../../../test/support/batching-run.js';
import { syntheticRun } from '../../../test/support/synthetic-run.js';
import { seededRandom } from '../../random/random.js';
import { analyse } from '../analyse.js';

const many = (count, shape = (_i) => ({})) => Array.from({ length: count }, (_, i) => shape(i));
const named = (run) =>
  analyse(run).findings.flatMap(({ kind, cause, confidence }) => (kind === 'slow' ? `${cause} ${confidence}` : []));
const apart = (shapes) => syntheticRun(shapes, { everyMs: 30_000 });
const lagging = (run, p99LagMs) => ({
  ...run,
  end: { startMs: 0, endMs: 1e6, client: { busy: 0.1, meanLagMs: 1, p99LagMs, pauses: [] } },
});

test.each([
  [100, 'likely'],
  [1000, 'possible'],
])(
  'a late first of identical prompts of %i tokens is a %s cold start, since the cache may be all',
  (input, confidence) => {
    expect(named(apart(many(6, (i) => ({ promptHash: 1, input, waitMs: i === 0 ? 4000 : 0 }))))).toEqual([
      `cold-start ${confidence}`,
    ]);
  },
);

test.each([
  [2, 3000, ['engine-hang possible']],
  [3, 3000, ['engine-hang likely']],
  [3, 650, ['stream-stall possible']],
])('%i streams that stop for %i ms', (count, forMs, expected) => {
  expect(
    named(
      syntheticRun(
        many(count, () => ({ output: 50, silences: [[500, forMs]] })),
        { everyMs: 0 },
      ),
    ),
  ).toEqual(expected);
});

test.each([
  [20, 950, ['stream-stall likely']],
  [40, 1200, ['stream-stall possible']],
  [40, 6000, ['stream-stall likely']],
  [100, 1200, []],
  [1000, 3000, ['stream-stall possible']],
])("under a client's lag of %i ms, a stall of %i ms", (lagMs, forMs, expected) => {
  expect(named(lagging(apart(many(9, (i) => ({ silences: i === 4 ? [[120_500, forMs]] : [] }))), lagMs))).toEqual(
    expected,
  );
});

test.each([
  [300, 'possible'],
  [1000, 'confirmed'],
])("in another tool's file, a loop of %i tokens among answers of 200 is %s", (output, confidence) => {
  const loop = { output, text: 'The image shows a door. '.repeat(output / 5), finishReason: 'length' };
  const shapes = many(9, (i) => ({ output: 200, imported: { succeeded: true }, ...(i === 4 && loop) }));
  expect(named(apart(shapes))).toEqual([`runaway-generation ${confidence}`]);
});

test('of many that held the slots, 16 are named', () => {
  const { slow } = analyse(batchingRun({ count: 120, slots: 40, input: () => 20, output: () => 100 }).run);
  expect(slow.at(-1).delayedBy.length).toBeGreaterThanOrEqual(16);
  expect(slow.at(-1).delayedBy.length).toBeLessThanOrEqual(17);
});

test('in a long, noisy run a few quick requests in a row do not hide a slowdown', () => {
  const random = seededRandom(1);
  const shapes = many(900, (i) => ({
    output: 5,
    paceMs: (i >= 100 && i < 105 ? 8 : i < 700 ? 20 : 40) * (0.9 + 0.2 * random()),
  }));
  const [finding] = analyse(syntheticRun(shapes)).findings;
  expect([finding.cause, finding.requests[0].index]).toEqual(['server-degrading', 700]);
});

test('five requests carry no fit, so two slow ones are not put down to their context', () => {
  const run = apart(many(5, (i) => (i >= 3 ? { input: 1500, paceMs: 60 } : {})));
  expect(named(run)).toEqual(['slow-decode possible']);
});

test('prompts that met the prefix cache unseen do not make the others late', () => {
  const shapes = many(100, (i) => ({ input: 2000, output: 10, waitMs: i % 20 === 7 ? 0 : 2500 }));
  expect(named(apart(shapes))).toEqual([]);
});

test('a first token may be stamped a little before the end that let it in', () => {
  const { run } = batchingRun({ count: 24, slots: 2, stepMs: 4, promptTokenMs: 0, output: () => 250 });
  const early = run.requests.map((one) =>
    one.index < 2 ? one : { ...one, firstTokenMs: one.firstTokenMs - 15 * (one.index >> 1) },
  );
  expect(named({ ...run, requests: early })).toEqual(['queue-overload possible']);
});

test.each([
  [6, 400, false],
  [30, 100, true],
  [30, 10, false],
])('%i requests %i ms apart whose waits grow are a backlog: %s', (count, everyMs, expected) => {
  const run = syntheticRun(
    many(count, (i) => ({ waitMs: 450 * i })),
    { everyMs },
  );
  expect(analyse(run).ledger.books[0].backlogs.length > 0).toBe(expected);
});

test('two identical requests are no peers for a third that is still running', () => {
  const twins = (count) => [
    ...many(count, () => ({ promptHash: 1 })),
    { promptHash: 1, output: 900, endMs: undefined, finishReason: undefined },
  ];
  const slowOf = (count) =>
    analyse({ ...apart(twins(count)), setup: { watched: true } }).slow.map(({ cause }) => cause);
  expect([slowOf(1), slowOf(2)]).toEqual([[], ['long-output']]);
});

test('of two identical requests, neither is the measure of the other', () => {
  const run = apart([100, 900].map((output) => ({ promptHash: 1, output })));
  expect(named({ ...run, setup: { watched: true } })).toEqual([]);
});

test('among answers of one length, twice that is not long', () => {
  const withOne = (output) => named(apart(many(30, (i) => ({ output: i === 9 ? output : 200, promptHash: 1 }))));
  expect([withOne(400), withOne(600)]).toEqual([[], ['long-output likely']]);
});

test.each([
  [27, []],
  [38, ['slow-decode likely']],
])('a sudden crowd at %i ms a token, against 20', (paceMs, expected) => {
  const shapes = many(30, (i) => ({ output: 300, ...(i < 20 ? { startMs: i * 7000 } : { startMs: 150_000, paceMs }) }));
  expect(named(syntheticRun(shapes))).toEqual(expected);
});

test.each([
  [300, 'kv-cache-pressure possible'],
  [1500, 'stream-stall likely'],
])('the newest streams pause, and resume %i ms after another ends', (afterMs, expected) => {
  const shapes = many(4, (i) => ({ output: i === 0 ? 250 : 500, silences: i >= 2 ? [[1000, 4000 + afterMs]] : [] }));
  expect(named(syntheticRun(shapes, { everyMs: 100 }))).toEqual([expected]);
});

test('prompts of several times the median that each cost little are ordinary batching', () => {
  const input = (i) => (i % 4 === 1 ? 2000 : 100);
  const { run } = batchingRun({ count: 80, concurrency: 16, input, output: (i) => 100 + 7 * (i % 11) });
  expect(named(run)).not.toContainEqual(expect.stringContaining('prefill-interference'));
});

test.each([
  [4500, []],
  [9000, ['undetermined possible']],
])('a request with no answer after %i ms, where its peers took 2 s', (afterMs, expected) => {
  const open = { firstTokenMs: undefined, gapsMs: undefined, endMs: undefined, finishReason: undefined };
  const run = apart(many(5, (i) => ({ promptHash: 1, ...(i === 4 && open) })));
  expect(named({ ...run, setup: { watched: true }, end: { startMs: 0, endMs: 120_000 + afterMs } })).toEqual(expected);
});

test.each([
  [20, 300, false],
  [20, 1000, true],
  [300, 1000, false],
])('at %i ms a step, %i ms outside queue and prefill is the front end: %s', (paceMs, waitMs, expected) => {
  const run = apart(many(6, () => ({ paceMs, waitMs, output: 5, serverTimings: { queueMs: 0, prefillMs: 40 } })));
  const { delays } = analyse(run).ledger.timeOf(run.requests[3]);
  expect(delays.some(({ holder }) => holder === 'front')).toBe(expected);
});

test.each([
  [2, 'undetermined possible'],
  [8, 'queue-overload confirmed'],
])('a wait during which %i readings show a queue for prefill', (readings, expected) => {
  const run = apart(many(6, (i) => ({ waitMs: i === 3 ? 3000 : 0 })));
  const everyMs = 3000 / readings;
  const samples = many(readings + 4, (i) => {
    const isWaiting = i >= 2 && i < readings + 2;
    return {
      atMs: 90_000 + (i - 1.5) * everyMs,
      running: isWaiting ? 2 + (i % 2) : 9,
      waiting: Number(isWaiting),
      kvUsage: 0.1,
    };
  });
  expect(named({ ...run, samples })).toContain(expected);
});
