import fc from 'fast-check';
import { expect, test } from 'vitest';
import { batchingRun } from '../../../test/support/batching-run.js';
import { seededRandom } from '../../random/random.js';
import { modelOf } from './model.js';
import { predictMs, refit } from './regression.js';
import { trafficOf } from './traffic.js';

const fitted = (options) => modelOf(trafficOf(batchingRun(options).run.requests), true);
const within = (share, value) => expect.toSatisfy((own) => Math.abs(own / value - 1) < share);

test.each([1, 2, 3])("the fit finds a step's costs and a prompt's (seed %i)", (seed) => {
  const random = seededRandom(seed);
  const costs = { stepMs: 20, sequenceMs: 2, contextTokenMs: 0.002, promptTokenMs: 0.05 };
  const model = fitted({ ...costs, seed, count: 300, rate: 1.5, input: () => 50 * 60 ** random() });
  const paceMs = (sequences, contextTokens) => model.paceMsAt({ sequences, contextTokens, prefillMs: 0 });
  expect([paceMs(1, 200), paceMs(8, 1600), paceMs(2, 6000)]).toEqual([22.4, 39.2, 36].map((ms) => within(0.1, ms)));
  expect(model.prefill.tokenMs).toEqual(within(0.25, 0.052));
  expect(model.drifts).toEqual([]);
});

test('prompts that share their steps are not each charged for all of them', () => {
  expect(fitted({ count: 60, input: () => 500 }).prefill.tokenMs).toEqual(within(0.25, 0.1));
});

test('a prompt costs the same where nearly every request queued', () => {
  const model = fitted({ count: 80, concurrency: 16, slots: 2, output: (i) => 40 + (i % 7) });
  expect(model.slots).toMatchObject({ count: 2, isStated: false });
  expect(model.prefill.fixedMs + 200 * model.prefill.tokenMs).toBeLessThan(60);
});

test('a fixed concurrency shows no limit of the server', () => {
  const random = seededRandom(4);
  const lengths = { input: () => 300 + 400 * random(), output: () => 20 + 20 * random() };
  expect(fitted({ count: 150, concurrency: 4, promptTokenMs: 0.5, stepTokens: 512, ...lengths }).slots).toBeUndefined();
});

test('exact observations give back their costs, none of them negative', () => {
  const cost = fc.integer({ min: 0, max: 50 });
  const property = fc.property(fc.integer({ min: 1, max: 50 }), cost, cost, fc.nat(), (base, a, b, seed) => {
    const random = seededRandom(seed);
    const terms = Array.from({ length: 30 }, () => [1, 10 * random(), random()]);
    const costs = refit(terms.map((own) => ({ terms: own, ms: predictMs([base, a, b], own) })));
    expect(costs).toEqual([base, a, b].map((value) => expect.closeTo(value, 3)));
    expect(Math.min(...costs)).toBeGreaterThanOrEqual(0);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test('a fifth of the observations, far off, hardly move the fit', () => {
  const rows = Array.from({ length: 100 }, (_, i) => ({ terms: [1, i], ms: (10 + i) * (i % 5 === 0 ? 4 : 1) }));
  const costs = [1, 2, 3].reduce((last) => refit(rows, last), refit(rows));
  expect(costs).toEqual([within(0.02, 10), within(0.02, 1)]);
});
