import { spawnSync } from 'node:child_process';
import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from './support/cli.js';

const BIOME = createRequire(import.meta.url).resolve('@biomejs/biome/bin/biome');

const PARTS = [
  'record',
  'dialects',
  'workload',
  'client',
  'bench',
  'watch',
  'importers',
  'analysis',
  'report',
  'web',
  'server',
];

/** What each folder may import, besides itself and leaf folders. */
const MAY_IMPORT: Record<string, string[]> = {
  leaf: [],
  record: [],
  dialects: ['record'],
  workload: ['record'],
  client: ['dialects', 'record'],
  bench: ['workload', 'client', 'dialects', 'record'],
  watch: ['client', 'dialects', 'record'],
  importers: ['dialects', 'record'],
  analysis: ['dialects', 'record'],
  report: ['analysis', 'dialects', 'record'],
  web: ['report', 'analysis', 'dialects', 'record'],
  server: [],
  jobs: PARTS,
  flags: [...PARTS, 'jobs'],
  cli: [...PARTS, 'jobs', 'flags'],
  library: [...PARTS, 'jobs', 'flags'],
};

/** Lints the files under the project's own settings, and gives the paths that were refused. */
function refusedAmong(files: Record<string, string>): string[] {
  const dir = tempDir();
  copyFileSync(new URL('../biome.json', import.meta.url), join(dir, 'biome.json'));
  for (const [path, source] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), `${source}\n`);
  }
  const flags = ['--vcs-enabled=false', '--reporter=github', '--max-diagnostics=none'];
  const { status, stdout, stderr } = spawnSync(process.execPath, [BIOME, 'lint', ...flags], {
    cwd: dir,
    encoding: 'utf8',
  });
  expect(status, stderr).toBe(1);
  const errors = stdout.matchAll(/^::error title=lint\/style\/noRestricted\w+,file=.*?(src\/[^,]+)/gm);
  return [...new Set([...errors].map((match) => match[1] ?? ''))].sort();
}

test('the linter refuses exactly the imports that cross a wall, in every form', () => {
  const files: Record<string, string> = {};
  const forbidden: string[] = [];
  for (const [from, allowed] of Object.entries(MAY_IMPORT)) {
    for (const to of Object.keys(MAY_IMPORT)) {
      const forms = {
        [`${to}-named.ts`]: `import { a } from '../${to}/a.js';\nexport const b = a;`,
        [`${to}-type.ts`]: `import type { A } from '../${to}/a.js';\nexport type B = A;`,
        [`${to}-export.ts`]: `export { a } from '../${to}/a.js';`,
        [`${to}-dynamic.ts`]: `export const a = await import('../${to}/a.js');`,
        [`deep/${to}-bare.ts`]: `import '../../${to}/deep/a.js';`,
      };
      for (const [name, source] of Object.entries(forms)) {
        files[`src/${from}/${name}`] = source;
        if (![from, 'leaf', ...allowed].includes(to)) forbidden.push(`src/${from}/${name}`);
      }
    }
  }
  expect(refusedAmong(files)).toEqual(forbidden.sort());
});

test('analysis may not use the system, though its tests may', () => {
  const refused = refusedAmong({
    'src/analysis/file.ts': "export { readFileSync } from 'node:fs';",
    'src/analysis/promise.ts': "export { readFile } from 'node:fs/promises';",
    'src/analysis/file.test.ts': "export { readFileSync } from 'node:fs';",
    'src/record/file.ts': "export { readFileSync } from 'node:fs';",
  });
  expect(refused).toEqual(['src/analysis/file.ts', 'src/analysis/promise.ts']);
});
