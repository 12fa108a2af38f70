import fc from 'fast-check';
import { expect, test } from 'vitest';
import { makeDigest } from './digest.js';
import { classifyGaps } from './gaps.js';

const steps = (count, ms = 20) => Array(count).fill(ms);
const classified = (...gaps) => classifyGaps(Float32Array.from(gaps.flat()));

test('long gaps in a row are one pause, which loses what is beyond the usual gaps', () => {
  expect(classified(steps(20), [70, 500, 70], steps(20)).pauses).toEqual([
    { fromMs: 400, toMs: 1040, lostMs: 580, gapMs: 500, gapFromMs: 470 },
  ]);
});

test('an uneven step and a brief hiccup are no pause', () => {
  expect(classified(steps(20, 300), [600], steps(20, 300)).pauses).toEqual([]);
  expect(classified(steps(20), [120], steps(20)).pauses).toEqual([]);
});

test('among regular bursts the usual gap is the one between them', () => {
  const gaps = classified(Array(10).fill([0.2, 0.2, 0.2, 400]).flat());
  expect(gaps).toMatchObject({ usualMs: 400, instant: 30, largestBurst: 4, pauses: [] });
  expect(classified(steps(40, 2))).toMatchObject({ usualMs: 2, instant: 0, largestBurst: 1 });
});

test('a long answer is judged by its median gap, and a short one by its lower quartile', () => {
  const mostlySlow = (count) => classified(steps(0.4 * count, 20), steps(0.6 * count, 400)).usualMs;
  expect([mostlySlow(10), mostlySlow(100)]).toEqual([20, 400]);
});

test('the longest pauses are kept, in order of time', () => {
  const gaps = Array.from({ length: 20 }, (_, i) => [...steps(9), 1000 + 100 * ((7 * i) % 20)]);
  expect(classified(...gaps).pauses.map(({ gapMs }) => gapMs)).toEqual([2400, 2500, 2600, 2700, 2800, 2900]);
});

test('whatever the gaps, pauses lie apart within the stream and lose no more than they last', () => {
  const gap = fc.oneof(fc.constant(0), fc.integer({ min: 1, max: 50 }), fc.integer({ min: 1, max: 5000 }));
  const property = fc.property(fc.array(gap, { maxLength: 200, size: 'max' }), (gaps) => {
    const { count, decodeMs, pauses } = classified(gaps);
    expect([count, decodeMs]).toEqual([gaps.length, gaps.reduce((a, b) => a + b, 0)]);
    pauses.forEach(({ fromMs, toMs, lostMs, gapMs, gapFromMs }, i) => {
      expect(fromMs >= (pauses[i - 1]?.toMs ?? 0) && toMs <= decodeMs && lostMs <= toMs - fromMs).toBe(true);
      expect(gapFromMs >= fromMs && gapFromMs + gapMs <= toMs).toBe(true);
    });
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

test('a loop counts when it is a good part of the answer and of a size that costs time', () => {
  const prose = (words) =>
    Array.from({ length: words }, (_, i) => ((i * 7919) ** 2).toString(36).replace(/\d/g, 'q')).join(' ');
  const loopOf = (text, completionTokens, ignoreEos = false) =>
    makeDigest({ id: 'r', phase: 'measured', index: 0, text, usage: { completionTokens } }, ignoreEos).loop;
  const repeated = 'The image shows a door. '.repeat(40);
  expect(loopOf(repeated, 240)).toMatchObject({ startToken: 0, passageTokens: 6, repeats: 40 });
  expect(loopOf(repeated, 240, true)).toBeUndefined();
  expect(loopOf(repeated, 30)).toBeUndefined();
  expect(loopOf(`${prose(1000)} ${repeated}`, 2500)).toBeUndefined();
});
