import { describe, expect, test } from 'vitest';
import type { Run } from '../../record/run.js';
import { sampledWords } from '../../report/words/sampled.js';
import { voiceOf } from '../../report/words/voice.js';
import { knownCountsOf, leastCountsOf } from '../counts.js';
import { metricsOf } from '../metrics.js';
import { timelineOf } from '../timeline.js';
import { loggedHangOf, loggedPreemptionsOf } from './logged.js';
import { sampledFindings } from './rules.js';

function found(parts: object) {
  const run: Run = { setup: {}, server: { kind: 'vllm' }, requests: [], ...parts };
  const known = knownCountsOf(run, []);
  const sampled = {
    run,
    known,
    counts: leastCountsOf(known),
    metrics: metricsOf(run),
    timeline: timelineOf(run.samples),
  };
  return sampledFindings(sampled).map((finding) => ({ ...finding, ...sampledWords(finding, voiceOf(run)) }));
}
const named = (parts: object) => found(parts).map(({ cause, confidence }) => `${cause} ${confidence}`);

type Row = number[] | undefined;
const times = (count: number, row: Row | ((i: number) => Row)): Row[] =>
  Array.from({ length: count }, (_, i) => (typeof row === 'function' ? row(i) : row));

/** Stats lines of prompt rate, generation rate, running, waiting and cache usage. Events as [second, kind, text]. */
function log(rows: Row[], events: unknown[][] = [], everyMs = 10_000) {
  const samples = rows.flatMap((row, i) => {
    if (row === undefined) return [];
    const [promptTokensPerSecond, generationTokensPerSecond, running, waiting = 0, kvUsage = 0.1] = row;
    return {
      atMs: i * everyMs,
      running,
      waiting,
      kvUsage,
      rates: { promptTokensPerSecond, generationTokensPerSecond },
    };
  });
  return {
    samples,
    events: events.map(([second, kind, text], i) => ({ kind, text, atMs: Number(second) * 1000, line: i + 1 })),
    log: { name: 'server.log', wallClockMs: Date.UTC(2025, 0, 1, 12) },
  };
}

/** The same rows as scrapes of counters, a second apart. */
function scrapes(rows: Row[], more = (_second: number) => ({})) {
  let [promptTokens, generationTokens] = [1, 1];
  const samples = (rows as number[][]).map(([prompt, generated, running, waiting = 0, kvUsage = 0.1], second) => {
    promptTokens += prompt;
    generationTokens += generated;
    const { counters, ...rest } = more(second) as { counters?: object };
    return {
      atMs: 1000 * second,
      running,
      waiting,
      kvUsage,
      counters: { promptTokens, generationTokens, ...counters },
      ...rest,
    };
  });
  return { samples };
}

const busy = times(5, (i) => [900, 300, 8 + i]);
const mean = (ms: number, count = 100) => ({ count, sum: count * ms });
const dump = (sample: object) => ({ samples: [{ atMs: 0, untimed: true, running: 0, ...sample }] });

describe('waiting', () => {
  const queue = (count: number) => times(count, [900, 600, 16, 16, 0.2]);

  test.each([
    ['idleness', times(9, [0, 0, 0, 0, 0]), []],
    ['a full cache with nobody waiting', times(9, [900, 300, 40, 0, 0.99]), []],
    ['a full cache in one line', [[900, 300, 40, 5, 0.99], ...busy], []],
    ['moments of waiting', [[9000, 20, 5, 6, 0.2], ...busy, [9000, 20, 9, 3, 0.2], ...busy], []],
    ['a queue', queue(9), ['queue-overload confirmed']],
    ['a full cache', times(9, (i) => [900, 600, 20 + i, 5, 0.99]), ['kv-cache-pressure confirmed']],
    ['prompts that come faster than prefill', times(6, (i) => [9000, 20, 1 + i, 9]), ['queue-overload likely']],
    ['one or two that wait for the next step', times(6, (i) => [9000, 20, 1 + i, 2]), []],
    ['a pool of 100', times(9, [900, 600, 100, 0, 0.3]), ['client-connection-cap possible']],
    ['a load that peaks at 100', times(9, (i) => [900, 600, 60 + 5 * i]), []],
  ])('%s', (_, rows, causes) => {
    expect(named(log([...busy, ...rows]))).toEqual(causes);
  });

  test.each([
    ['two seconds at the limit', queue(2), []],
    ['five', queue(5), ['queue-overload confirmed']],
    ['eight seconds with slots free', times(8, (i) => [9000, 20, 1 + i, 9]), []],
  ])('scraped: %s', (_, rows, causes) => {
    expect(named(scrapes([...busy, ...rows, ...busy]))).toEqual(causes);
  });

  test('each episode has its own span, numbers and advice', () => {
    const rows = [
      ...busy,
      ...queue(5),
      ...busy,
      ...queue(5),
      ...times(60, busy[0]),
      ...times(4, [900, 600, 16, 8, 0.2]),
    ];
    expect(found(scrapes(rows))).toMatchObject([
      { span: { fromMs: 4500, toMs: 19_500 }, facts: { gauges: { mostWaiting: 16 } }, actions: [{ value: 32 }] },
      { span: { fromMs: 79_500, toMs: 83_500 }, facts: { gauges: { mostWaiting: 8 } }, actions: [{ value: 24 }] },
    ]);
  });

  test('a watch and a test that see one load advise the same slots', () => {
    const load = scrapes([...busy, ...queue(9)]);
    for (const setup of [{ watched: true }, { maxConcurrency: 32, planned: 99 }])
      expect(found({ ...load, setup })[0].fix).toContain('serve with --max-num-seqs 32');
    expect(found({ ...load, server: { kind: 'llama.cpp', maxModelLen: 512 } })[0].fix).toContain(
      '--parallel 32 --ctx-size 16384',
    );
  });

  test('a finding says how long it lasted', () => {
    const brief = log([...busy, ...times(3, [900, 300, 9, 9, 0.99]), ...times(50, busy[0])]);
    expect(found(brief)[0].summary).toContain('briefly, for about 30 s');
  });

  test.each([
    [{ histograms: { ttftMs: mean(5000), queueMs: mean(4900), prefillMs: mean(90) } }, ['queue-overload likely']],
    [{ histograms: { ttftMs: mean(400), queueMs: mean(300), prefillMs: mean(90) } }, []],
    [{ histograms: { ttftMs: mean(3000), queueMs: mean(1), prefillMs: mean(90) } }, ['frontend-bottleneck likely']],
    [{ histograms: { ttftMs: mean(300), queueMs: mean(1), prefillMs: mean(90) } }, []],
    [{ histograms: { ttftMs: mean(3000), queueMs: mean(1, 20), prefillMs: mean(90, 20) } }, []],
    [{ running: 8, waiting: 9, kvUsage: 0.2 }, ['queue-overload possible']],
    [{ running: 2, waiting: 2, kvUsage: 0.2 }, []],
    [{ counters: { preemptions: 50, finished: { stop: 1000 } } }, ['kv-cache-pressure likely']],
    [{ counters: { preemptions: 5, finished: { stop: 1000 } } }, []],
  ])('one dump of %j', (sample, causes) => {
    expect(named(dump(sample))).toEqual(causes);
  });

  test('a slow front end gets more processes', () => {
    const [{ fix }] = found(dump({ histograms: { ttftMs: mean(3000), queueMs: mean(1), prefillMs: mean(90) } }));
    expect(fix).toContain('--api-server-count 4)');
  });

  test('preemptions are counted for each episode', () => {
    const counted = (second: number) => ({ counters: { preemptions: second > 80 ? 9 : second > 5 ? 3 : 0 } });
    expect(found(scrapes(times(99, busy[0]), counted)).map(({ summary }) => summary)).toEqual([
      'Requests were preempted 3 times: the KV cache was full',
      'Requests were preempted 6 times: the KV cache was full',
    ]);
  });

  test('a level under the load that was meant is a pool, unless the plan was no larger', () => {
    const level = (planned: number) => ({
      ...log(times(9, (i) => [900, 600, 200 - (i % 3)])),
      setup: { maxConcurrency: 500, planned },
    });
    expect(named(level(1000))).toEqual(['client-connection-cap likely']);
    expect(named(level(200))).toEqual([]);
  });
});

describe('standstills', () => {
  const still = (count: number) => times(count, [0, 0, 10]);
  const WATCHDOG = 'RPC call to execute_model timed out.';

  test.each([
    ['no token for a minute and more', still(8), ['engine-hang likely']],
    ['requests left waiting with none running', times(8, [0, 0, 0, 3, 0]), ['engine-hang likely']],
    ['one line with no token', still(1), ['engine-hang possible']],
    ['half a minute, and then on', [...still(3), [0, 300, 10]], ['engine-hang possible']],
    ['two minutes, and then on', [...still(12), [0, 300, 10]], ['engine-hang likely']],
    ['one long prefill in chunks', [...times(4, (i) => [0, 0, 1, 0, 0.2 + i / 10]), [12_000, 5, 1, 0, 0.6]], []],
    ['one long prefill', [...still(4), [1600, 5, 1]], []],
    ['a prompt too short for the wait', [...still(4), [400, 5, 1]], ['engine-hang possible']],
  ])('%s', (_, rows, causes) => {
    expect(named(log([...busy, ...rows]))).toEqual(causes);
  });

  test('with no prefill to compare, a prompt explains a standstill at the pace of a CPU', () => {
    const ending = (promptRate: number) => named(log([[0, 30, 10], ...still(4), [promptRate, 5, 1]]));
    expect(ending(400)).toEqual([]);
    expect(ending(80)).toEqual(['engine-hang possible']);
  });

  test('scrapes tell it after some seconds, and say how long it lasted', () => {
    expect(named(scrapes([...busy, ...still(5)]))).toEqual([]);
    expect(found(scrapes([...busy, ...still(12)]))[0].summary).toContain('at least 12 s');
  });

  test('still counters are a hang only where the server counts every step', () => {
    const samples = [0, 90_000].map((atMs) => ({ atMs, running: 2, waiting: 0, counters: { generationTokens: 70 } }));
    expect(named({ samples })).toEqual(['engine-hang likely']);
    expect(named({ samples, server: { kind: 'llama.cpp' } })).toEqual([]);
  });

  test('gauges that an abort left behind are no hang', () => {
    const rows = [...times(6, [50, 30, 1]), [0, 0, 1]];
    expect(named(log(rows, [[45, 'aborted']]))).toEqual([]);
    expect(named(log(rows, [[5, 'aborted']]))).toEqual(['engine-hang possible']);
  });

  test('a log that goes on without stats lines, or a watchdog, bears it out', () => {
    const ended = log([...busy, ...still(1)]);
    expect(named({ ...ended, log: { lastMs: 200_000 } })).toEqual(['engine-hang likely']);
    expect(named(log([...busy, ...still(1)], [[340, 'stalled', WATCHDOG]]))).toEqual(['engine-hang confirmed']);
  });

  test.each([
    ['a wait for a worker with no token after it', [[45, 'stalled']], ['engine-hang likely']],
    [
      'the same every two minutes',
      [
        [45, 'stalled'],
        [165, 'stalled'],
      ],
      ['engine-hang likely'],
    ],
    [
      'the same an hour apart',
      [
        [45, 'stalled'],
        [3645, 'stalled'],
      ],
      ['engine-hang likely', 'engine-hang likely'],
    ],
    [
      'the same during start-up',
      [
        [-90, 'starting'],
        [-30, 'stalled'],
        [-1, 'ready'],
      ],
      [],
    ],
    [
      'preemption warnings',
      [
        [5, 'preempted'],
        [9, 'preempted'],
      ],
      ['kv-cache-pressure confirmed'],
    ],
    ['a compilation', [[5, 'compiling']], ['cold-start possible']],
  ])('%s', (_, events, causes) => {
    expect(named(log(busy, events))).toEqual(causes);
  });

  test.each([
    [0, ['engine-hang possible']],
    [900, []],
  ])('two dumps that differ by %i tokens', (tokens, causes) => {
    const at = (atMs, generationTokens) => ({ atMs, untimed: true, running: 3, counters: { generationTokens } });
    expect(named({ samples: [at(0, 500), at(1, 500 + tokens)] })).toEqual(causes);
  });

  test('the log adds to a span only the lines that fell in it', () => {
    const run = {
      setup: {},
      server: {},
      requests: [],
      ...log(busy, [
        [5, 'preempted'],
        [300, 'stalled', WATCHDOG],
      ]),
    } as Run;
    expect(loggedHangOf({ fromMs: 40_000, toMs: 295_000 }, run)).toMatchObject({ bearsOut: true, gaveUp: { line: 2 } });
    expect(loggedHangOf({ fromMs: 0, toMs: 9000 }, run)).toBeUndefined();
    expect(loggedPreemptionsOf(run, { fromMs: 0, toMs: 9000 })).toMatchObject({ count: 1 });
    expect(loggedPreemptionsOf(run, { fromMs: 40_000, toMs: 50_000 })).toBeUndefined();
  });
});

describe('runaways', () => {
  const decoding = (count: number, pace = 100, running = 1) =>
    times(count, (i) => [0, pace * running, running, 0, 0.01 + i / 2000]);
  const among = (...rows: Row[][]) => log([...busy, ...rows.flatMap((some) => [...some, ...busy])]);
  const [LIKELY, POSSIBLE] = [['runaway-generation likely'], ['runaway-generation possible']];

  test.each([
    ['one request for five minutes', among(decoding(31)), LIKELY],
    ['the same with lines left out', log(decoding(31).map((row, i) => (i > 4 && i < 26 ? undefined : row))), LIKELY],
    ['10,000 tokens in 200 s', among(decoding(21, 50)), LIKELY],
    ['3,000 tokens in 100 s', among(decoding(11, 30)), POSSIBLE],
    ['3,000 tokens in 30 s', among(decoding(4)), []],
    ['1,000 tokens in 100 s', among(decoding(11, 10)), []],
    ['2,000 tokens in 200 s', among(decoding(21, 10)), POSSIBLE],
    ['an excerpt that shows nothing else', log(decoding(4)), POSSIBLE],
    ['a batch that drains', among(decoding(31, 100, 30)), []],
    ['a steady stream of prompts', log(times(31, (i) => [i % 3 ? 0 : 20, 100, 1])), []],
    ['the length that was asked for', { ...among(decoding(31)), setup: { workload: { outputLen: 28_000 } } }, []],
    ['five times that length', { ...among(decoding(31)), setup: { workload: { outputLen: 6000 } } }, LIKELY],
    ['more than the context holds', { ...among(decoding(31)), server: { maxModelLen: 8192 } }, []],
    ['one length again and again', among(...times(4, []).map(() => decoding(31))), Array(4).fill(POSSIBLE[0])],
  ])('%s', (_, parts, causes) => {
    expect(named(parts)).toEqual(causes);
  });

  test('it shows its arithmetic and its times', () => {
    const evidence = found(log(decoding(31)))[0].evidence.join(' ');
    expect(evidence).toMatch(/12:00:00.*12:05:00.*300 s at about 100 tokens a second is 30,000 tokens/);
  });

  test.each([
    [20, 1000, 45, POSSIBLE],
    [20, 5000, 90, []],
    [1, 5000, 90, POSSIBLE],
  ])('where most of %i answers have up to %i tokens, %i s at 100 a second', (answers, usual, seconds, causes) => {
    const lengths = (count: number) => ({
      count,
      sum: 0,
      buckets: [
        [100, count / 4],
        [usual, count],
      ],
    });
    const histograms = (second: number) => ({ histograms: { generationTokens: lengths(second > 2 ? answers : 0) } });
    expect(named(scrapes([...busy, ...decoding(seconds)], histograms))).toEqual(causes);
  });

  test.each([
    [300, 9000, POSSIBLE],
    [900, 3000, []],
  ])('among answers of %i tokens, one of %i', (usual, long, causes) => {
    const events = [usual, usual, usual, long].map((outputTokens) => ({ kind: 'finished', outputTokens }));
    expect(named({ events })).toEqual(causes);
  });

  test("the server's counters tell of long answers, and of those that it stopped", () => {
    const generationTokens = {
      count: 50,
      sum: 0,
      buckets: [
        [200, 48],
        [2000, 48],
      ],
    };
    expect(named(dump({ counters: { finished: { length: 2 } }, histograms: { generationTokens } }))).toEqual(POSSIBLE);
    expect(named(dump({ counters: { finished: { repetition: 1 } } }))).toEqual(['runaway-generation confirmed']);
  });
});

describe('a bare summary', () => {
  const HEALTHY = {
    ...{ request_throughput: 4, duration: 50, total_input_tokens: 200_000, mean_ttft_ms: 90, median_ttft_ms: 80 },
    ...{ mean_tpot_ms: 21, mean_itl_ms: 21, median_itl_ms: 20, p99_itl_ms: 60 },
  };
  const summary = (change: object, setup = {}) => ({
    setup,
    reported: { succeeded: 200, failed: 0, metrics: { ...HEALTHY, ...change } },
  });
  const ttft = (ms: number) => ({ mean_ttft_ms: ms, median_ttft_ms: ms });

  test.each([
    [{}, []],
    [ttft(5000), ['queue-overload possible']],
    [{ ...ttft(5000), total_input_tokens: 2_000_000 }, []],
    [{ ...ttft(5000), request_throughput: 0.3 }, []],
    [{ ...ttft(1500), total_input_tokens: 20_000 }, []],
    [{ ...ttft(5000), mean_tpot_ms: 400 }, ['queue-overload possible']],
    [{ mean_itl_ms: 60, p99_itl_ms: 600 }, ['prefill-interference possible']],
    [{ mean_itl_ms: 60, p99_itl_ms: 600, total_input_tokens: 10_000 }, []],
    [{ mean_itl_ms: 9, median_itl_ms: 5, p99_itl_ms: 90 }, []],
    [{ mean_itl_ms: 150, median_itl_ms: 100, p99_itl_ms: 400 }, []],
  ])('with %o', (change, causes) => {
    expect(named(summary(change))).toEqual(causes);
  });

  test('a few long answers make a run outlast its sending too, with no wait to match', () => {
    expect(named(summary(ttft(1500), { requestRate: 10 }))).toEqual([]);
  });

  test('a run that outlasts its sending is told a rate that the server can take', () => {
    expect(found(summary(ttft(14_000), { requestRate: 10 }))).toMatchObject([
      { confidence: 'likely', fix: 'send less (--request-rate 3.2), or add replicas.' },
    ]);
  });

  test.each([
    [128_000, true],
    [4096, false],
  ])('a command alone, with a context of %i', (maxModelLen, suspects) => {
    const [{ cause, evidence }] = found({ server: { maxModelLen } });
    expect([cause, evidence.join().includes('runaway')]).toEqual(['undetermined', suspects]);
  });
});

test.each([
  [9000, 9000],
  ['80; echo', 8000],
])('a served port of %j is %i in a command to paste', (port, shown) => {
  expect(found({ server: { kind: 'vllm', flags: { port } } })[0]?.fix).toContain(`127.0.0.1:${shown}/metrics |`);
});

test.each([
  [16, true],
  [4, false],
  [2, false],
])('a test at concurrency %i is told to run at the 4 slots only if that is less: %s', (maxConcurrency, isTold) => {
  const [queue] = found({ ...log(times(6, [100, 100, 4, 8])), setup: { planned: 50, maxConcurrency } });
  expect(queue?.cause).toBe('queue-overload');
  expect(queue?.fix.includes('--max-concurrency')).toBe(isTold);
});

test('pauses in a summary ask for the counter of preemptions only where it was not read', () => {
  const metrics = { median_itl_ms: 20, mean_itl_ms: 40, p99_itl_ms: 600, total_input_tokens: 200_000 };
  const asks = (samples: object[]) =>
    found({ reported: { succeeded: 100, metrics }, samples }).map(({ evidence }) => /would tell/.test(`${evidence}`));
  expect(asks([])).toEqual([true]);
  expect(asks([{ atMs: 0, counters: { preemptions: 0 } }])).toEqual([false]);
});
