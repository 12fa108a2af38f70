import { expect, test } from 'vitest';
import { voiceOf } from '../../report/words/voice.js';
import { worded, wordedFinding } from '../../report/words/worded.js';
import { analyse } from '../analyse.js';
import { evidenceOf } from '../evidence.js';
import { biasFindings } from './rules.js';

const RANDOM = { dataset: 'random', inputLen: 400, outputLen: 41, tokenSource: 'server' };
const usage = (more) => ({ usage: { promptTokens: 400, completionTokens: 41, ...more } });
const gaps = (count, ms) => ({ gapsMs: new Float32Array(count).fill(ms) });
const scrapes = (hits) =>
  [0, 1].map((i) => ({
    atMs: i * 15_000,
    counters: { prefixQueryTokens: 1e6 + i * 12_000, prefixHitTokens: 9e5 + i * hits },
  }));

/** 30 healthy requests, one after another, with `change(i)` laid over each. */
function runOf({ change = () => ({}), count = 30, setup = {}, client, ...rest }) {
  const requests = Array.from({ length: count }, (_, index) => ({
    id: `r${index}`,
    phase: 'measured',
    index,
    dueMs: 0,
    startMs: index * 500,
    firstTokenMs: index * 500 + 100,
    endMs: index * 500 + 500,
    finishReason: 'length',
    promptHash: index,
    promptTokens: 400,
    maxTokens: 41,
    ...gaps(40, 10),
    ...usage(),
    ...change(index),
  }));
  return {
    setup: { requestRate: null, maxConcurrency: 1, workload: RANDOM, ...setup },
    server: {},
    requests,
    end: { startMs: 0, endMs: count * 500, client },
    ...rest,
  };
}

const causesOf = (findings) => findings.map(({ cause }) => cause).filter((cause) => cause !== 'too-few-samples');
const biasesOf = (given) => causesOf(analyse(runOf(given)).findings.filter(({ kind }) => kind === 'bias'));
const FILE = { workload: { dataset: 'custom' } };
const sharing = (more) => ({ workload: { dataset: 'prefix_repetition', sharedShare: 0.5 }, ...more });
const IDLE = { busy: 0.1, meanLagMs: 5, p99LagMs: 60, pauses: [{ atMs: 5, durationMs: 120 }] };
const pauses = (count, durationMs) => ({
  ...IDLE,
  pauses: Array.from({ length: count }, (_, i) => ({ atMs: i * 400, durationMs })),
});
const stopsEarly = () => ({ ...gaps(19, 10), ...usage({ completionTokens: 20 }), finishReason: 'stop' });

test.each([
  ['prefix-cache-inflation', 'ttft', 'low', { change: () => usage({ cachedTokens: 384 }) }],
  ['prefix-cache-inflation', 'ttft', 'low', { samples: scrapes(6000) }],
  ['prefix-cache-inflation', 'ttft', 'low', { change: () => usage({ cachedTokens: 399 }), setup: FILE }],
  ['prefix-cache-inflation', 'throughput', 'high', { samples: scrapes(11_700), setup: FILE }],
  ['prefix-cache-inflation', 'ttft', 'low', { change: () => usage({ cachedTokens: 384 }), setup: sharing() }],
  ['output-shorter-than-requested', 'e2el', 'low', { change: stopsEarly }],
  ['input-length-mismatch', 'ttft', 'low', { change: () => usage({ promptTokens: 256 }), setup: FILE }],
  ['input-length-mismatch', 'ttft', 'high', { change: () => usage({ promptTokens: 700 }) }],
  ['burst-ttft', 'ttft', 'high', { change: () => ({ startMs: 0 }), setup: { maxConcurrency: null } }],
  ['client-queue-hidden', 'ttft', 'low', { change: (i) => ({ dueMs: i * 100 }), setup: { requestRate: 10 } }],
  ['client-bottleneck', 'ttft', 'high', { client: { ...IDLE, busy: 0.97 } }],
  ['client-bottleneck', 'ttft', 'high', { client: pauses(1, 3000) }],
  ['client-bottleneck', 'ttft', 'high', { client: pauses(30, 200) }],
  [
    'client-bottleneck',
    'throughput',
    'low',
    { change: (i) => ({ dueMs: i * 100 }), setup: { requestRate: 10, maxConcurrency: 50 } },
  ],
  ['multi-token-chunks', 'itl', 'high', { change: () => gaps(10, 40) }],
  ['multi-token-chunks', 'ttft', 'high', { change: () => gaps(0, 0) }],
  ['reasoning-tokens-missed', 'ttft', 'high', { change: () => ({ ...gaps(2, 10), text: 'Yes.' }) }],
])('%s makes %s read %s (%#)', (cause, figure, reads, given) => {
  expect(biasesOf(given)).toEqual([cause]);
  expect(analyse(runOf(given)).trust[figure]).toMatchObject({ causes: expect.arrayContaining([cause]), reads });
});

test.each([
  ['a busy machine', { client: IDLE }],
  ['hits from before the run', { samples: scrapes(0) }],
  [
    'a prefix that was asked for',
    { change: () => usage({ cachedTokens: 288 }), setup: { workload: { ...RANDOM, inputLen: 100, prefixLen: 300 } } },
  ],
  ['the share that a dataset repeats on purpose', { change: () => usage({ cachedTokens: 208 }), setup: sharing() }],
  ['identical prompts', { change: (i) => ({ promptHash: 1, ...usage({ cachedTokens: i && 384 }) }), setup: FILE }],
  ['a shared system prompt', { change: (i) => usage({ cachedTokens: i && 390 }), setup: FILE }],
  ['a shared system prompt, by counters', { samples: scrapes(9000), setup: FILE }],
  ['answers that end by themselves', { change: stopsEarly, setup: FILE }],
  ['a chat template', { change: () => usage({ promptTokens: 440 }) }],
  [
    'a burst that the server takes at once',
    { change: () => ({ startMs: 0, firstTokenMs: 100 }), setup: { maxConcurrency: null } },
  ],
  [
    'a handful at once',
    { count: 8, change: (i) => ({ startMs: 0, firstTokenMs: 100 + 80 * i }), setup: { maxConcurrency: null } },
  ],
  ['a cap that never binds', { change: (i) => ({ dueMs: i * 500 }), setup: { requestRate: 2 } }],
])('%s is no bias', (_, given) => {
  expect(biasesOf(given)).toEqual([]);
});

test.each([
  [5, 'caution', true],
  [6, 'trusted', true],
  [99, 'trusted', true],
  [100, 'trusted', false],
])('%i healthy requests are %s', (count, verdict, isNoted) => {
  const { trust, findings } = analyse(runOf({ count }));
  expect(Object.values(trust).map((one) => one.verdict)).toEqual(Array(5).fill(verdict));
  expect(findings.map(({ cause }) => cause)).toEqual(isNoted ? ['too-few-samples'] : []);
});

const SUMMARY = {
  completed: 200,
  duration: 100,
  request_throughput: 2,
  total_input_tokens: 200 * 400,
  total_output_tokens: 200 * 100,
  mean_ttft_ms: 60,
  median_ttft_ms: 55,
  mean_tpot_ms: 20,
  mean_itl_ms: 20,
};

test.each([
  [[], {}, {}],
  [['prefix-cache-inflation'], { total_input_tokens: 200 * 4000 }, {}],
  [['multi-token-chunks'], { mean_itl_ms: 70 }, {}],
  [['failure-counted-as-success'], { median_ttft_ms: 0 }, {}],
  [['reasoning-tokens-missed'], { mean_ttft_ms: 0, median_ttft_ms: 0 }, {}],
  [['reasoning-tokens-missed'], { mean_ttft_ms: 4000, mean_tpot_ms: 0.5 }, {}],
  [['burst-ttft'], { mean_ttft_ms: 3000 }, { requestRate: null }],
  [['client-queue-hidden'], {}, { requestRate: 10, maxConcurrency: 4 }],
  [[], {}, { requestRate: 2, maxConcurrency: 4 }],
  [
    ['output-shorter-than-requested', 'input-length-mismatch'],
    {},
    { workload: { dataset: 'random', inputLen: 800, outputLen: 200 } },
  ],
])('a bare summary shows %j (%#)', (causes, figures, setup) => {
  const evidence = {
    ...evidenceOf({ setup, server: {}, requests: [] }),
    counts: { planned: 200, succeeded: 200, failed: 0, unfinished: 0 },
    metrics: { ...SUMMARY, ...figures },
  };
  const findings = biasFindings(evidence, []).map((finding) => wordedFinding(finding, voiceOf(evidence.run)));
  expect(causesOf(findings)).toEqual(causes);
  expect(JSON.stringify(findings)).not.toMatch(/NaN|undefined|Infinity/);
});

test("a plan's shared part says nothing of a run that did not send it all", () => {
  const given = { change: () => usage({ cachedTokens: 384 }), setup: sharing({ planned: 60 }) };
  expect(biasesOf(given)).not.toContain('prefix-cache-inflation');
});

const thread = (busy) => ({ busy, meanLagMs: 5, p99LagMs: 60 });
test.each([
  [{ cores: 8 }, /^pass --workers 2,/],
  [{ cores: 6, threads: [0.2, 0.97, 0.9, 0.9, 0.9].map(thread) }, /^pass --workers 6,/],
  [{ cores: 1 }, /^the client has only 1 core: .*--shard/],
  [{ cores: 2, threads: [0.2, 0.97, 0.9].map(thread) }, /^the client has only 2 cores: .*--shard/],
  [{ cores: 8, threads: [0.97, 0.3, 0.3].map(thread) }, /^more workers cannot relieve the main thread: .*--shard/],
])('a full client is told what would relieve it (%#)', (load, fix) => {
  const { findings } = worded(analyse(runOf({ client: { ...IDLE, busy: 0.97, ...load } })));
  const finding = findings.find(({ cause }) => cause === 'client-bottleneck');
  expect(finding?.fix).toMatch(fix);
  expect(finding?.evidence[0]).toMatch(/97% busy/);
});

const OLLAMA = { kind: 'ollama', maxModelLen: 390 };
const findingOf = (given, cause) => worded(analyse(runOf(given))).findings.find((finding) => finding.cause === cause);

test.each([
  ['local', 'OLLAMA_CONTEXT_LENGTH=441', 390],
  ['estimate', 'OLLAMA_CONTEXT_LENGTH=530', 388],
  ['estimate', 'OLLAMA_CONTEXT_LENGTH=530', 197],
])('a prompt counted at the limit was cut, by however little (%s counts)', (tokenSource, setting, promptTokens) => {
  const given = { server: OLLAMA, setup: { workload: { ...RANDOM, tokenSource } } };
  const finding = findingOf({ ...given, change: () => usage({ promptTokens }) }, 'input-length-mismatch');
  expect(finding?.summary).toMatch(/cut 30 prompts to fit its limit of 390/);
  expect(finding?.fix).toContain(setting);
  expect(findingOf({ ...given, change: () => usage({ promptTokens: 380 }) }, 'input-length-mismatch')).toBeUndefined();
});

test('a server that cannot force a length is not told to', () => {
  const { fix } = findingOf({ server: { kind: 'ollama' }, change: stopsEarly }, 'output-shorter-than-requested');
  expect(fix).toMatch(/no way to force a length/);
});
