// vLLM's messages, of both engines.

import type { ServerEvent } from '../../record/event.js';
import type { ServerSample } from '../../record/sample.js';
import { decimal, type Log, type LogFormat, learn, type Message, numberIn, own, says } from '../log.js';
import { readArgs } from '../logged-args.js';
import { readAccess, UVICORN_MESSAGES } from '../uvicorn.js';

const STATS =
  /^(?:Engine (\d{1,4}): |\d+ Engines Aggregated: )?Avg prompt throughput: ?(\d{1,12}\.?\d{0,4}) tokens\/s,\s+Avg generation throughput: ?(\d{1,12}\.?\d{0,4}) tokens\/s(?:,\s+Running: (\d{1,9}) reqs?(?:, Swapped: (\d{1,9}) reqs?)?(?:,\s+(?:Waiting|Pending): (\d{1,9}) reqs?(?:.{0,200}?KV cache usage: (\d{1,3}\.?\d{0,4})%(?:, Prefix cache hit rate: (\d{1,3}\.?\d{0,4})%)?)?)?)?/;

const share = (percent: string): number => Math.min(1, Math.round(decimal(percent) * 100) / 10_000);

function readStats(log: Log, text: string): boolean {
  const found = STATS.exec(text);
  if (!found) return false;
  const swapped = found[5];
  if (found[6]) log.generation = swapped ? 'V0' : 'V1';
  const values: ServerSample = {
    atMs: 0,
    running: found[4] ? decimal(found[4]) : undefined,
    // A swapped request was preempted, and V1 counts those as waiting.
    waiting: found[6] ? decimal(found[6]) + decimal(swapped) : undefined,
    kvUsage: found[7] ? share(found[7]) : undefined,
    rates: {
      promptTokensPerSecond: decimal(found[2]),
      generationTokensPerSecond: decimal(found[3]),
      prefixHitRate: found[8] ? share(found[8]) : undefined,
    },
  };
  log.sample(values, String(decimal(found[1])), swapped ? 5000 : 10_000);
  const count = text.includes('Preemptions: ') ? numberIn(text, /Preemptions: (\d+)/) : 0;
  if (count) log.emit({ kind: 'preempted', count });
  return true;
}

function readStart(log: Log, text: string): void {
  log.enter('starting');
  learn(log, { version: /(?:version:? |\(v)(\d[\w.+]{0,60})/.exec(text)?.[1] });
}

function readEngineConfig(log: Log, text: string): void {
  readStart(log, text);
  log.generation = text.startsWith('Initializing a V1') ? 'V1' : 'V0';
  const model = /config: model='([^']{1,200})'/.exec(text)?.[1];
  const caching = /enable_prefix_caching=(True|False)/.exec(text)?.[1];
  learn(log, {
    maxModelLen: numberIn(text, /max_seq_len=(\d+)/),
    prefixCaching: caching ? caching === 'True' : undefined,
    models: log.server.models ?? (model ? [own(model)] : undefined),
  });
}

function readReceived(log: Log, text: string): boolean {
  const end = text.indexOf(': ', 17);
  const requestId = text.slice(17, end);
  if (end < 0 || requestId.includes(' ')) return false;
  const event: ServerEvent = { kind: 'received', requestId };
  if (!log.emit(event)) return true;
  // The prompt comes first, and may itself hold any of these words.
  const params = text.slice(Math.max(0, text.lastIndexOf('SamplingParams(')));
  const maxTokens = numberIn(params, /[ (]max_tokens=(\d+)/);
  const ids = /prompt_token_ids: \[([\d, ]+)\]/.exec(params)?.[1];
  if (maxTokens) event.maxTokens = maxTokens;
  if (ids) event.promptTokens = ids.split(',').length;
  return true;
}

function readEnded(log: Log, text: string): boolean {
  const ids = /^\w+ request(?:\(s\))? (\S+)\.\s*$/.exec(text)?.[1];
  const kind = text.startsWith('F') ? 'finished' : 'aborted';
  for (const requestId of ids?.split(',') ?? []) end(log, kind, requestId);
  return ids !== undefined;
}

/** V1 logs one abort twice, and may add a suffix of its own to the id in the first. */
function end(log: Log, kind: 'finished' | 'aborted', requestId: string): void {
  const like = (event: ServerEvent) =>
    event.kind === kind && (event.requestId === requestId || event.requestId?.startsWith(`${requestId}-`));
  if (kind === 'finished' || !log.latestEvents(64).some(like)) log.emit({ kind, requestId });
}

function readRequest(log: Log, text: string): boolean {
  const [, requestId = '', verb, rest = ''] =
    /^Request (\S+) (aborted(?=\.)|failed(?=\.| \(| due to| with an| validation)|details(?=:))(.*)/.exec(text) ?? [];
  if (verb === 'aborted') end(log, 'aborted', requestId);
  if (verb !== 'failed') return verb !== undefined;
  const refusal = /^(?: \((?:bad request|input error)\)| validation):? ?(.*)/.exec(rest)?.[1];
  if (refusal === undefined)
    log.emit({ kind: rest.includes('engine dead') ? 'engine-dead' : 'exception', requestId, text });
  else log.emit({ kind: 'rejected', requestId, text: refusal.length > 1 ? refusal : text });
  return true;
}

const MESSAGES: Message[] = [
  { heads: ['Engine ', 'Avg prompt throughput'], read: readStats },
  { heads: ['Received request '], quotes: true, read: readReceived },
  { heads: ['Added request '], read: (_, text) => /^Added request \S+\.\s*$/.test(text) },
  { heads: ['Finished request ', 'Aborted request'], read: readEnded },
  { heads: ['Request '], quotes: true, read: readRequest },
  {
    heads: ['Generated response '],
    quotes: true,
    read(log, text) {
      const requestId = /^Generated response (\S+)(?: \(streaming complete\))?: output/.exec(text)?.[1];
      if (requestId) log.emit({ kind: 'finished', requestId });
      return text.includes(': output');
    },
  },
  { heads: ['vLLM API server version', 'vLLM server version', '▄▄ ▄█'], read: readStart },
  {
    heads: ['Initializing a V1 LLM engine', 'Initializing a V0 LLM engine', 'Initializing an LLM engine'],
    read: readEngineConfig,
  },
  {
    heads: ['non-default args: {', 'args: Namespace('],
    read(log, text) {
      log.enter('starting');
      readArgs(log, text);
    },
  },
  {
    heads: ['Using max model len '],
    read: (log, text) => learn(log, { maxModelLen: numberIn(text, /len (\d+)/) }),
  },
  {
    heads: ['GPU KV cache size: ', 'CPU KV cache size: ', 'XPU KV cache size: ', 'TPU KV cache size: '],
    read: (log, text) => learn(log, { kvCacheTokens: numberIn(text, /size: ([\d,]+) tokens/) }),
  },
  {
    heads: ['Maximum concurrency for '],
    read: (log, text) => learn(log, { maxModelLen: numberIn(text, /for ([\d,]+) tokens/) }),
  },
  {
    heads: ['# GPU blocks: ', '# cuda blocks: ', '# rocm blocks: '],
    read(log, text) {
      const blocks = numberIn(text, /blocks: (\d+)/) ?? 0;
      learn(log, { kvCacheTokens: blocks * (Number(log.flags['block-size']) || 16) });
    },
  },
  {
    heads: ['Starting vLLM server on', 'Starting vLLM API server', 'Available routes are:'],
    read: (log) => log.enter('ready'),
  },
  {
    heads: ['Shutting down FastAPI HTTP server', 'API server: shutdown triggered', 'EngineCore: trigger received'],
    read: (log, text) => log.enter('shutdown', text),
  },
  {
    heads: ['Sequence group '],
    read(log, text) {
      const requestId = /^Sequence group (\S+) is preempted/.exec(text)?.[1];
      // Only every 50th is logged, with the total so far.
      const count = (numberIn(text, /cumulative_preemption=(\d+)/) ?? 1) > 1 ? 50 : 1;
      if (requestId) log.emit({ kind: 'preempted', requestId, count, text });
      return requestId !== undefined;
    },
  },
  {
    heads: ['Error with model '],
    read: (log, text) => log.emit({ kind: 'rejected', text: /message=(['"])(.+?)\1/.exec(text)?.[2] ?? text }) || true,
  },
  { heads: ['Input prompt ('], read: says('rejected', /is too long/) },
  { heads: ['No available shared memory broadcast block', 'Engine iteration timed out'], read: says('stalled') },
  {
    heads: ['Triton kernel JIT compilation during', 'CuTeDSL JIT compilation', 'TileLang JIT compilation'],
    read: says('compiling'),
  },
  { heads: ['Encountered invalid prefix detokenization'], read: () => true },
  {
    heads: ['Worker proc ', 'Engine core proc ', 'Worker VllmWorkerProcess', 'MPClient: engine core exited'],
    read: says('engine-dead', / died|unexpectedly/),
  },
  {
    heads: ['MQLLMEngine is already dead', 'AsyncLLMEngine is already dead', 'AsyncLLMEngine has failed'],
    read: says('engine-dead'),
  },
  { heads: ['EngineCore encountered an issue', 'Got fatal signal from worker'], read: says('engine-dead') },
  { heads: ['Dumping input data for V1', 'Dumping scheduler '], quotes: true, read: () => true },
];

export const VLLM_LOG: LogFormat = {
  open: () => ({
    messages: [...MESSAGES.map((message) => ({ ...message, server: 'vllm' as const })), ...UVICORN_MESSAGES],
    readAccess,
  }),
  hasStatsLines: true,
  relays: null,
  python: {
    package: 'vllm',
    frame:
      /[\\/]vllm[\\/](?:v1|engine|worker|executor|core|model_executor|entrypoints[\\/](?:openai|serve|launcher|cli[\\/]serve))/,
    refusalHeader: /serving|vllm/,
    introductions: {
      fatal: [
        'EngineCore encountered a fatal error',
        'EngineCore hit an exception',
        'WorkerProc hit an exception',
        'WorkerProc failed.',
        'AsyncLLM output_handler failed',
        'Engine background task failed',
        'Exception in worker VllmWorkerProcess',
      ],
      startup: ['EngineCore failed to start', 'WorkerProc failed to start'],
      refusal: ['Error in preprocessing prompt inputs', 'Error in applying chat template'],
      request: ['Error in chat completion stream generator', 'Error in completion stream generator'],
    },
  },
};
