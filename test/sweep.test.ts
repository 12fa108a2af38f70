import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { startSimulatedServer } from '../src/server/start.js';
import { runCli, startCli, tempDir, words } from './support/cli.js';
import { listen } from './support/ports.js';
import { DONE, event } from './support/scripted-server.js';

async function prepare(options) {
  const server = await startSimulatedServer({ model: 'sim', port: 0, ...options });
  onTestFinished(() => server.close());
  const cwd = tempDir();
  const command = (flags) => words(`sweep --base-url ${server.url} --record sweep.jsonl --ignore-eos ${flags}`);
  return { server, cwd, command };
}

/** Resolves when the command says that this point begins. */
function untilPoint(child, number) {
  let said = '';
  return new Promise((resolve) =>
    child.stderr.on('data', (text) => {
      said += text;
      if (said.includes(`Point ${number}:`)) resolve(undefined);
    }),
  );
}

// A request holds its slot for 750 ms, and has its first token after 15 ms unless it waits for one.
const SLOW = '--input-len 16 --output-len 50 --goodput ttft:450';

test('finds the running cap exactly, and diagnose rebuilds the report', async () => {
  const { cwd, command } = await prepare({ maxNumSeqs: 3 });
  const result = await runCli(command(`--sweep-max-concurrency auto --num-prompts 6 ${SLOW} --json`), { cwd });
  const report = JSON.parse(result.stdout);
  expect(result.code).toBe(0);
  expect(report.capacity).toMatchObject({
    max_concurrency: 3,
    request_rate: null,
    status: 'found',
    limited_by: { resource: 'running-cap', fix: expect.stringContaining('--max-num-seqs') },
  });
  expect(report.capacity.points[0]).toMatchObject({ max_concurrency: 8, verdict: 'overloaded' });
  expect(report.runs[0].counts.unfinished).toBeGreaterThan(0);
  expect(result.stderr).toContain('16 requests, since --num-prompts 6 is too few');
  const again = await runCli(words('diagnose sweep.jsonl --json'), { cwd });
  expect(JSON.parse(again.stdout)).toEqual(report);
  expect(again.stderr).toContain(`Read sweep.jsonl: a sweep of ${report.runs.length} points.`);
}, 50_000);

test('starts at the slots that llama.cpp reports', async () => {
  const pages = {
    '/v1/models': { data: [{ id: 'm', owned_by: 'llamacpp' }] },
    '/props': { default_generation_settings: { n_ctx: 4096 }, total_slots: 2 },
  };
  let open = 0;
  let probes = 0;
  // It refuses what it has no slot for, so the capacity does not depend on timing.
  const server = createServer(async ({ url }, response) => {
    if (url === '/props') probes++;
    if (url !== '/v1/completions') return response.writeHead(url in pages ? 200 : 404).end(JSON.stringify(pages[url]));
    if (open >= 2) return response.writeHead(503).end();
    open++;
    await sleep(200);
    open--;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(event({ choices: [{ text: 'a', finish_reason: 'length' }] }) + DONE);
  });
  onTestFinished(() => server.close().closeAllConnections());
  const flags = '--sweep-max-concurrency auto --num-prompts 6 --input-len 4 --output-len 1 --goodput e2el:30000';
  const line = `sweep --base-url ${await listen(server)} ${flags} --skip-tokenizer-init --json`;
  const { capacity } = JSON.parse((await runCli(words(line), { cwd: tempDir() })).stdout);
  expect(capacity).toMatchObject({ max_concurrency: 2, status: 'found' });
  expect(capacity.points.map((point) => point.max_concurrency)).toEqual([2, 3]);
  expect(probes).toBe(2);
}, 50_000);

test('names the KV cache', async () => {
  const { cwd, command } = await prepare({ numBlocks: 60 });
  const flags = `--sweep-max-concurrency 4 --num-prompts 8 ${SLOW} --input-len 400`;
  const { stdout } = await runCli(command(flags), { cwd });
  expect(stdout).toContain('Limited by the KV cache');
  expect(stdout).toContain('--gpu-memory-utilization');
}, 50_000);

test('names a limit that no load can meet', async () => {
  const { cwd, command } = await prepare({});
  const flags =
    '--sweep-max-concurrency auto --num-prompts 3 --input-len 16 --output-len 2 --goodput ttft:2 e2el:60000';
  const { stdout } = await runCli(command(flags), { cwd });
  expect(stdout).toContain('even by requests that run alone');
  expect(stdout).toContain('--goodput ttft:2 is too tight');
  expect(stdout).not.toContain('e2el:60000 is too tight');
}, 50_000);

const ENDLESS = '--sweep-request-rate 200,0.01,100 --num-prompts 3 --input-len 16 --output-len 2 --json';

test('Ctrl-C keeps the finished points', async () => {
  const { cwd, command } = await prepare({});
  const { child, result } = startCli(command(ENDLESS), { cwd });
  await untilPoint(child, 2);
  child.kill('SIGINT');
  const { code, stdout } = await result;
  const { runs, capacity } = JSON.parse(stdout);
  expect([code, runs.length, runs[0].counts.succeeded, capacity.cut_short]).toEqual([130, 2, 3, 'interrupted']);
}, 50_000);

test('a dead server ends the sweep', async () => {
  const { server, cwd, command } = await prepare({});
  const { child, result } = startCli(command(ENDLESS.replace('0.01', '2')), { cwd });
  await untilPoint(child, 2);
  await server.close();
  const { code, stdout } = await result;
  const { runs, capacity } = JSON.parse(stdout);
  expect([code, runs.length, runs[0].counts.succeeded, capacity.cut_short]).toEqual([1, 2, 3, 'server-down']);
}, 50_000);
