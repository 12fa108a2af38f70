import { mkdtempSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { afterEach, beforeEach, expect, test } from 'vitest';
import { metricsOf } from '../../analysis/metrics.js';
import { InputError, RunError } from '../../errors/errors.js';
import { readRecord } from '../../record/read.js';
import type { Run, Setup } from '../../record/run.js';
import { pythonFloat } from '../../report/python.js';
import type { ResultFileOptions } from '../../report/result-file.js';
import { appendOutputFile, writeOutputFile } from './output-file.js';
import { checkResultFile, saveResultFile } from './result-file.js';

const [sample] = (await readRecord('test/samples/record-format-1.jsonl')).runs as [Run];
const plain = { append: false, detailed: false, metadata: {} };

let dir: string;
beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), 'inquest-'));
});
afterEach(() => rmSync(dir, { recursive: true }));

function save(options: Partial<ResultFileOptions> = {}, setup: Setup = {}, requests = sample.requests) {
  const run = { ...sample, setup: { ...sample.setup, ...setup }, requests };
  const path = saveResultFile(run, metricsOf(run), { ...plain, dir, ...options }, new Date(2026, 0, 2, 3, 4, 5));
  return { name: basename(path), text: readFileSync(path, 'utf8') };
}

test("the file has vLLM's name, keys, order and spelling", () => {
  const { name, text } = save({ metadata: { gpu: 'é' } }, { percentileMetrics: ['ttft'] });
  expect(name).toBe('openai-infqps-concurrency2-tiny-20260102-030405.json');
  expect(text).toBe(
    '{"date": "20260102-030405", "endpoint_type": "openai", "backend": "openai", "label": null, ' +
      '"model_id": "acme/tiny", "tokenizer_id": "acme/tiny", "num_prompts": 4, "gpu": "\\u00e9", ' +
      '"request_rate": "inf", "burstiness": 1.0, "max_concurrency": 2, "duration": 0.2, "completed": 2, "failed": 1, ' +
      '"total_input_tokens": 32, "total_output_tokens": 8, "request_throughput": 10.0, "request_goodput": null, ' +
      '"output_throughput": 40.0, "total_token_throughput": 200.0, "latencies": [0.1, 0.0, 0.15, 0.0], ' +
      '"queue_times": [0.0, 0.0, 0.0041, 0.1005], "max_output_tokens_per_s": 8.0, "max_concurrent_requests": 2, ' +
      '"rtfx": 0.0, "mean_ttft_ms": 50.0, "median_ttft_ms": 50.0, "std_ttft_ms": 10.0, "p99_ttft_ms": 59.8}',
  );
  expect([5e-5, 1.5e-10, 1e-4, 1e16].map(pythonFloat)).toEqual(['5e-05', '1.5e-10', '0.0001', '1e+16']);
});

test('detailed arrays follow the plan, with an entry for a request that was never sent', () => {
  expect(JSON.parse(save({ detailed: true }, { planned: 5 }).text)).toMatchObject({
    input_lens: [11, 80, 21, 12, 0],
    output_lens: [4, 0, 4, 0, 0],
    ttfts: [0.04, 0, 0.06, 0.0895, 0],
    itls: [[0.02, 0.0195, 0.0205], [], [0.03, 0.03, 0.03], [], []],
    server_ttfts: [null, null, 0.045, null, null],
    generated_texts: [' un café au lait', '', ' a b c d', ' a', ''],
    errors: ['', /^HTTP 400: .*maximum context length/, '', /^Unfinished/, /^Unfinished/].map(
      (e) => e && expect.stringMatching(e),
    ),
  });
});

test('with no success the figures are still floats, and even gaps are still JSON', () => {
  const { text } = save({}, { burstiness: null }, []);
  expect(text).toContain('"mean_ttft_ms": 0.0, ');
  expect(JSON.parse(text)).toMatchObject({ completed: 0, burstiness: Infinity });
});

test('a ramp is in the name, and each whole rate that it reached is an event', () => {
  const { name, text } = save({ label: 'a/b' }, { rampUp: { strategy: 'linear', startRps: 2, endRps: 8 } });
  expect(name).toBe('a_b-ramp-up-linear-2qps-8qps-concurrency2-tiny-20260102-030405.json');
  expect(JSON.parse(text).rps_change_events.map(({ rps }: { rps: number }) => rps)).toEqual([2, 3, 4, 5, 6, 7, 8]);
});

test('a given name is replaced or appended to, and a default name is never taken twice', () => {
  const { text } = save({ filename: 'new/r.json', append: true });
  expect(save({ filename: 'new/r.json', append: true }).text).toBe(`${text}\n${text}`);
  expect(save({ filename: join(dir, 'new/r.json') }).text).toBe(text);
  expect(save().name).not.toBe(save().name);
});

test('the check names the flag, and leaves nothing behind', () => {
  writeFileSync(join(dir, 'r.json'), 'earlier');
  for (const filename of ['r.json', 'a/b/r.json', undefined]) checkResultFile({ ...plain, dir, filename });
  expect(() => checkResultFile({ ...plain, dir: join(dir, 'r.json') })).toThrow(/^--result-dir: .*not a folder/);
  expect(() => checkResultFile({ ...plain, filename: dir })).toThrow(InputError);
  expect(readdirSync(dir)).toEqual(['r.json']);
  expect(readFileSync(join(dir, 'r.json'), 'utf8')).toBe('earlier');
});

test.each([writeOutputFile, appendOutputFile])('a write that fails half way keeps the earlier file', (write) => {
  const path = join(dir, 'r.json');
  writeFileSync(path, 'earlier');
  function* failing() {
    yield 'x'.repeat(2 ** 21);
    throw new Error('no room');
  }
  expect(() => write(path, failing())).toThrow(RunError);
  expect(readdirSync(dir)).toEqual(['r.json']);
  expect(readFileSync(path, 'utf8')).toBe('earlier');
});

test('a link is written through', () => {
  writeFileSync(join(dir, 'target'), 'earlier');
  symlinkSync('target', join(dir, 'link'));
  writeOutputFile(join(dir, 'link'), 'new');
  expect(readFileSync(join(dir, 'target'), 'utf8')).toBe('new');
});
