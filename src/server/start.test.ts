import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text as readText } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import type { LoopEvent } from './loop.js';
import { startSimulatedServer } from './start.js';

const CHAT = { messages: [{ role: 'user', content: 'Hi' }] };
const JSON_TYPE = { 'content-type': 'application/json' };

async function serve(options: Partial<Parameters<typeof startSimulatedServer>[0]> = {}) {
  let onFinished = (_: LoopEvent): void => {};
  const finished = new Promise<LoopEvent>((resolve) => {
    onFinished = resolve;
  });
  const onEvent = (event: LoopEvent) => event.type === 'finished' && onFinished(event);
  const { url, close } = await startSimulatedServer({ model: 'm', port: 0, speed: 1e6, onEvent, ...options });
  onTestFinished(close);
  async function post(path: string, body: unknown, headers = {}) {
    const text = typeof body === 'string' ? body : JSON.stringify(body);
    const response = await fetch(url + path, { method: 'POST', body: text, headers: { ...JSON_TYPE, ...headers } });
    return { status: response.status, text: await response.text() };
  }
  const json = async (path: string, body: unknown) => JSON.parse((await post(path, body)).text);
  /** A stream that nothing reads yet. */
  async function open(body: object): Promise<IncomingMessage> {
    const sent = request(`${url}/v1/completions`, { method: 'POST', headers: JSON_TYPE });
    return (await once(sent.end(JSON.stringify({ stream: true, ignore_eos: true, ...body })), 'response'))[0];
  }
  return { url, post, json, open, finished };
}

const eventsOf = (text: string) =>
  text
    .split('\n\n')
    .slice(0, -2)
    .map((event) => JSON.parse(event.slice('data: '.length)));

const masked = (text: string): string =>
  text
    .replace(/"created":\d+/g, '"created":0')
    .replace(/"(text|content)":"[^"]+"/g, '"$1":"x"')
    .replace(/"vllm-[^"]+"/g, '"vllm"');

test("a completion stream has vLLM's bytes", async () => {
  const { post } = await serve();
  const body = { prompt: [1, 2, 3], max_tokens: 2, stream: true, stream_options: { include_usage: true } };
  const head = 'data: {"id":"cmpl-a","object":"text_completion","created":0,"model":"m","choices":[';
  const tail = '"stop_reason":null,"prompt_token_ids":null,"token_ids":null}]}';
  expect(masked((await post('/v1/completions', body, { 'x-request-id': 'a' })).text).split('\n\n')).toEqual([
    `${head}{"index":0,"text":"x","logprobs":null,"finish_reason":null,${tail}`,
    `${head}{"index":0,"text":"x","logprobs":null,"finish_reason":"length",${tail}`,
    `${head}],"usage":{"prompt_tokens":3,"total_tokens":5,"completion_tokens":2},"system_fingerprint":"vllm"}`,
    'data: [DONE]',
    '',
  ]);
});

test("a chat stream has vLLM's bytes", async () => {
  const { post } = await serve();
  const body = { ...CHAT, max_tokens: 9, max_completion_tokens: 2, stream: true, request_id: 'b' };
  const head =
    'data: {"id":"chatcmpl-b","object":"chat.completion.chunk","created":0,"model":"m","choices":[{"index":0,';
  const token = `${head}"delta":{"content":"x"},"logprobs":null,"finish_reason":`;
  expect(masked((await post('/v1/chat/completions', body)).text).split('\n\n')).toEqual([
    `${head}"delta":{"role":"assistant","content":""},"logprobs":null,"finish_reason":null}],"prompt_token_ids":null}`,
    `${token}null,"token_ids":null}]}`,
    `${token}"length","stop_reason":null,"token_ids":null}],"system_fingerprint":"vllm"}`,
    'data: [DONE]',
    '',
  ]);
});

test("an app's body with tools is served, and the log says once what was ignored", async () => {
  const lines: string[] = [];
  const { post } = await serve({ log: (line) => lines.push(line) });
  const app = { ...CHAT, max_tokens: 2, tools: [{ type: 'function', function: { name: 'f' } }], logprobs: true };
  expect((await post('/v1/completions', { prompt: 'Hi', logprobs: null, echo: false })).status).toBe(200);
  for (const body of [app, app]) expect((await post('/v1/chat/completions', body)).status).toBe(200);
  expect(lines.filter((line) => line.includes('ignored'))).toEqual([expect.stringMatching(/WARN.*tools, logprobs/)]);
});

test('a stream, a whole reply and /tokenize agree', async () => {
  const { post, json } = await serve({ enablePerRequestMetrics: true, answerTokens: 30 });
  const whole = await json('/v1/chat/completions', { ...CHAT, seed: 1 });
  const stream_options = { include_usage: true, continuous_usage_stats: true };
  const events = eventsOf(
    (await post('/v1/chat/completions', { ...CHAT, seed: 1, stream: true, stream_options })).text,
  );
  const count = whole.usage.completion_tokens;
  expect(events.map(({ choices }) => choices[0]?.delta.content).join('')).toBe(whole.choices[0].message.content);
  expect(events.map(({ usage }) => usage.completion_tokens)).toEqual([...Array(count + 1).keys(), count]);
  const { metrics } = events.at(-1);
  expect(metrics.mean_itl_ms).toBeCloseTo(metrics.generation_time_ms / (count - 1));
  expect((await json('/tokenize', CHAT)).count).toBe(whole.usage.prompt_tokens);
  const { tokens } = await json('/tokenize', { prompt: 'naïve 😀', add_special_tokens: false });
  expect(await json('/detokenize', { tokens })).toEqual({ prompt: 'naïve 😀' });
});

test('each prompt gets n choices of 16 tokens, and counts once', async () => {
  const { choices, usage } = await (await serve()).json('/v1/completions', { prompt: [[1], [2, 3]], n: 2, seed: 1 });
  expect(new Set(choices.map(({ text }: { text: string }) => text)).size).toBe(4);
  expect(usage).toMatchObject({ prompt_tokens: 3, completion_tokens: 64 });
});

test('a repeated prompt hits the prefix cache until that is reset', async () => {
  const { json } = await serve({ enablePromptTokensDetails: true });
  const cached = async () =>
    (await json('/v1/completions', { prompt: Array(40).fill(5) })).usage.prompt_tokens_details.cached_tokens;
  const results = [await cached(), await cached(), await json('/reset_prefix_cache', ''), await cached()];
  expect(results).toEqual([0, 32, { success: true }, 0]);
});

test('a prompt may fill the window exactly, and a longer one is refused in the words of vLLM', async () => {
  const { post, json } = await serve({ maxModelLen: 20 });
  expect((await post('/v1/completions', { prompt: Array(12).fill(5), max_tokens: 8 })).status).toBe(200);
  expect((await json('/v1/chat/completions', CHAT)).usage.total_tokens).toBe(20);
  expect(await json('/v1/completions', { prompt: ' the'.repeat(50), max_tokens: 8, stream: true })).toEqual({
    error: {
      message:
        "This model's maximum context length is 20 tokens. However, you requested 8 output tokens and your prompt " +
        'contains at least 13 input tokens, for a total of at least 21 tokens. Please reduce the length of the input ' +
        'prompt or the number of requested output tokens. (parameter=input_tokens, value=13)',
      type: 'BadRequestError',
      param: 'input_tokens',
      code: 400,
    },
  });
});

test('bad requests are refused, and the server stays up', async () => {
  const { url, post } = await serve({ maxModelLen: 20 });
  const cases: [unknown, number, string][] = [
    ['{"prompt":', 400, 'JSON decode error'],
    ['null', 400, '1 validation error:'],
    [{ max_tokens: 'many' }, 400, '2 validation errors:'],
    [{ prompt: 'a', model: 'other' }, 404, 'The model `other` does not exist. Valid aliases: '],
    [{ prompt: '' }, 400, 'must be provided and non-empty. (parameter=prompt)'],
    [{ prompt: [] }, 400, 'The decoder prompt cannot be empty'],
    [{ prompt: [200_000] }, 400, 'Token id 200000 is out of vocabulary'],
    [{ prompt: Array(30).fill(5) }, 400, 'contains 30 input tokens, for a total of 46 tokens'],
    [{ prompt: 'a'.repeat(600) }, 400, '600 characters (more than 512 characters'],
    [{ prompt: 'a', max_tokens: 21 }, 400, 'max_tokens=21 cannot be greater than max_model_len=max_total_tokens=20'],
    [{ prompt: 'a', max_tokens: 0 }, 400, 'max_tokens must be at least 1, got 0.'],
    [{ prompt: 'a', top_p: 0 }, 400, 'top_p must be in (0, 1]'],
    [{ prompt: 'a', n: 1e9 }, 400, 'at most 1024 choices'],
    [{ prompt: 'a', stream_options: {} }, 400, 'Stream options can only be defined'],
    [{ prompt: 'a', repetition_detection: { max_pattern_size: 3 } }, 400, 'min_count must be >= 2'],
    [' '.repeat(32 * 2 ** 20 + 1), 413, 'over the limit'],
  ];
  for (const [body, status, words] of cases) {
    expect(await post('/v1/completions', body)).toEqual({ status, text: expect.stringContaining(words) });
  }
  expect((await post('/v1/completions', { prompt: 'a' }, { 'content-type': 'text/plain' })).status).toBe(400);
  expect(await post('/completions', {})).toEqual({ status: 404, text: '{"detail":"Not Found"}' });
  expect((await post('/health', {})).status).toBe(405);
  expect((await fetch(`${url}/health`)).status).toBe(200);
});

test('a key guards /v1 alone, and the model list gives the served names', async () => {
  const { url, post } = await serve({ apiKeys: ['k'], servedModelNames: ['a', 'b'] });
  const refused = { status: 401, text: '{"error":"Unauthorized"}' };
  expect(await post('/v1/completions', { prompt: 'a' })).toEqual(refused);
  expect(await post('/v1/completions', { prompt: 'a' }, { authorization: 'Bearer x' })).toEqual(refused);
  expect((await post('/tokenize', { prompt: 'a', model: 'b' })).status).toBe(200);
  expect(await (await fetch(`${url}/v1/models`, { headers: { authorization: 'Bearer k' } })).json()).toMatchObject({
    data: ['a', 'b'].map((id) => ({ id, root: 'm', max_model_len: 131_072, simulated: true })),
  });
});

test('closing the connection aborts the request', async () => {
  const { open, finished } = await serve({ speed: 1 });
  (await open({ prompt: 'a', max_tokens: 100_000 })).destroy();
  expect(await finished).toMatchObject({ reason: 'abort' });
});

test('a reader that lags gets merged deltas, and loses no token', async () => {
  const { open, finished } = await serve();
  // A long id makes every chunk large, so that the socket fills early.
  const response = await open({
    prompt: 'a',
    max_tokens: 2000,
    return_token_ids: true,
    request_id: 'x'.repeat(50_000),
  });
  await finished;
  const events = eventsOf(await readText(response));
  expect(events.length).toBeLessThan(1000);
  expect(events.flatMap(({ choices }) => choices[0].token_ids)).toHaveLength(2000);
});

test('a port in use and a cache too small for the window are each one line', async () => {
  const port = Number(new URL((await serve()).url).port);
  await expect(serve({ port })).rejects.toThrow(`Port ${port} on 127.0.0.1 is in use.`);
  await expect(serve({ numBlocks: 2, maxModelLen: 33 })).rejects.toThrow('Give at least 3 blocks');
  await expect(serve({ longPrefillTokenThreshold: 34, maxModelLen: 33 })).rejects.toThrow('34 is more than');
});
