#!/usr/bin/env node
// Multiplies and divides each threshold by ten, and lists those that no test notices.
//   node scripts/check-thresholds.mjs FOLDER... [--only NAME,NAME]
// A threshold is a top-level `const NAME = number`. The tests are those under the folders, then the saved runs.
// One vitest process loads them afresh for each change, and leaves a change at its first failure.
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { startVitest } from 'vitest/node';

const THRESHOLD = /^((?:export )?const ([A-Z][A-Z\d_]*) = )(-?\d[\d_.e\- */]*);/gm;
const SAVED_RUNS = ['test/corpus.test.ts', 'test/scorecard-saved.test.ts'];
/** These bound the work on a long run. A larger one costs time or memory, which the benchmarks show, and no verdict. */
const COST_BOUNDS = ['MAX_READ', 'MAX_LOAD_POINTS', 'SEARCHED', 'MAX_FITTED', 'MAX_SAMPLES', 'ROUNDS', 'STRIDE'];
const FACTORS = [10, 0.1];

const { positionals, values } = parseArgs({ allowPositionals: true, options: { only: { type: 'string' } } });
const missing = positionals.find((path) => !existsSync(path));
if (positionals.length === 0 || missing) {
  console.error(missing ? `${missing} does not exist.` : 'Usage: check-thresholds.mjs FOLDER... [--only NAME,NAME]');
  process.exit(2);
}

const files = positionals
  .flatMap((path) =>
    statSync(path).isDirectory() ? readdirSync(path, { recursive: true }).map((name) => join(path, name)) : path,
  )
  .filter((path) => path.endsWith('.ts'))
  .map((path) => resolve(path));
const isTest = (path) => path.endsWith('.test.ts');
const tests = [...files.filter(isTest), ...SAVED_RUNS.map((path) => resolve(path))].filter(existsSync);
const sources = files.filter((path) => !isTest(path));
const idOf = (path, name) => `${relative('.', path)} ${name}`;
const ids = sources.flatMap((path) =>
  [...readFileSync(path, 'utf8').matchAll(THRESHOLD)]
    .filter(([, , name]) => values.only?.split(',').includes(name) ?? !COST_BOUNDS.includes(name))
    .map(([, , name]) => idOf(path, name)),
);
// The first changes nothing: a test that fails anyway would seem to notice every change.
const changes = [{ id: 'unchanged', factor: 1 }, ...ids.flatMap((id) => FACTORS.map((factor) => ({ id, factor })))];

const driver = `
for (const [i, change] of ${JSON.stringify(changes)}.entries()) {
  describe(String(i), async () => {
    let hasFailed = false;
    beforeEach((context) => (hasFailed ? context.skip() : undefined));
    afterEach(({ task }) => void (hasFailed ||= task.result?.state === 'fail'));
    globalThis.thresholdChange = change;
    vi.resetModules();
    try {
      for (const path of ${JSON.stringify(tests)}) await import(/* @vite-ignore */ path);
    } catch (error) {
      test('the tests load', () => { throw error; });
    }
  });
}`;

const plugin = {
  name: 'thresholds',
  enforce: 'pre',
  transform(code, path) {
    if (!sources.includes(path)) return undefined;
    const factorOf = (name) =>
      `(thresholdChange.id === ${JSON.stringify(idOf(path, name))} ? thresholdChange.factor : 1)`;
    return code.replace(THRESHOLD, (_, head, name, value) => `${head}(${value}) * ${factorOf(name)};`);
  },
};

const folder = mkdtempSync(join(tmpdir(), 'inquest-thresholds-'));
writeFileSync(join(folder, 'changes.test.mjs'), driver);
const options = { config: false, watch: false, globals: true, silent: true, reporters: [{}], testTimeout: 60_000 };
const vitest = await startVitest(
  'test',
  [],
  { ...options, dir: folder, include: ['changes.test.mjs'], setupFiles: ['test/support/seed.ts'] },
  { plugins: [plugin] },
);
const [unchanged, ...suites] = [...(vitest.state.getTestModules()[0]?.children.suites() ?? [])];
const failuresOf = (suite) => [...suite.children.allTests('failed')];
await vitest.close();
rmSync(folder, { recursive: true });

if (!unchanged || failuresOf(unchanged).length > 0) {
  const [failed] = unchanged ? failuresOf(unchanged) : [];
  const reason = failed ? `${failed.name}: ${failed.result().errors[0].message}` : 'none ran';
  console.error(`The tests must pass unchanged. ${reason}`);
  process.exit(2);
}
const survivors = changes.slice(1).filter((_, i) => failuresOf(suites[i]).length === 0);
for (const { id, factor } of survivors) console.log(`${id} ${factor > 1 ? 'x' : '/'} 10: no test fails`);
console.log(`${ids.length} thresholds, ${2 * ids.length} changes, ${survivors.length} unnoticed`);
process.exit(survivors.length > 0 ? 1 : 0);
