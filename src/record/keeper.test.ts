import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { syntheticRun } from '../../test/support/synthetic-run.js';
import { analyse } from '../analysis/analyse.js';
import { metricsOf } from '../analysis/metrics.js';
import { timelineOf } from '../analysis/timeline.js';
import { mergeShards } from '../importers/merge-shards.js';
import { readEvidence } from '../jobs/files/evidence.js';
import { seededRandom } from '../random/random.js';
import { reportOf } from '../report/json.js';
import { makeDigest } from './digest.js';
import { createKeeper, type Keeping } from './keeper.js';
import { roundTimes } from './precision.js';
import { readRecord } from './read.js';
import type { RequestRecord } from './request.js';
import type { Run } from './run.js';
import type { ServerSample } from './sample.js';
import { hasBuckets } from './thin-samples.js';

function kept({ setup, server, requests, samples = [] }: Run, keeping?: Keeping): Run {
  const runs: Run[] = [];
  const keep = createKeeper(runs, keeping);
  keep({ type: 'run', setup, server });
  for (const request of requests) keep({ type: 'request', request });
  for (const sample of samples) keep({ type: 'sample', sample });
  return runs[0] as Run;
}
const runOf = (parts: Partial<Run>): Run => ({ setup: {}, server: {}, requests: [], ...parts });

const time = fc.double({ min: -1e9, max: 1e12, noNaN: true });
const count = fc.oneof(fc.nat(3), fc.maxSafeNat());
const requestOf = fc.record(
  {
    id: fc.oneof(fc.string(), fc.constantFrom('0', 'r1', 'r11', 'r2')),
    phase: fc.constantFrom('measured', 'warmup'),
    index: fc.nat(11),
    promptHash: count,
    startMs: time,
    firstTokenMs: time,
    endMs: time,
    gapsMs: fc.float32Array({ min: 0, max: 4096, noNaN: true }),
    status: fc.constantFrom(200, 500),
    done: fc.boolean(),
    errorBody: fc.constantFrom('', 'stop', '{"a":"b"}'),
    headers: fc.constantFrom({ a: 'b' }, {}),
    finishReason: fc.constantFrom('', 'stop'),
    usage: fc.record({ promptTokens: count, cachedTokens: count }, { requiredKeys: [], noNullPrototype: true }),
    serverTimings: fc.record({ queueMs: time }, { requiredKeys: [], noNullPrototype: true }),
    adapter: fc.string(),
    text: fc.string(),
    fromALaterVersion: fc.nat(),
  },
  { requiredKeys: ['id', 'phase', 'index'], noNullPrototype: true },
);

test('a packed request reads and spreads as the plain one did, in an open block and in a closed one', () => {
  fc.assert(
    fc.property(fc.array(requestOf, { minLength: 1, maxLength: 6 }), (some) => {
      const requests = Array.from({ length: 1030 }, (_, i) => some[i % some.length] as RequestRecord);
      const run = kept(runOf({ requests }), { detailed: true });
      for (const at of [0, 1, 2, 3, 4, 5, 1023, 1024, 1029]) {
        const request = requests[at] as RequestRecord;
        expect({ ...run.requests[at] }).toEqual({ ...request, digest: makeDigest(request) });
      }
    }),
    { numRuns: 25 },
  );
});

test('text is dropped once it has been searched, and the request that was given keeps it', () => {
  const text = 'The image shows a sun over the sea. '.repeat(50);
  const run = syntheticRun([{ output: 450, text, reasoning: 'Hm.', body: { model: 'm' } }]);
  const [packed] = kept(run).requests;
  expect([packed.text, packed.reasoning, packed.body, run.requests[0].text]).toEqual([
    undefined,
    undefined,
    undefined,
    text,
  ]);
  expect(packed.digest).toMatchObject({ textChars: text.length, reasoningChars: 3, loop: { exact: true } });
});

test.each(readdirSync('test/samples').filter((name) => /^record.*\.jsonl$/.test(name)))(
  'packing does not change the report of %s',
  async (name) => {
    const path = `test/samples/${name}`;
    const reportOn = ({ runs }: { runs: Run[] }) => reportOf(runs.map((run) => analyse(run)));
    expect(reportOn(await readEvidence([path], { say() {} }))).toEqual(reportOn(await readRecord(path)));
  },
);

/** Gaps from a microsecond to minutes, with zeros and a few modes. */
function runWithGaps(seed: number, percentiles: number[]): Run {
  const random = seededRandom(seed);
  const modesMs = Array.from({ length: 1 + Math.floor(3 * random()) }, () => 10 ** (8 * random() - 3));
  const [spread, zeros] = [random() ** 3, random() < 0.3 ? random() : 0];
  const gapMs = () =>
    random() < zeros ? 0 : (modesMs[Math.floor(random() * modesMs.length)] as number) * 4 ** (spread * random());
  const shapes = Array.from({ length: 40 }, () => ({
    gapsMs: Float32Array.from({ length: Math.floor(random() * 100) }, gapMs),
    ...(random() < 0.1 && { finishReason: 'error' }),
  }));
  const { requests } = syntheticRun(shapes, { seed });
  return runOf({ setup: { percentiles }, requests: requests.map(roundTimes) });
}

test('ITL is exact up to the limit, and beyond it within 0.5%, with every other figure as it was', () => {
  const percents = fc.array(fc.double({ min: 0, max: 100, noNaN: true }), { maxLength: 4 });
  fc.assert(
    fc.property(fc.nat(), percents, fc.nat(99), (seed, percentiles, share) => {
      const run = runWithGaps(seed, [0, 100, ...percentiles]);
      const gaps = run.requests.reduce(
        (sum, one) => sum + (one.finishReason === 'stop' ? (one.gapsMs?.length ?? 0) : 0),
        0,
      );
      const exact = metricsOf(run);
      expect(metricsOf(kept(run, { exactGaps: gaps }))).toEqual(exact);

      const long = kept(run, { exactGaps: Math.floor((gaps * share) / 100) });
      expect(long.requests.some(({ gapsMs }) => gapsMs)).toBe(false);
      for (const [key, value] of Object.entries(metricsOf(long))) {
        if (!key.includes('_itl_')) expect(value, key).toBe(exact[key]);
        else
          expect(Math.abs((value as number) - (exact[key] as number)), key).toBeLessThanOrEqual(
            0.005 * (exact[key] as number) + 1e-4 * +key.startsWith('std') * (exact.mean_itl_ms as number),
          );
      }
    }),
  );
});

test('a long run keeps its intervals and its steady state, and with every token time it has the same figures', () => {
  const shapes = Array.from({ length: 3000 }, (_, i) => ({ output: 2000, paceMs: 2 + 0.2 * Math.sin(i / 200) }));
  const run = syntheticRun(shapes, { everyMs: 100 });
  const [exact, long] = [undefined, { exactGaps: 10_000 }].map((keeping) => analyse(kept(run, keeping)).estimates);
  // The batches are cut at other places, so a bound may move by a part of the interval's width.
  for (const key of ['mean_itl_ms', 'median_itl_ms']) {
    const [low, high] = exact.intervals[key];
    expect(Math.abs(long.intervals[key][0] - low)).toBeLessThan((high - low) / 5);
    expect(Math.abs(long.intervals[key][1] - high)).toBeLessThan((high - low) / 5);
  }
  expect(long.steadyState.tokensPerSecond / exact.steadyState.tokensPerSecond).toBeCloseTo(1, 3);

  const few = runWithGaps(1, [99]);
  const detailed = kept(few, { exactGaps: 100, detailed: true });
  expect(detailed.requests.map(({ gapsMs }) => gapsMs)).toEqual(few.requests.map(({ gapsMs }) => gapsMs));
  expect(metricsOf(detailed)).toEqual(metricsOf(kept(few, { exactGaps: 100 })));
}, 60_000);

test('shards merge whether or not each is long', () => {
  const { requests } = syntheticRun(
    Array.from({ length: 200 }, (_, i) => ({ paceMs: i % 2 ? 10 : 30 })),
    { everyMs: 70 },
  );
  const merged = (keeping?: Keeping) =>
    mergeShards(
      [0, 1].map((index) => {
        const setup = { epochMs: 300 * index, planned: 100, shard: { index, count: 2, planned: 200, plan: 'p' } };
        const own = requests.filter((request) => request.index % 2 === index);
        return { name: `${index}`, run: kept(runOf({ setup, requests: own }), index ? keeping : undefined) };
      }),
    );
  const [exact, long] = [metricsOf(merged()), metricsOf(merged({ exactGaps: 1000 }))];
  for (const key of ['mean_itl_ms', 'std_itl_ms', 'median_itl_ms', 'p99_itl_ms'])
    expect(long[key] / exact[key], key).toBeCloseTo(1, 2);
  expect(long.max_output_tokens_per_s / exact.max_output_tokens_per_s).toBeCloseTo(1, 1);
});

test('days of samples are thinned, and keep their totals, their peak, a restart and an outage', () => {
  const samplesOf = () =>
    Array.from({ length: 5000 }, (_, i) =>
      ['0', '1'].map((engine): ServerSample => {
        if (i >= 4001 && i <= 4003) return { atMs: 1000 * i, engine, missed: 'refused' };
        const count = i < 1777 ? i : i - 1777;
        const histograms = { ttftMs: { count, sum: count, buckets: [[10, count]] as [number, number][] } };
        const counters = { generationTokens: 10 * count };
        return { atMs: 1000 * i, engine, running: 1, waiting: i === 333 ? 99 : 0, counters, histograms };
      }),
    ).flat();
  const { samples = [] } = kept(runOf({ samples: samplesOf() }), { maxSamples: 1000 });
  expect(samples.length).toBeLessThanOrEqual(1002);
  expect(samples.filter(hasBuckets).length).toBeLessThan(250);
  const [whole, thin] = [timelineOf(samplesOf()), timelineOf(samples)];
  expect(thin.change).toEqual(whole.change);
  const momentsWith = (key: 'waiting' | 'reset' | 'afterGap' | 'partial') =>
    thin.points.filter((point) => point[key]).map(({ atMs }) => atMs);
  expect([momentsWith('waiting'), momentsWith('reset'), momentsWith('afterGap'), momentsWith('partial')]).toEqual([
    [333_000],
    [1_777_000],
    [4_004_000],
    [],
  ]);
});
