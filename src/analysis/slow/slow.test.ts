import { describe, expect, test } from 'vitest';
import { syntheticRun } from '../../../test/support/synthetic-run.js';
import { seededRandom } from '../../random/random.js';
import { findLoop } from '../../repetition/detector.js';
import { mayEndInLoop } from '../../repetition/quick-search.js';
import { reportOf } from '../../report/json.js';
import { worded } from '../../report/words/worded.js';
import { analyse } from '../analyse.js';

const many = (count, shape = (_i) => ({})) => Array.from({ length: count }, (_, i) => shape(i));
const slowOf = (run) => worded(analyse(run)).findings.filter(({ kind }) => kind === 'slow');
const named = (run) =>
  slowOf(run).map(({ cause, confidence, requests }) => [cause, confidence, requests.map(({ index }) => index)]);
const rowsOf = (run) => reportOf([analyse(run)]).runs[0].requests;
const total = (parts) => Object.values(parts).reduce((a, b) => a + b, 0);
const normal = (random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

function prose(tokens, seed = 1) {
  const random = seededRandom(seed);
  const word = () => many(3, () => String.fromCharCode(97 + Math.floor(26 * random()))).join('');
  return many(tokens, () => `${word()} `).join('');
}
const looping = (start, period, repeats) => ({
  output: start + period * repeats,
  text: prose(start) + prose(period, 2).repeat(repeats),
  finishReason: 'length',
});

describe('runaway generation', () => {
  const five = (odd) =>
    syntheticRun(many(5, (i) => ({ promptHash: 7, output: 1870, paceMs: 21, ...(i === 4 ? odd : {}) })));

  test('one of five identical requests loops', () => {
    const run = five(looping(1240, 38, 417));
    const [finding, ...rest] = slowOf(run);
    expect(rest).toEqual([]);
    expect(finding.summary).toMatch(/^Request 4 took 3\d\d s, 9\.1 times its 4 identical peers: runaway generation$/);
    expect(finding.confidence).toBe('confirmed');
    expect(finding.evidence[0]).toBe('It never waited, and its pace was normal (21 ms a token).');
    expect(finding.evidence[1]).toMatch(/^It produced 17,086 tokens against 1,870: that is/);
    expect(finding.evidence[2]).toMatch(/^From token 1,2[34]\d it repeats one 38-token passage 41[67] times: "/);
    const rows = rowsOf(run);
    expect(rows.map(({ slow }) => slow)).toEqual([false, false, false, false, true]);
    expect(total(rows[4].excess_ms) / (rows[4].e2el_ms - rows[0].e2el_ms)).toBeCloseTo(1, 2);
  });

  test('in reasoning, behind a timeout, and when interrupted', () => {
    const { text, output } = looping(100, 20, 400);
    expect(slowOf(five({ output, reasoning: text, finishReason: 'length' }))[0].evidence.join()).toContain(
      'still reasoning',
    );
    for (const [kind, cause] of [
      ['timeout', 'client-timeout'],
      ['stopped', 'runaway-generation'],
    ]) {
      const run = five({ output, text, finishReason: undefined, transportError: { kind, message: kind } });
      expect(named(run)).toEqual([['runaway-generation', 'confirmed', [4]]]);
      expect(rowsOf(run)[4].cause).toBe(cause);
    }
  });

  test('max_tokens is never taken from peers that were cut, and never falls before the loop', () => {
    const findingWith = (start, peer) => slowOf(syntheticRun([looping(start, 10, 100), peer, peer]))[0];
    const cut = { output: 20, maxTokens: 20, finishReason: 'length' };
    expect(findingWith(104, cut).fix).toMatch(/^set max_tokens; /);
    expect(findingWith(104, cut).evidence.join()).not.toContain('against 20');
    expect(findingWith(5, cut).fix).toMatch(/^set max_tokens; /);
    expect(findingWith(5, { output: 20 }).fix).toMatch(/^set max_tokens to 100;/);
    expect(findingWith(250, { output: 20 }).fix).toMatch(/^set max_tokens to 300;/);
  });

  test('with no healthy peer, but never under ignore_eos', () => {
    const run = syntheticRun(many(4, () => looping(50, 10, 40)));
    expect(named(run)).toEqual([['runaway-generation', 'confirmed', [0, 1, 2, 3]]]);
    expect(named({ ...run, setup: { ignoreEos: true } })).toEqual([]);
  });

  test('without the text it is never confirmed, unless the server says so', () => {
    expect(named(five({ output: 17_000, finishReason: 'length' }))).toEqual([['runaway-generation', 'likely', [4]]]);
    expect(named(five({ output: 17_000 }))).toEqual([['long-output', 'likely', [4]]]);
    expect(named(five({ output: 900, finishReason: 'repetition' }))).toEqual([
      ['runaway-generation', 'confirmed', [4]],
    ]);
  });

  test('the quick search passes every loop that the detector reports, wherever the text is cut', () => {
    const random = seededRandom(3);
    const sentences = many(4, (i) => `${prose(14, 10 + i)}${i === 0 ? 'in 7 ways' : 'too'}. `);
    const texts = [
      prose(50) + prose(9, 2).repeat(60),
      prose(50) + '春眠不觉晓处处闻啼鸟夜来风雨声花落知多少啊'.repeat(40),
      prose(200) + '他有三本书和两支笔，'.repeat(40),
      prose(50) + many(60, (i) => `Step ${i}: check the result again. `).join(''),
      prose(50) + many(90, () => sentences[Math.floor(4 * random())]).join(''),
    ];
    for (const text of texts) {
      const cuts = many(80, (i) => text.slice(0, Math.round(text.length * (1 - i / 200))));
      const loops = [...cuts, ...cuts.map((cut) => `${cut}\ufffd`)].filter((cut) => findLoop(cut));
      expect(loops.length).toBeGreaterThan(20);
      expect(loops.filter((cut) => !mayEndInLoop(cut))).toEqual([]);
    }
    expect(mayEndInLoop(prose(500))).toBe(false);
  });

  test('a long answer that reaches the limit is no loop', () => {
    expect(named(five({ output: 9000, text: prose(9000), finishReason: 'length' }))).toEqual([
      ['long-output', 'confirmed', [4]],
    ]);
  });
});

describe.each([6, 30, 150])('a third of %i requests', (count) => {
  test.each([
    ['long-output', 'extra_tokens', { output: 1000 }],
    ['long-prompt', 'prefill', { input: 30_000 }],
    ['slow-decode', 'slower_pace', { paceMs: 60 }],
    ['stream-stall', 'stalls', 'stall'],
  ])('%s', (cause, part, odd) => {
    const shapeOf = (i) => (odd === 'stall' ? { silences: [[i * 9000 + 500, 3000]] } : odd);
    const run = syntheticRun(
      many(count, (i) => (i % 3 === 1 ? shapeOf(i) : {})),
      { everyMs: 9000 },
    );
    const rows = rowsOf(run);
    expect(rows.map((row) => row.cause)).toEqual(many(count, (i) => (i % 3 === 1 ? cause : null)));
    for (const { request, peers, extraMs, excessMs } of analyse(run).slow) {
      expect(peers.tookMs + total(excessMs)).toBeCloseTo(rows[request.index].e2el_ms, 1);
      expect(excessMs[part] / extraMs).toBeGreaterThan(0.9);
    }
  });
});

test('streams that pause together for a long prompt name it', () => {
  const shapes = [...many(4, () => ({ output: 300, silences: [[2000, 3000]] })), { input: 30_000, startMs: 2000 }];
  const rows = rowsOf(syntheticRun(shapes, { everyMs: 100 }));
  expect(rows.map(({ cause }) => cause)).toEqual([...many(4, () => 'prefill-interference'), 'long-prompt']);
  expect(rows[0].delayed_by).toEqual(['r4']);
});

test.each([
  ['shares a step with a long one names it', { startMs: 1990, waitMs: 2200 }, ['r4']],
  ['waits mostly after the long one does not', { startMs: 4500, waitMs: 2200 }, []],
  ['waits mostly before the long one does not', { startMs: 600, waitMs: 2200 }, []],
])('a short prompt that %s', (_, short, delayedBy) => {
  const streams = many(4, () => ({ output: 300, silences: [[2000, 3000]] }));
  const rows = rowsOf(
    syntheticRun([...streams, { input: 30_000, startMs: 2000 }, { ...short, output: 300 }], { everyMs: 100 }),
  );
  expect(rows[5]).toMatchObject({ slow: true, delayed_by: delayedBy });
  expect(rows[5].cause === 'prefill-interference').toBe(delayedBy.length > 0);
});

test('a long prompt that came after a first token did not delay it', () => {
  const streams = many(4, () => ({ output: 300, silences: [[2000, 6000]] }));
  const long = [2000, 4900].map((startMs) => ({ input: 30_000, startMs }));
  const rows = rowsOf(syntheticRun([...streams, ...long, { startMs: 1990, waitMs: 2200 }], { everyMs: 100 }));
  expect(rows[0].delayed_by).toEqual(['r4', 'r5']);
  expect(rows[6].delayed_by).toEqual(['r4']);
});

test('an answer that came whole during a pause may have waited long before it', () => {
  const streams = many(4, () => ({ output: 300, silences: [[3000, 3000]] }));
  const serverTimings = { queueMs: 2200, prefillMs: 40, decodeMs: 3000 };
  const whole = { unstreamed: true, startMs: 500, waitMs: 2200, output: 150, serverTimings };
  const rows = rowsOf(syntheticRun([...streams, { input: 30_000, startMs: 3000 }, whole], { everyMs: 100 }));
  expect(rows[5]).toMatchObject({ slow: true, cause: 'queue-overload' });
  expect(rows[5].delayed_by).not.toContain('r4');
});

test('a long prompt that a second one stalls is named as both', () => {
  const shapes = [
    ...many(6, () => ({
      output: 400,
      silences: [
        [2000, 3000],
        [6000, 4000],
      ],
    })),
    { input: 30_000, startMs: 2000, silences: [[6000, 4000]] },
    { input: 40_000, startMs: 6000 },
  ];
  const run = syntheticRun(shapes, { everyMs: 100 });
  expect(named(run)).toContainEqual(['long-prompt', 'likely', [6, 7]]);
  expect(rowsOf(run)[6]).toMatchObject({ cause: 'prefill-interference', delayed_by: ['r7'] });
});

test('a long prompt is not blamed for a stall that spared the other streams', () => {
  const shapes = [
    ...many(4, (i) => ({ output: 300, silences: i === 0 ? [[2000, 3000]] : [] })),
    { input: 30_000, startMs: 2000 },
  ];
  expect(rowsOf(syntheticRun(shapes, { everyMs: 100 }))[0]).toMatchObject({ cause: 'stream-stall', delayed_by: [] });
});

test('a prompt is not blamed for a pause that a longer one shows it cannot have taken', () => {
  const shapes = [
    ...many(8, () => ({ input: 20, waitMs: 40, output: 300, silences: [[2000, 1200]] })),
    { input: 500, startMs: 2000, waitMs: 1130 },
    { input: 3000, startMs: 20_000 },
  ];
  const causes = slowOf(syntheticRun(shapes, { everyMs: 100 })).map(({ cause }) => cause);
  expect(causes).not.toEqual([]);
  expect(causes).not.toContain('prefill-interference');
});

test('prompts that arrive during a silence do not excuse it', () => {
  const shapes = many(60, (i) => {
    const startMs = i * 100;
    const isHeld = startMs > 3000;
    return { startMs, waitMs: isHeld ? 7000 - startMs : 100, silences: isHeld ? [] : [[3000, 4000]] };
  });
  const paused = analyse(syntheticRun(shapes)).slow.filter(({ request }) => request.firstTokenMs < 3000);
  expect(new Set(paused.map(({ mainPart }) => mainPart))).toEqual(new Set(['stalls']));
});

test.each([
  ['slow steps', { paceMs: 700, output: 12 }],
  ['large chunks', { chunk: 35, output: 420 }],
])('among %s, a stall is judged by the usual gap', (_name, shape) => {
  const held = (ms) => syntheticRun(many(9, (i) => ({ ...shape, silences: i === 4 ? [[4000, ms]] : [] })));
  expect(named(held(1500))).toEqual([]);
  expect(named(held(6000))).toEqual([['stream-stall', 'likely', [4]]]);
});

test("a gap during the client's own pause is not the server's", () => {
  const run = syntheticRun(many(20, () => ({ silences: [[3000, 2000]] })));
  expect(slowOf(run)).not.toEqual([]);
  const client = { busy: 0.5, meanLagMs: 1, p99LagMs: 2, pauses: [{ atMs: 3000, durationMs: 2000 }] };
  expect(slowOf({ ...run, end: { startMs: 0, endMs: 20_000, client } })).toEqual([]);
});

test('a late first wave is a cold start, and a late request later on is not', () => {
  const wave = many(20, (i) => (i < 4 ? { startMs: 0, waitMs: 5000 } : { startMs: 7000 + 500 * i }));
  expect(named(syntheticRun(wave))).toEqual([['cold-start', 'likely', [0, 1, 2, 3]]]);
  const later = syntheticRun(
    many(20, (i) => (i === 9 ? { waitMs: 5000 } : {})),
    { everyMs: 9000 },
  );
  expect(rowsOf(later)[9]).toMatchObject({ slow: true, cause: 'undetermined' });
});

test('a request that met a cold start and then stalled is listed under both', () => {
  const shapeOf = (i) => (i < 4 ? { startMs: 0, waitMs: 5000 } : { startMs: 3500 + 500 * i });
  const run = syntheticRun(many(20, (i) => ({ ...shapeOf(i), silences: i === 1 ? [[5500, 3000]] : [] })));
  expect(named(run)).toContainEqual(['cold-start', 'likely', [0, 1, 2, 3]]);
  expect(named(run)).toContainEqual(['stream-stall', 'likely', [1]]);
});

test('a prompt ten times the next is long, however the others vary', () => {
  const shapes = [30, 60, 110, 200, 400, 700, 1000, 1300, 14_000].map((input) => ({ input }));
  expect(named(syntheticRun(shapes, { everyMs: 9000 }))).toEqual([['long-prompt', 'likely', [8]]]);
});

test("the server's timings split the wait", () => {
  const timed = (queueMs, prefillMs) => ({ waitMs: queueMs + prefillMs - 40, serverTimings: { queueMs, prefillMs } });
  const { excessMs } = analyse(syntheticRun(many(9, (i) => (i === 5 ? timed(3000, 1040) : timed(0, 40))))).slow[0];
  expect(excessMs.prefill).toBeCloseTo(1000, -1);
  expect(excessMs.queue).toBeCloseTo(3000, -2);
});

test('a slower pace is set against the load, and a recheck confirms it', () => {
  const run = syntheticRun(many(30, (i) => (i < 20 ? { startMs: i * 3000 } : { startMs: 70_000, paceMs: 60 })));
  expect(named(run)).toEqual([['slow-decode', 'likely', many(10, (i) => 20 + i)]]);
  run.requests.push({ ...run.requests[0], index: 25, phase: 'recheck' });
  expect(slowOf(run)[0].confidence).toBe('confirmed');
  expect(rowsOf(run)[25].recheck).toBe('passes-alone');
});

test("a short answer that waits for one neighbour's prefill is not called steadily slow", () => {
  const shape = { input: 9000, output: 4, paceMs: 80 };
  const shapes = many(8, (i) => ({ ...shape, startMs: i * 5000 }));
  shapes[3].silences = [[16_050, 1500]];
  expect(named(syntheticRun([...shapes, { ...shape, startMs: 16_000, waitMs: 600 }]))).toEqual([]);
});

test('a crowd that slows most of a paced run is found from the few that ran alone', () => {
  const run = syntheticRun(many(30, (i) => (i < 3 ? { startMs: i * 3000 } : { startMs: 10_000 + 50 * i, paceMs: 80 })));
  expect(named({ ...run, setup: { requestRate: 20 } })).toEqual([['slow-decode', 'likely', many(27, (i) => 3 + i)]]);
});

test('a cold start that nearly every request meets', () => {
  const run = syntheticRun(
    many(20, (i) => ({ waitMs: Math.max(0, 3600 - 200 * i) })),
    { everyMs: 200 },
  );
  expect(named(run).map(([cause]) => cause)).toEqual(['cold-start']);
});

test('an answer that came whole shows its length, and hides the rest', () => {
  const odd = { 3: { output: 1500 }, 6: { waitMs: 9000 } };
  const rows = rowsOf(
    syntheticRun(
      many(12, (i) => ({ unstreamed: true, ...odd[i] })),
      { everyMs: 40_000 },
    ),
  );
  expect(rows.flatMap(({ cause }) => cause ?? [])).toEqual(['long-output', 'undetermined']);
});

describe('healthy runs', () => {
  const natural = (random, sigma) => Math.ceil(100 * Math.exp(sigma * normal(random)));

  test('five answers to different prompts, of natural lengths', () => {
    const random = seededRandom(5);
    const runs = many(200, () => syntheticRun(many(5, () => ({ output: natural(random, 0.8) }))));
    expect(runs.filter((run) => slowOf(run).length > 0).length).toBeLessThanOrEqual(3);
    const lengths = [60, 90, 100, 140, 3000];
    expect(named(syntheticRun(lengths.map((output) => ({ output }))))).toEqual([['long-output', 'likely', [4]]]);
  });

  test.each([
    ['natural lengths', (random) => ({ output: natural(random, 0.8), input: natural(random, 1) })],
    ['natural lengths, unstreamed', (random) => ({ output: natural(random, 0.6), unstreamed: true })],
    ['chunks of any size', (random) => ({ chunk: 1 + Math.floor(30 * random()), output: 200 })],
    [
      'own limits',
      (random) =>
        random() < 0.2
          ? { output: 2000, maxTokens: 2000, finishReason: 'length' }
          : { maxTokens: 100, finishReason: 'length' },
    ],
    ['scheduling noise', (random) => ({ waitMs: 90 * random(), silences: [[30_000 * random(), 90]] })],
  ])('%s', (_name, shapeOf) => {
    const alarmed = many(30, (seed) => {
      const random = seededRandom(seed, 'shapes');
      return (
        slowOf(
          syntheticRun(
            many(40, () => shapeOf(random)),
            { seed },
          ),
        ).length > 0
      );
    });
    expect(alarmed.filter(Boolean).length).toBeLessThanOrEqual(1);
  });
});

test('short answers that prefills hold up for most of their gaps are not taken to be flowing', () => {
  const gaps = (...ms) => ({ output: 8, gapsMs: Float32Array.from(ms), startMs: 0, firstTokenMs: 50 });
  const shapes = [
    gaps(1200, 16, 16, 16, 16, 16, 16),
    ...many(3, () => gaps(1200, 16, 16, 600, 600, 600, 600)),
    ...many(12, (i) => ({ output: 8, paceMs: 16, startMs: 9000 + 500 * i })),
  ];
  const [stall] = analyse(syntheticRun(shapes)).slow[0].stalls;
  expect(stall).toMatchObject({ openStreams: 4, pausedStreams: 4 });
});
