import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { withProgress } from './reading.js';

test.each([
  [true, '\r\x1b[K1 of 2 MB read: a.log\r\x1b[K2 of 2 MB read: a.log\r\x1b[K'],
  [false, ''],
])('progress is drawn and erased only on a terminal (%s)', async (isTTY, expected) => {
  let [shown, nowMs, bytes] = ['', 0, 0];
  const stream = { isTTY, write: (text) => (shown += text) };
  const chunks = Readable.from([Buffer.alloc(2 ** 20), Buffer.alloc(2 ** 20)]);
  for await (const chunk of withProgress(chunks, { name: 'a.log', size: 2 ** 21 }, stream, () => (nowMs += 500))) {
    bytes += chunk.length;
  }
  expect([shown, bytes]).toEqual([expected, 2 ** 21]);
});
