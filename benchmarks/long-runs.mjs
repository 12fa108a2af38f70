// Peak memory and CPU time of long runs, through the built command. Exits 1 if one misses its bound.
// node benchmarks/long-runs.mjs [--requests 300000,1000000] [--parts diagnose,bench,duration,watch,overload] [--port 0]
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { startSource, writeBenchRecord, writeOverloadRecord, writeWatchRecord } from './long-runs-inputs.mjs';

const { values } = parseArgs({
  options: {
    requests: { type: 'string', default: '300000,1000000' },
    parts: { type: 'string', default: 'diagnose,bench,duration,watch,overload' },
    seconds: { type: 'string', default: '60' },
    days: { type: 'string', default: '5' },
    port: { type: 'string', default: '0' },
    inquest: { type: 'string', default: fileURLToPath(new URL('../dist/cli/main.js', import.meta.url)) },
  },
});
const counts = values.requests.split(',').map(Number);
const parts = values.parts.split(',');
const MAX_PAGE_MB = 15;
/** Of CPU time for each request, from the smallest count to the largest. */
const MAX_GROWTH = 1.25;
const boundMbOf = (requests) => (requests <= 300_000 ? 400 : 600 * Math.max(1, requests / 1_000_000));

const folder = mkdtempSync(join(tmpdir(), 'inquest-long-'));
const at = (name) => join(folder, name);
const megabytesOf = (name) => statSync(at(name)).size / 2 ** 20;
const REPORT_USAGE = `data:text/javascript,import{writeFileSync}from'node:fs';process.on('exit',()=>writeFileSync('usage.json',JSON.stringify(process.resourceUsage())))`;

/** Runs the command with every output that lists requests, and prints one line. Gives its CPU seconds. */
async function measure(name, args) {
  const report = openSync(at('report.json'), 'w');
  const outputs = ['--json', '--csv', 'requests.csv', '--html', 'page.html'];
  const child = spawn(process.execPath, ['--import', REPORT_USAGE, values.inquest, ...args, ...outputs], {
    cwd: folder,
    stdio: ['ignore', report, 'pipe'],
  });
  let said = '';
  child.stderr.on('data', (text) => {
    said += text;
  });
  const [code] = await once(child, 'close');
  closeSync(report);
  if (code !== 0) throw new Error(`${name} exited ${code}: ${said.slice(-2000)}`);
  const { maxRSS, userCPUTime, systemCPUTime } = JSON.parse(readFileSync(at('usage.json'), 'utf8'));
  const table = readFileSync(at('requests.csv'));
  let requests = -1;
  for (let from = table.indexOf(10); from >= 0; from = table.indexOf(10, from + 1)) requests++;
  const [peakMb, cpuSeconds, pageMb] = [maxRSS / 1024, (userCPUTime + systemCPUTime) / 1e6, megabytesOf('page.html')];
  const isMet = peakMb < boundMbOf(requests) && pageMb < MAX_PAGE_MB;
  if (!isMet) process.exitCode = 1;
  console.log(
    `${name}: ${requests} requests, ${peakMb.toFixed(0)} MB at the peak, ${cpuSeconds.toFixed(1)} s of CPU; ` +
      `record ${megabytesOf('run.jsonl').toFixed(0)} MB, JSON ${megabytesOf('report.json').toFixed(0)} MB, ` +
      `page ${pageMb.toFixed(1)} MB${isMet ? '' : ' MISSED'}`,
  );
  rmSync(at('run.jsonl'));
  return cpuSeconds;
}

async function measureEach(name, run) {
  const costs = [];
  for (const count of counts) costs.push((await run(count)) / count);
  if (counts.length < 2) return;
  const growth = costs.at(-1) / costs[0];
  if (growth > MAX_GROWTH) process.exitCode = 1;
  console.log(
    `${name}: a request takes ${growth.toFixed(2)} times the CPU among ${counts.at(-1)} as among ${counts[0]}`,
  );
}

const source = await startSource(Number(values.port));
const load = `bench --base-url ${source.url} --model m --skip-tokenizer-init --server-metrics none --record run.jsonl --input-len 64 --output-len 200 --max-concurrency 32`;
try {
  if (parts.includes('diagnose')) {
    await measureEach('diagnose', (count) => {
      writeBenchRecord(at('run.jsonl'), count);
      return measure('diagnose', ['diagnose', 'run.jsonl']);
    });
  }
  if (parts.includes('bench'))
    await measureEach('bench', (count) => measure('bench', `${load} --num-prompts ${count}`.split(' ')));
  if (parts.includes('duration'))
    await measure(`bench --duration ${values.seconds}`, `${load} --duration ${values.seconds}`.split(' '));
  if (parts.includes('overload')) {
    writeOverloadRecord(at('run.jsonl'), counts.at(-1));
    await measure('diagnose of an overload', ['diagnose', 'run.jsonl']);
  }
  if (parts.includes('watch')) {
    writeWatchRecord(at('run.jsonl'), Number(values.days));
    await measure(`diagnose of a watch of ${values.days} days`, ['diagnose', 'run.jsonl']);
  }
} finally {
  source.close();
  rmSync(folder, { recursive: true });
}
