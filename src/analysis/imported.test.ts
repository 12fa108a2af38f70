import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { finishImport } from '../importers/bench/finish.js';
import { reportOf } from '../report/json.js';
import { renderReported } from '../report/summary.js';
import { renderFindings } from '../report/terminal.js';
import { worded } from '../report/words/worded.js';
import { analyse, analyseInOrder } from './analyse.js';

const runOf = (given) => finishImport({ setup: {}, server: {}, requests: [], ...given });
const reportFor = (given) => reportOf([analyse(runOf(given))]).runs[0];
const textFor = (given) => renderFindings(analyse(runOf(given)), { columns: Infinity, colour: false });
const failuresOf = (given) =>
  reportFor(given).findings.flatMap(({ kind, cause, confidence }) =>
    kind === 'failure' ? `${cause} ${confidence}` : [],
  );

/** `succeeded` answers of 100 tokens that took 2,030 ms each. */
function summary(succeeded, setup = {}, { input = 500, duration = 40, ...reported } = {}) {
  const metrics = {
    duration,
    request_throughput: succeeded / duration,
    total_input_tokens: succeeded * input,
    total_output_tokens: succeeded * 100,
    mean_ttft_ms: 50,
    median_ttft_ms: 50,
    mean_tpot_ms: 20,
    mean_itl_ms: 20,
  };
  return { setup, reported: { tool: 'vllm', succeeded, metrics, ...reported } };
}

const traceback = (last) =>
  `Traceback (most recent call last):\n  File "client.py", line 1, in post\n    raise\n${last}\n`;

describe('counts', () => {
  test.each([
    [summary(80), [null, 80, null, null]],
    [summary(80, { planned: 100 }), [100, 80, 20, 0]],
    [summary(80, {}, { failed: 0 }), [80, 80, 0, 0]],
    [summary(80, { planned: 10 }), [null, 80, null, null]],
    [{ setup: { planned: 100 }, reported: { flags: {} } }, [100, null, null, null]],
    [{ samples: [{ atMs: 0, running: 1 }] }, [null, null, null, null]],
  ])('are null where unknown, and make up no request (%#)', (given, counts) => {
    expect(Object.values(reportFor(given).counts)).toEqual(counts);
    expect(reportFor(given).requests).toEqual([]);
  });

  test('all succeeded only when the number sent is known', () => {
    expect(textFor(summary(200))).toMatch(/^200 requests succeeded; the evidence does not say how many were sent/);
    expect(textFor(summary(200, { planned: 200 }))).toMatch(/^All 200 requests succeeded/);
  });

  test('a figure that was not given is not printed as 0', () => {
    const blockOf = (given) => renderReported(runOf(given), analyse(runOf(given)).metrics);
    expect(blockOf({ reported: { succeeded: 5 } })).toBeUndefined();
    expect(blockOf(summary(80))).not.toMatch(/Failed|E2EL| 0\.00/);
  });
});

test.each([
  ['Unauthorized', 'auth-rejected confirmed', 0],
  ['Not Found', 'wrong-model-or-endpoint confirmed', 0],
  ['Too Many Requests', 'admission-rejected confirmed', 99],
  ['Internal Server Error', 'server-error confirmed', 99],
  ['Gateway Timeout', 'proxy-interference likely', 99],
  [
    'Bad Request: {"message": "The input (900 tokens) is longer than the model\'s context length (512 tokens)."}',
    'context-length-exceeded confirmed',
    99,
  ],
  ['Never received a valid chunk to calculate TTFT.', 'empty-response likely', 99],
  [
    traceback('aiohttp.ClientConnectorError: Cannot connect to host a:1 [Too many open files]'),
    'client-fd-limit confirmed',
    99,
  ],
  [traceback('ConnectionRefusedError: [Errno 111] Connect call failed'), 'server-unreachable confirmed', 0],
  [traceback('ValueError: Chunk too big'), 'client-parse-error confirmed', 99],
  [traceback('asyncio.exceptions.TimeoutError'), 'client-timeout confirmed', 99],
  [traceback('aiohttp.ServerDisconnectedError: Server disconnected'), 'stale-keepalive likely', 99],
  [
    traceback("aiohttp.ClientPayloadError: <TransferEncodingError: 400, message='Not enough data'>"),
    'stream-cut likely',
    99,
  ],
  [traceback("KeyError: 'choices'"), 'server-error possible', 99],
  [traceback('ZeroDivisionError: division by zero'), 'undetermined possible', 99],
])('a printed error feeds its rule (%#)', (text, finding, succeeded) => {
  expect(failuresOf(summary(succeeded, { planned: 100 }, { errors: [{ text, count: 1 }] }))).toEqual([finding]);
});

test('a bare 400 on the initial test names no cause, until a log words it', () => {
  const given = { reported: { initialTestFailed: true, errors: [{ text: 'Bad Request', count: 1 }] } };
  expect(failuresOf(given)).toEqual([
    'undetermined possible',
    'context-length-exceeded possible',
    'invalid-request possible',
  ]);
  expect(textFor(given)).toMatch(/^The run could not start/);
  const events = [{ kind: 'rejected', text: 'The prompt cannot be empty' }];
  expect(failuresOf({ ...given, events })).toEqual(['invalid-request confirmed']);
});

describe('a bare summary', () => {
  const closedLoop = { planned: 100, maxConcurrency: 4, requestRate: null, model: 'a b' };
  const tight = { server: { maxModelLen: 1100 } };

  test('full slots and little room make a long prompt likely, and show the sums', () => {
    const [finding] = reportFor({ ...summary(80, closedLoop, { input: 800, duration: 40.65 }), ...tight }).findings;
    expect(finding).toMatchObject({ cause: 'context-length-exceeded', confidence: 'likely' });
    expect(finding.ruled_out).toEqual(expect.arrayContaining(['client-timeout', 'engine-died', 'client-fd-limit']));
    expect(finding.evidence.join('\n')).toMatch(
      /1,100 - 100 .* 80% of it.*8,000 \/ 80 = 100.*4 x 40.65 s = 162.60 s.*162.40 s/s,
    );
  });

  test('idle slots leave it open, and the fix repeats the run', () => {
    const given = { ...summary(80, closedLoop, { input: 800, duration: 400 }), ...tight };
    expect(failuresOf(given)).toEqual(['undetermined possible', 'context-length-exceeded possible']);
    const [finding] = reportFor(given).findings;
    expect(finding.ruled_out).not.toContain('client-timeout');
    expect(finding.fix).toMatch(
      /--save-detailed.*inquest bench --model 'a b' .*--num-prompts 100 --max-concurrency 4$/,
    );
  });

  test.each([
    [1003, { planned: 3000, requestRate: null }, 'client-fd-limit likely'],
    [1003, { planned: 3000, requestRate: null, maxConcurrency: 600 }, 'undetermined possible'],
    [1003, { planned: 3000, requestRate: 5 }, 'undetermined possible'],
    [990, { planned: 1000, requestRate: null }, 'undetermined possible'],
    [600, { planned: 3000, requestRate: null }, 'undetermined possible'],
  ])('%i successes of %j', (succeeded, setup, finding) => {
    expect(failuresOf(summary(succeeded, setup))).toEqual([finding]);
  });

  test('a peak above the cap is noted, and doubts nothing', () => {
    const given = summary(200, { planned: 200, maxConcurrency: 4 });
    given.reported.metrics.max_concurrent_requests = 8;
    expect(reportFor(given).findings.map(({ cause }) => cause)).toEqual(['settings-not-comparable']);
    expect(textFor(given)).toMatch(/^All 200/);
  });

  test('any figures give a report with no hole in it', () => {
    const figure = fc.option(fc.oneof(fc.constant(0), fc.integer({ min: 1, max: 5000 })), { nil: undefined });
    const keys = Object.keys(summary(1).reported.metrics);
    const given = fc.record({
      setup: fc.record({ planned: figure, maxConcurrency: figure, requestRate: fc.option(figure) }),
      server: fc.record({ maxModelLen: figure }),
      reported: fc.record({
        succeeded: figure,
        metrics: fc.record(Object.fromEntries(keys.map((key) => [key, figure]))),
      }),
    });
    fc.assert(
      fc.property(
        given,
        (one) => void expect(JSON.stringify(reportFor(one).findings)).not.toMatch(/NaN|undefined|Infinity|∞/),
      ),
      { numRuns: 300 },
    );
  });
});

test.each([
  [4100, ['context-length-exceeded likely']],
  [3950, ['undetermined possible', 'context-length-exceeded possible']],
  [1000, ['undetermined possible']],
])('commands alone, with prompts of %i under a limit of 4,096', (inputLen, findings) => {
  const setup = { planned: 10, workload: { dataset: 'random', inputLen, outputLen: 16 } };
  expect(failuresOf({ setup, server: { maxModelLen: 4096 }, reported: { flags: {} } })).toEqual(findings);
});

describe('a log alone', () => {
  const served = { kind: 'response', status: 200, count: 50 };
  const life = (i, tookMs) => [
    { kind: 'received', requestId: `r${i}`, atMs: i * 100_000 },
    { kind: 'aborted', requestId: `r${i}`, atMs: i * 100_000 + tookMs },
  ];

  test.each([
    [[served, { kind: 'response', status: 404 }], []],
    [[served, ...life(0, 3000)], []],
    [[served, { kind: 'shutdown' }, ...life(0, 60_000), ...life(1, 60_000)], []],
    [[served, ...life(0, 60_000), ...life(1, 61_000)], ['client-timeout likely']],
    [[served, ...life(0, 2000), ...life(1, 17_000), ...life(2, 75_000)], ['client-timeout possible']],
    [[{ kind: 'response', status: 401, count: 9 }], ['auth-rejected confirmed']],
    [[served, { kind: 'response', status: 429, count: 9 }], ['admission-rejected confirmed']],
    [[served, { kind: 'response', status: 500, count: 9 }], ['server-error confirmed']],
    [[{ kind: 'rejected', text: 'The model `x` does not exist.' }], ['wrong-model-or-endpoint confirmed']],
  ])('names only what matters (%#)', (events, findings) => {
    expect(failuresOf({ events })).toEqual(findings);
  });

  test('a refusal and its access line count once', () => {
    const events = [served, { kind: 'rejected', text: 'The prompt is too long' }, { kind: 'response', status: 400 }];
    expect(reportFor({ events }).findings.map(({ summary }) => summary)).toEqual([
      'The log shows 1 failed request: prompt too long',
    ]);
  });

  test('a crash is reported although the benchmark counted no failure', () => {
    const events = [
      { kind: 'ready' },
      served,
      { kind: 'exception', text: 'CUDA out of memory' },
      { kind: 'engine-dead' },
    ];
    const { findings } = reportFor({ ...summary(200, { planned: 200 }), events });
    expect(findings.map(({ cause }) => cause)).toEqual(['engine-died', 'failure-counted-as-success']);
  });
});

describe('imported requests', () => {
  const answered = (index) => ({
    id: `r${index}`,
    phase: 'measured',
    index,
    startMs: 0,
    firstTokenMs: 50,
    gapsMs: new Float32Array(9).fill(20),
    imported: { succeeded: true, outputTokens: 10, unplaced: true },
  });
  const requests = Array.from({ length: 10 }, (_, index) => answered(index));

  test('a success with no token is a failure that the tool counted', () => {
    const empty = {
      ...answered(4),
      firstTokenMs: undefined,
      gapsMs: undefined,
      imported: { succeeded: true, outputTokens: 0, unplaced: true },
    };
    const { counts, findings } = reportFor({ requests: requests.with(4, empty), reported: { succeeded: 10 } });
    expect(counts).toMatchObject({ succeeded: 9, failed: 1 });
    expect(findings.find(({ cause }) => cause === 'failure-counted-as-success').requests).toEqual(['r4']);
    expect(findings.map(({ cause }) => cause)).not.toContain('survivor-bias');
  });

  test('with no start times they do not look concurrent', () => {
    const { measured, metrics } = analyse(runOf({ requests, setup: { requestRate: 1 }, reported: { succeeded: 10 } }));
    expect(measured[1].startMs).toBeGreaterThan(230);
    expect(metrics).toMatchObject({ max_concurrent_requests: null, duration: null, mean_e2el_ms: 230 });
  });
});

describe('a repeat of an earlier run', () => {
  function timed(ttftMs, { tpotMs = 20, slots = 4, input = 1000, ...setup } = {}) {
    const given = summary(100, setup, { input, duration: (100 * (ttftMs + 99 * tpotMs)) / slots / 1000 });
    const times = { mean_ttft_ms: ttftMs, median_ttft_ms: ttftMs, mean_tpot_ms: tpotMs, mean_itl_ms: tpotMs };
    Object.assign(given.reported.metrics, times);
    return runOf(given);
  }
  const cachedOf = (...runs) =>
    analyseInOrder(runs)
      .map(worded)
      .map(({ findings }) => findings.find(({ cause }) => cause === 'prefix-cache-inflation'));

  test('with a far lower TTFT may have been cached', () => {
    const [first, , third] = cachedOf(timed(600), timed(900, { input: 2000 }), timed(100));
    expect(first).toBeUndefined();
    expect(third.summary).toMatch(/6\.0 times sooner than in run 1,/);
    expect(third.evidence[0]).toMatch(/from 600 ms to 100 ms/);
  });

  test.each([
    ['a new seed', { seed: 1 }],
    ['another model', { model: 'b' }],
    ['other prompts', { input: 900 }],
    ['a lighter load that is not stated', { slots: 1 }],
    ['a server that is faster throughout', { tpotMs: 5 }],
  ])('is not blamed on the cache after %s', (_, change) => {
    expect(cachedOf(timed(600, { seed: 0, model: 'a' }), timed(100, change))[1]).toBeUndefined();
  });
});

describe('in a terminal', () => {
  test('the settling command stays on one line, and the losses are counted once', () => {
    const given = summary(80, { planned: 100, model: 'an-org/a-model-with-a-long-name', maxConcurrency: 4 });
    const text = renderFindings(analyse(runOf(given)), { columns: 60, rows: 60, colour: false });
    expect(text).toMatch(/^ {4}inquest bench --model an-org\S+ .* --max-concurrency 4$/m);
    expect(text.match(/of 100 requests/g)).toHaveLength(1);
  });

  test('guesses do not read as further failures', () => {
    const text = textFor(summary(80, { planned: 100 }, { errors: [{ text: 'Bad Request', count: 20 }] }));
    expect(text.match(/20 of 100 requests failed/g)).toHaveLength(1);
    expect(text).toMatch(/^One explanation: prompt too long \(possible\)$/m);
  });
});

describe("a log's failures beside a run", () => {
  const beside = (failed, status) => ({
    ...summary(80, { maxConcurrency: 4 }, { failed, duration: 40.7 }),
    events: [{ kind: 'response', status, count: 30, line: 5 }],
    log: { unaligned: true },
  });

  test.each([400, 404])('borrow nothing from a run that had none (%i)', (status) => {
    const text = textFor(beside(0, status));
    expect(text).not.toMatch(/Slot time|survivor|The run lasted|replica/);
    expect(text).toContain('does not cover the run');
  });

  test('share its slot time only as far as it had failures', () => {
    expect(textFor(beside(2, 400))).toContain('The 2 failures took under');
  });
});

describe('counts that disagree', () => {
  const asked = (flags) => summary(30, {}, { failed: 0, flags: { num_prompts: 40, ...flags } });

  test('with a dataset of exact size get no all-clear', () => {
    const text = textFor(asked({ dataset_name: 'random' }));
    expect(text).toMatch(/contradict.*add up to 30, but num_prompts is 40/s);
    expect(text).not.toContain('All 30');
  });

  test.each([{ dataset_name: 'sharegpt' }, { dataset_name: 'random', random_batch_size: 2 }])(
    'are only a note where the dataset can give fewer (%o)',
    (flags) => {
      expect(failuresOf(asked(flags))).toEqual([]);
      expect(reportFor(asked(flags)).notes).toMatchObject([{ id: 'fewer-than-asked' }]);
    },
  );

  test('with the throughput get no all-clear', () => {
    const given = summary(40, {}, { failed: 0 });
    given.reported.succeeded = 30;
    expect(textFor(given)).toContain('makes 40 successful requests, not 30');
  });
});
