// The shipped schema is open to new keys. Closed here, it makes a key or a value that it does not list fail.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect, onTestFinished, test } from 'vitest';
import { analyse, analyseInOrder } from '../src/analysis/analyse.js';
import { compare } from '../src/analysis/compare/compare.js';
import { gateOf } from '../src/analysis/compare/gate.js';
import { bench, diagnose, readRecord } from '../src/library/index.js';
import { comparisonReportOf } from '../src/report/comparison-json.js';
import { reportOf } from '../src/report/json.js';
import { startSimulatedServer } from '../src/server/start.js';
import { runCli, tempDir, words } from './support/cli.js';
import { syntheticRun } from './support/synthetic-run.js';

const TEXT = readFileSync(new URL('../report.schema.json', import.meta.url), 'utf8');
const SUMMARY = 'Successful requests: 36\nBenchmark duration (s): 61.2\nAccept length: 2.1\nMax ITL (ms): 80.5\n';
const LOG =
  'INFO 07-01 10:00:00 [loggers.py:122] Engine 000: Avg prompt throughput: 0.0 tokens/s, Avg generation throughput: ' +
  '0.0 tokens/s, Running: 0 reqs, Waiting: 0 reqs, GPU KV cache usage: 0.0%, Prefix cache hit rate: 0.0%\n';

/** Also gives the keys that no report validated so far has had. */
function closedSchema() {
  const unseen = new Map<number, string>();
  let count = 0;
  const schema = JSON.parse(TEXT, (key, node) => {
    if (node?.examples) node.enum = [...node.examples, ...(node.type.includes('null') ? [null] : [])];
    if (node?.properties || node?.patternProperties) node.additionalProperties = false;
    if (key !== 'properties' && key !== 'patternProperties') return node;
    for (const [name, property] of Object.entries(node)) {
      expect(property.description ?? property.$ref, name).toBeTruthy();
      property.marks = ++count;
      unseen.set(count, name);
    }
    return node;
  });
  const ajv = new Ajv({ allowMatchingProperties: true });
  ajv.addKeyword({ keyword: 'marks', validate: (mark) => unseen.delete(mark) || true });
  return { validate: ajv.compile(schema), unseen };
}

async function realReports() {
  const loraModules = [{ name: 'adapter', path: 'none' }];
  const server = await startSimulatedServer({ model: 'sim', port: 0, speed: 20, maxModelLen: 256, loraModules });
  onTestFinished(server.close);
  const cwd = tempDir();
  const common = `--base-url ${server.url} --skip-tokenizer-init --input-len 16 --num-prompts 6`;
  const run = (flags) => bench({ args: words(`${common} ${flags}`) });
  const limits = '--goodput ttft:0.001 tpot:900 e2el:900';
  const sweep = runCli(words(`sweep ${common} --output-len 4 --sweep-max-concurrency 2 ${limits} --json`), { cwd });
  const record = join(cwd, 'series.jsonl');
  const reports = [
    await run(`--output-len 4 --request-rate 200 --num-runs 2 --lora-modules adapter --record ${record}`),
    await run('--output-len 4 --backend openai-chat --multi-turn --multi-turn-num-turns 2'),
    await run('--backend openai-embeddings'),
    await run('--output-len 300'),
    await diagnose({ text: SUMMARY }),
    await diagnose({ text: LOG }),
    JSON.parse((await sweep).stdout),
  ];

  // Slowness, a steady state and a limit on capacity need times that a busy machine cannot upset.
  const steady = syntheticRun(Array.from({ length: 30 }, (_, i) => (i === 15 ? { waitMs: 20_000 } : {})));
  const point = (maxConcurrency, shape) => {
    const one = syntheticRun(Array(20).fill(shape), { everyMs: 2000 / maxConcurrency });
    const sweep = { id: 'one', axis: 'concurrency', attainment: 0.9, loads: [2, 4] };
    return { ...one, setup: { ...one.setup, maxConcurrency, goodputMs: { ttft: 500 }, sweep } };
  };
  reports.push(reportOf([analyse(steady)]), reportOf(analyseInOrder([point(2, {}), point(4, { waitMs: 900 })])));

  reports.push(
    reportOf([
      analyse({
        ...steady,
        setup: { ...steady.setup, requestRate: 100, maxConcurrency: 1 },
        requests: steady.requests.map((one) => ({ ...one, dueMs: one.index })),
      }),
    ]),
  );

  const series = analyseInOrder((await readRecord(record)).runs);
  for (const next of [series, [analyse(steady)]]) {
    const comparison = compare(series, next);
    const gate = gateOf(comparison, 5);
    reports.push(comparisonReportOf({ ...comparison, baseName: 'a', nextName: 'b', gate }));
  }
  return reports.map((report) => JSON.parse(JSON.stringify(report)));
}

test('the schema describes every key of real reports, no other, and lets new ones in', async () => {
  const reports = await realReports();
  const { validate, unseen } = closedSchema();
  for (const report of reports) expect(validate(report) || validate.errors).toBe(true);
  expect([...unseen.values()]).toEqual([]);

  const shipped = new Ajv({ allowMatchingProperties: true }).compile(JSON.parse(TEXT));
  const [report] = reports;
  report.runs[0].requests[0].new_key = 1;
  expect([shipped(report), validate(report)]).toEqual([true, false]);
  report.runs[0].requests[0].outcome = 'lost';
  expect(shipped(report)).toBe(false);
});
