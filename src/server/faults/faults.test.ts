import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import type { EngineSequence } from '../engine.js';
import type { LoopEvent } from '../loop.js';
import { createSimulatedEngine } from '../simulated/engine.js';
import { startSimulatedServer } from '../start.js';
import { parseFault } from './options.js';
import { createPlanter } from './planter.js';

const PATIENT = { interval: 5, timeout: 20_000 };

async function serve(plant: string[] = [], seed = 0, maxModelLen = 600) {
  const strikes: string[] = [];
  const events: LoopEvent[] = [];
  const { url, close } = await startSimulatedServer({
    model: 'm',
    port: 0,
    speed: 1e6,
    answerTokens: 30,
    maxModelLen,
    onEvent: (event) => events.push(event),
    faults: { plant, seed, onStrike: ({ id, fault }) => strikes.push(`${id} ${fault.kind}`) },
  });
  onTestFinished(close);
  const agent = new Agent({ keepAlive: true });
  let sent = 0;
  async function chat(fault = '', body: object = {}) {
    const headers = { 'content-type': 'application/json', 'x-inquest-fault': fault, 'x-request-id': `${++sent}` };
    const outgoing = request(`${url}/v1/chat/completions`, { method: 'POST', headers, agent });
    const messages = [{ role: 'user', content: 'Hi' }];
    outgoing.end(JSON.stringify({ messages, stream: true, temperature: 0, return_token_ids: true, ...body }));
    const response: IncomingMessage = (await once(outgoing, 'response'))[0];
    let raw = '';
    response.on('data', (bytes) => (raw += bytes)).on('error', () => {});
    await new Promise((resolve) => response.once('close', resolve));
    const choices = [...raw.matchAll(/^data: (\{.*)$/gm)].flatMap(([, json = '']) => JSON.parse(json).choices ?? []);
    const chunks: number[][] = choices.slice(1).map((choice) => choice.token_ids);
    const joined = (key: string): string => choices.map(({ delta }) => delta[key] ?? '').join('');
    const { statusCode: status, complete } = response;
    const finish = choices.at(-1)?.finish_reason;
    const texts = { text: joined('content'), reasoning: joined('reasoning') };
    return { status, complete, raw, chunks, tokens: chunks.flat(), finish, ...texts };
  }
  return { url, chat, strikes, events };
}

test('a loop starts where it is told, keeps its period and runs to the limit', async () => {
  const { chat, strikes } = await serve();
  const { tokens, finish } = await chat('loop:start=20,period=7');
  expect(finish).toBe('length');
  expect(tokens.slice(27)).toEqual(tokens.slice(20, -7));
  expect(tokens[19]).not.toBe(tokens[26]);
  expect(strikes).toEqual(['chatcmpl-1 loop']);
  expect((await chat('loop:start=5,period=4,style=counter')).text).toMatch(/\n9\.(.+)\n10\.\1\n11\./s);
  expect((await chat('loop:start=5,style=whitespace')).text).toMatch(/\S\s{500,}$/);
  expect(await chat('loop:in=reasoning')).toMatchObject({
    text: '',
    reasoning: expect.stringMatching(/\w/),
    finish: 'length',
  });
  const repetition_detection = { max_pattern_size: 40, min_count: 3 };
  expect((await chat('loop', { repetition_detection })).finish).toBe('repetition');
});

test('answers can be long, empty or thought over', async () => {
  const { chat } = await serve();
  expect(await chat('', { inquest_fault: 'long:tokens=400' })).toMatchObject({
    tokens: { length: 401 },
    finish: 'stop',
  });
  expect(await chat('empty')).toMatchObject({ status: 200, text: '', finish: 'stop' });
  expect((await chat('empty', { min_tokens: 3 })).text).not.toBe('');
  const thought = await chat('', { chat_template_kwargs: { enable_thinking: true } });
  expect(thought.raw.match(/"reasoning":/g)).toHaveLength(200);
  const { message } = JSON.parse((await chat('', { reasoning_effort: 'low', stream: false })).raw).choices[0];
  expect(message).toMatchObject({ reasoning: thought.reasoning, content: thought.text });
});

test('a stall, a pause, jitter, slower steps and merged chunks leave the text as it was', async () => {
  const { chat, strikes } = await serve();
  const { text } = await chat();
  const faults = [
    'stall:ms=5',
    'cold-start:ms=5',
    'hang:ms=5',
    'jitter',
    'degrade',
    'slow-frontend:ms=5,mode=serial',
    'chunks',
  ];
  for (const fault of faults) expect((await chat(fault)).text).toBe(text);
  expect(strikes).toEqual(faults.map((fault, at) => `chatcmpl-${at + 2} ${fault.split(':')[0]}`));
  expect((await chat('chunks:tokens=3', { max_tokens: 9 })).chunks.map(({ length }) => length)).toEqual([1, 3, 3, 2]);
});

test.each([
  ['degrade:from=3', [10, 10, 30, 30, 30, 30]],
  ['degrade:times=4,from=2,over=3', [10, 20, 30, 40, 40, 40]],
  ['degrade:times=2,from=2,to=3', [10, 20, 20, 10, 10, 10]],
])('%s makes the steps of six requests take %j ms', async (fault, expectedMs) => {
  let nowMs = 0;
  async function sleep(ms: number) {
    nowMs += ms;
  }
  const clock = { now: () => nowMs, sleep };
  const costs = { stepMs: 10, prefillTokenMs: 0, sequenceMs: 0, contextMsPer1k: 0 };
  const engine = createSimulatedEngine({ costs }, clock);
  const planter = createPlanter({ plant: [fault] }, true, clock.now);
  const planted = expectedMs.map(() => planter.plant({ id: '', content: () => '', asked: [], implied: [] }));
  async function stepMs(batch: typeof planted) {
    const arrivedMs = nowMs;
    const sequences = batch.map((faults) => ({ tokens: [1], promptTokens: 1, arrivedMs, faults }) as EngineSequence);
    await engine.step(sequences.map((sequence) => ({ sequence, start: 0, count: 1, samples: false })));
    return nowMs - arrivedMs;
  }
  for (const [at, faults] of planted.entries()) expect(await stepMs([faults])).toBeCloseTo(expectedMs[at] ?? 0);
  expect(await stepMs(planted)).toBeCloseTo(Math.max(...expectedMs));
});

test.each([
  ['stall:ms=600000', true],
  ['slow-frontend:ms=600000', true],
  ['hang', false],
  ['cold-start:ms=600000', false],
])('%s holds its request; others go on: %s', async (fault, othersGoOn) => {
  const { chat, strikes, url } = await serve();
  const ended: string[] = [];
  const send = (name: string) =>
    chat(name).then(
      () => ended.push(name),
      () => {},
    );
  void send(fault);
  await vi.waitFor(() => expect(strikes).toHaveLength(1), PATIENT);
  const other = send('');
  if (othersGoOn) await other;
  for (let turn = 0; turn < 20; turn++) expect((await fetch(`${url}/health`)).status).toBe(200);
  expect(ended).toEqual(othersGoOn ? [''] : []);
});

test('a request can be cut, failed inside its 200, refused or dropped, and the next is served', async () => {
  const { chat, events } = await serve();
  expect(await chat('cut:start=4')).toMatchObject({
    status: 200,
    complete: false,
    tokens: { length: 4 },
    finish: null,
  });
  expect((await chat('closed-keepalive')).finish).toBe('stop');
  await expect(chat('closed-keepalive')).rejects.toThrow('socket hang up');
  const failed = await chat('stream-error:start=2');
  expect(failed).toMatchObject({ status: 200, tokens: { length: 2 } });
  expect(failed.raw).toMatch(/"Internal server error".*\n\ndata: \[DONE\]\n\n$/);
  expect((await chat('stream-error', { stream: false })).status).toBe(500);
  expect((await chat('http-429')).status).toBe(429);
  expect((await chat('http-500')).status).toBe(500);
  expect((await chat()).finish).toBe('stop');
  expect(events.findLast((event) => event.type === 'step')).toMatchObject({ load: { running: 0, usedBlocks: 0 } });
});

test('a stream error counts as an error of the server, and not as a client that left', async () => {
  const { chat, url } = await serve();
  await chat('stream-error:start=2');
  expect(await (await fetch(`${url}/metrics`)).text()).toMatch(/finished_reason="error".* 1\.0/);
});

test.each(['cut', 'stream-error'])('%s lets out all of its first tokens when chunks are merged', async (kind) => {
  const { chunks } = await (await serve()).chat(`${kind}:start=7 chunks:tokens=4`);
  expect(chunks.map(({ length }) => length)).toEqual([1, 4, 2]);
});

test.each(['stall', 'slow-frontend'])('%s keeps no timer for a client that left', async (kind) => {
  const ms = 654_321;
  const [set, clear] = [vi.spyOn(globalThis, 'setTimeout'), vi.spyOn(globalThis, 'clearTimeout')];
  onTestFinished(() => void vi.restoreAllMocks());
  const { url, strikes } = await serve([`${kind}:ms=${ms}`]);
  const headers = { 'content-type': 'application/json' };
  const body = JSON.stringify({ prompt: 'a', stream: true, ignore_eos: true });
  const response = await fetch(`${url}/v1/completions`, { method: 'POST', headers, body });
  await vi.waitFor(() => expect(strikes).toHaveLength(1), PATIENT);
  const pending = () =>
    set.mock.results.filter(
      ({ value }, at) => set.mock.calls[at]?.[1] === ms && !clear.mock.calls.some(([timer]) => timer === value),
    ).length;
  expect(pending()).toBeGreaterThan(0);
  await response.body?.cancel();
  await vi.waitFor(() => expect(pending()).toBe(0), PATIENT);
});

test("a chat that asks to think gets the server's length of reasoning", async () => {
  const { raw } = await (await serve(['reasoning:tokens=5'])).chat('', { reasoning_effort: 'low' });
  expect(raw.match(/"reasoning":/g)).toHaveLength(5);
});

test('a dead engine fails every open request and its health check', async () => {
  const { chat, url, events } = await serve([], 0, 1e7);
  const bystander = chat('', { ignore_eos: true });
  await vi.waitFor(() => expect(events).not.toEqual([]), PATIENT);
  for (const { raw } of await Promise.all([bystander, chat('die:start=3')])) expect(raw).toContain('EngineCore');
  expect((await fetch(`${url}/health`)).status).toBe(503);
});

test('the port closes after the engine dies', async () => {
  const { chat, url } = await serve(['die:ms=20']);
  await chat();
  await vi.waitFor(() => expect(fetch(`${url}/health`)).rejects.toThrow(), PATIENT);
});

test('faults find requests by number, by seeded chance and by content', async () => {
  async function refused(fault: string, seed = 0, order = [...'abcdefghijkl']) {
    const { chat } = await serve([`http-500:${fault}`], seed);
    let hit = '';
    for (const content of order) {
      if ((await chat('', { max_tokens: 1, messages: [{ role: 'user', content: `#${content}` }] })).status === 500)
        hit += content;
    }
    return hit;
  }
  expect(await refused('nth=2+5')).toBe('be');
  expect(await refused('from=4,to=10,every=3')).toBe('fi');
  expect(await refused('match=#c')).toBe('c');
  expect(await refused('chance=0.5')).toBe(await refused('chance=0.5'));
  expect(await refused('chance=0.5')).not.toBe(await refused('chance=0.5', 1));
  const tied = await refused('prompts=0.5');
  expect(tied).toMatch(/^.{1,11}$/);
  expect(await refused('prompts=0.5', 0, [...tied])).toBe(tied);
});

test("a slow front end counts once in the server's TTFT, and not in its queue or prefill time", async () => {
  const { chat, url } = await serve();
  await chat('slow-frontend:ms=40');
  const metrics = await (await fetch(`${url}/metrics`)).text();
  const sum = (name: string) => Number(new RegExp(`${name}_seconds_sum\\S* (\\S+)`).exec(metrics)?.[1]);
  expect(sum('time_to_first_token') - sum('queue_time') - sum('prefill_time')).toBeCloseTo(0.04, 5);
});

test('a bad fault is refused by name', async () => {
  expect(() => parseFault('lop')).toThrow('must be one of loop');
  expect(() => parseFault('cut:from=5,to=4')).toThrow('from is after to');
  expect(() => parseFault('degrade:times=0.5')).toThrow('times: ');
  expect(() => parseFault('loop:size=3')).toThrow('loop takes');
  expect(await (await serve()).chat('stall:ms=soon')).toMatchObject({
    status: 400,
    raw: expect.stringContaining('ms: '),
  });
});
