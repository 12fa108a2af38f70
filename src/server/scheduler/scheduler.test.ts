import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Block } from './blocks.js';
import { createScheduler, newSequence, type Plan, type SchedulerConfig, type Sequence } from './scheduler.js';

const ROOMY: SchedulerConfig = {
  maxNumSeqs: 8,
  maxNumBatchedTokens: 100,
  blockSize: 4,
  numBlocks: 100,
  enablePrefixCaching: true,
};

const prompt = (length: number, first = 0): Sequence => newSequence(Array.from({ length }, (_, i) => first + i));

function setUp(config: Partial<SchedulerConfig>, ...sequences: Sequence[]) {
  const scheduler = createScheduler({ ...ROOMY, ...config });
  sequences.forEach(scheduler.add);
  function step(): Plan<Sequence> {
    const plan = scheduler.schedule();
    for (const { sequence, samples } of plan.batch) if (samples) sequence.tokens.push(7);
    return plan;
  }
  return { scheduler, step, counts: () => step().batch.map(({ count }) => count) };
}

test('a long prompt is prefilled in chunks, after the running requests have their token', () => {
  const { counts } = setUp({ maxNumBatchedTokens: 10 }, prompt(2), prompt(20, 100));
  expect([counts(), counts(), counts(), counts()]).toEqual([
    [2, 8],
    [1, 9],
    [1, 3],
    [1, 1],
  ]);
});

test('the long-prefill threshold caps each prompt, as it starts and as it goes on', () => {
  const { counts } = setUp({ longPrefillTokenThreshold: 8 }, prompt(2), prompt(20, 100), prompt(10, 200));
  expect([counts(), counts(), counts()]).toEqual([
    [2, 8, 8],
    [1, 8, 2],
    [1, 4, 1],
  ]);
});

test('the long-prefill threshold spares a prompt while it is alone, and 0 sets no cap', () => {
  const { scheduler, counts } = setUp({ longPrefillTokenThreshold: 8, maxNumSeqs: 1 }, prompt(250));
  expect(counts()).toEqual([100]);
  scheduler.add(prompt(2, 300));
  expect(counts()).toEqual([8]);
  expect(setUp({ longPrefillTokenThreshold: 0 }, prompt(2), prompt(20, 100)).counts()).toEqual([2, 20]);
});

test('nothing overtakes a request that does not fit', () => {
  const { scheduler, counts } = setUp({ numBlocks: 4 }, prompt(5), prompt(12, 100), prompt(1, 200));
  expect(counts()).toEqual([5]);
  expect(scheduler.load()).toEqual({ running: 1, waiting: 2, usedBlocks: 2 });
});

test('the newest request is preempted, and recomputes its prompt and its output', () => {
  const [older, newer] = [prompt(8), prompt(8, 100)];
  const { scheduler, step } = setUp({ numBlocks: 4, enablePrefixCaching: false }, older, newer);
  step();
  expect(step().preempted).toEqual([newer]);
  scheduler.remove(older);
  expect(step().admitted).toMatchObject([{ start: 0, count: 9 }]);
});

test('the prefix cache gives whole blocks, never the last token, and evicts the oldest tail first', () => {
  const { scheduler, step } = setUp({ numBlocks: 4 });
  function hits(sequence: Sequence): number | undefined {
    scheduler.add(sequence);
    const start = step().admitted[0]?.start;
    expect(scheduler.resetPrefixCache()).toBe(false);
    scheduler.remove(sequence);
    return start;
  }
  expect([hits(prompt(12)), hits(prompt(12)), hits(prompt(13))]).toEqual([0, 8, 12]);
  expect([hits(prompt(8, 100)), hits(prompt(13))]).toEqual([0, 8]);
  expect(scheduler.resetPrefixCache()).toBe(true);
  expect(hits(prompt(13))).toBe(0);
});

const MAX_LENGTH = 32;
const configs = fc.record({
  maxNumSeqs: fc.integer({ min: 1, max: 6 }),
  maxNumBatchedTokens: fc.integer({ min: 1, max: 40 }),
  longPrefillTokenThreshold: fc.nat(12),
  blockSize: fc.integer({ min: 1, max: 5 }),
  spareBlocks: fc.nat(6),
  enablePrefixCaching: fc.boolean(),
});
const requests = fc.record({
  // Two token values make shared prefixes common.
  tokens: fc.array(fc.nat(1), { minLength: 1, maxLength: MAX_LENGTH / 2, size: 'max' }),
  outputTokens: fc.integer({ min: 1, max: MAX_LENGTH / 2 }),
  arrivesAt: fc.nat(15),
  abortsAfter: fc.option(fc.nat(20), { freq: 2 }),
});

test('under any load no cap is exceeded, every block holds the right tokens, every request ends and no block leaks', () => {
  let preemptions = 0;
  let cacheHits = 0;
  fc.assert(
    fc.property(configs, fc.array(requests, { maxLength: 12 }), (config, plans) => {
      const { blockSize } = config;
      const numBlocks = Math.ceil(MAX_LENGTH / blockSize) + config.spareBlocks;
      const jobs = plans.map((plan) => ({ ...plan, ...newSequence(plan.tokens) }));
      const scheduler = createScheduler<(typeof jobs)[number]>({ ...config, numBlocks });
      const open = new Set(jobs);
      const contents = new Map<Block | undefined, string>();

      for (let step = 0; open.size > 0; step++) {
        if (step > 5000) throw new Error('A request never ends');
        for (const job of open) {
          if (job.arrivesAt === step) scheduler.add(job);
          if (job.abortsAfter !== null && job.arrivesAt + job.abortsAfter === step) {
            scheduler.remove(job);
            open.delete(job);
          }
        }
        const { batch, admitted, preempted } = scheduler.schedule();
        const { running, waiting, usedBlocks } = scheduler.load();
        preemptions += preempted.length;
        cacheHits += admitted.filter(({ start }) => start > 0).length;
        const checks = {
          slots: running <= config.maxNumSeqs,
          budget: batch.reduce((sum, { count }) => sum + count, 0) <= config.maxNumBatchedTokens,
          blocks: usedBlocks <= numBlocks && usedBlocks === new Set(jobs.flatMap((job) => job.blocks)).size,
          progress: batch.length > 0 || running + waiting === 0,
          chunks: batch.every(
            ({ sequence, count }) => count > 0 && open.has(sequence) && !preempted.includes(sequence),
          ),
        };
        for (const [name, holds] of Object.entries(checks)) if (!holds) throw new Error(`Broken: ${name}`);

        for (const { sequence, start, count } of batch) {
          sequence.blocks.forEach((block, index) => {
            const prefix = sequence.tokens.slice(0, Math.min((index + 1) * blockSize, start + count)).join('');
            if ((index + 1) * blockSize > start) contents.set(block, prefix);
            else if (contents.get(block) !== prefix) throw new Error('A block holds the wrong tokens');
          });
        }
        for (const { sequence, samples } of batch) {
          if (!samples) continue;
          sequence.tokens.push(step % 2);
          if (--sequence.outputTokens > 0) continue;
          scheduler.remove(sequence);
          open.delete(sequence);
        }
      }
      expect(scheduler.load()).toEqual({ running: 0, waiting: 0, usedBlocks: 0 });
    }),
    { numRuns: 300 },
  );
  expect(Math.min(preemptions, cacheHits)).toBeGreaterThan(20);
});
