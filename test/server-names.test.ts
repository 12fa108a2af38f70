import { readdirSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { DIALECTS } from '../src/dialects/index.js';

const SRC = fileURLToPath(new URL('../src', import.meta.url));

/** The record lists the kinds, and the flags list the backends of vLLM's benchmark, which are named after servers. */
const MAY_NAME = /^(?:dialects\/|server\/|record\/(?:run|shape)\.ts$|flags\/bench\/unsupported\.ts$)/;

const KINDS = DIALECTS.map(({ kind }) => kind?.replace('.', '\\.')).join('|');
/** A kind as a string, or as the key of a table. */
const KIND = new RegExp(`'(?:${KINDS})'|(?:^ *|[{,] )(?:${KINDS}): `);
/** vLLM's and SGLang's benchmarks bear their servers' names. */
const OF_A_BENCHMARK = /tool|client|backend/i;
const OF_A_SERVER = /\bkind\b/;

function namesServer(line: string, path: string): boolean {
  if (!KIND.test(line) || /^\s*(?:\/\/|\/?\*)/.test(line)) return false;
  return OF_A_SERVER.test(line) || !(OF_A_BENCHMARK.test(line) || path.startsWith('importers/bench/'));
}

test.each([
  ["if (server.kind === 'vllm') return client;", true],
  ["const NEEDS = new Set(['ollama']);", true],
  ["  'llama.cpp': '--ubatch-size',", true],
  ['const port = { sglang: 30_000 }[name];', true],
  ["if (reported.tool === 'sglang') return;", false],
  ["// Unlike 'vllm', it waits.", false],
  ["say('The vllm: metrics are off.');", false],
])('%s names a server: %s', (line, expected) => {
  expect(namesServer(line, 'bench/a.ts')).toBe(expected);
});

test("only a dialect knows a server by its name: other code asks the dialect's fields", () => {
  const paths = readdirSync(SRC, { recursive: true, encoding: 'utf8' })
    .map((path) => path.replaceAll('\\', '/'))
    .filter((path) => /(?<!\.test)\.tsx?$/.test(path) && !MAY_NAME.test(path));
  expect(paths.length).toBeGreaterThan(100);
  const found = paths.flatMap((path) =>
    readFileSync(`${SRC}/${path}`, 'utf8')
      .split('\n')
      .flatMap((line, at) => (namesServer(line, path) ? `${path}:${at + 1}: ${line.trim()}` : [])),
  );
  expect(found).toEqual([]);
});
