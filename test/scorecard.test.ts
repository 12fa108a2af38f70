import { mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { judge } from '../benchmarks/scorecard/judge.mjs';
import { play } from '../benchmarks/scorecard/play.mjs';
import { scenariosOf } from '../benchmarks/scorecard/scenarios.mjs';
import { scoreSaved } from '../benchmarks/scorecard/score.mjs';
import { summarise } from '../benchmarks/scorecard/summary.mjs';
import { truthOf } from '../benchmarks/scorecard/truth.mjs';

describe('a quick subset, over HTTP', () => {
  // These show in statuses, counts and text, which a busy machine does not change.
  const planted = {
    'failure.context.1': ['context-length-exceeded'],
    'failure.cut.1': ['stream-cut'],
    'slow.loop-among-twins.1': ['runaway-generation'],
    'bias.survivors.1': ['admission-rejected', 'survivor-bias'],
    'bias.chunks.1': ['multi-token-chunks'],
  };
  let folder: string;

  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), 'inquest-test-'));
    const chosen = scenariosOf(1).filter(({ name }) => name in planted);
    await play(chosen, folder, 4);
  });
  afterAll(() => rmSync(folder, { recursive: true, force: true }));

  test.each(Object.entries(planted))('%s is named, on the right requests', async (name, causes) => {
    const { outcomes } = await scoreSaved(folder, name);
    expect(outcomes.map(({ namedAs }) => namedAs)).toEqual(causes);
  });
});

test('a seed gives the same 300 or more scenarios, at least 60 of them healthy', () => {
  const scenarios = scenariosOf(2);
  expect(scenarios.length).toBeGreaterThanOrEqual(300);
  expect(scenarios.filter(({ plants }) => plants.length === 0).length).toBeGreaterThanOrEqual(60);
  expect(scenariosOf(2)).toEqual(scenarios);
  expect(scenariosOf(3)[0].server).not.toEqual(scenarios[0].server);
});

test('every healthy, slow and most family has a saved run', () => {
  const families = scenariosOf(1).flatMap(({ name }) => /^((?:healthy|slow|most)\..*)\.1$/.exec(name)?.[1] ?? []);
  const files = families.flatMap((family) => [`${family}.json.gz`, `${family}.jsonl.gz`]);
  expect(readdirSync('test/scorecard').sort()).toEqual(files.sort());
});

test.each([
  ['server-degrading', ['r2'], ['r1', 'r2']],
  ['queue-overload', ['r2'], ['r1', 'r2']],
  ['cold-start', ['r0'], ['r0', 'r1', 'r2']],
])('%s must name those whom it struck clearly, and may name those whom it touched', (cause, must, may) => {
  const ledger = {
    r0: { struck: ['cold-start'], arrivedMs: 0, scheduledMs: 0, firstTokenMs: 1500, endMs: 1600 },
    r1: { struck: ['degrade'], slowdown: 1.5, arrivedMs: 1300, scheduledMs: 1600, endMs: 2600 },
    r2: { struck: ['degrade'], slowdown: 2, arrivedMs: 1400, scheduledMs: 2600, endMs: 4000 },
  };
  const scenario = { flags: { 'num-prompts': 3 }, plants: [{ cause, byRequest: true }], also: [] };
  expect(truthOf(scenario, ledger).plants).toMatchObject([{ must, may }]);
});

describe('the judge', () => {
  const truth = { plants: [{ cause: 'stream-stall', tell: true, must: ['r1'], may: ['r1'] }], also: ['burst-ttft'] };
  const finding = (cause, requests, confidence = 'likely') => ({ cause, kind: 'slow', requests, confidence });
  const report = (...findings) => ({ findings, requests: [], trust: {} });

  test.each([
    ['the cause', [finding('stream-stall', ['r1'])], 'stream-stall', 0],
    ['a side effect too', [finding('stream-stall', ['r1']), finding('burst-ttft', [])], 'stream-stall', 0],
    ['silence', [], 'nothing', 0],
    ['no verdict', [finding('undetermined', ['r1'])], 'undetermined', 0],
    ['another cause', [finding('engine-hang', ['r1'])], 'engine-hang', 1],
    ['another cause, as a guess', [finding('engine-hang', ['r1'], 'possible')], 'engine-hang', 0],
    ['another request', [finding('stream-stall', ['r2'])], 'wrong requests', 1],
    ['a request too many', [finding('stream-stall', ['r1', 'r2'])], 'wrong requests', 0],
  ])('scores %s', (_, findings, namedAs, wrong) => {
    const result = judge(truth, report(...findings), false);
    expect([result.outcomes[0].namedAs, result.wrong.length]).toEqual([namedAs, wrong]);
  });

  test('allows one alarm in 60 healthy runs, and not two', () => {
    const scenario = { name: 'healthy.ordinary.1', seed: 1, server: {} };
    const runs = (alarmed) =>
      Array.from({ length: 60 }, (_, index) => {
        const findings = index < alarmed ? [finding('stream-stall', ['r1'], 'possible')] : [];
        return { scenario, unstruck: 0, ...judge({ plants: [], also: [] }, report(...findings), true) };
      });
    expect([summarise(runs(1)).met, summarise(runs(2)).met]).toEqual([true, false]);
  });
});
