import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { syntheticRun } from '../../test/support/synthetic-run.js';
import { analyse } from '../analysis/analyse.js';
import { PHASES } from '../analysis/lanes.js';
import { sum } from '../analysis/statistics.js';
import { idAt, stateAt, textAt } from '../web/requests.js';
import { tableRowsOf } from '../web/table-rows.js';
import { renderHtml } from './html.js';
import { reportOf } from './json.js';
import { pageOf } from './page.js';
import { curveOf } from './page-curve.js';

const ERROR = '显存不足 </script><!-- <img src=x onerror=alert(1)>';
const REFUSED = { status: 500, errorBody: ERROR, firstTokenMs: undefined, gapsMs: undefined, usage: undefined };

/** Request 3 fails, and request 7 stalls. */
function troubled() {
  const shapes = Array.from({ length: 20 }, () => ({}));
  shapes[3] = { ...REFUSED, finishReason: undefined };
  shapes[7] = { silences: [[4000, 5000]] };
  return analyse(syntheticRun(shapes));
}

const everyOther = (curve, from) => curve.filter((_, i) => i % 2 === from);

test('a thinned curve keeps its events and its time within its steps', () => {
  const gaps = fc.array(fc.oneof(fc.integer({ min: 0, max: 30 }), fc.integer({ min: 0, max: 9000 })), {
    maxLength: 300,
  });
  fc.assert(
    fc.property(gaps, fc.integer({ min: 1, max: 60 }), (gapsMs, maxSteps) => {
      const curve = curveOf({ gapsMs: Float32Array.from(gapsMs) }, maxSteps);
      expect(curve.length / 2).toBeLessThanOrEqual(maxSteps);
      expect(sum(everyOther(curve, 1))).toBe(gapsMs.length);
      expect(sum(everyOther(curve, 0))).toBeCloseTo(sum(gapsMs), 3);
    }),
  );
});

test('thinning keeps a stall whole, and in its place', () => {
  const gapsMs = new Float32Array(1000).fill(20).fill(3000, 400, 401);
  expect(curveOf({ gapsMs }, 4).slice(0, 4)).toEqual([8000, 400, 3000, 1]);
});

test('the page and the JSON report agree on every request', () => {
  const analysis = troubled();
  const [run] = pageOf([analysis]).runs;
  for (const [row, request] of reportOf([analysis]).runs[0].requests.entries()) {
    expect(idAt(run, row)).toBe(request.id);
    expect(stateAt(run, row)).toBe(request.slow ? 'slow' : request.outcome);
    expect(textAt(run, 'cause', row)).toBe(request.cause ?? '');
    expect(textAt(run, 'error', row)).toBe(request.error ?? '');
    expect(run.requests.tookMs[row]).toBeCloseTo(request.e2el_ms, 0);
  }
  expect(run.verdict).toMatchObject({
    tone: 'bad',
    text: expect.stringContaining('1 of 20 requests failed, and 1 was slow.'),
  });
  expect(run.findings.slice(0, 2).map(({ rows }) => rows)).toEqual([[3], [7]]);
  expect(run.marks.map(({ finding }) => run.findings[finding].cause)).toEqual(run.marks.map(({ cause }) => cause));
  expect(run.distributions.map(({ counts }) => sum(counts))).toEqual([19, 19, 19 * 99, 19]);
});

test('any ids come back as they were', () => {
  fc.assert(
    fc.property(fc.array(fc.stringMatching(/^[a1-]{1,4}$/), { minLength: 1, maxLength: 4 }), (ids) => {
      const [run] = pageOf([analyse(syntheticRun(ids.map((id) => ({ id, output: 2 }))))]).runs;
      expect(ids.map((_, row) => idAt(run, row))).toEqual(ids);
    }),
  );
});

test('ordinary curves are thinned first, and the page says so', () => {
  expect(pageOf([troubled()]).runs[0].omitted).toEqual([]);
  const [run] = pageOf([troubled()], { curveSteps: 300 }).runs;
  expect(run.curves.flat().length / 2).toBeLessThanOrEqual(300);
  expect(run.curves[7]).toHaveLength(2 * 99);
  expect(run.omitted).toEqual(['The token curves of 18 ordinary requests are thinned to 11 steps each.']);
});

test('the verdict counts those whom a finding names, though they kept up with their peers', () => {
  const analysis = troubled();
  analysis.findings.find(({ kind }) => kind === 'slow').requests.push(analysis.measured[8]);
  const [run] = pageOf([analysis]).runs;
  expect(run.verdict.text).toContain('1 of 20 requests failed, 1 was slow, and 1 was held up.');
  const rows = (state) => tableRowsOf(run, { state, query: '', column: 'index', isDescending: false });
  expect([rows('slow'), rows('slowed')]).toEqual([[7], [8]]);
  expect(textAt(run, 'cause', 8)).toBe(textAt(run, 'cause', 7));
});

test('a request with no end is running on a live page, and unfinished in a report', () => {
  const analysis = analyse(syntheticRun([{ endMs: undefined, finishReason: undefined, done: undefined }]));
  expect(stateAt(pageOf([analysis], { nowMs: 9000 }).runs[0], 0)).toBe('running');
  expect(stateAt(pageOf([analysis]).runs[0], 0)).toBe('unfinished');
});

test('a wait that a finding puts down to the queue is drawn as queue, though every peer had it too', () => {
  // Two slots serve 24 requests that were all sent at once.
  const run = syntheticRun(Array.from({ length: 24 }, (_, i) => ({ startMs: i, waitMs: (i >> 1) * 2030 })));
  for (const [i, request] of run.requests.entries()) {
    const shiftMs = i < 2 ? 0 : run.requests[i - 2].endMs + 40 - request.firstTokenMs;
    Object.assign(request, { firstTokenMs: request.firstTokenMs + shiftMs, endMs: request.endMs + shiftMs });
  }
  const [page] = pageOf([analyse({ ...run, server: { maxNumSeqs: 2 } })]).runs;
  const phasesOf = (row) => everyOther(page.lanes.spans[row], 0).map((place) => PHASES[place]);
  expect(phasesOf(0)).toEqual(['prefill', 'decode']);
  expect([stateAt(page, 6), ...phasesOf(6)]).toEqual(['slow', 'queue', 'prefill', 'decode']);
  expect(page.lanes.spans[6][1]).toBeGreaterThan(0.95 * page.requests.ttftMs[6]);
});

test('the time axis counts as the findings do', () => {
  const run = { ...syntheticRun([{ startMs: 2700 }]), end: { startMs: 2700, endMs: 5000 } };
  expect(pageOf([analyse(run)]).runs[0].originMs).toBe(2700);
  const [logged] = pageOf([analyse({ ...run, log: { wallClockMs: 1e12 } })]).runs;
  expect([logged.originMs, logged.wallClockMs]).toEqual([undefined, 1e12]);
});

test('a healthy run gets no alarm', () => {
  expect(pageOf([analyse(syntheticRun(Array(200).fill({ output: 20 })))]).runs[0].verdict.tone).toBe('good');
});

test('requests with no start time get no place on the timeline', () => {
  const imported = { succeeded: true, unplaced: true };
  const [run] = pageOf([analyse(syntheticRun(Array(3).fill({ startMs: 0, imported })))]).runs;
  expect(run.lanes.startMs).toEqual([null, null, null]);
});

test('the table filters, and sorts rows with no value last', () => {
  const [run] = pageOf([troubled()]).runs;
  const rows = (view) => tableRowsOf(run, { query: '', column: 'index', isDescending: false, ...view });
  expect(rows({ column: 'tookMs', isDescending: true })[0]).toBe(7);
  for (const isDescending of [false, true]) expect(rows({ column: 'ttftMs', isDescending }).at(-1)).toBe(3);
  for (const query of ['显存', '500', '3', 'R3']) expect(rows({ query })).toEqual([3]);
  expect(rows({ state: 'slow' })).toEqual([7]);
  expect(rows({ state: 'slow', query: '500' })).toEqual([]);
});

test("a server's words cannot leave the data, and the policy allows only the page's own script", () => {
  const html = renderHtml(pageOf([troubled()]));
  const scripts = [...html.matchAll(/<script[^>]*>(.*?)<\/script>/gs)].map((match) => match[1]);
  expect(scripts).toHaveLength(2);
  expect(scripts[0]).not.toContain('<');
  expect(JSON.parse(scripts[0]).runs[0].texts).toContain(ERROR);
  const hash = createHash('sha256').update(scripts[1]).digest('base64');
  expect(html).toContain(`default-src 'none'; script-src 'sha256-${hash}';`);
  expect(scripts[1]).toMatch(/preact \d.*Permission is hereby granted.*uplot \d.*Permission is hereby granted/s);
});

test('embeddings get no panel of token times', () => {
  const samples = [0, 1000].map((atMs) => ({ atMs, running: 1, waiting: 0 }));
  function namesOf(backend) {
    const run = { ...syntheticRun([{}]), setup: { backend }, samples };
    return pageOf([analyse(run)]).runs[0].panels.panels.map(({ name }) => name);
  }
  const pooled = namesOf('openai-embeddings');
  expect(namesOf('openai').filter((name) => !pooled.includes(name))).toEqual(['tpot', 'ttft']);
});
