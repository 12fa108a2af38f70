import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { readBenchFlags } from '../src/flags/bench/read.js';
import { startSimulatedServer } from '../src/server/start.js';
import { runCli, tempDir, words } from './support/cli.js';
import { failedRequests, failureCauses, reportOf } from './support/report.js';

async function bench(flags: string, faults: string[] = []) {
  const loraModules = ['a', 'b'].map((name) => ({ name, path: name }));
  const options = { model: 'm', port: 0, speed: 20, maxModelLen: 256, loraModules, faults: { plant: faults } };
  const server = await startSimulatedServer(options);
  onTestFinished(() => server.close());
  const cwd = tempDir();
  const command = `bench --base-url ${server.url} --max-concurrency 2 --record r.jsonl --json ${flags}`;
  return { cwd, report: reportOf(await runCli(words(command), { cwd })) };
}

test('batched embeddings have E2EL and input tokens only, in the report, the result file and the record', async () => {
  const { cwd, report } = await bench(
    '--backend openai-embeddings --num-prompts 42 --random-batch-size 4 --random-input-len 200 --num-warmups 1 ' +
      '--goodput e2el:60000 --result-filename o.json',
  );
  expect(report.counts).toMatchObject({ planned: 11, succeeded: 11 });
  expect(report.metrics).toMatchObject({ total_input_tokens: 8400, total_input_sequences: 42, mean_ttft_ms: null });
  expect(report.metrics.request_goodput).toBe(report.metrics.request_throughput);
  expect(report.metrics.mean_e2el_ms).toBeGreaterThan(0);
  expect(report.trust).toMatchObject({ ttft: { verdict: 'unknown' }, tpot: { verdict: 'unknown' } });
  expect(report.findings.map(({ cause }) => cause)).not.toContain('input-length-mismatch');
  const result = JSON.parse(readFileSync(join(cwd, 'o.json'), 'utf8'));
  expect(Object.keys(result).filter((key) => /ttft|tpot|itl|output/.test(key))).toEqual([]);
  expect(result.total_input_sequences).toBe(42);
  expect(reportOf(await runCli(words('diagnose r.jsonl --json'), { cwd })).metrics).toEqual(report.metrics);
});

test('a rerank counts the query with each document, and a late answer is slow', async () => {
  const { report } = await bench(
    '--backend vllm-rerank --dataset-name random-rerank --num-prompts 36 --random-batch-size 3 --random-input-len 64',
    ['slow-frontend:nth=8,ms=2500'],
  );
  expect(report.counts.succeeded).toBe(12);
  expect(report.metrics.total_input_tokens).toBe(36 * 64);
  expect(report.requests.some(({ slow, e2el_ms }) => slow && Number(e2el_ms) >= 2500)).toBe(true);
});

test('the limit bounds each input of a batch, not their sum', async () => {
  const flags = '--backend openai-embeddings --extra-body {"truncate_prompt_tokens":null} --num-prompts 8 ';
  const { report } = await bench(`${flags}--random-batch-size 2 --random-input-len 300`);
  expect(report.findings[0]).toMatchObject({
    cause: 'context-length-exceeded',
    fix: expect.stringContaining('len 300'),
  });
  const cut = await bench(`${flags}--random-batch-size 2 --random-input-len 300 --on-overflow truncate`);
  expect(cut.report.metrics.total_input_tokens).toBe(8 * 256);
});

test('one missing adapter is the cause of its own share of the requests', async () => {
  const { report } = await bench(
    '--num-prompts 9 --input-len 16 --output-len 2 --lora-modules c a b --lora-assignment round-robin',
  );
  expect(failedRequests(report).map(({ id }) => id.at(-1))).toEqual(['0', '3', '6']);
  expect(failureCauses(report)).toEqual(['wrong-model-or-endpoint']);
  expect(report.findings[0]).toMatchObject({
    confidence: 'confirmed',
    summary: expect.stringContaining('adapter "c"'),
  });
});

test.each([
  ['--backend vllm-rerank', 'random-rerank'],
  ['--dataset-name random-rerank', 'vllm-rerank'],
  ['--random-batch-size 2', '--random-batch-size'],
  ['--backend openai-embeddings-chat --random-batch-size 2', '--random-batch-size'],
  ['--backend openai-embeddings --goodput ttft:5', 'e2el'],
  ['--backend vllm-rerank --dataset-name random-rerank --no-reranker', '--no-reranker'],
])('%s is refused', (flags, named) => {
  expect(() => readBenchFlags(words(flags), {}, () => {})).toThrow(named);
});
