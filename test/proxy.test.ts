import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer, type RequestListener, request } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import fc from 'fast-check';
import OpenAI from 'openai';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { analyse } from '../src/analysis/analyse.js';
import { outcomeOf, tokenEventsOf } from '../src/record/outcome.js';
import type { RequestRecord } from '../src/record/request.js';
import { requestFault } from '../src/record/shape.js';
import { createLoopDetector } from '../src/repetition/detector.js';
import { startSimulatedServer } from '../src/server/start.js';
import { createAssembly } from '../src/watch/proxy/assemble.js';
import { withoutEchoes } from '../src/watch/proxy/echoes.js';
import { withFields } from '../src/watch/proxy/generation.js';
import { createLoopWatch } from '../src/watch/proxy/loops.js';
import { type ProxyOptions, startProxy } from '../src/watch/proxy/start.js';
import { unusedUrl } from './support/ports.js';
import { ANSWER, DONE, event, listen, rawServer, splitAt, token } from './support/wire.js';

const SSE = { 'content-type': 'text/event-stream' };
const SENTENCE = 'The image shows a red door. ';
const CHAT = { model: 'm', messages: [{ role: 'user' as const, content: 'Hi' }], seed: 1 };
const until = (check: () => unknown) => vi.waitFor(check, { timeout: 20_000, interval: 5 });

async function proxyTo(server: string | RequestListener, more: Partial<ProxyOptions> = {}) {
  const baseUrl = typeof server === 'string' ? server : `http://127.0.0.1:${await listen(createServer(server))}`;
  const records: RequestRecord[] = [];
  const said: string[] = [];
  const proxy = await startProxy({
    baseUrl,
    port: 0,
    allowedHosts: ['x'],
    now: () => performance.now(),
    onRequest: (record) => records.push(record),
    say: (line) => said.push(line),
    ...more,
  });
  onTestFinished(proxy.close);
  return {
    ...proxy,
    said,
    client: new OpenAI({ baseURL: `${proxy.url}/v1`, apiKey: 'sk-made-up-key-0123', maxRetries: 0 }),
    post: (body: object, init: RequestInit = {}, path = '/v1/completions') =>
      fetch(proxy.url + path, { method: 'POST', body: JSON.stringify(body), ...init }),
    async recorded(count = 1) {
      await until(() => expect(records).toHaveLength(count));
      for (const record of records) expect(requestFault(structuredClone(record))).toBeUndefined();
      return records;
    },
    raw(text: string) {
      const socket = connect(Number(new URL(proxy.url).port), '127.0.0.1').on('error', () => {});
      const app = { socket, got: '' };
      socket.on('data', (bytes) => (app.got += bytes.toString('latin1'))).write(text, 'latin1');
      return app;
    },
  };
}

async function simulator() {
  const server = await startSimulatedServer({ model: 'm', port: 0, speed: 1e3, maxModelLen: 8192 });
  onTestFinished(server.close);
  return server.url;
}

describe('forwarding', () => {
  test('keeps header order, case and bytes, bodies and trailers', async () => {
    let seen = '';
    const head = 'HTTP/1.1 207 Odd\r\nx-B: \xe9\r\nSet-Cookie: a\r\nTransfer-Encoding: chunked\r\nSET-cookie: b\r\n';
    const rest = '\r\n2\r\n\xff\0\r\n0\r\nX-Sum: 1\r\n\r\n';
    const { port } = await rawServer((socket, text) => {
      seen += text;
      if (seen.endsWith('body')) socket.write(head + rest, 'latin1');
    });
    const fields = 'z-Z: 1\r\nConnection: keep-alive\r\nA: 2\r\nz-Z: 3\r\nContent-Length: 4\r\n\r\nbody';
    const proxy = await proxyTo(`http://127.0.0.1:${port}/team/v1`);
    const app = proxy.raw(`PATCH /v1/a%2Fb?c=%20 HTTP/1.1\r\nhOst: x\r\n${fields}`);
    await until(() => expect(app.got).toBe(`${head}Connection: keep-alive\r\n${rest}`));
    expect(seen).toBe(`PATCH /team/v1/a%2Fb?c=%20 HTTP/1.1\r\nhOst: 127.0.0.1:${port}\r\n${fields}`);
  });

  test('reaches only its base URL', async () => {
    const other = await rawServer(() => {});
    const port = await listen(createServer(({ url }, response) => response.end(`got ${url}`)));
    const proxy = await proxyTo(`http://127.0.0.1:${port}/team/v1`);
    const at = `127.0.0.1:${other.port}`;
    for (const [line, reply] of [
      [`GET http://${at}/a?b`, 'got /team/a?b'],
      [`GET //${at}/a`, `got /team//${at}/a`],
      ['GET /models', 'got /team/v1/models'],
      ['GET /%2e./a', 'HTTP/1.1 400'],
      ['HEAD /a', 'HTTP/1.1 200'],
      [`CONNECT ${at}`, 'HTTP/1.1 405'],
    ]) {
      const app = proxy.raw(`${line} HTTP/1.1\r\nHost: ${at}\r\n\r\n`);
      await until(() => expect(app.got).toContain(reply));
    }
    expect(other.sockets).toHaveLength(0);
  });

  test.each([
    ['site.example:8001', 403],
    ['localhost.site.example', 403],
    ['host.docker.internal:8001', 200],
    ['172.17.0.1:8001', 200],
    ['Gateway:8001', 200],
  ])('the host name %s gets a %i, upgrades too', async (host, status) => {
    let calls = 0;
    const proxy = await proxyTo((_, response) => response.end(`${++calls}`), { allowedHosts: ['gateway'] });
    for (const more of ['', 'Connection: Upgrade\r\nUpgrade: websocket\r\n']) {
      const app = proxy.raw(`GET /v1/models HTTP/1.1\r\nHost: ${host}\r\n${more}\r\n`);
      await until(() => expect(app.got).toContain(`HTTP/1.1 ${status}`));
    }
    expect(calls).toBe(status === 200 ? 2 : 0);
  });

  test('a kept connection that the server closes gives a 502 that says so', async () => {
    let calls = 0;
    const proxy = await proxyTo((_, response) => (calls++ ? response.destroy() : response.end()), { now: () => 0 });
    await (await proxy.post({})).text();
    const reply = await proxy.post({});
    expect([reply.status, await reply.text(), calls]).toEqual([502, expect.stringContaining('a kept one'), 2]);
  });

  test.each([false, true])('honours Expect and declines h2c (stopLoops %s)', async (stopLoops) => {
    const proxy = await proxyTo((asked, response) => asked.pipe(response), { stopLoops });
    const head = 'POST /v1/completions HTTP/1.1\r\nHost: x\r\nContent-Length: 4\r\n';
    const app = proxy.raw(`${head}Expect: 100-continue\r\n\r\n`);
    await until(() => expect(app.got).toBe('HTTP/1.1 100 Continue\r\n\r\n'));
    app.socket.write('ping');
    await until(() => expect(app.got).toContain('ping'));
    app.socket.write(`${head}Connection: Upgrade\r\nUpgrade: h2c\r\n\r\npong`);
    await until(() => expect(app.got).toContain('pong'));
    await proxy.recorded(2);
  });

  test('carries an upgraded connection both ways', async () => {
    const server = createServer().on('upgrade', ({ url }, socket) => {
      if (url !== '/ws') return void socket.end('HTTP/1.1 403 No\r\nContent-Length: 2\r\n\r\nno');
      socket.write('HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\nhello');
      socket.pipe(socket);
    });
    const proxy = await proxyTo(`http://127.0.0.1:${await listen(server)}`);
    const offer = 'HTTP/1.1\r\nHost: x\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n';
    const [app, refused] = [proxy.raw(`GET /ws ${offer}early`), proxy.raw(`GET /other ${offer}`)];
    await until(() => expect(app.got).toMatch(/^HTTP\/1.1 101 Go.*helloearly$/s));
    await until(() => expect(refused.got).toMatch(/^HTTP\/1.1 403.*no$/s));
  });

  test('pipelined replies keep their order', async () => {
    const proxy = await proxyTo(({ url }, response) => {
      response.write(`<${url}`);
      setTimeout(() => response.end(`${url}>`), url === '/a' ? 20 : 60);
    });
    const app = proxy.raw(['/a', '/b'].map((path) => `GET ${path} HTTP/1.1\r\nHost: x\r\n\r\n`).join(''));
    await until(() => expect(app.got.match(/200 OK|<\/.|\/.>/g)?.join()).toBe('200 OK,</a,/a>,200 OK,</b,/b>'));
  });

  test.each([{}, { 'content-length': 100 * 2 ** 20 }])('a slow app slows the server (%j)', async (headers) => {
    const piece = Buffer.alloc(2 ** 20);
    let written = 0;
    const proxy = await proxyTo(async (_, response) => {
      response.writeHead(200, headers);
      for (; written < 100; written++) if (!response.write(piece)) await once(response, 'drain');
      response.end();
    });
    const [reply] = await once(request(proxy.url).end(), 'response');
    await sleep(300);
    expect(written).toBeLessThan(50);
    let size = 0;
    for await (const bytes of reply) size += bytes.length;
    expect(size).toBe(100 * piece.length);
  });

  test('a compressed reply passes as it is, and is recorded', async () => {
    const packed = gzipSync(token('a') + token('b', 'stop') + DONE);
    const proxy = await proxyTo((_, reply) => reply.writeHead(200, { ...SSE, 'content-encoding': 'gzip' }).end(packed));
    const app = proxy.raw('POST /v1/completions HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{}');
    await until(() => expect(app.got).toContain(packed.toString('latin1')));
    expect((await proxy.recorded()).map(tokenEventsOf)).toEqual([2]);
  });

  test('speaks TLS, and checks the certificate', async () => {
    const args = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -keyout -';
    const pem = execFileSync('openssl', args.split(' '), { stdio: 'pipe' });
    const server = createTlsServer({ key: pem, cert: pem }, (_, response) => response.end('safe'));
    const url = `https://127.0.0.1:${await listen(server)}`;
    expect((await (await proxyTo(url)).post({})).status).toBe(502);
    expect(await (await (await proxyTo(url, { insecure: true })).post({})).text()).toBe('safe');
  });

  test.each([
    ['', 0, 1],
    ['', 3000, 3],
    ['Server: llama.cpp\r\n', 0, 3],
    ['Connection: close\r\n', 0, 3],
  ])('with %j and %i ms between them, three requests take %i connections', async (header, idleMs, count) => {
    const server = await rawServer((socket, text) => {
      if (text.endsWith('{}')) socket.write(ANSWER.replace('\r\n', `\r\n${header}`));
    });
    let clockMs = 0;
    const proxy = await proxyTo(server.address.baseUrl, { now: () => clockMs });
    for (let i = 0; i < 3; i++, clockMs += idleMs) expect(await (await proxy.post({})).text()).toContain(DONE);
    expect(server.sockets).toHaveLength(count);
  });
});

describe.each([false, true])('a break (stopLoops %s)', (stopLoops) => {
  test('a server that is down gives a 502, recorded as no connection', async () => {
    const proxy = await proxyTo(await unusedUrl(), { stopLoops });
    await expect(proxy.client.chat.completions.create(CHAT)).rejects.toThrow(/^502 The Inquest proxy.*ECONNREFUSED/);
    const [record] = await proxy.recorded();
    expect([record.status, record.transportError?.kind]).toEqual([undefined, 'connect']);
  });

  test.each([true, false])('the app hanging up reaches the server (stream %s)', async (stream) => {
    let closed = false;
    const listener: RequestListener = (_, response) => {
      response.on('close', () => (closed = true));
      response.writeHead(200, SSE).write(token('a'));
    };
    const proxy = await proxyTo(listener, { stopLoops });
    const control = new AbortController();
    proxy.post({ stream }, { signal: control.signal }).catch(() => {});
    await until(() => expect(proxy.inFlight().map(tokenEventsOf)).toEqual([1]));
    control.abort();
    expect((await proxy.recorded())[0].transportError?.code).toBe('APP_HUNG_UP');
    await until(() => expect(closed).toBe(true));
    expect(proxy.inFlight()).toEqual([]);
  });

  test('the server cutting reaches the app, and nothing is retried', async () => {
    let calls = 0;
    const listener: RequestListener = (asked, response) => {
      calls++;
      asked.resume().on('end', () => response.writeHead(200, SSE).write(token('a'), () => response.destroy()));
    };
    const proxy = await proxyTo(listener, { stopLoops });
    await expect((await proxy.post({ stream: true })).text()).rejects.toThrow();
    const [record] = await proxy.recorded();
    expect([record.transportError?.kind, tokenEventsOf(record), calls]).toEqual(['closed', 1, 1]);
  });

  test('a fault in recording is told once, and the app is served', async () => {
    const onRequest = () => {
      throw Object.assign(new Error(), { code: 'ENOSPC' });
    };
    const proxy = await proxyTo((_, reply) => reply.writeHead(200, SSE).end(DONE), { stopLoops, onRequest });
    for (let i = 0; i < 2; i++) expect(await (await proxy.post({ stream: true })).text()).toBe(DONE);
    expect(proxy.said).toEqual([expect.stringContaining('the disk is full')]);
  });
});

describe('recording', () => {
  test('streamed and whole requests are peers, with no text', async () => {
    const { client, recorded } = await proxyTo(await simulator());
    await client.chat.completions.create({ ...CHAT, max_tokens: 9 });
    await client.chat.completions.stream({ ...CHAT, max_tokens: 9 }).done();
    await client.completions.create({ model: 'm', prompt: 'Other', max_tokens: 9 });
    await client.models.list();
    const [whole, streamed, other] = await recorded(3);
    expect([whole, streamed, other].map(outcomeOf)).toEqual(Array(3).fill('succeeded'));
    expect(whole).toMatchObject({ unstreamed: true, maxTokens: 9, usage: { completionTokens: 9 } });
    expect([streamed.promptHash, tokenEventsOf(streamed)]).toEqual([whole.promptHash, 9]);
    expect(other.promptHash).not.toBe(whole.promptHash);
    expect(JSON.stringify([whole, streamed])).not.toMatch(/"(text|body)"|sk-made/);
  });

  test('a body too deep to store is left out of its record', async () => {
    const proxy = await proxyTo((_, reply) => reply.writeHead(200, SSE).end(token('a') + DONE), { recordText: true });
    await proxy.post({}, { body: `{"a":${'['.repeat(300)}${']'.repeat(300)}}` });
    expect(await proxy.recorded()).toMatchObject([{ text: 'a', body: undefined }]);
  });

  test('a slower model is not slow beside a faster one', async () => {
    const proxy = await proxyTo((_, reply) => reply.writeHead(200, SSE).end(token('a') + token('b', 'stop') + DONE));
    for (let i = 0; i < 12; i++) await (await proxy.post({ model: i < 10 ? 'small' : 'large', prompt: `${i}` })).text();
    const requests = (await proxy.recorded(12)).map((record, i) => {
      const [startMs, waitMs] = [i * 60_000, i < 10 ? 50 : 9000];
      const times = {
        startMs,
        connectedMs: startMs,
        sentMs: startMs,
        headersMs: startMs,
        firstTokenMs: startMs + waitMs,
      };
      return { ...record, ...times, gapsMs: Float32Array.of(10), endMs: startMs + waitMs + 10 };
    });
    const slowOf = (all: RequestRecord[]) => analyse({ setup: { watched: true }, server: {}, requests: all }).slow;
    expect(slowOf(requests)).toEqual([]);
    expect(slowOf(requests.map((request) => ({ ...request, modelHash: 1 })))).toHaveLength(2);
  });

  test.each([false, true])('an echo keeps no key, and text only if asked (%s)', async (recordText) => {
    const listener: RequestListener = async (asked, response) => {
      const body = Buffer.concat(await asked.toArray());
      const message = `bad ${asked.headers.authorization} at ${asked.url} in ${body}`;
      response.writeHead(400).end(JSON.stringify({ error: { message } }));
    };
    const proxy = await proxyTo(listener, { recordText });
    const headers = { authorization: 'Bearer sk-hidden-1' };
    await proxy.post({ prompt: 'my private\nplan', api_key: 'hidden-2' }, { headers }, '/v1/completions?key=hidden-3');
    const [record] = await proxy.recorded();
    expect(record.errorBody).toContain('bad Bearer ***');
    expect(JSON.stringify(record)).not.toContain('hidden');
    expect(JSON.stringify(record).includes('private')).toBe(recordText);
    expect(record.body).toEqual(recordText ? { prompt: 'my private\nplan' } : undefined);
  });

  test.each([
    ['{"detail":[{"msg":"bad","input":{"a":"zebra"}}]}', '{"detail":[{"msg":"bad","input":"[text]"}]}'],
    ["bad [input_value='Feed t...ebra', input_type=str]", 'bad [input_value=[text], input_type=str]'],
    ['cannot read "Feed the tall zebra at"', 'cannot read "[text]"'],
    ['bad \\u8bf7\\u5582\\u6591\\u9a6c.', 'bad [text].'],
    ['the maximum context length is 400 tokens', 'the maximum context length is 400 tokens'],
  ])('the error %s is stored as %s', (error, stored) => {
    const prompt = 'Feed the tall zebra at the maximum length of 400 tokens. 请喂斑马';
    expect(withoutEchoes(error, [{ prompt }])).toBe(stored);
  });

  test.each([true, false])('the Responses API is read (stream %s)', async (stream) => {
    const output = [{ type: 'message', content: [{ text: 'ab' }] }];
    const response = { status: 'completed', error: null, output, usage: { input_tokens: 3, output_tokens: 2 } };
    const deltas = ['a', 'b'].map((delta) => event({ type: 'response.output_text.delta', delta })).join('');
    const body = stream ? deltas + event({ type: 'response.completed', response }) : JSON.stringify(response);
    const proxy = await proxyTo((_, reply) => reply.writeHead(200, stream ? SSE : {}).end(body), { recordText: true });
    expect(await (await proxy.post({ input: 'Hi', stream }, {}, '/v1/responses')).text()).toBe(body);
    expect(await proxy.recorded()).toMatchObject([{ text: 'ab', finishReason: 'stop', usage: { promptTokens: 3 } }]);
  });

  test('a loop is flagged while it runs, and closing records it as unfinished', async () => {
    const thought = event({ choices: [{ delta: { reasoning: SENTENCE } }] });
    const proxy = await proxyTo((_, response) => response.writeHead(200, SSE).write(thought.repeat(60)));
    await proxy.post({ stream: true });
    await until(() => expect(proxy.inFlight()).toMatchObject([{ loop: { inReasoning: true, repeats: 60 } }]));
    expect(JSON.stringify(proxy.inFlight())).not.toMatch(/door|endMs/);
    await proxy.close();
    const [record] = await proxy.recorded();
    expect([outcomeOf(record), record.loop?.stopped]).toEqual(['unfinished', false]);
    expect(JSON.stringify(record)).not.toContain('door');
  });
});

describe('stopping loops', () => {
  test.each(['loop', 'loop:in=reasoning', 'loop:style=counter'])('%s ends cleanly', async (fault) => {
    const { client, recorded } = await proxyTo(await simulator(), { stopLoops: true });
    const options = { headers: { 'X-Inquest-Fault': fault } };
    const { usage } = await client.chat.completions.create({ ...CHAT, max_tokens: 5 });
    const whole = await client.chat.completions.create(CHAT, options);
    const streamed = await client.chat.completions
      .stream({ ...CHAT, stream_options: { include_usage: true } }, options)
      .finalChatCompletion();
    for (const reply of [whole, streamed]) {
      expect(reply.choices[0]?.finish_reason).toBe('repetition');
      expect(reply.usage?.prompt_tokens).toBe(usage?.prompt_tokens);
      expect(reply.usage?.completion_tokens).toBeLessThan(2000);
    }
    for (const record of (await recorded(3)).slice(1)) {
      expect(record).toMatchObject({ finishReason: 'repetition', loop: { stopped: true } });
      expect(outcomeOf(record)).toBe('succeeded');
    }
  });

  test("a stopped stream has its prompt's length, though no earlier reply gave it", async () => {
    const { client } = await proxyTo(await simulator(), { stopLoops: true });
    const stopped = await client.chat.completions
      .stream({ ...CHAT, stream_options: { include_usage: true } }, { headers: { 'X-Inquest-Fault': 'loop' } })
      .finalChatCompletion();
    const { usage } = await client.chat.completions.create({ ...CHAT, max_tokens: 5 });
    expect(stopped.choices[0]?.finish_reason).toBe('repetition');
    expect(stopped.usage?.prompt_tokens).toBe(usage?.prompt_tokens);
  });

  test('putting the detector off delays no flag', () => {
    const turns = [
      () => SENTENCE,
      (i) => `Step ${i}: go on. `,
      (i) => `第${'一二三四五'[i % 5]}步是继续。`,
      () => '0',
      () => '\n',
    ];
    fc.assert(
      fc.property(
        fc.lorem({ maxCount: 80 }),
        fc.constantFrom(...turns),
        fc.integer({ min: 1, max: 9 }),
        (lead, turn, size) => {
          const text = lead + Array.from({ length: 700 }, (_, i) => turn(i)).join('');
          const [watch, detector] = [createLoopWatch(), createLoopDetector()];
          for (let at = 0; at < text.length && !detector.loop(); at += size) {
            watch.push({ choices: [{ text: text.slice(at, at + size) }] }, at);
            detector.push(text.slice(at, at + size));
          }
          expect(watch.loop()?.passage).toBe(detector.loop()?.passage);
        },
      ),
      { seed: 1 },
    );
  });

  test('it cuts between events when no read ends on one, and aborts upstream', async () => {
    let closed = false;
    const [start, rest] = [token(SENTENCE).slice(0, 20), token(SENTENCE).slice(20)];
    const listener: RequestListener = (_, response) => {
      response.on('close', () => (closed = true));
      response.writeHead(200, SSE).write(start);
      for (let i = 0; i < 200; i++) response.write(rest + start);
    };
    const text = await (await (await proxyTo(listener, { stopLoops: true })).post({ stream: true })).text();
    const ending = event({ choices: [{ index: 0, text: '', logprobs: null, finish_reason: 'repetition' }] });
    expect(text.replaceAll(token(SENTENCE), '')).toBe(ending + DONE);
    await until(() => expect(closed).toBe(true));
  });

  test.each([
    [{ n: 2 }, ['repetition', 'stop']],
    [{ n: 2, ignore_eos: true }, ['length', 'stop']],
    [{ n: 2, min_tokens: 500 }, ['length', 'stop']],
  ])('%j ends as %j', async (fields, reasons) => {
    const part = (index: number, text: string, finish_reason?: string) =>
      event({ choices: [{ index, text, finish_reason }] });
    const looping = part(0, SENTENCE).repeat(50);
    const events = [looping, part(1, 'a'), part(1, 'b', 'stop'), looping, part(0, '', 'length'), DONE];
    const listener: RequestListener = (_, response) => {
      response.writeHead(200, SSE);
      for (const each of events) response.write(each);
      response.end();
    };
    const text = await (await (await proxyTo(listener, { stopLoops: true })).post({ stream: true, ...fields })).text();
    expect([...text.matchAll(/"finish_reason":"(\w+)"/g)].map(([, reason]) => reason).sort()).toEqual(reasons);
  });

  test("an assembled reply and a refusal equal the server's own", async () => {
    const url = await simulator();
    const proxy = await proxyTo(url, { stopLoops: true });
    const direct = new OpenAI({ baseURL: `${url}/v1`, apiKey: 'none' });
    const ask = (client: OpenAI) => client.chat.completions.create({ ...CHAT, max_tokens: 20 });
    const [own, assembled] = [await ask(direct), await ask(proxy.client)];
    const { content, role } = own.choices[0].message;
    expect(assembled).toMatchObject({ object: own.object, choices: [{ message: { content, role } }] });
    expect(assembled.usage?.total_tokens).toBe(own.usage?.total_tokens);
    await expect(proxy.client.chat.completions.create({ ...CHAT, model: 'x' })).rejects.toThrow(OpenAI.NotFoundError);
  });

  test('tool calls, reasoning and logprobs are assembled, however the bytes are split', () => {
    const delta = (fields: object, more = {}) => event({ id: 'c', choices: [{ index: 0, delta: fields, ...more }] });
    const call = (index: number, name: string | undefined, text: string) =>
      delta({ tool_calls: [{ index, id: name, function: { name, arguments: text } }] });
    const stream = [
      delta({ role: 'assistant', content: '' }, { logprobs: null, finish_reason: null }),
      ...['想', 'b'].map((reasoning) => delta({ reasoning }, { logprobs: { content: [{ token: reasoning }] } })),
      call(0, 'f', '{') + call(1, 'g', '[]') + call(0, undefined, '}'),
      delta({}, { finish_reason: 'tool_calls' }) + event({ choices: [], usage: { total_tokens: 7 } }) + DONE,
    ];
    const calls = Object.entries({ f: '{}', g: '[]' }).map(([name, text]) => ({
      id: name,
      type: 'function',
      function: { name, arguments: text },
    }));
    const message = { role: 'assistant', content: null, reasoning: '想b', tool_calls: calls };
    const logprobs = { content: [{ token: '想' }, { token: 'b' }] };
    const choices = [{ index: 0, message, logprobs, finish_reason: 'tool_calls' }];
    fc.assert(
      fc.property(fc.array(fc.nat()), (cuts) => {
        const assembly = createAssembly(true);
        for (const piece of splitAt(Buffer.from(stream.join('')), cuts)) assembly.push(piece);
        const reply = JSON.parse(assembly.reply()?.body ?? '');
        expect(reply).toEqual({ id: 'c', object: 'chat.completion', choices, usage: { total_tokens: 7 } });
      }),
      { seed: 1 },
    );
  });

  test.each([
    [event({ error: { message: 'busy', code: 503 } }) + DONE, 503, 'busy'],
    ['', 502, 'without a complete answer'],
  ])('a stream that ends in %j becomes a %i', async (ending, status, words) => {
    const proxy = await proxyTo((_, reply) => reply.writeHead(200, SSE).end(token('a') + ending), { stopLoops: true });
    const reply = await proxy.post({});
    expect([reply.status, await reply.text()]).toEqual([status, expect.stringContaining(words)]);
    expect((await proxy.recorded()).map(outcomeOf)).toEqual(['failed']);
  });

  test('making a request stream changes nothing else in it', () => {
    const text = '{"seed": 9007199254740993, "stream" : false, "prompt": "\\"stream\\":false"}\n';
    expect(`${withFields(text, JSON.parse(text), { stream: true, a: 1 })}`).toBe(
      '{"seed": 9007199254740993, "stream":true, "prompt": "\\"stream\\":false","a":1}',
    );
  });
});
