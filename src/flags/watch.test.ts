import { expect, test } from 'vitest';
import { readWatchFlags } from './watch.js';

test("--bind opens the page, and bench's --host is not taken for it", () => {
  expect(readWatchFlags([], {}).page.host).toBe('127.0.0.1');
  expect(readWatchFlags(['--bind', '0.0.0.0'], {}).page.host).toBe('0.0.0.0');
  expect(() => readWatchFlags(['--host', 'gpu.example'], {})).toThrow(/--base-url.*--bind/);
});
