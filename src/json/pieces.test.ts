import fc from 'fast-check';
import { expect, test } from 'vitest';
import { jsonPieces, lazyList } from './pieces.js';

test('the pieces are the text of JSON.stringify, whatever the length of a lazy list', () => {
  fc.assert(
    fc.property(fc.jsonValue(), fc.string(), fc.constantFrom(0, 1, 63, 64, 65, 128), (value, key, length) => {
      const places = Array.from({ length }, (_, i) => i);
      const shaped = (list: unknown) => ({ absent: undefined, runs: [{ value, [`k${key}`]: list }, value], list });
      const itemOf = (i: number) => (i % 2 ? value : { i });
      const text = [...jsonPieces(shaped(lazyList(places, itemOf)))].join('');
      expect(text).toBe(JSON.stringify(shaped(places.map(itemOf)), null, 2));
    }),
  );
});

test('items are made only as they are written', () => {
  let made = 0;
  jsonPieces(lazyList(new Array(10_000), () => ++made)).next();
  expect(made).toBe(64);
});
