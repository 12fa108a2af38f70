import fc from 'fast-check';
import { expect, test } from 'vitest';
import { voiceOf } from '../../report/words/voice.js';
import { worded, wordedFinding } from '../../report/words/worded.js';
import { analyse } from '../analyse.js';

const PACE_MS = 20;

/** A stream whose events reach the client in bursts of these sizes, each when its last token has been made. */
function streamOf(index, bursts, extraWaitMs = 0) {
  const [first, ...rest] = bursts;
  const instant = (size) => Array(size - 1).fill(0);
  const gapsMs = Float32Array.from([...instant(first), ...rest.flatMap((size) => [size * PACE_MS, ...instant(size)])]);
  const startMs = index * 5000;
  const firstTokenMs = startMs + 50 + extraWaitMs + (first - 1) * PACE_MS;
  const endMs = firstTokenMs + gapsMs.reduce((a, b) => a + b, 0);
  const answer = {
    status: 200,
    finishReason: 'stop',
    usage: { promptTokens: 50, completionTokens: gapsMs.length + 1 },
  };
  return { id: `r${index}`, phase: 'measured', index, startMs, firstTokenMs, endMs, gapsMs, ...answer };
}

function analysisOf(streamAt, { count = 12, setup = {}, client = undefined } = {}) {
  const requests = Array.from({ length: count }, (_, index) => streamAt(index));
  return analyse({ setup, server: {}, requests, end: { startMs: 0, endMs: count * 5000, client } });
}

const buffering = ({ findings }) => findings.find(({ cause }) => cause === 'proxy-buffering');
const verdictsOf = ({ trust }) => Object.values(trust).map(({ verdict }) => verdict);
const singles = (count) => Array(count).fill(1);

/** Three blocks, 6 ms apart. */
function quickBlocksOf(index, waitMs) {
  const stream = streamOf(index, [19, 19, 19]);
  return { ...stream, firstTokenMs: stream.startMs + waitMs, gapsMs: stream.gapsMs.map((ms) => Math.min(ms, 6)) };
}

test('after a wait that holds nearly all of the time, quick blocks are one answer taken in several reads', () => {
  expect(buffering(analysisOf((i) => quickBlocksOf(i, 1200)))?.facts).toMatchObject({ variant: 'whole', events: 57 });
});

test('any answer through any buffer voids TTFT, TPOT and ITL, and no other figure', () => {
  const sizes = fc.tuple(fc.integer({ min: 4, max: 200 }), fc.integer({ min: 8, max: 150 }));
  fc.assert(
    fc.property(sizes, ([tokens, block]) => {
      const bursts = Array.from({ length: Math.ceil(tokens / block) }, (_, i) => Math.min(block, tokens - i * block));
      const analysis = analysisOf((i) => streamOf(i, bursts));
      expect(buffering(analysis)).toMatchObject({
        confidence: 'confirmed',
        facts: bursts.length === 1 ? { variant: 'whole', events: tokens } : { variant: 'blocks', blockEvents: block },
      });
      expect(verdictsOf(analysis)).toEqual(['invalid', 'invalid', 'invalid', 'trusted', 'trusted']);
    }),
    { seed: 1, numRuns: 60 },
  );
});

test.each([
  ['a healthy stream', (i) => streamOf(i, singles(40))],
  ['speculation, a few tokens at a time', (i) => streamOf(i, [1, 3, 2, 4, 4, 1, 3, 4, 2, 4])],
  ['speculation that accepts every long draft', (i) => streamOf(i, [1, 17, 17, 17, 17])],
  ['a stall in mid-stream', (i) => streamOf(i, [...singles(5), 35])],
  ['a stall before one first token', (i) => streamOf(i, i === 3 ? [40] : singles(40))],
  ['a late start that catches up', (i) => streamOf(i, [12, ...singles(28)])],
  ['blocks that follow each other faster than an engine could fill them', (i) => quickBlocksOf(i, 30)],
  ['an unstreamed answer', (i) => ({ ...streamOf(i, [40]), gapsMs: undefined, unstreamed: true })],
  ['a cached answer that comes at once', (i) => ({ ...streamOf(i, [40]), firstTokenMs: i * 5000 + 3 })],
  [
    'one stall that releases a third of the streams together',
    (i) => (i < 4 ? { ...streamOf(i, [40]), startMs: i, firstTokenMs: 900, endMs: 900 } : streamOf(i, singles(40))),
  ],
])('%s is no buffer', (_, streamAt) => {
  expect(buffering(analysisOf(streamAt))).toBeUndefined();
});

test('bursts of separate events leave TPOT alone, and their median ITL of 0 is not trusted', () => {
  const { trust, metrics } = analysisOf((i) => streamOf(i, [1, 3, 2, 4, 4, 1, 3, 4, 2, 4]));
  expect(metrics.median_itl_ms).toBe(0);
  expect(trust).toMatchObject({
    itl: { verdict: 'caution', causes: ['multi-token-chunks'] },
    tpot: { verdict: 'trusted' },
  });
});

test("the client's own pauses and lag are not a proxy's", () => {
  const foundWith = (load) =>
    buffering(analysisOf((i) => streamOf(i, [16]), { client: { busy: 0.1, meanLagMs: 1, p99LagMs: 20, ...load } }));
  const pauses = (fromMs, durationMs) => singles(12).map((_, i) => ({ atMs: i * 5000 + fromMs, durationMs }));
  expect(foundWith({ pauses: pauses(40, 310) })).toBeUndefined();
  expect(foundWith({ busy: 0.95 })).toBeUndefined();
  expect(foundWith({ meanLagMs: 150 })).toBeUndefined();
  expect(foundWith({ pauses: pauses(330, 20) })?.requests).toHaveLength(12);
});

test('one buffering replica of three puts the figures in doubt, and names its streams', () => {
  const analysis = analysisOf((i) => streamOf(i, i % 3 === 0 ? [16] : singles(16)));
  expect(buffering(analysis)?.requests.map(({ index }) => index)).toEqual([0, 3, 6, 9]);
  expect(analysis.trust.ttft.verdict).toBe('caution');
});

test("an app's traffic gets it too, with no advice for a test", () => {
  const analysis = analysisOf((i) => streamOf(i, [18, 18, 5]), { setup: { watched: true } });
  const { fix } = wordedFinding(buffering(analysis), voiceOf(analysis.run));
  expect(fix).toMatch(/\(nginx: proxy_buffering off;\)\.$/);
});

const summaryOf = (figures, setup = {}) => {
  const usual = { duration: 100, request_throughput: 2, total_output_tokens: 200 * 64, mean_ttft_ms: 1500 };
  return analyse({ setup, server: {}, requests: [], reported: { succeeded: 200, metrics: { ...usual, ...figures } } });
};

test('in a summary, ITL tells a buffer from hidden reasoning', () => {
  const causesOf = (itlMs) => summaryOf({ mean_tpot_ms: 0.08, mean_itl_ms: itlMs }).findings.map(({ cause }) => cause);
  expect(causesOf(0.08)).toEqual(['proxy-buffering']);
  expect(causesOf(20)).toEqual(['reasoning-tokens-missed']);
});

test('a figure that cannot be true is invalid, though no rule names a cause', () => {
  const { trust, findings } = worded(analysisOf((i) => streamOf(i, [2]), { count: 100 }));
  expect(findings).toEqual([]);
  expect(trust.tpot).toMatchObject({ verdict: 'invalid', reasons: ['no server is that fast'] });
  expect(trust.itl.verdict).toBe('invalid');
  const throughputAt = (maxConcurrency) => summaryOf({ mean_e2el_ms: 4000 }, { maxConcurrency }).trust.throughput;
  expect([throughputAt(4).verdict, throughputAt(8).verdict]).toEqual(['invalid', 'trusted']);
});

test('a buffer that some streams prove also held those that a busy client read late', () => {
  const pauses = singles(7).map((_, i) => ({ atMs: i * 5000 + 200, durationMs: 150 }));
  const analysis = analysisOf((i) => streamOf(i, [16]), { client: { busy: 0.1, meanLagMs: 1, p99LagMs: 20, pauses } });
  expect(buffering(analysis)?.requests).toHaveLength(12);
  expect(analysis.trust.ttft.verdict).toBe('invalid');
});
