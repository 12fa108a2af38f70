import { readdirSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';

const SRC = fileURLToPath(new URL('../src', import.meta.url));

/** Every form of import counts: of values, of types, for effects, dynamic, and re-exports. */
function importsOf(path: string, source: string): string[] {
  const specifiers = source.matchAll(/\b(?:from|import)\s*\(?\s*'(\.[^']*)\.js'/g);
  return [...specifiers].map((match) => posix.join(posix.dirname(path), match[1] ?? ''));
}

/** `sources` has each module by its path with no extension. Gives one circle for each import that closes one. */
function circlesAmong(sources: Map<string, string>): string[] {
  const circles: string[] = [];
  const seen = new Set<string>();
  function visit(path: string, trail: string[]): void {
    if (trail.includes(path)) circles.push([...trail.slice(trail.indexOf(path)), path].join(' > '));
    if (seen.has(path)) return;
    seen.add(path);
    for (const next of new Set(importsOf(path, sources.get(path) ?? ''))) visit(next, [...trail, path]);
  }
  for (const path of sources.keys()) visit(path, []);
  return circles;
}

test('a circle is found through every form of import, and two ways to one file are none', () => {
  const sources = {
    a: "import type { B } from './deep/b.js';\nimport { e } from './e.js';",
    'deep/b': "export { c } from '../c.js';\nimport '../e.js';",
    c: "const { d } = await import('./d.js');",
    d: "import './a.js';",
    e: '',
  };
  expect(circlesAmong(new Map(Object.entries(sources)))).toEqual(['a > deep/b > c > d > a']);
});

test('no files in src/ import each other in a circle', () => {
  const paths = readdirSync(SRC, { recursive: true, encoding: 'utf8' }).filter((path) =>
    /(?<!\.test)\.tsx?$/.test(path),
  );
  const sources = new Map(
    paths.map((path) => [path.replaceAll('\\', '/').replace(/\.tsx?$/, ''), readFileSync(`${SRC}/${path}`, 'utf8')]),
  );
  expect(sources.size).toBeGreaterThan(100);
  expect(circlesAmong(sources)).toEqual([]);
});
