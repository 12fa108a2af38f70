import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { runCli, tempDir, words } from './support/cli.js';
import { DONE, event, listen } from './support/wire.js';

test('a run that nears the end of its heap stops in order, with its report and a record that gives the same', async () => {
  let served = 0;
  // Each error has words of its own, which must be held, so the heap fills within a few thousand requests.
  const server = createServer(({ url }, response) => {
    if (url !== '/v1/completions') return response.end(JSON.stringify({ data: [{ id: 'm' }] }));
    if (served++ % 10 > 0) return response.writeHead(429).end(`${served} ${'busy '.repeat(1000)}`);
    response.end(event({ choices: [{ text: 'a', finish_reason: 'length' }] }) + DONE);
  });
  onTestFinished(() => server.close().closeAllConnections());
  const cwd = tempDir();
  const load = '--duration 100 --max-concurrency 4 --input-len 4 --output-len 1 --skip-tokenizer-init';
  const line = `bench --base-url http://127.0.0.1:${await listen(server)} ${load} --server-metrics none --record run.jsonl --json`;
  const smallHeap = { cwd, env: { NODE_OPTIONS: '--max-old-space-size=80' } };
  const { code, stdout, stderr } = await runCli(words(line), smallHeap);
  expect(stderr).toMatch(/Stopped after [\d,]+ requests, since Node's heap of 80 MB is nearly full/);
  expect(code).toBe(1);
  const report = JSON.parse(stdout);
  expect(report.runs[0].counts.succeeded).toBeGreaterThan(10);
  expect(JSON.parse((await runCli(words('diagnose run.jsonl --json'), { cwd })).stdout)).toEqual(report);

  const refused = await runCli(words('diagnose run.jsonl'), { cwd, env: { NODE_OPTIONS: '--max-old-space-size=40' } });
  expect(refused.stderr).toMatch(/^inquest: Cannot read all of run.jsonl: Node's heap of 40 MB is nearly full.*\n$/);
}, 150_000);
