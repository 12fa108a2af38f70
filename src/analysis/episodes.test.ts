import fc from 'fast-check';
import { expect, test } from 'vitest';
import { coveredMs, episodesOf } from './episodes.js';

const split = (seconds: number[], options = {}) =>
  episodesOf(seconds, (second) => ({ fromMs: 1000 * second, toMs: 1000 * second + 1000 }), options);

test('a quiet half minute or a break ends an episode', () => {
  expect(split([70, 0, 20, 90])).toEqual([
    [0, 20],
    [70, 90],
  ]);
  expect(split([0, 5, 9], { breaksMs: [7000] })).toEqual([[0, 5], [9]]);
  expect(split([])).toEqual([]);
});

test('of too many episodes the nearest are joined, and never the latest', () => {
  const seconds = [0, 100, 1000, 2000, 3000, 4000, 5000, 6000, 6040];
  expect(split(seconds)).toEqual([[0, 100], ...seconds.slice(2).map((second) => [second])]);
});

test('no item is lost, however many episodes there are', () => {
  const property = fc.property(fc.array(fc.nat(5000), { maxLength: 60, size: 'max' }), (seconds) => {
    expect(split(seconds).flat()).toEqual(seconds.toSorted((a, b) => a - b));
    expect(split(seconds).length).toBeLessThanOrEqual(8);
  });
  fc.assert(property, { seed: 1 });
});

test('time that spans share is counted once', () => {
  expect(coveredMs([0, 5, 30].map((fromMs) => ({ fromMs, toMs: fromMs + 10 })))).toBe(25);
});
