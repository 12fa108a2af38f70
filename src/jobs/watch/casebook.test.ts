// A watch on a passed-in clock, before a server that serves in order of arrival from a fixed number of slots.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { tempDir } from '../../../test/support/cli.js';
import { PHASES } from '../../analysis/lanes.js';
import { encodeEntry, HEADER_LINE } from '../../record/format.js';
import type { RequestRecord } from '../../record/request.js';
import { calmLineOf } from '../../report/calm.js';
import { createWatch } from '../../watch/start.js';
import { MAX_REQUESTS } from '../../watch/window.js';
import type { Mark } from '../../web/live-state.js';
import { createCasebook, look } from './casebook.js';
import { lastReportOf } from './last-report.js';
import { pageSourceOf } from './state.js';

const [PREFILL_MS, PACE_MS, TOKENS] = [40, 20, 100];
const SERVICE_MS = PREFILL_MS + (TOKENS - 1) * PACE_MS;

interface Job {
  sentMs: number;
  beganMs: number;
  endMs: number;
  /** Absent for one that went to the server directly. */
  index?: number;
}

function scene({ slots = 4, statesSlots = false } = {}) {
  let [nowMs, nextIndex, isDown] = [0, 0, false];
  let jobs: Job[] = [];
  let freeMs = Array(slots).fill(0);
  const lines = [HEADER_LINE];
  const told: Mark[] = [];
  const watch = createWatch({
    probe: async () => ({ kind: 'vllm', maxNumSeqs: statesSlots ? freeMs.length : undefined }),
    epochMs: 0,
    now: () => nowMs,
    onEntry: (entry) => lines.push(encodeEntry(entry)),
    onStatus: () => {},
  });
  const casebook = createCasebook();
  const tokensOf = ({ beganMs }: Job) =>
    Math.min(TOKENS, Math.max(0, 1 + Math.floor((nowMs - beganMs - PREFILL_MS) / PACE_MS)));

  function recordOf(job: Job): RequestRecord {
    const { index = 0, sentMs, beganMs, endMs } = job;
    const tokens = tokensOf(job);
    const usage = { promptTokens: 100, completionTokens: TOKENS };
    return {
      ...{
        id: `r${index}`,
        phase: 'measured',
        index,
        promptHash: index,
        startMs: sentMs,
        headersMs: sentMs + 1,
        status: 200,
      },
      ...(tokens > 0 && { firstTokenMs: beganMs + PREFILL_MS, gapsMs: new Float32Array(tokens - 1).fill(PACE_MS) }),
      ...(endMs <= nowMs && { endMs, finishReason: 'stop', usage }),
    };
  }
  const running = () =>
    jobs.filter((job) => job.index !== undefined && job.sentMs <= nowMs && job.endMs > nowMs).map(recordOf);

  function sample() {
    const [began, ended] = [jobs.filter(({ beganMs }) => beganMs <= nowMs), jobs.filter(({ endMs }) => endMs <= nowMs)];
    const total = (own: Job[], read: (job: Job) => number) => own.reduce((sum, job) => sum + read(job), 0);
    const histogram = (own: Job[], read: (job: Job) => number) => ({ count: own.length, sum: total(own, read) });
    return {
      atMs: nowMs,
      running: began.length - ended.length,
      waiting: jobs.filter(({ sentMs }) => sentMs <= nowMs).length - began.length,
      kvUsage: (began.length - ended.length) / 200,
      counters: { generationTokens: total(jobs, tokensOf), promptTokens: 100 * began.length, preemptions: 0 },
      histograms: {
        queueMs: histogram(ended, ({ beganMs, sentMs }) => beganMs - sentMs),
        prefillMs: histogram(ended, () => PREFILL_MS),
        ttftMs: histogram(began, ({ beganMs, sentMs }) => beganMs - sentMs + PREFILL_MS),
      },
    };
  }

  const source = pageSourceOf(
    { watch, casebook, catchUp: () => {}, inFlight: async () => running(), now: () => nowMs, epochMs: 0 },
    () => ({}) as never,
  );
  watch.begin();
  return {
    watch,
    told,
    send(count: number, { everyMs = 5, direct = false } = {}) {
      for (let i = 0; i < count; i++) {
        const sentMs = nowMs + 100 + i * everyMs;
        const slot = freeMs.indexOf(Math.min(...freeMs));
        const beganMs = Math.max(sentMs, freeMs[slot]);
        freeMs[slot] = beganMs + SERVICE_MS;
        jobs.push({ sentMs, beganMs, endMs: freeMs[slot], index: direct ? undefined : nextIndex++ });
      }
    },
    /** It is read every second, and judged every `lookEvery`. */
    async pass(seconds: number, lookEvery = 1) {
      for (let second = 1; second <= seconds; second++) {
        nowMs += 1000;
        for (const job of jobs.toSorted((a, b) => a.endMs - b.endMs))
          if (job.index !== undefined && job.endMs > nowMs - 1000 && job.endMs <= nowMs)
            watch.addRequest(recordOf(job));
        watch.addScraped(isDown ? { missed: 'refused', absent: false } : { samples: [sample()], server: {} }, nowMs);
        await Promise.resolve();
        if (second % lookEvery === 0) told.push(...look(watch, casebook, running(), nowMs));
      }
    },
    async restart(moreSlots: number) {
      isDown = true;
      await this.pass(3);
      [isDown, jobs, freeMs] = [false, [], Array(moreSlots).fill(0)];
      await this.pass(2);
    },
    view: (fromMs = 0, toMs = nowMs) => source.state({ fromEpochMs: fromMs, toEpochMs: toMs }),
    report({ hasRecord = true } = {}) {
      watch.end();
      const recordPath = join(tempDir(), 'watch.jsonl');
      writeFileSync(recordPath, `${lines.join('\n')}\n`);
      return lastReportOf({ watch, casebook, nowMs, recordPath: hasRecord ? recordPath : undefined });
    },
  };
}

/** What the page says of each request, by its index. */
function verdictsIn({ page }) {
  const { requests, texts, lanes, extras } = page.runs[0];
  return new Map<number, { cause: string; spans: number[]; excessMs?: object }>(
    requests.index.map((index, row) => [
      index,
      { cause: texts[requests.cause[row]], spans: lanes.spans[row], excessMs: extras[row]?.excessMs },
    ]),
  );
}

test.each([5, 60, 1200])('a zoom into an overload, %i s after it, shows the verdicts of the whole', async (later) => {
  const world = scene();
  await world.pass(5);
  world.send(40, { everyMs: 250 });
  await world.pass(21);
  await world.pass(later, later > 60 ? 60 : 1);
  const [whole, zoomed] = [verdictsIn(await world.view()), verdictsIn(await world.view(16_000, 17_000))];
  expect(zoomed.size).toBeLessThan(whole.size);
  for (const [index, verdict] of zoomed) expect(verdict).toEqual(whole.get(index));
  const { cause, spans } = zoomed.get(20);
  expect([cause, PHASES[spans[0]]]).toEqual(['queue-overload', 'queue']);
  expect(spans[1]).toBeGreaterThan(4500);
  expect((await world.view(16_000, 17_000)).marks).toMatchObject([{ cause: 'queue-overload' }]);
});

test('an overload is told once, dated from its start, however the window slides over it', async () => {
  const world = scene();
  await world.pass(5);
  world.send(32, { direct: true });
  await world.pass(90);
  await world.pass(780, 60);
  await world.pass(90);
  expect(world.told.map(({ cause }) => cause)).toEqual(['queue-overload']);
  const [{ atMs, untilMs, fix }] = (await world.view()).marks;
  expect([Math.round(atMs / 2000), Math.round(untilMs / 2000)]).toEqual([3, 10]);
  expect(fix).toContain('--max-num-seqs 32');
});

test('two requests through the proxy do not hide an overload that goes past it', async () => {
  const world = scene();
  world.send(2);
  await world.pass(5);
  world.send(32, { direct: true });
  await world.pass(20);
  expect(world.told.map(({ cause }) => cause)).toEqual(['queue-overload']);
});

test('nor does one that passes through the queue shorten it', async () => {
  const world = scene();
  await world.pass(3);
  for (let round = 0; round < 20; round++) {
    world.send(round === 0 ? 12 : 4, { direct: true });
    if (round === 5) world.send(1);
    await world.pass(2);
  }
  const marks = (await world.view()).marks.filter(({ kind }) => kind === 'slow');
  expect(new Set(marks.map(({ cause }) => cause))).toEqual(new Set(['queue-overload']));
  expect(marks[0].untilMs - marks[0].atMs).toBeGreaterThan(35_000);
});

test.each([
  ['two incidents with a success between', true, [/^5 of 5 requests failed/, /^2 of 2 requests failed/]],
  ['one incident without', false, [/^7 of 7 requests failed/]],
])('failures of one cause, minutes apart, are %s', async (_, recovers, summaries) => {
  const world = scene();
  const add = (index: number, startMs: number, more: object = { status: 401 }) =>
    world.watch.addRequest({ id: `r${index}`, phase: 'measured', index, startMs, endMs: startMs + 5, ...more });
  for (const index of [0, 1, 2, 3, 4]) add(index, 100 * index);
  await world.pass(100, 10);
  if (recovers) add(5, 99_000, { status: 200, firstTokenMs: 99_002, finishReason: 'stop' });
  await world.pass(100, 10);
  for (const index of [6, 7]) add(index, 200_000 + index);
  await world.pass(2);
  expect((await world.view()).marks.map(({ summary }) => summary)).toEqual(
    summaries.map((one) => expect.stringMatching(one)),
  );
  expect(world.told).toHaveLength(summaries.length);
  expect((await world.report()).analysis.findings).toHaveLength(summaries.length);
});

test('the first requests of an incident keep their cause while it outlasts the 15 minutes', async () => {
  const world = scene();
  for (let index = 0; index < 60; index++) {
    const startMs = 20_000 * index;
    world.watch.addRequest({ id: `r${index}`, phase: 'measured', index, startMs, endMs: startMs + 5, status: 401 });
    await world.pass(20, 20);
  }
  expect(world.told).toMatchObject([{ cause: 'auth-rejected' }]);
  expect(verdictsIn(await world.view(0, 1000)).get(0).cause).toBe('auth-rejected');
});

test('a later burst is an incident of its own, with its own numbers', async () => {
  const world = scene();
  world.send(60);
  await world.pass(100);
  const [first] = (await world.view()).marks;
  world.send(24);
  await world.pass(20);
  const { marks } = await world.view();
  expect(world.told).toHaveLength(2);
  expect(marks[0]).toEqual(first);
  expect(marks[1].summary).toMatch(/^20 of 24 requests/);
  expect(marks[1].atMs).toBeCloseTo(100_100, -3);
  expect(marks[1].requestIds[0]).toBe('r64');
});

test.each([true, false])(
  'a restart with more slots changes no verdict, live or on record (stated: %s)',
  async (statesSlots) => {
    const world = scene({ statesSlots });
    await world.pass(2);
    world.send(24);
    await world.pass(15);
    const before = verdictsIn(await world.view());
    await world.restart(32);
    world.send(24);
    await world.pass(40);
    const after = await world.view();
    expect([...verdictsIn(after)].slice(0, 24)).toEqual([...before]);
    expect(after.marks.map(({ summary }) => summary)).toEqual([expect.stringContaining('4 slots')]);

    const { run, findings } = (await world.report()).analysis;
    expect(findings.map(({ cause, requests }) => [cause, requests.length])).toEqual([['queue-overload', 20]]);
    expect(run.earlierServers).toEqual(
      statesSlots ? [{ untilMs: 20_000, server: { kind: 'vllm', maxNumSeqs: 4 } }] : undefined,
    );
  },
);

test.each([true, false])('the last totals cover failures that have left the memory (record: %s)', async (hasRecord) => {
  const world = scene();
  const usage = { promptTokens: 5, completionTokens: 2 };
  const add = (index: number, more: object) =>
    world.watch.addRequest({ id: `r${index}`, phase: 'measured', index, startMs: index, endMs: index + 1, ...more });
  for (let index = 0; index < 7; index++) add(index, { status: 401, errorBody: 'Unauthorized' });
  await world.pass(1);
  for (let index = 7; index < 10 + MAX_REQUESTS; index++)
    add(index, { status: 200, firstTokenMs: index + 1, finishReason: 'stop', usage });
  await world.pass(6, 6);
  const { analysis, remarks } = await world.report({ hasRecord });
  expect(analysis.counts).toEqual({ planned: 5010, succeeded: 5003, failed: 7, unfinished: 0 });
  expect(analysis.metrics).toMatchObject({ failed: 7, total_output_tokens: 10_006, duration: 7 });
  expect(analysis.findings.map(({ cause }) => cause)).toEqual(['auth-rejected']);
  expect(remarks.length > 0).toBe(!hasRecord);
  if (hasRecord) return;
  await world.pass(60, 30);
  const later = await world.report({ hasRecord });
  expect(later.remarks.at(-1)).toMatch(/^Earlier: 7 of 7 requests failed/);
  expect(calmLineOf(later.analysis)).toBeUndefined();
});
