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

function read(path) {
  const played = JSON.parse(readFileSync(path, 'utf8'));
  const lines = readFileSync(`${path}l`, 'utf8').trim().split('\n');
  const entries = lines.map((line) => JSON.parse(line));
  return { path, played, entries, lagMs: entries.find(({ type }) => type === 'end').client.p99LagMs };
}

function isClear({ played: { scenario, ledger, frozeMs } }) {
  const struck = truthOf(scenario, ledger).plants;
  return frozeMs < MAX_SERVER_FREEZE_MS && struck.length === scenario.plants.length && struck.every(({ tell }) => tell);
}

/** The first with low lag. Failing that, a planted fault is still there to be found in the run that lagged least. */
function choose(family, runs) {
  const clear = runs.filter(isClear);
  const unstarved = clear.find(({ lagMs }) => lagMs < MAX_CLIENT_LAG_MS);
  return unstarved || family.startsWith('healthy.') ? unstarved : clear.sort((a, b) => a.lagMs - b.lagMs)[0];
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
const paths = folders.flatMap((folder) =>
  readdirSync(folder)
    .sort()
    .map((file) => join(folder, file)),
);
const familyOf = (path) => SAVED.exec(basename(path))?.[1];
for (const family of new Set(paths.map(familyOf).filter(Boolean))) {
  const run = choose(family, paths.filter((path) => familyOf(path) === family).map(read));
  if (run) keep(family, run.played, run.entries);
  console.log(`${family}: ${run ? `${run.path}, P99 lag ${run.lagMs.toFixed(1)} ms` : 'no clear run'}`);
}
