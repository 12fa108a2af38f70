import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { worded } from '../report/words/worded.js';
import { analyse } from './analyse.js';

const good = (startMs, more = {}) => ({
  startMs,
  connectedMs: startMs,
  status: 200,
  firstTokenMs: startMs + 50,
  gapsMs: new Float32Array(9).fill(10),
  endMs: startMs + 140,
  finishReason: 'length',
  done: true,
  promptTokens: 100,
  maxTokens: 10,
  ...more,
});
const refused = (startMs, status, message, more = {}) => ({
  startMs,
  connectedMs: startMs,
  endMs: startMs + 3,
  status,
  errorBody: message && JSON.stringify({ error: { message } }),
  promptTokens: 100,
  maxTokens: 10,
  ...more,
});
const cut = (startMs, endMs, tokens = 3) => ({
  ...good(startMs),
  gapsMs: new Float32Array(tokens).fill(10),
  endMs,
  finishReason: undefined,
  done: undefined,
  transportError: { kind: 'closed', message: 'reset' },
});
const noListener = (startMs) => ({
  startMs,
  endMs: startMs + 1,
  transportError: { kind: 'connect', code: 'ECONNREFUSED', message: 'refused' },
});
const goods = (count, fromMs = 0) => Array.from({ length: count }, (_, i) => good(fromMs + i * 150));

function analysed(exchanges, { setup = {}, server = {}, end = {} } = {}) {
  const requests = exchanges.map((one, index) => ({
    id: `r${index}`,
    phase: 'measured',
    index,
    line: index + 1,
    ...one,
  }));
  const endMs = Math.max(1, ...requests.map((request) => request.endMs ?? 0));
  return worded(
    analyse({
      setup: { planned: requests.length, ...setup },
      server,
      requests,
      end: { startMs: 0, endMs, serverAlive: true, ...end },
    }),
  );
}

const causesOf = ({ findings }) =>
  findings.filter(({ kind }) => kind === 'failure').map((one) => [one.cause, one.confidence, one.requests.length]);

describe('a prompt that is too long', () => {
  const AT_LEAST =
    "This model's maximum context length is 2400 tokens. However, you requested 256 output tokens and your prompt contains at least 2145 input tokens";

  test("gets its true length from the client's count, and a limit that would hold it", () => {
    const long = [2151, 2388].map((promptTokens) => refused(0, 400, AT_LEAST, { promptTokens, maxTokens: 256 }));
    const { findings, trust } = analysed([...goods(8), ...long], { setup: { maxConcurrency: 3, requestRate: null } });
    expect(findings[0].evidence.slice(0, 2)).toEqual([
      'The server allows 2,400 tokens. With 256 for output, a prompt may have 2,144.',
      'These have 2,151 to 2,388: dataset lines 9 and 10.',
    ]);
    expect(findings[0].fix).toContain('--max-model-len 2644,');
    expect(trust.ttft).toMatchObject({ verdict: 'caution', causes: ['survivor-bias'], reads: 'low' });
    expect(trust.tpot.verdict).toBe('trusted');
  });

  test("is only bounded from below when the client's count is too small to be true", () => {
    const [finding] = analysed([refused(0, 400, AT_LEAST, { promptTokens: 2000, maxTokens: 256 })]).findings;
    expect(finding.evidence[1]).toContain('at least 2,145');
    expect(finding.fix).toContain('2401 or more');
  });

  test('is not misled by a quoted limit that has the output taken off', () => {
    const message = "This model's maximum context length is 2144 tokens. However, your request has 2300 input tokens.";
    const [finding] = analysed([refused(0, 400, message, { maxTokens: 256 })], {
      server: { maxModelLen: 2400 },
    }).findings;
    expect(finding.evidence[0]).toContain('allows 2,400 tokens');
  });

  test('is inferred from bare 400s only when length separates them beyond chance', () => {
    const bare = (promptTokens) => refused(0, 400, undefined, { promptTokens });
    expect(causesOf(analysed([...goods(20), bare(900), bare(950)]))).toEqual([
      ['context-length-exceeded', 'likely', 2],
    ]);
    expect(causesOf(analysed([...goods(3), bare(900)]))).toEqual([['undetermined', 'possible', 1]]);
    expect(causesOf(analysed([...goods(20), bare(50)]))).toEqual([['invalid-request', 'likely', 1]]);
  });
});

describe('broken connections', () => {
  test('cuts followed by refusals are one death, and an earlier cut is not part of it', () => {
    const run = analysed([cut(0, 90), ...goods(20, 100), cut(3100, 3200), cut(3110, 3201), noListener(3202)], {
      end: { serverAlive: false },
    });
    expect(causesOf(run)).toEqual([
      ['engine-died', 'likely', 3],
      ['stream-cut', 'confirmed', 1],
    ]);
    expect(run.trust.tpot.verdict).toBe('invalid');
  });

  test('a restart is told from a server that was never there', () => {
    expect(analysed([...goods(2), noListener(400), ...goods(2, 5000)]).findings[0].evidence.join()).toContain(
      'restarted',
    );
    expect(causesOf(analysed([noListener(0), noListener(1)], { end: { serverAlive: false } }))).toEqual([
      ['server-unreachable', 'confirmed', 2],
    ]);
  });

  test('cuts after one round time are a timer; cuts at one token are not', () => {
    const timed = [0, 7000, 9000].map((startMs, i) => cut(startMs, startMs + 30_004, 100 + i));
    expect(causesOf(analysed(timed))).toEqual([['proxy-interference', 'likely', 3]]);
    const counted = [0, 7000, 9000].map((startMs) => cut(startMs, startMs + 1500, 100));
    expect(causesOf(analysed(counted))).toEqual([['stream-cut', 'confirmed', 3]]);
  });

  test('a timer may run late or cut close neighbours, and near-equal times leave a doubt', () => {
    const cuts = (everyMs, tookMs) => analysed(tookMs.map((ms, i) => cut(i * everyMs, i * everyMs + ms, 20 + i)));
    expect(causesOf(cuts(500, [2010, 2250, 2030, 2180]))).toEqual([['proxy-interference', 'likely', 4]]);
    expect(causesOf(cuts(60, [2002, 2003, 2005]))).toEqual([['proxy-interference', 'likely', 3]]);
    expect(causesOf(cuts(5000, [30_002, 30_004]))).toEqual([['stream-cut', 'possible', 2]]);
  });

  test('a close before any header is a stale connection only if the connection was reused', () => {
    const closed = { startMs: 0, endMs: 1, transportError: { kind: 'closed', message: 'reset' } };
    expect(causesOf(analysed([{ ...closed, idleMs: 900 }, ...goods(3)]))).toEqual([['stale-keepalive', 'likely', 1]]);
    expect(causesOf(analysed([closed, ...goods(3)]))).toEqual([['undetermined', 'possible', 1]]);
  });
});

describe('survivor bias', () => {
  const lose = (kept, lost) =>
    analysed([...goods(kept), ...Array.from({ length: lost }, () => refused(0, 500, 'oops'))]);

  test.each([
    [999, 1, 'trusted'],
    [75, 25, 'caution'],
    [25, 75, 'invalid'],
    [0, 5, 'invalid'],
  ])('%i kept and %i lost is %s', (kept, lost, verdict) => {
    expect(lose(kept, lost).trust.e2el.verdict).toBe(verdict);
  });

  test('counts prompts that were skipped', () => {
    const workload = { overflow: { action: 'skip', prompts: [{ promptTokens: 900 }] } };
    expect(analysed(goods(200), { setup: { workload } }).trust.ttft.causes).toEqual(['survivor-bias']);
  });
});

test('every request is counted once, and every failure has exactly one cause', () => {
  const time = fc.integer({ min: 0, max: 9000 });
  const exchange = fc.record(
    {
      startMs: time,
      firstTokenMs: time,
      endMs: time,
      idleMs: time,
      status: fc.constantFrom(200, 302, 400, 401, 403, 404, 429, 500, 502, 503),
      errorBody: fc.oneof(fc.string(), fc.json(), fc.constant('<html>')),
      finishReason: fc.constantFrom('stop', 'abort'),
      transportError: fc.record({
        kind: fc.constantFrom('connect', 'tls', 'proxy', 'closed', 'timeout', 'malformed', 'stopped'),
        message: fc.string(),
      }),
    },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(fc.array(exchange), fc.nat(5), (exchanges, unsent) => {
      const { counts, findings } = analysed(exchanges, { setup: { planned: exchanges.length + unsent } });
      const blamed = findings.flatMap(({ kind, requests }) => (kind === 'failure' ? requests : []));
      expect([blamed.length, new Set(blamed).size]).toEqual([counts.failed, counts.failed]);
      expect(counts.planned).toBe(exchanges.length + unsent);
      expect(counts.unfinished).toBeGreaterThanOrEqual(unsent);
    }),
  );
});

test('a one-line JSON array is pointed into by item', () => {
  const { findings } = analysed([...goods(3), refused(0, 500, 'oops', { line: 1, item: 5 })]);
  expect(findings[0].evidence).toContain('Affected: dataset item 5.');
});

test("a gateway's 503 that quotes a refused connection is the gateway's", () => {
  const reply = { ...refused(0, 503), errorBody: 'upstream connect error: ECONNREFUSED' };
  expect(causesOf(analysed([reply]))).toEqual([['proxy-interference', 'likely', 1]]);
});
