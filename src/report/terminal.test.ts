import { expect, onTestFinished, test, vi } from 'vitest';
import { analyse } from '../analysis/analyse.js';
import type { Exchange, RequestRecord } from '../record/request.js';
import type { Run, Setup } from '../record/run.js';
import { renderSummary } from './summary.js';
import { renderFindings } from './terminal.js';
import { WORDS, worded } from './words/worded.js';

type Sent = Exchange & Pick<RequestRecord, 'promptTokens'>;

const GOOD: Sent = {
  status: 200,
  firstTokenMs: 5,
  gapsMs: new Float32Array(5).fill(1),
  finishReason: 'length',
  done: true,
};
const refused = (status: number, message: string): Sent => ({
  status,
  errorBody: JSON.stringify({ error: { message } }),
  promptTokens: 300,
});
const TOO_LONG = refused(
  400,
  'request (300 tokens) exceeds the available context size (256 tokens), try increasing it',
);

function analysisOf(sent: Sent[], setup: Setup = {}, end: Partial<Run['end']> = {}) {
  const requests = sent.map(
    (one, index): RequestRecord => ({
      id: `r${index}`,
      phase: 'measured',
      index,
      startMs: 0,
      connectedMs: 0,
      endMs: 10,
      promptTokens: 20,
      maxTokens: 30,
      ...one,
    }),
  );
  const run: Run = {
    setup: { planned: sent.length, ...setup },
    server: { kind: 'llama.cpp', maxModelLen: 256 },
    requests,
    end: { startMs: 0, endMs: 10, ...end },
  };
  return analyse(run);
}

const textOf = (...given: Parameters<typeof analysisOf>) =>
  renderFindings(analysisOf(...given), { columns: Infinity, colour: false });

test('one request is spoken of in the singular', () => {
  expect(textOf([GOOD])).toContain('The figures rest on only 1 request:');
  expect(textOf([TOO_LONG])).toContain('it fails at any load');
});

test('answers that the context cut short are no clean run', () => {
  const text = textOf([{ ...GOOD, usage: { promptTokens: 250, completionTokens: 6 } }, GOOD]);
  expect(text).toContain('Fix: serve with 280 tokens a slot');
  expect(text).toContain('1 answer ended early');
  expect(textOf([{ ...GOOD, usage: { promptTokens: 226, completionTokens: 30 } }])).not.toContain('ended early');
});

test('truncated prompts are no clean run', () => {
  const text = textOf([GOOD], { workload: { overflow: { action: 'truncate', prompts: [{ promptTokens: 300 }] } } });
  expect(text).toContain('1 prompt lost tokens to fit');
  expect(text).toContain('truncated it');
});

test('a backend that does not match the route is named in the fix', () => {
  const sent = [refused(400, "'messages' is required")];
  const url = 'http://localhost/v1/chat/completions';
  expect(textOf(sent, { backend: 'openai', url })).toContain('Fix: pass --backend openai-chat');
  expect(textOf(sent, { backend: 'openai-chat', url })).not.toContain('pass --backend');
});

test('the fix for a refused key names the flag that overrides the variable', () => {
  expect(textOf([refused(401, 'Invalid API Key')])).toContain('--api-key');
});

test('requests lost to Ctrl-C are put down to the stop, also beside overflows', () => {
  const analysis = analysisOf([GOOD, GOOD, GOOD, TOO_LONG], { planned: 6 }, { stopped: 'interrupted' });
  expect(renderFindings(analysis, { columns: Infinity, colour: false, verbose: true })).toContain(
    'slow requests are the likeliest',
  );
});

test("a dead server's fix names that server's own flags", () => {
  const broken: Sent = { status: 200, firstTokenMs: 5, transportError: { kind: 'closed', message: 'reset' } };
  const unheard: Sent = {
    startMs: 11,
    connectedMs: undefined,
    endMs: 12,
    transportError: { kind: 'connect', code: 'ECONNREFUSED', message: 'refused' },
  };
  expect(textOf([broken, broken, unheard, unheard], {}, { serverAlive: false })).toContain(
    'lower --ctx-size or --parallel',
  );
});

test('a healthy run gets one calm line, and at most two of intervals', () => {
  const text = renderFindings(analysisOf(Array(20).fill(GOOD)), { columns: 80, colour: false });
  const lines = text.trimEnd().split('\n');
  expect(lines[0]).toBe('All 20 requests succeeded, with no fault or bias found.');
  expect(lines.length).toBeLessThanOrEqual(3);
  expect(text).toContain('Too few samples for a P99');
});

test('losses and a small sample are each said once', () => {
  const text = textOf([GOOD, GOOD, GOOD, refused(500, 'boom')]);
  expect(text).not.toContain('The figures cover');
  expect(text).toContain('1 request failed, and the rest met a lighter load, so they read low');
  expect(text.match(/only 3 successes/g)).toHaveLength(1);
  expect(text).toContain('mend the failures, then pass --num-prompts');
});

test('an image sent to a llama.cpp with no projector is an invalid request', () => {
  const { findings } = worded(analysisOf([refused(500, 'image input is not supported - hint: provide the mmproj')]));
  expect(findings[0]).toMatchObject({ cause: 'invalid-request', fix: expect.stringContaining('--mmproj') });
});

test('no label of the summary block appears a second time', () => {
  const sent = Array.from({ length: 40 }, (_, i) => ({
    ...GOOD,
    dueMs: 0,
    startMs: i * 20,
    firstTokenMs: i * 20 + 5,
    endMs: i * 20 + 20,
  }));
  const analysis = analysisOf(sent, { requestRate: 1000, maxConcurrency: 1 });
  const labels = renderSummary(analysis.run, analysis.metrics).match(/^[A-Z][^:(]+/gm) ?? [];
  for (const verbose of [false, true]) {
    const text = renderFindings(analysis, { columns: Infinity, colour: false, verbose }).toLowerCase();
    expect(text).toMatch(/95% intervals.*steady state.*from the due time/s);
    expect(labels.filter((label) => text.includes(label.trim().toLowerCase()))).toEqual([]);
  }
});

test.each([
  [3, 24, 3],
  [8, 24, 8],
  [8, 80, 8],
  [3, 12, 3],
  [40, 24, 1],
])('%i findings fit %i rows, the worst first and %i with their fixes', (count, rows, fixes) => {
  const analysis = analysisOf(Array(20).fill(GOOD));
  const say = ({ facts: { i } }) => ({
    summary: `Summary ${i}`,
    evidence: Array.from({ length: 6 }, (_, line) => `Evidence ${i}.${line}`),
    fix: `fix ${i}.`,
  });
  for (const words of [WORDS.failure['stream-cut'], WORDS.slow['long-prompt']]) {
    const spy = vi.spyOn(words, 'say').mockImplementation(say);
    onTestFinished(() => spy.mockRestore());
  }
  analysis.findings = Array.from({ length: count }, (_, i) => ({
    ...(i === count - 1 ? { kind: 'failure', cause: 'stream-cut' } : { kind: 'slow', cause: 'long-prompt' }),
    confidence: 'likely',
    facts: { i },
    requests: [],
  }));
  const text = renderFindings(analysis, { columns: 80, rows, colour: false, paths: ['my run.jsonl'] });
  expect(text.trimEnd().split('\n').length).toBeLessThanOrEqual(rows - 2);
  expect(text.match(/Summary \d+/)?.[0]).toBe(`Summary ${count - 1}`);
  expect(text.match(/Fix: fix/g)?.length).toBeGreaterThanOrEqual(fixes);
  expect(text.includes("inquest diagnose 'my run.jsonl' --verbose")).toBe(rows < 80);
  const whole = renderFindings(analysis, { columns: 100, colour: false, verbose: true });
  expect(whole.match(/Evidence/g)).toHaveLength(6 * count);
});

test('a watch says that its server is simulated, calm or idle, and an idle one supposes no caller', () => {
  const { run } = analysisOf([GOOD, GOOD], { watched: true });
  const textOf = (more: Partial<Run>): string =>
    renderFindings(analyse({ ...run, server: { simulated: true }, ...more }), { columns: 200, colour: false });
  expect(textOf({})).toContain('The server is simulated');
  const idle = textOf({ requests: [], samples: [0, 1000].map((atMs) => ({ atMs, running: 0, waiting: 0 })) });
  expect(idle).toContain('The server is simulated');
  expect(idle).toContain('If any request was sent');
});
