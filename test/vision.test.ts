// Image prompts from the command line to the report, against the simulated server.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readBenchFlags } from '../src/flags/bench/read.js';
import { startSimulatedServer } from '../src/server/start.js';
import { noiseJpeg } from '../src/workload/media/jpeg.js';
import { runCli, tempDir, words } from './support/cli.js';
import { reportOf } from './support/report.js';

async function bench(flags, cwd) {
  const server = await startSimulatedServer({ model: 'm', maxModelLen: 2000, port: 0 });
  onTestFinished(() => server.close());
  return runCli(words(`bench --base-url ${server.url} --json --output-len 2 --recheck none ${flags}`), { cwd });
}

const causesOf = (report) => report.findings.map(({ cause }) => cause);

test('random-mm sends images and videos, and their tokens are no mismatch', async () => {
  const buckets = '--random-mm-bucket-config {(320,320,1):1,(64,64,4):1} --random-mm-base-items-per-request 2';
  const result = await bench(`--dataset-name random-mm --num-prompts 8 --random-input-len 20 ${buckets}`, tempDir());
  const report = reportOf(result);
  expect(report.counts.succeeded).toBe(8);
  for (const request of report.requests) expect(request.input_tokens).toBeGreaterThan(120);
  expect(causesOf(report)).not.toContain('input-length-mismatch');
  expect(result.stderr).not.toMatch(/estimate/);
});

test('an image too large for the context is foreseen with the count that the server then gives', async () => {
  const cwd = tempDir();
  const rows = [320, 1600, 352].map((side) => {
    writeFileSync(join(cwd, `${side}.jpg`), Buffer.concat(noiseJpeg('a', side, side)).toString(), 'base64');
    return JSON.stringify({ prompt: side > 1000 ? 'What is this' : 'What is this?', image_files: [`${side}.jpg`] });
  });
  writeFileSync(join(cwd, 'rows.jsonl'), rows.join('\n'));
  const result = await bench('--dataset-name custom --dataset-path rows.jsonl --num-prompts 0 --disable-shuffle', cwd);
  const { requests, findings } = reportOf(result);
  expect(result.stderr).toMatch(/1 of 3 prompts cannot fit .*rows\.jsonl line 2/);
  expect(requests.map(({ cause }) => cause)[1]).toBe('context-length-exceeded');
  expect(result.stderr).toContain(`it has ${requests[1].input_tokens.toLocaleString('en-US')} and`);
  // 1600 x 1600 pixels are 50 x 50 tokens.
  expect(requests[1].input_tokens).toBeGreaterThan(2500);
  expect(findings[0].fix).toMatch(`--max-model-len ${requests[1].input_tokens + 2}, or pass --on-overflow skip`);
});

test.each([
  ['--backend openai', /sends chat messages.*--backend openai-chat/],
  ['--endpoint /v1/completions', /names a completions route/],
  ['--random-mm-bucket-config {(1,2):1}', /must have the form/],
  ['--random-mm-bucket-config {(0,2,1):1}', /sides of 1 to/],
  ['--random-mm-bucket-config {(2,2,1):-1}', /weights/],
  ['--random-mm-bucket-config {(2,2,1):0}', /a weight above 0/],
  ['--random-mm-limit-mm-per-prompt {"images":1}', /must have the form/],
  ['--random-mm-limit-mm-per-prompt.image 2 --random-mm-base-items-per-request 3', /at least 3 .* allows 2/],
])('random-mm refuses %s', (flags, message) => {
  expect(() => readBenchFlags(words(`--dataset-name random-mm ${flags}`), {}, () => {})).toThrow(message);
});
