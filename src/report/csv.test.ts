import { parse } from 'csv-parse/sync';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { analyse } from '../analysis/analyse.js';
import { PARTS } from '../analysis/ledger/entry.js';
import { csvLines } from './csv.js';

function answered(index, tokens = 100) {
  const startMs = index * 100_000;
  const times = { dueMs: startMs, startMs, firstTokenMs: startMs + 50, endMs: startMs + 50 + 20 * tokens };
  const gapsMs = new Float32Array(tokens - 1).fill(20);
  return { id: `r${index}`, phase: 'measured', index, promptHash: 1, ...times, gapsMs, status: 200, done: true };
}
const refused = (id, errorBody) => ({ id, phase: 'measured', index: 0, startMs: 0, endMs: 4, status: 400, errorBody });

function csvOf(...runs) {
  const analyses = runs.map((requests) => analyse({ setup: { epochMs: 0 }, server: {}, requests }));
  return [...csvLines(analyses)].join('');
}
const rowsOf = (csv) => parse(csv, { bom: true, columns: true });

test('a row holds the times, the lengths and the parts of the excess', () => {
  const rows = rowsOf(csvOf([0, 1, 2, 3].map((i) => answered(i)).concat(answered(4, 1000)), [refused('x', '太长')]));
  expect(rows.map(({ run, id }) => `${run} ${id}`)).toEqual(['1 r0', '1 r1', '1 r2', '1 r3', '1 r4', '2 x']);
  expect(rows[1]).toMatchObject({
    outcome: 'succeeded',
    slow: 'false',
    started_at: '1970-01-01T00:01:40.000Z',
    ttft_ms: '50',
    tpot_ms: '20',
    e2el_ms: '2030',
    input_tokens: '',
    output_tokens: '100',
    excess_extra_tokens_ms: '',
  });
  expect(rows[4].slow).toBe('true');
  expect(PARTS.reduce((sum, part) => sum + Number(rows[4][`excess_${part}_ms`]), 0)).toBeCloseTo(18_000);
  expect(rows[5]).toMatchObject({ outcome: 'failed', status: '400', error: '太长', ttft_ms: '' });
});

test('it starts with the mark by which Excel knows UTF-8', () => {
  expect(Buffer.from(csvOf([])).toString('hex', 0, 3)).toBe('efbbbf');
});

test.each([
  ['=1+1', "'=1+1"],
  ['\t@SUM(A1)', "' @SUM(A1)"],
  ['a;-2', "a;'-2"],
  ['say "a, b"', 'say "a, b"'],
])('the text %j is stored as %j', (text, stored) => {
  expect(rowsOf(csvOf([refused(text, 'no')]))[0].id).toBe(stored);
});

test('no text starts a formula or a row, whichever separator the spreadsheet uses', () => {
  const text = fc.string({ unit: fc.constantFrom(...'=+-@＝",; \t\r\n\x1b\u2028a世') });
  fc.assert(
    fc.property(text, text, (id, error) => {
      const csv = csvOf([refused(id, error)]);
      expect(csv.split(/\r\n|[\r\n\u2028]/)).toHaveLength(3);
      for (const cell of [...Object.values(rowsOf(csv)[0]), ...csv.split(';')]) {
        expect(cell).not.toMatch(/^[\s"]*[=+\-@＝]/);
      }
    }),
  );
});
