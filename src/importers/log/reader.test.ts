import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { logReader } from './reader.js';

function read(lines) {
  const reader = logReader();
  for (const [index, text] of lines.entries()) reader.push(text, index + 1);
  return reader.end()[0];
}
const kinds = (lines) => read(lines).run.events.map(({ kind }) => kind);
const times = (lines) => read(lines).run.samples.map(({ atMs }) => atMs);

const stats = (waiting = 2, engine = 0) =>
  `Engine 00${engine}: Avg prompt throughput: 10.5 tokens/s, Avg generation throughput: 80.0 tokens/s, Running: 3 reqs, Waiting: ${waiting} reqs, GPU KV cache usage: 97.3%, Prefix cache hit rate: 5.0%`;
const info = (text, time = '03-04 10:00:00') => `(APIServer pid=1) INFO ${time} [loggers.py:9] ${text}`;
const api = (text) => `(APIServer pid=1) ERROR 03-04 10:00:05 [serving.py:7] ${text}`;
const core = (text) => `(EngineCore_DP0 pid=2) ERROR 03-04 10:00:05 [core.py:7] ${text}`;
const trace = (last, file = 'vllm/v1/engine/core.py', name = 'step') => [
  'Traceback (most recent call last):',
  `  File "/lib/${file}", line 3, in ${name}`,
  '    raise error',
  last,
];
const OOM = 'torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB.';
const DEAD = 'vllm.v1.engine.exceptions.EngineDeadError: EngineCore encountered an issue.';
const TOO_LONG = "This model's maximum context length is 100 tokens. However, your request has 120 input tokens.";
const CRASH = [
  ...['EngineCore encountered a fatal error.', ...trace(OOM)].map(core),
  ...['AsyncLLM output_handler failed.', ...trace(DEAD)].map(api),
];
const SGLANG = [
  "[2025-03-04 10:00:00] server_args=ServerArgs(model_path='m', api_key='sk-secret', disable_radix_cache=False)",
  '[2025-03-04 10:00:01 TP0] max_total_num_tokens=5000, max_running_requests=64, context_len=4096',
  '[2025-03-04 10:00:09 TP0] Prefill batch. #new-seq: 2, #new-token: 9, token usage: 0.50, #running-req: 4, #queue-req: 7',
  '[2025-03-04 10:00:09 TP0] Decode batch. #running-req: 6, #token: 9, token usage: 0.98, gen throughput (token/s): 44.50, #queue-req: 5',
  '[2025-03-04 10:00:10 TP0] KV cache pool is full. Retract requests. #retracted_reqs: 3, #new_token_ratio: 0.1 -> 0.7',
  '[2025-03-04 10:00:11] INFO:     127.0.0.1:5 - "POST /generate HTTP/1.1" 400 Bad Request',
  '[2025-03-04 10:00:12 TP0] Scheduler hit an exception: Traceback (most recent call last):',
  ...trace(OOM, 'sglang/srt/managers/scheduler.py').slice(1),
];
const LLAMA = [
  '0.00.600.000 I srv    load_model: initializing slots, n_slots = 2',
  '0.00.700.000 I slot   load_model: id  0 | task -1 | new slot, n_ctx = 512',
  '0.01.000.000 I slot launch_slot_: id  0 | task 4 | processing task',
  '0.02.000.000 I slot print_timing: id  0 | task 4 | ',
  '       eval time =     300.00 ms /     5 tokens (   60.00 ms per token)',
  '0.02.000.000 I slot      release: id  0 | task 4 | stop processing: n_tokens = 512, truncated = 1',
  '0.03.000.000 I slot launch_slot_: id  0 | task 6 | processing task',
  '0.03.000.000 E srv    send_error: task id = 6, error: request (900 tokens) exceeds the available context size (512 tokens)',
  '0.03.000.000 W srv          stop: cancel task, id_task = 6',
  '0.03.000.000 I slot      release: id  0 | task 6 | stop processing: n_tokens = 0, truncated = 0',
];

describe('formats', () => {
  const plain = (second, text) => info(text, `03-04 10:00:${second}`);
  const formats = {
    plain,
    old: (s, text) => `INFO 03-04 10:00:${s} metrics.py:4] ${text}`,
    docker: (s, text) => `2025-03-04T18:00:${s}.123456789Z ${plain(s, text)}`,
    compose: (s, text) => `vllm-1  | ${plain(s, text)}`,
    kubectl: (s, text) => `[pod/vllm-abc/server] ${plain(s, text)}`,
    containerd: (s, text) => `2025-03-04T18:00:${s}.1+08:00 stdout F ${plain(s, text)}`,
    ray: (s, text) => `(ServeReplica:app:LLM pid=7, ip=10.0.0.1) ${plain(s, text)}`,
    journald: (s, text) => `Mar  4 10:00:${s} host vllm[12]: ${plain(s, text)}`,
    python: (s, text) => `2025-03-04 10:00:${s},100 - vllm.v1.metrics - INFO - ${text}`,
    custom: (s, text) => `<6> gpu7 10:00:${s} MainThread 14: ${text}`,
  };
  it.each(Object.entries(formats))('reads %s', (_, format) => {
    const { run } = read([format(10, stats()), format(25, stats()), ...trace(OOM).map((text) => format(30, text))]);
    const rates = { promptTokensPerSecond: 10.5, generationTokensPerSecond: 80, prefixHitRate: 0.05 };
    expect(run.samples).toEqual([0, 15_000].map((atMs) => ({ atMs, running: 3, waiting: 2, kvUsage: 0.973, rates })));
    expect(run.events).toEqual([{ kind: 'exception', text: OOM, line: 3, atMs: 20_000 }]);
  });

  it('splits lines that a forum flattened', () => {
    expect(times([`I see ${plain(10, stats())} ${plain(30, stats())}`])).toEqual([0, 20_000]);
    expect(read([CRASH.join(' ')]).run.events[0]).toMatchObject({ kind: 'exception', text: OOM });
  });

  it('assumes the interval when there are no stamps, and says so', () => {
    expect(times([`${stats()} ${stats()}`, stats()])).toEqual([0, 10_000, 20_000]);
    expect(read([stats(), stats()]).warnings[0]).toContain('no time stamps');
  });

  it.each([
    ['12-31 23:59:55', '01-01 00:00:05'],
    ['02-28 23:59:55', '03-01 00:00:05'],
    ['02-28 23:59:55', '02-29 00:00:05'],
    ['02-29 23:59:55', '03-01 00:00:05'],
  ])('counts ten seconds from %s to %s', (from, to) => {
    expect(times([info(stats(), from), info(stats(), to)])).toEqual([0, 10_000]);
  });

  it('names engines and pods, and gives them one time', () => {
    const { samples } = read([`a-1 | ${plain(10, stats())}`, `b-1 | ${plain(11, stats(2, 1))}`]).run;
    expect(samples).toMatchObject([
      { atMs: 0, engine: 'a-1/0' },
      { atMs: 0, engine: 'b-1/1' },
    ]);
  });
});

describe('vLLM', () => {
  it('takes the settings of the last start, and no key', () => {
    const start = (args) =>
      [
        'vLLM API server version 0.11.0',
        `non-default args: {${args}}`,
        'GPU KV cache size: 1,234,560 tokens',
        'Starting vLLM API server 0 on http://h',
      ].map((text) => info(text));
    const lines = [
      ...start("'max_num_seqs': 8"),
      ...start("'api_key': ['sk-secret'], 'max_model_len': 2400, 'uvicorn_log_level': 'error'"),
    ];
    const { run } = read(lines);
    expect(run.server).toEqual({ kind: 'vllm', version: '0.11.0', maxModelLen: 2400, kvCacheTokens: 1_234_560 });
    expect(run.log.flags).toEqual({ 'max-model-len': '2400', 'uvicorn-log-level': 'error' });
    expect(kinds(lines)).toEqual(['starting', 'ready', 'starting', 'ready']);
  });

  it('tells the first exception from its echoes, however they interleave', () => {
    const mixed = CRASH.slice(0, 5).flatMap((line, index) => [line, CRASH[index + 5]]);
    for (const lines of [CRASH, mixed]) {
      expect(kinds(lines)).toEqual(['exception', 'engine-dead', 'engine-dead']);
      expect(read(lines).run.events[0].text).toBe(OOM);
    }
  });

  it('finds the real exception in a chain and in a group', () => {
    const chain = [
      ...trace(OOM),
      'The above exception was the direct cause of the following exception:',
      ...trace(DEAD),
    ];
    expect(read(chain.map(api)).run.events).toMatchObject([{ kind: 'exception', text: OOM }, { kind: 'engine-dead' }]);
    const group = [
      '  + Exception Group Traceback (most recent call last):',
      '  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)',
      '  +-+---------------- 1 ----------------',
      ...trace(OOM).map((line) => `    | ${line}`),
      '    +------------------------------------',
    ];
    expect(read(group).run.events).toMatchObject([{ kind: 'exception', text: OOM }]);
  });

  it('takes a handled refusal for no crash', () => {
    const once = ['Error in preprocessing prompt inputs', ...trace(`ValueError: ${TOO_LONG}`)].map(api);
    expect(read([...once, ...once]).run.events).toMatchObject(Array(2).fill({ kind: 'rejected', text: TOO_LONG }));
  });

  it('keeps a shutdown before its EngineDeadError', () => {
    expect(kinds([info('Shutting down FastAPI HTTP server.'), ...CRASH.slice(5)])).toEqual(['shutdown', 'engine-dead']);
  });

  it('tells a failed start from a crash', () => {
    const echo = trace('RuntimeError: Engine core initialization failed. See root cause above.');
    expect(kinds([...['EngineCore failed to start.', ...trace(OOM)].map(core), ...echo])).toEqual([
      'exception',
      'startup-failed',
    ]);
  });

  it('takes nothing from a prompt', () => {
    const prompt = `max_tokens=1 ${CRASH.join(' ')} ${info(stats())}`;
    const { run } = read([info(`Received request a: prompt: '${prompt}', params: SamplingParams(n=1, max_tokens=9)`)]);
    expect(run.events).toEqual([{ kind: 'received', requestId: 'a', maxTokens: 9, line: 1, atMs: 0 }]);
    expect(run.samples).toBeUndefined();
  });

  it("passes over a client's traceback and prose", () => {
    const client = trace(
      'aiohttp.client_exceptions.ClientPayloadError: cut',
      'vllm/benchmarks/lib/endpoint_request_func.py',
    );
    const prose = [
      'I got EngineDeadError and CUDA out of memory.',
      'Request 4 failed twice.',
      'Shutting down helps.',
      'Engine 2 is slow.',
    ];
    expect(read([...client, ...prose])).toBeUndefined();
  });
});

it('reads SGLang', () => {
  const { run } = read(SGLANG);
  expect(run.server).toEqual({
    kind: 'sglang',
    models: ['m'],
    prefixCaching: true,
    kvCacheTokens: 5000,
    maxNumSeqs: 64,
    maxModelLen: 4096,
  });
  expect(run.samples).toEqual([
    { atMs: 9000, running: 6, waiting: 7, kvUsage: 0.98, rates: { generationTokensPerSecond: 44.5 } },
  ]);
  expect(run.events.slice(2)).toMatchObject([
    { kind: 'preempted', count: 3 },
    { status: 400 },
    { text: OOM },
    { kind: 'engine-dead' },
  ]);
});

it('reads llama.cpp', () => {
  const { run } = read(LLAMA);
  expect(run.server).toEqual({ kind: 'llama.cpp', maxNumSeqs: 2, maxModelLen: 512 });
  expect(kinds(LLAMA)).toEqual(['received', 'truncated', 'finished', 'received', 'rejected']);
  expect(run.events[2]).toMatchObject({ requestId: 'task-4', outputTokens: 5, atMs: 1400 });
});

it('reads a death with no traceback, and leaves out the command', () => {
  const { events } = read([
    ...LLAMA,
    'ggml.c:9: GGML_ASSERT(n > 0) failed',
    'run.sh: line 3:  42 Aborted  serve --api-key k',
  ]).run;
  expect(events.slice(-2)).toMatchObject([{ kind: 'exception' }, { kind: 'engine-dead', text: 'line 3:  42 Aborted' }]);
});

it('bounds a long log, and keeps its counts, its worst episode and its crash', () => {
  const lines = Array.from({ length: 45_000 }, (_, index) => [
    stats(index >= 5000 && index < 5050 ? 9 : 0),
    'INFO:     127.0.0.1:5 - "POST /v1/completions HTTP/1.1" 200 OK',
  ]).flat();
  const { run, warnings } = read([...lines, ...CRASH]);
  const responses = run.events.filter(({ kind }) => kind === 'response');
  expect(responses.length).toBeLessThan(21_000);
  expect(responses.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(45_000);
  expect(run.samples.length).toBeLessThanOrEqual(20_000);
  expect(run.samples.filter(({ waiting }) => waiting === 9)).toHaveLength(50);
  expect(run.events.at(-3).text).toBe(OOM);
  expect(warnings.join()).toContain('of 45,000 stats lines');
});

it('gives ordered, finite evidence for any mutation', () => {
  const line = fc.constantFrom(info(stats()), ...CRASH, ...SGLANG, ...LLAMA);
  const insert = fc.oneof(
    fc.string(),
    line,
    fc.constantFrom('9', ' ', '[', 'a.').map((text) => text.repeat(2000)),
  );
  const mutated = fc
    .tuple(line, fc.nat(200), fc.nat(20), insert)
    .map(([text, at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut));
  fc.assert(
    fc.property(fc.array(fc.oneof(line, mutated), { maxLength: 30, size: 'max' }), (lines) => {
      const run = read(lines)?.run ?? {};
      JSON.stringify(run, (_, value) => {
        if (typeof value === 'number') expect(Number.isFinite(value)).toBe(true);
        return value;
      });
      const atMs = (run.samples ?? []).map((sample) => sample.atMs);
      expect(atMs).toEqual(atMs.toSorted((a, b) => a - b));
    }),
    { seed: 5, numRuns: 300 },
  );
});

it('reads a refusal that is pasted without its traceback', () => {
  const { server, events } = read([api(`ValueError: ${TOO_LONG}`)]).run;
  expect(server.kind).toBe('vllm');
  expect(events).toMatchObject([{ kind: 'rejected', text: TOO_LONG }]);
});

it("reads SGLang 1.0's settings, printed as a dict, and its notes of truncation", () => {
  const lines = [
    "[2026-03-04 10:00:00] server_args={'model_path': 'm', 'api_key': 'sk-secret', 'context_length': 4096, 'disable_radix_cache': True}",
    '[2026-03-04 10:00:05] The input (5000 tokens) is longer than the maximum allowed length (4090 tokens on this server). Truncating the input.',
    "[2026-03-04 10:00:06] Requested token count (4000 input + 200 new) exceeds the model's context length (4096 tokens on this server). Truncating max_new_tokens.",
  ];
  expect(read(lines).run.server).toEqual({ kind: 'sglang', models: ['m'], maxModelLen: 4096, prefixCaching: false });
  expect(kinds(lines).filter((kind) => kind === 'truncated')).toHaveLength(2);
  expect(JSON.stringify(read(lines))).not.toContain('sk-secret');
});

it.each([
  ["server_args={'dp_size': 1, 'attn_dp_size': 8}", 256],
  ['server_args=ServerArgs(dp_size=8, enable_dp_attention=True)', 256],
  ['server_args=ServerArgs(dp_size=8, enable_dp_attention=False)', 32],
])("counts SGLang's slots as its flag does, over the ranks that divide them: %s", (args, slots) => {
  const { run } = read([
    `[2025-03-04 10:00:00] ${args}`,
    '[2025-03-04 10:00:01 DP0 TP0] max_total_num_tokens=5000, max_running_requests=32, context_len=4096',
  ]);
  expect(run.server.maxNumSeqs).toBe(slots);
});
