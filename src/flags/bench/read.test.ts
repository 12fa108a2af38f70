import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { InputError } from '../../errors/errors.js';
import type { Flag } from '../table.js';
import { BENCH_COMMAND } from './command.js';
import { readBenchFlags } from './read.js';
import { REFUSED_BACKENDS, REFUSED_DATASETS } from './unsupported.js';

function read(line: string, env: NodeJS.ProcessEnv = {}) {
  const said: string[] = [];
  const result = readBenchFlags(line.split(' ').filter(Boolean), env, (note) => said.push(note));
  if (!result) throw new Error('help was printed');
  return { ...result, said };
}

const CUSTOM = '--dataset-name custom --dataset-path p.jsonl';
const RAMP = '--ramp-up-strategy linear --ramp-up-start-rps 2';

describe('the flags of bench', () => {
  it('bound the requests of one process, and let shards share more', () => {
    expect(() => read('--num-prompts 10000000')).toThrow(/over 5000000 requests/);
    expect(read('--num-prompts 10000000 --shard 0/2').options.workload.numPrompts).toBe(10_000_000);
  });

  it("leave an abbreviation to vLLM's Python client before its Rust one", () => {
    expect(read('--per e2el').options.percentileMetrics).toEqual(['e2el']);
  });

  it("have vLLM's defaults", () => {
    expect(read('')).toMatchObject({
      said: [],
      options: {
        address: { baseUrl: 'http://127.0.0.1:8000' },
        backend: 'openai',
        endpoint: '/v1/completions',
        workload: { dataset: { name: 'random', inputLen: 1024, outputLen: 128 }, numPrompts: 1000, seed: 0 },
        arrivals: { requestRate: Infinity, burstiness: 1 },
        ignoreEos: true,
        requestIdPrefix: expect.stringMatching(/^bench-[0-9a-f]{8}-$/),
        percentileMetrics: ['ttft', 'tpot', 'itl'],
        percentiles: [99],
      },
      output: { json: false, progress: true, result: undefined },
    });
  });

  it('read a command written for vLLM 0.10', () => {
    const line =
      `serve --backend openai --base-url http://localhost:8003 --model m ${CUSTOM} --custom-skip-chat-template ` +
      '--num-prompts 50 --max-concurrency 3 --result-dir ./ --result-filename result.json';
    expect(read(line)).toMatchObject({
      said: [],
      options: {
        workload: { dataset: { name: 'custom', path: 'p.jsonl', outputLen: 256 }, skipChatTemplate: true },
        maxConcurrency: 3,
        ignoreEos: false,
      },
      output: { result: { dir: './', filename: 'result.json' } },
    });
  });

  it.each<[string, object]>([
    ['--host ::1 --port 9', { address: { baseUrl: 'http://[::1]:9' } }],
    ['--endpoint-type openai-chat', { backend: 'openai-chat', endpoint: '/v1/chat/completions' }],
    ['--end /v2/completions --max-conc 2', { endpoint: '/v2/completions', maxConcurrency: 2 }],
    ['--base-url http://localhost:1/v1 --endpoint /completions', { endpoint: '/v1/completions' }],
    ['--base-url http://localhost:1/v1/ --endpoint /v1/completions', { endpoint: '/v1/completions' }],
    ['--input-len 9 --output-len 3', { workload: { dataset: { inputLen: 9, outputLen: 3 } } }],
    [
      '--random-range-ratio {"input":0.5,"output":0}',
      { workload: { dataset: { rangeRatio: { input: 0.5, output: 0 } } } },
    ],
    [`${CUSTOM} --custom-output-len -1 --num-prompts 0`, { workload: { dataset: { outputLen: -1 }, numPrompts: 0 } }],
    [`${RAMP} --ramp-up-end-rps 8`, { arrivals: { rampUp: { strategy: 'linear', startRps: 2, endRps: 8 } } }],
    [
      '--goodput ttft:500 e2el:1e3 --metric-percentiles 50,99.9',
      { goodputMs: { ttft: 500, e2el: 1000 }, percentiles: [50, 99.9] },
    ],
    [
      '--temperature 0 --top-k -1 --logprobs 2 --extra-body.n 1',
      { extraBody: { temperature: 0, top_k: -1, logprobs: 2, n: 1 } },
    ],
    ['--top-p 0.5 --extra-body {"top_p":1}', { extraBody: { top_p: 1 } }],
    ['--backend openai-chat --chat-template-kwargs.a false', { extraBody: { chat_template_kwargs: { a: false } } }],
    ['--request-timeout 0.5 --on-overflow skip', { requestTimeoutMs: 500, onOverflow: 'skip' }],
  ])('read %s', (line, options) => {
    expect(read(line).options).toMatchObject(options);
  });

  it('send --api-key in place of the one in the environment', () => {
    const { headers } = read('--api-key mine', { OPENAI_API_KEY: 'other' }).options.address;
    expect(Object.values(headers).filter((value) => value.startsWith('Bearer'))).toEqual(['Bearer mine']);
  });

  it("scrape metrics with the server's key only at the server's own origin", () => {
    const metricsAt = (url: string) => read(`--server-metrics ${url}`, { OPENAI_API_KEY: 'k' }).options.metrics;
    expect(metricsAt('http://127.0.0.1:8000/m')?.address.headers).toEqual({ Authorization: 'Bearer k' });
    expect(metricsAt('http://127.0.0.1:9000/m?a=1')).toEqual({
      address: { baseUrl: 'http://127.0.0.1:9000', headers: {}, insecure: false },
      path: '/m?a=1',
      expected: true,
    });
    expect(() => metricsAt('metrics')).toThrow('--server-metrics must be a URL');
  });

  it.each(['--save-result', '--append-result', '--save-detailed', '--result-dir d', '--result-filename f'])(
    'write the result file for %s alone',
    (line) => expect(read(line).output.result).toBeDefined(),
  );

  it.each([
    ['latency', 'only serve is supported'],
    ['--port 70000', '--port must be a whole number (at least 1 and at most 65535)'],
    ['--host http://a', 'use --base-url'],
    ['--backend openai-audio', '--backend openai-audio is not supported'],
    ['--endpoint http://localhost/v1/completions', '--endpoint must be a path'],
    ['--dataset-name spec_bench', '--dataset-name spec_bench is not supported'],
    ['--dataset-name custom', 'needs --dataset-path'],
    ['--dataset-path p.jsonl', 'Pass --dataset-name custom'],
    ['--num-prompts 0', '--num-prompts must be at least 1'],
    ['--output-len -1', '--output-len must be at least 1'],
    ['--max-concurrency 0', '--max-concurrency must be'],
    ['--request-rate 0', '--request-rate must be'],
    ['--burstiness -1', '--burstiness must be'],
    ['--request-timeout 1e9', '--request-timeout must be'],
    ['--random-range-ratio 1', '--random-range-ratio must be below 1'],
    ['--random-range-ratio {"input":0.5}', '--random-range-ratio must be a number or have the form'],
    ['--goodput itl:5', '--goodput must be one of ttft, tpot, e2el'],
    ['--goodput ttft:5,tpot:6', '--goodput takes pairs between spaces'],
    ['--goodput ttft:', '--goodput ttft, in milliseconds, must be a number'],
    ['--metric-percentiles 50,101', '--metric-percentiles must be'],
    ['--percentile-metrics ttft,latency', '--percentile-metrics must be one of'],
    ['--metadata a=1 b', '--metadata takes KEY=VALUE pairs, and item 2 is not one'],
    ['--request-id-prefix é', '--request-id-prefix must be printable ASCII'],
    [RAMP, 'needs both'],
    [`${RAMP} --ramp-up-end-rps 1`, 'must not be above --ramp-up-end-rps'],
    [`${RAMP} --ramp-up-end-rps 8 --request-rate 1`, 'cannot be given with --request-rate'],
    ['--ramp-up-end-rps 8', 'needs --ramp-up-strategy'],
    ['--plot-timeline', '--plot-timeline is not supported'],
    [`${CUSTOM} --record ./p.jsonl`, '--record and --dataset-path name the same file'],
    ['--record d/r --result-dir d --result-filename r', '--result-filename and --record name the same file'],
  ])('refuse %s', (line, message) => {
    expect(() => read(line)).toThrow(InputError);
    expect(() => read(line)).toThrow(message);
  });

  it.each(['--header Authorization:sk-secret', '--api-key sk-secreté', '--apikey=sk-secret', '--host a:sk-secret@b'])(
    'do not repeat the key in %s',
    (line) => {
      expect(() => read(line)).toThrow(InputError);
      expect(() => read(line)).not.toThrow('sk-secret');
    },
  );

  it.each([
    ['--trust-remote-code', '--trust-remote-code'],
    ['--hf-split train', '--hf-split'],
    ['--sharegpt-output-len 5', '--sharegpt-output-len'],
    [`${CUSTOM} --input-len 5`, '--input-len'],
    ['--output-len 5 --random-output-len 6', '--random-output-len'],
    ['--base-url http://localhost:1 --port 2', '--port'],
    ['--burstiness 2', '--burstiness'],
    ['--backend openai-chat --logprobs 1', '--logprobs'],
    ['--endpoint /v1/chat/completions', '--backend openai-chat'],
    ['--label x', '--label'],
    ['--save-result --metadata duration=1', '--metadata duration'],
  ])('give one notice for %s', (line, flag) => {
    expect(read(line).said).toEqual([expect.stringContaining(flag)]);
  });

  it("accept a refused flag at vLLM's default", () => {
    expect(read('--best-of 1 --probe-request-rate 0.0 --no-self-timed --tokenizer-mode auto').said).toEqual([]);
  });

  it('accept the examples in --help', () => {
    const notices = BENCH_COMMAND.examples?.map(({ command }) => read(command.replace('inquest bench', '')).said);
    expect(notices).toEqual([[], [], []]);
  });
});

describe('docs/coming-from-vllm.md', () => {
  const page = readFileSync(new URL('../../../docs/coming-from-vllm.md', import.meta.url), 'utf8');
  const section = (heading: string): string => page.split(`## ${heading}\n`)[1]?.split('\n#')[0] ?? '';
  const rows = (heading: string): string[] => section(heading).match(/^\| `.*/gm) ?? [];
  const flags = Object.entries<Flag>(BENCH_COMMAND.flags);

  it('lists exactly the refused flags, with their reasons', () => {
    const refused = flags.filter(([, flag]) => flag.refused);
    expect(rows('Refused flags').map((row) => row.replaceAll('`', '').toLowerCase())).toEqual(
      refused.map(([name, flag]) => `| --${name} | ${flag.refused} |`.toLowerCase()),
    );
  });

  it('lists exactly the refused backends and datasets', () => {
    const names = (start: string) =>
      new RegExp(`^- ${start}: (.*)`, 'm').exec(section('Refused backends and datasets'))?.[1]?.match(/[\w-]+/g);
    expect(names('Backends')).toEqual(REFUSED_BACKENDS);
    expect(names('Datasets')).toEqual(REFUSED_DATASETS);
  });

  it('lists exactly the flags with no effect', () => {
    const listed = rows('Flags with no effect').flatMap((row) => row.split('|')[1]?.match(/--[\w*-]+/g) ?? []);
    const covers = (pattern: string, name: string) => new RegExp(`^${pattern.replace('*', '.+')}$`).test(`--${name}`);
    const covered = flags.filter(([name]) => listed.some((pattern) => covers(pattern, name)));
    expect(covered.map(([name]) => name)).toEqual(flags.filter(([, flag]) => flag.noEffect).map(([name]) => name));
    expect(listed.filter((pattern) => !flags.some(([name]) => covers(pattern, name)))).toEqual([]);
  });
});
