import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { worded } from '../../report/words/worded.js';
import { analyse } from '../analyse.js';

const CAUSES = ['queue-overload', 'kv-cache-pressure', 'engine-hang', 'frontend-bottleneck', 'client-connection-cap'];
const PACE_MS = 20;
const PREFILL_MS = 40;

/** Requests served in order of arrival by a fixed number of slots. */
function served({ count = 24, everyMs = 0, slots = 1000, tokens = (_i) => 50, frontMs = (_i) => 0, timed = false }) {
  const freeMs = new Array(slots).fill(0);
  return Array.from({ length: count }, (_, index) => {
    const startMs = index * everyMs;
    const slot = freeMs.indexOf(Math.min(...freeMs));
    const queueMs = Math.max(0, freeMs[slot] - startMs - frontMs(index));
    const firstTokenMs = startMs + frontMs(index) + queueMs + PREFILL_MS;
    freeMs[slot] = firstTokenMs + (tokens(index) - 1) * PACE_MS;
    return {
      id: `r${index}`,
      phase: 'measured',
      index,
      startMs,
      firstTokenMs,
      gapsMs: new Float32Array(tokens(index) - 1).fill(PACE_MS),
      endMs: freeMs[slot],
      finishReason: 'length',
      promptTokens: 100,
      maxTokens: tokens(index),
      serverTimings: timed ? { queueMs, prefillMs: PREFILL_MS } : undefined,
    };
  });
}

/** Holds these requests still for a while, wherever they were at that moment. */
function paused(requests, atMs, forMs, isHit = (_request) => true) {
  for (const request of requests.filter((one) => isHit(one) && one.endMs > atMs && one.startMs < atMs + forMs)) {
    const byMs = forMs - Math.max(0, request.startMs - atMs);
    request.endMs += byMs;
    if (request.firstTokenMs > atMs) request.firstTokenMs += byMs;
    else request.gapsMs[Math.floor((atMs - request.firstTokenMs) / PACE_MS)] += byMs;
  }
  return requests;
}

function scraped(requests, more = (_atMs) => ({})) {
  const count = (passes) => requests.filter(passes).length;
  return Array.from({ length: Math.max(...requests.map(({ endMs }) => endMs)) / 250 + 2 }, (_, i) => {
    const atMs = i * 250;
    const running = count((one) => one.firstTokenMs - PREFILL_MS <= atMs && one.endMs > atMs);
    const waiting = count((one) => one.startMs <= atMs && one.firstTokenMs - PREFILL_MS > atMs);
    return { atMs, running, waiting, kvUsage: running / 100, ...more(atMs) };
  });
}

function analysed(requests, samples?, { server = {}, setup = {}, end = undefined as object | undefined } = {}) {
  const { findings, slow } = worded(analyse({ setup, server, requests, samples, end } as never));
  const own = findings.filter(({ cause }) => CAUSES.includes(cause));
  return { named: own.map(({ cause, confidence }) => `${cause} ${confidence}`), finding: own[0], slow };
}

describe('with requests', () => {
  test('a burst behind a limit is a queue, and surer as the evidence grows', () => {
    const requests = served({ slots: 4 });
    expect(analysed(requests).named).toEqual(['queue-overload possible']);
    expect(analysed(served({ slots: 4, timed: true })).named).toEqual(['queue-overload likely']);
    const { named, finding } = analysed(requests, scraped(requests), { server: { kind: 'sglang' } });
    expect(named).toEqual(['queue-overload confirmed']);
    expect(finding?.summary).toMatch(/^20 of 24 requests .* 4 slots/);
    expect(finding?.fix).toContain('--max-running-requests 24');
  });

  test('an early sample that missed the queue hides neither the first waits nor when they began', () => {
    const requests = served({ count: 16, slots: 2 });
    const samples = scraped(requests, (atMs) => (atMs === 500 ? { waiting: 0 } : {})).filter(
      ({ atMs }) => atMs === 500 || atMs >= 3500,
    );
    const server = { kind: 'llama.cpp', maxNumSeqs: 2 };
    const { finding } = analysed(requests, samples, { server });
    expect(finding?.summary).toMatch(/^14 of 16 requests .* 2 slots/);
    expect(finding?.evidence.join()).toMatch(/It began at the start/);
    const neverQueued = scraped(requests, () => ({ waiting: 0 }));
    expect(analysed(requests, neverQueued, { server }).named.join()).not.toContain('queue-overload');
  });

  test('a burst that only waits for its own prefill is no queue', () => {
    const requests = served({ frontMs: (i) => i * 100, tokens: () => 200 });
    expect(analysed(requests, scraped(requests), { setup: { requestRate: null } }).named).toEqual([]);
  });

  test('one queued request names those that held the slots', () => {
    const requests = served({ count: 12, everyMs: 1500, slots: 2, tokens: (i) => [0, 0, 0, 0, 300, 210][i] || 20 });
    const { named, slow } = analysed(requests, undefined, { server: { maxNumSeqs: 2 } });
    expect(named).toEqual(['queue-overload likely']);
    const held = slow.find(({ request }) => request.index === 6);
    expect(held?.delayedBy.map(({ id }) => id)).toEqual(['r4', 'r5']);
  });

  test('the same waits are the cache when it is full, and a connection limit when the server has no queue', () => {
    const requests = served({ slots: 4 });
    expect(
      analysed(
        requests,
        scraped(requests, () => ({ kvUsage: 0.97 })),
      ).named,
    ).toEqual(['kv-cache-pressure confirmed']);
    expect(
      analysed(
        requests,
        scraped(requests, () => ({ waiting: 0 })),
      ).named,
    ).toEqual(['client-connection-cap likely']);
  });

  test("a pool that serves in no order shows in the gauges and in a server TTFT far below the client's", () => {
    const requests = served({ slots: 4 }).map((one) => ({
      ...one,
      startMs: (24 - one.index) * -150 * (one.index % 2),
    }));
    const ttft = (atMs) => ({ count: atMs > 0 ? 24 : 0, sum: atMs > 0 ? 24 * PREFILL_MS : 0 });
    const samples = scraped(requests, (atMs) => ({ waiting: 0, histograms: { ttftMs: ttft(atMs) } }));
    expect(analysed(requests, samples).named).toEqual(['client-connection-cap likely']);
  });

  test('a slow, steady intake levels off like a pool, and is not one', () => {
    const { named } = analysed(served({ count: 40, frontMs: (i) => i * 200, timed: true }));
    expect(named).toEqual(['frontend-bottleneck possible']);
  });

  test('a lone pause is a preemption only if the counter rose', () => {
    const requests = paused(served({ everyMs: 300 }), 3500, 3000, ({ index }) => index === 10);
    const counted = (rise) => scraped(requests, (atMs) => ({ counters: { preemptions: atMs > 3500 ? rise : 0 } }));
    expect(analysed(requests, counted(1)).finding).toMatchObject({
      cause: 'kv-cache-pressure',
      requests: [{ index: 10 }],
    });
    expect(analysed(requests, counted(0)).named).toEqual([]);
  });

  test('with no metrics, pauses that spare newer streams are no preemptions', () => {
    const hit = (indexes) => {
      const requests = served({ count: 4, everyMs: 100, tokens: (i) => (i === 0 ? 145 : 400) });
      return analysed(paused(requests, 1000, 1950, ({ index }) => indexes.includes(index))).named;
    };
    expect(hit([2, 3])).toEqual(['kv-cache-pressure possible']);
    expect(hit([1, 2])).toEqual([]);
  });

  test('time outside queue and prefill is the front end, for one request or for all', () => {
    const one = analysed(served({ everyMs: 300, frontMs: (i) => (i === 9 ? 3000 : 0), timed: true }));
    expect(one.finding).toMatchObject({ cause: 'frontend-bottleneck', requests: [{ index: 9 }] });
    expect(analysed(served({ everyMs: 300, frontMs: () => 2000, timed: true })).named).toEqual([
      'frontend-bottleneck possible',
    ]);
  });

  test('streams that freeze together are a hang, unless the engine, a long prompt or the client says otherwise', () => {
    const frozen = () => paused(served({ everyMs: 200 }), 2010, 4000);
    const tokens = (of) => scraped(frozen(), (atMs) => ({ waiting: 0, counters: { generationTokens: of(atMs) } }));
    expect(analysed(frozen()).named).toEqual(['engine-hang likely']);
    expect(
      analysed(
        frozen(),
        tokens((atMs) => Math.min(atMs, 2000) + Math.max(0, atMs - 6000)),
      ).named,
    ).toEqual(['engine-hang confirmed']);
    expect(
      analysed(
        frozen(),
        tokens((atMs) => atMs),
      ).finding?.cause,
    ).not.toBe('engine-hang');
    expect(analysed(frozen().map((one) => (one.index === 10 ? { ...one, promptTokens: 30_000 } : one))).named).toEqual(
      [],
    );
    const client = { busy: 0.5, meanLagMs: 1, p99LagMs: 2, pauses: [{ atMs: 2010, durationMs: 4000 }] };
    expect(analysed(frozen(), undefined, { end: { startMs: 0, endMs: 7000, client } }).named).toEqual([]);
  });

  test('streams that fell silent one by one, while others ran, are no hang', () => {
    const requests = served({ count: 8, everyMs: 400 }).map((one) =>
      one.index % 2 === 1
        ? one
        : {
            ...one,
            gapsMs: one.gapsMs.slice(0, 5),
            endMs: one.startMs + 9000,
            finishReason: undefined,
            transportError: { kind: 'timeout', message: '' },
          },
    );
    expect(analysed(requests).named).toEqual([]);
  });

  test("a moment's queue in the server does not explain a long wait for a connection", () => {
    const requests = served({ slots: 4 });
    const samples = scraped(requests, (atMs) => ({ waiting: atMs % 1000 === 0 && atMs > 0 ? 2 : 0 }));
    expect(analysed(requests, samples).named).toEqual(['client-connection-cap likely']);
  });

  test('a server with room raises no alarm, whatever the lengths, the rate and the noise', () => {
    const shapes = fc.array(fc.tuple(fc.integer({ min: 1, max: 300 }), fc.nat(80)), { minLength: 2, maxLength: 40 });
    const property = fc.property(shapes, fc.nat(500), fc.boolean(), (shape, everyMs, timed) => {
      const requests = served({
        count: shape.length,
        everyMs,
        timed,
        tokens: (i) => shape[i][0],
        frontMs: (i) => shape[i][1],
      });
      expect([...analysed(requests).named, ...analysed(requests, scraped(requests)).named]).toEqual([]);
    });
    fc.assert(property, { seed: 1, numRuns: 60 });
  });
});
