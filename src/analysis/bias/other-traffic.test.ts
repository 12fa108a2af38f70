import { expect, test } from 'vitest';
import { syntheticRun } from '../../../test/support/synthetic-run.js';
import { analyse } from '../analyse.js';

const TOKENS = 100;
const END_MS = 22_000;

/** Requests of about 2 s, one every 500 ms. */
const traffic = (count, shape = () => ({}), everyMs = 500) =>
  syntheticRun(
    Array.from({ length: count }, (_, i) => ({ maxTokens: TOKENS, ...shape(i) })),
    { everyMs },
  ).requests;
const OURS = traffic(40);
const OTHERS = traffic(20, (i) => ({ startMs: 300 + i * 1000 }));

/** A server's account of all that it served, each second. Only vLLM counts requests, and tokens as they are made. */
function samplesOf(served, kind, fromMs = -10, toMs = END_MS) {
  return Array.from({ length: Math.ceil((toMs - fromMs) / 1000) + 1 }, (_, second) => {
    const atMs = fromMs + 1000 * second;
    const ended = served.filter(({ endMs }) => endMs <= atMs);
    const running = served.filter(({ startMs, endMs }) => startMs <= atMs && atMs < endMs);
    const tokensOf = ({ usage, startMs, endMs }) =>
      Math.floor(usage.completionTokens * Math.min(1, (atMs - startMs) / (endMs - startMs)));
    const counted = kind === 'vllm' ? [...ended, ...running] : ended;
    const generationTokens = counted.reduce((total, one) => total + tokensOf(one), 5000);
    const finished = kind === 'vllm' ? { stop: 70 + ended.length } : undefined;
    return { atMs, running: running.length, waiting: 0, counters: { generationTokens, finished } };
  });
}

function found({ kind, requests = OURS, served = requests, samples = samplesOf(served, kind), setup = {}, ...rest }) {
  const end = { startMs: 0, endMs: END_MS };
  const { findings, trust } = analyse({ setup, server: { kind }, requests, samples, end, ...rest });
  const finding = findings.find(({ cause }) => cause === 'other-traffic');
  return finding && { ...finding, trust };
}

const KINDS = ['vllm', 'llama.cpp'];

test.each(KINDS)('another client of %s is named, and every figure doubted', (kind) => {
  const { confidence, facts, trust } = found({ kind, served: [...OURS, ...OTHERS] });
  expect(confidence).toBe('confirmed');
  expect(facts.outputTokens).toEqual({ server: 6000, ours: 4000 });
  expect(facts.requests).toEqual(kind === 'vllm' ? { server: 60, ours: 40 } : undefined);
  expect(trust).toMatchObject({ ttft: { verdict: 'caution', reads: 'high' }, throughput: { reads: 'low' } });
});

const phased = (phase, startMs) => traffic(20, (i) => ({ phase, startMs: startMs + i }));
const shared = (kind) => samplesOf([...OURS, ...OTHERS], kind);
const timedOut = { finishReason: undefined, usage: undefined, transportError: { kind: 'timeout', message: '' } };

const LOOK_ALIKES = {
  'our own traffic': () => ({}),
  'warm-ups that the first scrape cuts through': () => ({ requests: [...phased('warmup', -1500), ...OURS] }),
  'a ready check': () => ({ requests: [...phased('ready-check', -1900), ...OURS] }),
  'rechecks before the last scrape': () => ({ requests: [...OURS, ...phased('recheck', 19_900)] }),
  'answers that went on after we hung up': () => ({
    requests: OURS.map((one, i) =>
      i % 2 ? { ...one, ...timedOut, endMs: one.startMs + 100, gapsMs: undefined } : one,
    ),
    served: OURS,
  }),
  'answers with no usage, in large chunks': () => ({
    requests: traffic(40, () => ({ chunk: 4, usage: undefined })),
    served: OURS,
  }),
  'two choices a request': () => ({
    requests: traffic(40, () => ({ usage: { completionTokens: 2 * TOKENS } })),
    served: [...OURS, ...OURS],
  }),
  'what an earlier run left running': () => ({ served: [...phased('measured', -1500), ...OURS] }),
  'traffic before and after the run': (kind) => ({
    samples: samplesOf([...phased('measured', -9000), ...OURS, ...phased('measured', 27_000)], kind, -12_000, 33_000),
  }),
  'health checks of one token': () => ({ served: [...OURS, ...traffic(2, () => ({ output: 1 }), 9000)] }),
  'the other shards': (kind) => ({ samples: shared(kind), setup: { shard: { index: 0, count: 2 } } }),
  'scrapes that move to a busier replica': (kind) => ({
    samples: samplesOf(OURS, kind).map((one, i) =>
      i < 9 ? one : { ...one, counters: { ...one.counters, generationTokens: one.counters.generationTokens + 9000 } },
    ),
  }),
  'scrapes that alternate between replicas': (kind) => ({
    samples: samplesOf(OURS, kind).map((one, i) => (i % 2 ? one : { ...one, counters: { generationTokens: 90_000 } })),
  }),
  'a replica that served none of ours': (kind) => ({ samples: shared(kind).map((one) => ({ ...one, running: 1 })) }),
  'dumps with no time': (kind) => ({ samples: shared(kind).map((one) => ({ ...one, untimed: true })) }),
  'a watch with no proxy': (kind) => ({ requests: [], samples: shared(kind), setup: { watched: true } }),
  'a watch that has forgotten its first requests': () => ({
    requests: OURS.slice(25),
    served: OURS,
    setup: { watched: true },
  }),
};

test.each(Object.keys(LOOK_ALIKES))('%s: no other traffic', (name) => {
  for (const kind of KINDS) expect(found({ kind, ...LOOK_ALIKES[name](kind) }), kind).toBeUndefined();
});

test('its span is the time in which the gauges showed the others', () => {
  const { span } = found({ kind: 'vllm', served: [...OURS, ...phased('measured', 8100)] });
  expect(span).toEqual({ fromMs: 8990, toMs: 9990 });
});

test.each(KINDS)('what goes past the proxy to %s is named, and leaves the latencies alone', (kind) => {
  const { trust } = found({ kind, requests: OURS.slice(0, 2), served: OURS, setup: { watched: true } });
  expect([trust.ttft.verdict, trust.throughput.verdict]).toEqual(['trusted', 'caution']);
});
