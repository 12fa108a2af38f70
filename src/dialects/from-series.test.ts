import { expect, test } from 'vitest';
import { parseSeries } from '../prometheus/parse.js';
import { encodeEntry, HEADER_LINE } from '../record/format.js';
import { readRecordLines } from '../record/read.js';
import { isServerSeries, samplesOf } from './from-series.js';

const read = (text: string) => samplesOf(parseSeries(text, isServerSeries), 5);

const TWO_ENGINES = `
  http_requests_total{handler="/v1/completions",status="4xx"} 3
  http_requests_total{handler="/v1/models",status="2xx"} 9
  vllm:num_requests_running{engine="0",model_name="m"} 2
  vllm:num_requests_running{engine="1",model_name="m"} 4
  vllm:gpu_cache_usage_perc{engine="1",model_name="m"} 0.5
  vllm:kv_cache_usage_perc{engine="1",model_name="m"} 0.5
  vllm:request_success_total{engine="1",finished_reason="stop"} 7
  vllm:time_per_output_token_seconds_bucket{engine="1",le="+Inf"} 3
  vllm:time_per_output_token_seconds_bucket{engine="1",le="0.075"} 2
  vllm:time_per_output_token_seconds_sum{engine="1"} 0.3
  vllm:time_per_output_token_seconds_count{engine="1"} 3
  vllm:cache_config_info{engine="0",block_size="16",num_gpu_blocks="10",kv_cache_size_tokens="None",enable_prefix_caching="False"} 1`;

test('vLLM gives a sample for each engine, and an old name is not counted twice', () => {
  expect(read(TWO_ENGINES)).toEqual({
    server: { kind: 'vllm', kvCacheTokens: 160, prefixCaching: false },
    samples: [
      { atMs: 5, engine: '0', running: 2, counters: { responses: { '4xx': 3 } } },
      {
        atMs: 5,
        engine: '1',
        running: 4,
        kvUsage: 0.5,
        counters: { finished: { stop: 7 } },
        histograms: { itlMs: { count: 3, sum: 300, buckets: [[75, 2]] } },
      },
    ],
  });
});

test.each([':', '_'])('SGLang (sglang%s) counts a request once across ranks and priorities', (mark) => {
  const text = `
    sglang:num_running_reqs{tp_rank="0",priority=""} 3
    sglang:num_running_reqs{tp_rank="0",priority="9"} 2
    sglang:num_running_reqs{tp_rank="1",priority=""} 3
    sglang:token_usage{tp_rank="0"} NaN
    sglang:num_retracted_requests_total{tp_rank="0"} 6`;
  expect(read(text.replaceAll(':', mark)).samples).toEqual([{ atMs: 5, running: 3, counters: { preemptions: 6 } }]);
});

test.each([
  ['llama.cpp', 'llamacpp:requests_deferred 2\nllamacpp:tokens_predicted_total 37'],
  ['tgi', 'tgi_queue_size 2\ntgi_request_generated_tokens_sum 37'],
])('%s', (kind, text) => {
  expect(read(text)).toEqual({
    server: { kind },
    samples: [{ atMs: 5, waiting: 2, counters: { generationTokens: 37 } }],
  });
});

test("a gateway's own metrics give no sample", () => {
  expect(read('http_requests_total{handler="/v1/completions",status="200"} 3').samples).toEqual([]);
});

test('samples and their facts come back from a record, and a damaged one is named', async () => {
  const { samples, server } = read(TWO_ENGINES);
  const lines = [HEADER_LINE, ...samples.map((sample) => encodeEntry({ type: 'sample', sample, server }))];
  expect((await readRecordLines(lines, 'r')).runs).toEqual([{ setup: {}, server, requests: [], samples }]);
  const damaged = [HEADER_LINE, '{"type":"sample","atMs":1,"histograms":{"itlMs":{"count":1}}}'];
  await expect(readRecordLines(damaged, 'r')).rejects.toThrow('histograms.itlMs.sum');
});
