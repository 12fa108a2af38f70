// Copies one saved run of each healthy, slow and most family into test/scorecard/. It never runs the analysis.
//   node benchmarks/scorecard/keep.mjs DIR...
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { truthOf } from './truth.mjs';

const KEPT = new URL('../../test/scorecard/', import.meta.url);
const SAVED = /^((?:healthy|slow|most)\.[a-z-]+)\.\d+\.json$/;
// Beyond these the machine was starved, and the run may have a fault that nobody planted.
const MAX_CLIENT_LAG_MS = 10;
const MAX_SERVER_FREEZE_MS = 100;

function isClear({ scenario, ledger, frozeMs }, entries) {
  const struck = truthOf(scenario, ledger).plants;
  const { client } = entries.find(({ type }) => type === 'end');
  const isUnstarved = client.p99LagMs < MAX_CLIENT_LAG_MS && frozeMs < MAX_SERVER_FREEZE_MS;
  return isUnstarved && struck.length === scenario.plants.length && struck.every(({ tell }) => tell);
}

function keep(family, { scenario, ledger, frozeMs }, entries) {
  const { workload } = entries.find(({ type }) => type === 'run').setup;
  if (workload.path) workload.path = basename(workload.path);
  const write = (suffix, text) => writeFileSync(new URL(`${family}.${suffix}.gz`, KEPT), gzipSync(text, { level: 9 }));
  const toMicroseconds = (key, value) => (key.endsWith('Ms') ? Number(value.toFixed(3)) : value);
  write('jsonl', entries.map((entry) => `${JSON.stringify(entry)}\n`).join(''));
  write('json', JSON.stringify({ scenario, frozeMs, ledger: JSON.parse(JSON.stringify(ledger), toMicroseconds) }));
}

const folders = process.argv.slice(2);
const missing = folders.find((folder) => !existsSync(folder));
if (folders.length === 0 || missing) {
  console.error(missing ? `${missing} does not exist.` : 'Usage: keep.mjs DIR..., each written by --save');
  process.exit(2);
}
mkdirSync(KEPT, { recursive: true });
const chosen = new Map();
for (const folder of folders) {
  for (const file of readdirSync(folder).sort()) {
    const family = SAVED.exec(file)?.[1];
    if (!family || chosen.get(family)) continue;
    const path = join(folder, file);
    const played = JSON.parse(readFileSync(path, 'utf8'));
    const entries = readFileSync(`${path}l`, 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    chosen.set(family, isClear(played, entries) ? path : undefined);
    if (chosen.get(family)) keep(family, played, entries);
  }
}
for (const [family, path] of chosen) console.log(`${family}: ${path ?? 'no clear run'}`);
