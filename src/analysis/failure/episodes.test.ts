import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { worded } from '../../report/words/worded.js';
import { analyse } from '../analyse.js';

const MINUTE = 60_000;
const times = (count, make) => Array.from({ length: count }, (_, i) => make(i));
const good = (startMs, more = {}) => ({
  startMs,
  status: 200,
  firstTokenMs: startMs + 20,
  endMs: startMs + 100,
  done: true,
  ...more,
});
const reply = (startMs, status, message, more = {}) => ({
  startMs,
  endMs: startMs + 5,
  status,
  errorBody: JSON.stringify({ error: { message } }),
  ...more,
});
const cut = (startMs, endMs, tokens = 100) => ({
  ...{ startMs, endMs, status: 200, firstTokenMs: startMs + 20 },
  gapsMs: new Float32Array(tokens).fill((endMs - startMs - 30) / tokens),
  transportError: { kind: 'closed', message: 'closed' },
});
const refused = (startMs) => ({
  startMs,
  endMs: startMs + 1,
  transportError: { kind: 'connect', code: 'ECONNREFUSED', message: 'refused' },
});
const empty = (startMs, more = {}) => ({
  startMs,
  endMs: startMs + 50,
  status: 200,
  finishReason: 'stop',
  done: true,
  ...more,
});
const timedOut = (startMs) => ({
  startMs,
  endMs: startMs + 5000,
  transportError: { kind: 'timeout', message: 'timed out' },
});
const TOO_LONG = 'request (300 tokens) exceeds the available context size (256 tokens)';
const NO_MODEL = 'The model `mm` does not exist.';

/** One success a second, outside the `down` stretches. */
const traffic = (toMs, down = []) =>
  times(toMs / 1000, (i) => good(i * 1000)).filter(
    ({ startMs }) => !down.some(([from, to]) => startMs >= from && startMs <= to),
  );
const readings = (seconds, at = () => ({})) =>
  times(seconds, (i) => ({ atMs: i * 1000, running: 0, waiting: 0, ...at(i) }));
const GONE = { missed: 'connect ECONNREFUSED 127.0.0.1:1', running: undefined, waiting: undefined };

function failuresOf(sent, { setup, resent = [], ...more } = {}) {
  const requests = sent
    .toSorted((a, b) => a.startMs - b.startMs)
    .map((one, index) => ({ id: `r${index}`, phase: 'measured', index, ...one }));
  const rechecks = resent.map((one) => ({ id: 'again', phase: 'recheck', ...one }));
  const run = {
    setup: setup?.watched ? setup : { planned: sent.length, ...setup },
    server: {},
    requests: [...requests, ...rechecks],
    ...more,
  };
  return worded(analyse(run))
    .findings.filter(({ kind }) => kind === 'failure')
    .sort((a, b) => a.span?.fromMs - b.span?.fromMs);
}
const ofApp = (sent, more = {}) =>
  failuresOf(
    sent.map((one) => ({ modelHash: 1, ...one })),
    { setup: { watched: true }, ...more },
  );
const tallies = (findings) => findings.map(({ cause, facts }) => `${cause} ${facts.failed}/${facts.outOf}`);
const textOf = ({ summary, evidence, fix }) => [summary, ...evidence, fix].join('\n');

describe.each([
  ['a test', failuresOf],
  ["an app's traffic", ofApp],
])('in %s', (_, find) => {
  test.each([
    ['engine-died', refused],
    ['server-error', (ms) => reply(ms, 500, 'boom')],
    ['admission-rejected', (ms) => reply(ms, 429, 'slow down')],
    ['proxy-interference', (ms) => reply(ms, 502, 'bad gateway')],
    ['auth-rejected', (ms) => reply(ms, 401, 'no')],
    ['client-timeout', timedOut],
  ])('two bursts of %s are two findings, each with its own numbers', (cause, fail) => {
    const bursts = [...times(4, (i) => fail(MINUTE + i * 500)), ...times(7, (i) => fail(11 * MINUTE + i * 500))];
    const down = [1, 11].map((minute) => [minute * MINUTE, minute * MINUTE + 9000]);
    const findings = find([...traffic(12 * MINUTE, down), ...bursts]);
    expect(tallies(findings)).toEqual([`${cause} 4/4`, `${cause} 7/7`]);
    expect(findings.map(({ span }) => span.fromMs)).toEqual([MINUTE, 11 * MINUTE]);
    expect(findings[0].span.toMs).toBeLessThan(MINUTE + 9000);
    expect(findings[1].summary).toMatch(/^7 of 7 requests failed \(660 s in\)/);
  });

  test('errors at a steady rate are one finding', () => {
    const errors = [20, 95, 130, 290, 350, 470, 520, 700].map((second) => reply(second * 1000 + 1, 500, 'boom'));
    expect(find([...traffic(12 * MINUTE), ...errors])).toHaveLength(1);
  });

  test('bursts with no success between them are one', () => {
    expect(tallies(find(times(12, (i) => reply(Math.floor(i / 4) * 10 * MINUTE + i, 401, 'no'))))).toEqual([
      'auth-rejected 12/12',
    ]);
  });

  test('every failure has exactly one finding, whatever the mix', () => {
    const kinds = [
      good,
      good,
      refused,
      empty,
      timedOut,
      (ms) => cut(ms, ms + 2000),
      ...[400, 404, 429, 500].map((code) => (ms) => reply(ms, code, 'no')),
    ];
    const sent = fc.array(fc.tuple(fc.constantFrom(...kinds), fc.nat(20), fc.nat(3000)), { maxLength: 30 });
    fc.assert(
      fc.property(sent, (some) => {
        const findings = find(some.map(([make, minute, ms]) => make(minute * MINUTE + ms)));
        const ids = findings.flatMap(({ requests }) => requests.map(({ id }) => id));
        const failed = some.filter(([make]) => make !== good).length;
        expect([ids.length, new Set(ids).size]).toEqual([failed, failed]);
        expect(findings.map(textOf).join()).not.toMatch(/NaN|undefined|Infinity/);
      }),
      { numRuns: 60 },
    );
  });
});

test('overlong prompts are one finding in a test, and a burst each for an app', () => {
  const sent = [...traffic(12 * MINUTE), ...times(8, (i) => reply((i < 4 ? 1 : 11) * MINUTE + 200 + i, 400, TOO_LONG))];
  expect(tallies(failuresOf(sent))).toEqual(['context-length-exceeded 8/728']);
  expect(failuresOf(sent)[0].actions).toMatchObject([
    { setting: '--ctx-size', value: 300 },
    { setting: '--on-overflow', value: 'truncate' },
  ]);
  expect(tallies(ofApp(sent))).toEqual(Array(2).fill('context-length-exceeded 4/4'));
  expect(ofApp(sent)[0].actions).toMatchObject([{ on: 'server' }]);
});

test('a server that keeps failing gets at most eight findings, which hold every failure', () => {
  const findings = failuresOf([...traffic(MINUTE), ...times(50, (i) => refused(1500 + i * 1000))]);
  expect([findings.length, findings.flatMap(({ requests }) => requests).length]).toEqual([8, 50]);
});

test('a log gives a finding for each death and each burst of errors', () => {
  const life = (minute, text) =>
    [{ kind: 'starting' }, { kind: 'ready' }, { kind: 'exception', text }, { kind: 'engine-dead' }].map((event, i) => ({
      ...event,
      atMs: minute * MINUTE + i * 1000,
    }));
  const deaths = failuresOf([], {
    setup: { planned: undefined },
    events: [...life(0, 'CUDA out of memory'), ...life(60, 'NCCL error')],
  });
  expect(deaths.map(({ title }) => title)).toEqual([
    'the engine died: it ran out of memory',
    'the engine died: the GPUs lost contact',
  ]);
  const events = [
    [0, 500, 4],
    [5, 200, 50],
    [20, 500, 9],
  ].map(([minute, status, count]) => ({ kind: 'response', atMs: minute * MINUTE, status, count }));
  expect(tallies(failuresOf([], { setup: { planned: undefined }, events }))).toEqual([
    'server-error 4/null',
    'server-error 9/null',
  ]);
});

describe('a server that is stopped in mid-stream', () => {
  const wave = (fromMs) => times(4, (i) => cut(fromMs + i * 5, fromMs + 2000 + i * 5, 100 + i));

  test.each([
    ['is gone from its metrics', (i) => (i > 3 ? GONE : {})],
    ['is back before the next reading', (i) => ({ counters: { generationTokens: i > 3 ? 0 : 100 * i } })],
  ])('and %s has died', (_, at) => {
    expect(tallies(ofApp([good(0), ...wave(1500)], { samples: readings(8, at) }))).toEqual(['engine-died 4/4']);
  });

  test('twice, after the same time, is two outages and no timer', () => {
    const samples = readings(20, (i) => (i % 10 > 3 && i % 10 < 7 ? GONE : {}));
    expect(tallies(ofApp([good(0), ...wave(1500), ...wave(11_500)], { samples }))).toEqual(
      Array(2).fill('engine-died 4/4'),
    );
    expect(ofApp([good(0), ...wave(1500), ...wave(11_500)], { samples: readings(20) })[0].cause).toBe(
      'proxy-interference',
    );
  });

  test('is only suspected with no metrics, and no gateway is', () => {
    const [finding] = ofApp([good(0), ...wave(1500)]);
    expect(finding).toMatchObject({ cause: 'stream-cut', confidence: 'possible', facts: { doubt: 'stop' } });
    expect(textOf(finding)).not.toMatch(/timeout|request r\d/);
  });

  test('behind a front that lives has died, if no stream was spared', () => {
    const dropped = [cut(100, 900, 40), cut(300, 901, 30)].map((one) => ({ ...one, transportError: undefined }));
    expect(tallies(failuresOf([...dropped, good(1000)]))).toEqual(['engine-died 2/3']);
    expect(tallies(failuresOf([...dropped, good(850)]))).toEqual(['stream-cut 2/3']);
  });

  test('does not take the blame for a cut long before', () => {
    const samples = readings(200, (i) => (i > 190 ? GONE : {}));
    expect(tallies(ofApp([good(0), cut(500, 900), ...wave(188_500)], { samples }))).toEqual([
      'stream-cut 1/1',
      'engine-died 4/4',
    ]);
  });
});

describe("an app's unknown model", () => {
  const found = (...more) => ofApp([good(0), good(2000), ...more], { server: { models: ['m'] } });

  test('is a wrong name when only other models succeeded, and apart from a wrong route', () => {
    const [name, route] = found(reply(1000, 404, NO_MODEL, { modelHash: 2 }), reply(1500, 404, 'Not Found'));
    expect(name).toMatchObject({
      title: 'wrong model name',
      actions: [{ on: 'request', setting: 'model', value: 'm' }],
    });
    expect(route.title).toBe('wrong endpoint');
    expect(textOf(name) + textOf(route)).not.toMatch(/replica|succeeded/);
  });

  test('is a replica only when that model also succeeded', () => {
    expect(found(reply(1000, 404, NO_MODEL))[0].facts.variant).toBe('replica');
  });
});

describe('a finding neither asks for its evidence nor contradicts it', () => {
  const thrown = { kind: 'exception', text: 'KeyError: x', atMs: 1000, line: 7 };

  test.each([
    ['an error', reply(1000, 500, 'boom')],
    ['a cut', cut(500, 1000)],
    ['an odd status', reply(1000, 418, 'teapot')],
    ['an answer with no end', { startMs: 900, endMs: 1000, status: 200 }],
    ['a death', refused(1000)],
  ])('the log, for %s', (_, failed) => {
    const fixOf = (more) => failuresOf([good(0), failed], more)[0].fix;
    expect(fixOf({})).toMatch(/server's log|logs of the server/);
    expect(fixOf({ log: { name: 's.log' }, events: [thrown] })).toContain('the exception in s.log line 7');
    expect(fixOf({ log: { name: 's.log' }, events: [] })).toMatch(/log has no exception/);
  });

  test.each([
    [200, false],
    [400, true],
  ])('a success of %i tokens, beside a limit of 256', (promptTokens, differ) => {
    const text = textOf(failuresOf([good(0, { usage: { promptTokens } }), reply(500, 400, TOO_LONG)])[0]);
    expect([/replica/.test(text), /at any load/.test(text)]).toEqual([differ, !differ]);
  });

  test('a stop signal in the log', () => {
    const [finding] = failuresOf([good(0), refused(1000)], { events: [{ kind: 'shutdown', atMs: 900, line: 3 }] });
    expect(finding).toMatchObject({ title: 'the server was stopped', confidence: 'confirmed', actions: [] });
  });

  test.each([
    [5, 'while the server had up to 5 waiting'],
    [0, "though the server's metrics show no queue"],
  ])('metrics with %i waiting', (waiting, words) => {
    expect(textOf(failuresOf([good(0), timedOut(1000)], { samples: readings(8, () => ({ waiting })) })[0])).toContain(
      words,
    );
  });

  test.each([
    [1, 'chance'],
    [2, 'input'],
  ])('a recheck, beside successes of prompt %i', (promptHash, verdict) => {
    const [finding] = failuresOf([empty(0, { promptHash: 1 }), good(10, { promptHash })], {
      resent: [empty(500, { index: 0 })],
    });
    expect(finding.facts.rechecks.verdict).toBe(verdict);
    expect(/input triggers it|To reproduce/.test(textOf(finding))).toBe(verdict === 'input');
  });

  test('settings that are in use, or that the server lacks', () => {
    const setup = { backend: 'openai-chat', ignoreEos: true, maxConcurrency: 1 };
    expect(failuresOf([empty(0), good(100)], { setup, resent: [good(500, { index: 0 })] })[0].fix).not.toContain('--');
    const stale = { startMs: 500, endMs: 501, idleMs: 5000, transportError: { kind: 'closed', message: 'closed' } };
    expect(failuresOf([good(0), stale], { server: { kind: 'sglang' } })[0].fix).toContain(
      'SGLANG_TIMEOUT_KEEP_ALIVE=600',
    );
    expect(failuresOf([good(0), stale], { server: { kind: 'ollama' } })[0].fix).not.toContain('KEEP_ALIVE');
  });
});

test.each([
  ...[
    [400, TOO_LONG],
    [400, 'no chat template'],
    [401, 'no'],
    [404, NO_MODEL],
    [404, 'Not Found'],
    [429, 'busy'],
    [503, 'Loading model'],
    [500, 'EngineDeadError'],
  ].map(([status, words]) => reply(0, status, words)),
  ...[refused, empty, timedOut].map((make) => make(0)),
])('the settings that a fix names are its actions (%#)', (failed) => {
  const [{ fix, actions = [] }] = failuresOf([failed], { server: { models: ['m'] } });
  const named =
    fix
      .replace('or --host and --port', '')
      .replace('--extra-body', '')
      .match(/--[a-z-]+|min_tokens/g) ?? [];
  expect(actions.map(({ setting }) => setting).sort()).toEqual([...new Set(named)].sort());
});
