import fc from 'fast-check';
import { expect, test } from 'vitest';
import { smallestColumn, valueAt } from './column.js';

const near = (centre: number, reach: number) => fc.integer({ min: -reach, max: reach }).map((n) => centre + n);
const KINDS = [
  fc.double(),
  fc.float(),
  fc.constantFrom(0, -0, 1, 65_534, 65_535, 65_536),
  fc.constantFrom(0, 2 ** 32 - 2, 2 ** 32 - 1, 2 ** 32),
  near(-(2 ** 53), 4),
  near(2 ** 53, 4),
  near(4e11, 2e9).map((micros) => micros / 1000),
];

test('every value comes back exactly', () => {
  const column = fc.oneof(...KINDS.map((kind) => fc.array(fc.option(kind, { nil: Number.NaN }), { maxLength: 5 })));
  fc.assert(
    fc.property(column, (values) => {
      const packed = smallestColumn(Float64Array.from(values));
      expect(values.map((_, row) => valueAt(packed, row) ?? Number.NaN)).toEqual(values);
    }),
    { numRuns: 2000 },
  );
});

test.each([
  [[200, 200], undefined],
  [[1_000_000, Number.NaN, 1_001_023], 2],
  [[432_000_000.001, 432_060_000.5], 4],
  [[0.1, 1 / 3], 8],
])('%j takes %s bytes a value', (values, bytes) => {
  expect(smallestColumn(Float64Array.from(values)).cells?.BYTES_PER_ELEMENT).toBe(bytes);
});
