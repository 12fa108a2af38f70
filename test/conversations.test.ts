import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { analyse } from '../src/analysis/analyse.js';
import { runBench } from '../src/bench/run.js';
import { readBenchFlags } from '../src/flags/bench/read.js';
import { addEntry } from '../src/record/entry.js';
import { renderTurns } from '../src/report/conversations.js';
import { reportOf } from '../src/report/json.js';
import { stopNotice } from '../src/report/terminal.js';
import { tempDir, words } from './support/cli.js';
import { listen } from './support/ports.js';
import { DONE, event } from './support/scripted-server.js';

const textOf = ({ content }) => (typeof content === 'string' ? content : content[0].text);
const tokensOf = (messages) => messages.flatMap((message) => words(textOf(message))).length;

/** A word is a token, and each answer is new. `cached` gives the hits; by default they are all of the history. */
async function chatServer({ limit = Infinity, delayMs = 0, cached = undefined, fails = undefined } = {}) {
  const seen = [];
  const server = createServer(async (request, response) => {
    if (request.url !== '/v1/chat/completions') return response.writeHead(404).end();
    const { messages } = await json(request);
    const answer = `answer ${seen.length}`;
    seen.push({ id: request.headers['x-request-id'], session: request.headers['x-session-id'], messages, answer });
    const tokens = tokensOf(messages);
    if (fails?.(messages)) return response.writeHead(500).end('Internal Server Error');
    if (tokens > limit) {
      const message = `This model's maximum context length is ${limit} tokens. However, your messages resulted in ${tokens} tokens.`;
      return response.writeHead(400).end(JSON.stringify({ error: { message } }));
    }
    await sleep(delayMs);
    const details = { cached_tokens: cached?.(tokens) ?? tokensOf(messages.slice(0, -1)) };
    const usage = { prompt_tokens: tokens, completion_tokens: 2, prompt_tokens_details: details };
    const pieces = answer.split(/(?= )/).map((content) => event({ choices: [{ delta: { content } }] }));
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end([...pieces, event({ choices: [], usage }), DONE].join(''));
  });
  onTestFinished(() => server.close().closeAllConnections());
  return { url: await listen(server), seen };
}

async function bench(url: string, flags: string, hooks = {}) {
  const common = `--base-url ${url} --model m --backend openai-chat --skip-tokenizer-init --server-metrics none`;
  const { options } = readBenchFlags(words(`${common} --output-len 2 --request-id-prefix r ${flags}`), {}, () => {});
  const [runs, said, entries] = [[], [], []];
  const onEntry = (entry) => {
    entries.push(entry);
    addEntry(runs, entry);
    hooks.onEach?.(entry);
  };
  const chooseRechecks = () => hooks.choose?.(runs[0]) ?? [];
  await runBench(options, { onEntry, say: (line) => said.push(line), chooseRechecks, signal: hooks.signal });
  const analysis = analyse(runs[0]);
  return { analysis, report: reportOf([analysis]).runs[0], said: said.join('\n'), entries };
}

function file(name: string, rows: unknown[]): string {
  const path = join(tempDir(), 'rows.jsonl');
  writeFileSync(path, rows.map((row) => JSON.stringify(row)).join('\n'));
  return `--dataset-name ${name} --dataset-path ${path} --disable-shuffle`;
}

const causesOf = ({ findings }) => findings.map(({ cause }) => cause);
const RANDOM = '--multi-turn --random-input-len 200 --per-turn-input-len 20';

test('each turn carries the real answers, after the think time, within a cap on conversations', async () => {
  const { url, seen } = await chatServer();
  const flags = `${RANDOM} --num-prompts 4 --max-concurrency 2 --multi-turn-delay-ms 30`;
  const { analysis, report } = await bench(url, flags);
  expect(report.counts).toEqual({ planned: 12, succeeded: 12, failed: 0, unfinished: 0 });
  const [first, second, third] = ['r3', 'r4', 'r5'].map((id) => seen.find((one) => one.id === id));
  expect(third.messages.map(({ role }) => role)).toEqual(['user', 'assistant', 'user', 'assistant', 'user']);
  expect([third.messages[1].content, third.messages[3].content]).toEqual([first.answer, second.answer]);
  expect([first.session, third.session]).toEqual(['rc1', 'rc1']);

  const { measured } = analysis;
  for (const { turn, index, dueMs, startMs } of measured.filter(({ turn }) => turn > 1)) {
    expect(dueMs, `turn ${turn}`).toBeCloseTo(measured[index - 1].endMs + 30, 1);
    expect(startMs).toBeGreaterThanOrEqual(dueMs);
  }
  expect(measured[6].startMs).toBeGreaterThanOrEqual(Math.min(measured[2].endMs, measured[5].endMs));
  const shares = report.conversations.per_turn_metrics.map(({ cached_share }) => cached_share > 0.8);
  expect(shares).toEqual([false, true, true]);
  expect(causesOf(report)).not.toContain('prefix-cache-inflation');
  expect(causesOf(report)).not.toContain('input-length-mismatch');
  expect(renderTurns(analysis)).toMatch(/^4 of 4 conversations completed.*\nTurn.*\n +1 +4\/4 /);
});

test('first turns that were cached already are still inflation', async () => {
  const { url } = await chatServer({ cached: (tokens) => tokens - 1 });
  const { report } = await bench(url, `${RANDOM} --num-prompts 3`);
  expect(causesOf(report)).toContain('prefix-cache-inflation');
});

test('history that outgrows the context is named, and the turns after it are accounted for', async () => {
  const { url } = await chatServer({ limit: 7 });
  const rows = [{ turns: ['a b', 'c d', 'e f', 'g', 'h'] }, { prompt: 'alone' }];
  const { analysis, report } = await bench(url, `--multi-turn ${file('custom', rows)} --num-prompts 0`);
  expect(report.counts).toEqual({ planned: 6, succeeded: 3, failed: 1, unfinished: 2 });
  expect(report.conversations).toMatchObject({ planned: 2, completed: 1, failed: 1, abandoned_turns: 2 });
  expect(report.findings[0].summary).toContain('history outgrew the context');
  expect(report.findings[0].fix).toContain('--multi-turn-max-turns 2');
  expect(report.requests[4]).toMatchObject({ conversation: 0, turn: 5, line: 1, outcome: 'unfinished' });
  expect(stopNotice(analysis)).toMatch(/^2 later turns were never sent/);
});

test("a recheck resends a turn's real messages; a file gives the system prompt and never an answer", async () => {
  const { url, seen } = await chatServer({ fails: (messages) => messages.length > 2 });
  const said = Object.entries({ system: 's', human: 'q1', gpt: 'canned', user: 'q2' });
  const rows = [{ conversations: said.map(([from, value]) => ({ from, value })) }, { conversations: [] }];
  const choose = (run) => run.requests.filter(({ status }) => status === 500);
  await bench(url, `--multi-turn ${file('sharegpt', rows)} --num-prompts 0`, { choose });
  const [opening, failed, again] = seen.slice(-3);
  expect(failed.messages.map(textOf)).toEqual(['s', 'q1', opening.answer, 'q2']);
  expect(again).toMatchObject({ id: 'rrecheck-1', messages: failed.messages });
});

test('an interruption ends the think time, and every planned turn keeps its place', async () => {
  const { url } = await chatServer();
  const stop = new AbortController();
  const onEach = ({ request }) => request?.phase === 'measured' && setTimeout(() => stop.abort(), 10);
  const flags = `${RANDOM} --num-prompts 2 --max-concurrency 1 --multi-turn-delay-ms 600000`;
  const { report } = await bench(url, flags, { signal: stop.signal, onEach });
  expect(report.counts).toEqual({ planned: 6, succeeded: 1, failed: 0, unfinished: 5 });
  expect(report.requests.map(({ conversation, turn }) => `${conversation}.${turn}`).join()).toBe(
    '0.1,0.2,0.3,1.1,1.2,1.3',
  );
});

test.each([
  ['--multi-turn --multi-turn-min-turns 4 --multi-turn-max-turns 2', /must not be above/],
  ['--duration 5', /needs --request-rate or --max-concurrency/],
  ['--duration 1 --request-rate 0.1', /too short for one request/],
])('%s is refused before anything is sent', async (flags, message) => {
  const { url, seen } = await chatServer();
  await expect(bench(url, flags)).rejects.toThrow(message);
  expect(seen).toEqual([]);
});

test('a bad turn is named with its line', async () => {
  const { url } = await chatServer();
  const rows = [{ turns: ['a'] }, { messages: [{ role: 'user', content: 7 }] }];
  await expect(bench(url, `--multi-turn ${file('custom', rows)}`)).rejects.toThrow(/line 2.*message 1/);
  const misspelt = [{ messages: [{ role: 'usr', content: 'a' }] }];
  await expect(bench(url, `--multi-turn ${file('custom', misspelt)}`)).rejects.toThrow(/line 1.*the role "usr"/);
});

test('a timed run plans what came due, says that it repeats rows, and stays whole when killed', async () => {
  const { url } = await chatServer({ delayMs: 5 });
  const flags = `${file('custom', [{ prompt: 'a' }, { prompt: 'b' }])} --duration 0.5 --max-concurrency 2`;
  const { report, said, entries } = await bench(url, flags);
  const { planned } = report.counts;
  expect(planned).toBeGreaterThan(2);
  expect(report.counts).toEqual({ planned, succeeded: planned, failed: 0, unfinished: 0 });
  expect(report.workload.repeated_rows).toBe(planned - 2);
  expect(said).toContain('may hit the prefix cache');

  const killed = [];
  for (const entry of entries) if (entry.type === 'run' || entry.request?.id === 'r1') addEntry(killed, entry);
  expect(analyse(killed[0]).counts).toEqual({ planned: 2, succeeded: 1, failed: 0, unfinished: 1 });
});

test.each([
  ['--duration 0.2 --request-rate 50', 10],
  ['--duration 600 --max-concurrency 2 --num-prompts 5', 5],
  ['--duration 0.5 --max-concurrency 2 --multi-turn --multi-turn-delay-ms 60000', 2],
])('%s plans %i requests, and all succeed', async (flags, planned) => {
  const { report } = await bench((await chatServer()).url, `--random-input-len 20 ${flags}`);
  expect(report.counts).toEqual({ planned, succeeded: planned, failed: 0, unfinished: 0 });
});

test('what came due and never got a slot is unfinished, with its reason', async () => {
  const { url } = await chatServer({ delayMs: 250 });
  const { analysis } = await bench(url, '--random-input-len 20 --duration 0.2 --request-rate 50 --max-concurrency 1');
  expect(analysis.counts).toEqual({ planned: 10, succeeded: 1, failed: 0, unfinished: 9 });
  expect(stopNotice(analysis)).toMatch(/^9 requests came due and were still waiting for a slot/);
});
