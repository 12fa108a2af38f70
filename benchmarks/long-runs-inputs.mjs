// The records and the server of long-runs.mjs. Every answer has 200 tokens.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { seededRandom } from '../dist/random/random.js';
import { HISTOGRAMS } from '../dist/record/sample.js';
import { openRecord } from '../dist/record/write.js';

const TOKENS = 200;
const random = seededRandom(0);
const wordOf = () =>
  Math.floor(random() * 26 ** 3)
    .toString(26)
    .replace(/\d/g, (digit) => 'qrstuvwxyz'[digit]);
const wordsOf = (count) => Array.from({ length: count }, () => ` ${wordOf()}`);
const TEXTS = Array.from({ length: 1000 }, () => wordsOf(TOKENS).join(''));
const LOOP = wordsOf(20).join('') + wordsOf(10).join('').repeat(18);
const GAPS_MS = Float32Array.from({ length: 1_000_000 }, () => 15 - 3 * Math.log(1 - random()));

/** One request in 20 has a fault. Every answer reaches its limit, so every text is searched for a loop. */
function requestAt(index, everyMs, isHealthy) {
  const fault = !isHealthy && ['loop', 'stall', 'prompt', 'wait', 'fail'][(index % 100) / 20];
  const promptTokens = fault === 'prompt' ? 30_000 : 500 + Math.floor(500 * random());
  const dueMs = index * everyMs + random();
  const startMs = dueMs + random();
  const sent = { id: `bench-1a2b3c4d-${index}`, phase: 'measured', index, promptHash: Math.floor(random() * 2 ** 32) };
  Object.assign(sent, { promptTokens, maxTokens: TOKENS, dueMs, startMs, connectedMs: startMs });
  Object.assign(sent, { idleMs: 10 * random(), sentMs: startMs + random(), headersMs: startMs + 2 + random() });
  if (fault === 'fail') {
    const errorBody = JSON.stringify({ error: { message: `Internal error in request ${sent.id}` } });
    return Object.assign(sent, { endMs: startMs + 5, status: 500, errorBody });
  }
  const firstTokenMs = startMs + 20 + promptTokens * 0.06 + 5 * random() + (fault === 'wait' ? 5000 : 0);
  const from = Math.floor(random() * (GAPS_MS.length - TOKENS));
  const gapsMs = GAPS_MS.slice(from, from + TOKENS - 1);
  if (fault === 'stall') gapsMs[50] += 3000;
  const endMs = gapsMs.reduce((atMs, gapMs) => atMs + gapMs, firstTokenMs);
  const text = fault === 'loop' ? LOOP : TEXTS[index % TEXTS.length];
  const usage = { promptTokens, completionTokens: TOKENS };
  return Object.assign(sent, {
    firstTokenMs,
    gapsMs,
    endMs,
    status: 200,
    finishReason: 'length',
    done: true,
    usage,
    text,
  });
}

function sampleAt(atMs, requests, hasBuckets) {
  const bucketsOf = () => Array.from({ length: 20 }, (_, i) => [0.5 * 2 ** i, Math.floor((requests * (i + 1)) / 20)]);
  const histogramOf = () => ({ count: requests, sum: requests * 33.3, ...(hasBuckets && { buckets: bucketsOf() }) });
  return {
    atMs,
    running: 8 + Math.floor(4 * random()),
    waiting: 0,
    kvUsage: 0.3 + 0.1 * random(),
    counters: {
      promptTokens: requests * 750,
      generationTokens: requests * TOKENS,
      preemptions: 0,
      finished: { length: requests },
    },
    histograms: Object.fromEntries(HISTOGRAMS.map((name) => [name, histogramOf()])),
  };
}

function writeRecord(path, setup, { count, everyMs, sampleMs, bucketsMs, isHealthy, change = (request) => request }) {
  const record = openRecord(path, (message) => {
    throw new Error(message);
  });
  record.append({ type: 'run', setup: { epochMs: Date.UTC(2026, 0, 1), ...setup }, server: { kind: 'vllm' } });
  for (let index = 0, atMs = 0; index < count; index++) {
    for (; atMs <= index * everyMs; atMs += sampleMs)
      record.append({ type: 'sample', sample: sampleAt(atMs, index, atMs % bucketsMs === 0) });
    record.append({ type: 'request', request: change(requestAt(index, everyMs, isHealthy)) });
  }
  record.append({ type: 'end', end: { startMs: 0, endMs: count * everyMs + 10_000 } });
  record.close();
}

export function writeBenchRecord(path, count) {
  writeRecord(path, { planned: count, requestRate: 100 }, { count, everyMs: 10, sampleMs: 2000, bucketsMs: Infinity });
}

/** Twice as many users as the server has slots, so that every request is slow and has a verdict to hold. */
export function writeOverloadRecord(path, count) {
  const [users, slots] = [128, 64];
  const slotFreeMs = new Float64Array(slots);
  const userFreeMs = new Float64Array(users);
  function change(request) {
    const { index, gapsMs } = request;
    const startMs = userFreeMs[index % users];
    const firstTokenMs = Math.max(startMs, slotFreeMs[index % slots]) + 50;
    const endMs = gapsMs.reduce((atMs, gapMs) => atMs + gapMs, firstTokenMs);
    slotFreeMs[index % slots] = endMs;
    userFreeMs[index % users] = endMs;
    const times = {
      dueMs: 0,
      startMs,
      connectedMs: startMs,
      sentMs: startMs,
      headersMs: startMs + 2,
      firstTokenMs,
      endMs,
    };
    return Object.assign(request, times);
  }
  const setup = { planned: count, requestRate: null, maxConcurrency: users };
  writeRecord(path, setup, { count, everyMs: 57, sampleMs: Infinity, isHealthy: true, change });
}

/** An app that sends two requests a second, with the samples that `watch` keeps of a busy server. */
export function writeWatchRecord(path, days) {
  const change = ({ text: _text, dueMs: _dueMs, ...request }) => ({ ...request, id: `proxy-${request.index}` });
  const count = days * 86_400 * 2;
  writeRecord(path, { watched: true }, { count, everyMs: 500, sampleMs: 5000, bucketsMs: 30_000, change });
}

/** Answers at once, since the client's memory does not depend on the pace. */
export async function startSource(port) {
  const event = (data) => `data: ${JSON.stringify(data)}\n\n`;
  const tokens = wordsOf(TOKENS).map((text, i) =>
    event({ choices: [{ index: 0, text, finish_reason: i === TOKENS - 1 ? 'length' : null }] }),
  );
  const usage = event({ choices: [], usage: { prompt_tokens: 64, completion_tokens: TOKENS } });
  const answer = Buffer.from(`${tokens.join('')}${usage}data: [DONE]\n\n`);
  const server = createServer((request, response) => {
    request.resume().on('end', () => {
      if (request.url === '/v1/completions')
        response.writeHead(200, { 'content-type': 'text/event-stream' }).end(answer);
      else if (request.url === '/v1/models') response.end(JSON.stringify({ data: [{ id: 'm' }] }));
      else response.writeHead(404).end();
    });
  });
  // Writing a record keeps this process from its timers for minutes.
  server.keepAliveTimeout = 0;
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
