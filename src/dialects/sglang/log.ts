import type { ServerSample } from '../../record/sample.js';
import { decimal, type Log, type LogFormat, learn, type Message, numberIn, says } from '../log.js';
import { readArgs } from '../logged-args.js';
import { readAccess, UVICORN_MESSAGES } from '../uvicorn.js';

/** Before SGLang 1.0, `--attn-dp-size N` was `--dp-size N --enable-dp-attention`. */
function attentionRanksOf({ flags }: Log): number {
  const older = flags['enable-dp-attention'] === 'true' ? decimal(flags['dp-size']) : 1;
  return Math.max(1, older, decimal(flags['attn-dp-size']));
}

/** The number after a label. The fields' order differs between versions, and a search for each is quick. */
function field(text: string, label: string): number | undefined {
  const at = text.indexOf(label);
  return at < 0 || at + label.length === text.length ? undefined : decimal(text, at + label.length);
}

function readBatch(log: Log, text: string): boolean {
  const running = field(text, '#running-req: ');
  if (running === undefined) return false;
  const prefill = text[0] === 'P';
  const usage = field(text, 'usage: ');
  // Hybrid models have a second pool, and the fuller one is the limit.
  const second = text.includes('#token') ? 0 : (field(text, 'swa token usage: ') ?? field(text, 'mamba usage: ') ?? 0);
  const values: ServerSample = {
    atMs: 0,
    // A prefill line counts the requests that it admits apart from those already running.
    running: running + (prefill ? (field(text, '#new-seq: ') ?? 0) : 0),
    waiting: field(text, '#queue-req: '),
    kvUsage: usage === undefined ? undefined : Math.min(1, Math.max(usage, second)),
  };
  const rate = prefill ? undefined : field(text, '(token/s): ');
  if (rate !== undefined) values.rates = { generationTokensPerSecond: rate };
  log.sample(values, String(field(log.header, ' DP') ?? 0), 1000);
  return true;
}

const MESSAGES: Message[] = [
  { heads: ['Decode batch', 'Prefill batch'], read: readBatch },
  {
    heads: ['server_args=ServerArgs(', "server_args={'"],
    read(log, text) {
      log.enter('starting');
      readArgs(log, text);
    },
  },
  {
    heads: ['max_total_num_tokens='],
    // The line gives one rank's slots, and --max-running-requests counts those of all.
    read: (log, text) =>
      learn(log, {
        kvCacheTokens: numberIn(text, /max_total_num_tokens=(\d+)/),
        maxNumSeqs: (numberIn(text, /max_running_requests=(\d+)/) ?? 0) * attentionRanksOf(log),
        maxModelLen: numberIn(text, /context_len=(\d+)/),
      }),
  },
  { heads: ['The server is fired up'], read: (log) => log.enter('ready') },
  {
    heads: ['KV cache pool is full. Retract', 'Decode out of memory happened', 'decode out of memory happened'],
    read: (log, text) => log.emit({ kind: 'preempted', count: numberIn(text, /#retracted_reqs: (\d+)/) || 1 }) || true,
  },
  {
    heads: ['Receive: obj=', 'Finish: obj='],
    quotes: true,
    read(log, text) {
      const event = { requestId: /rid='([^']{1,200})'/.exec(text)?.[1] };
      if (text.startsWith('R')) log.emit({ kind: 'received', ...event });
      else {
        const meta = text.slice(text.lastIndexOf("'meta_info'"));
        const promptTokens = numberIn(meta, /'prompt_tokens': (\d+)/);
        const outputTokens = numberIn(meta, /'completion_tokens': (\d+)/);
        log.emit({ kind: 'finished', ...event, promptTokens, outputTokens });
      }
    },
  },
  {
    heads: ['Abort queued request', 'Abort running request', 'Request is disconnected from the client side'],
    read: (log, text) => log.emit({ kind: 'aborted', requestId: /rid='?([\w-]{1,200})/.exec(text)?.[1] }) || true,
  },
  {
    heads: ['Watchdog timeout', 'Scheduler watchdog timeout', "Health check failed. Server couldn't"],
    read: says('stalled'),
  },
  {
    heads: ['Received sigquit from a child', 'SIGQUIT received', 'Child process unexpectedly failed'],
    read: says('engine-dead'),
  },
  { heads: ['Request length is longer than the KV cache pool'], read: says('truncated') },
  { heads: ['The input (', 'Requested token count ('], read: says('truncated', /Truncating/) },
  { heads: ['The request queue is full'], read: says('rejected') },
];

export const SGLANG_LOG: LogFormat = {
  open: () => ({
    messages: [...MESSAGES.map((message) => ({ ...message, server: 'sglang' as const })), ...UVICORN_MESSAGES],
    readAccess,
  }),
  hasStatsLines: true,
  relays: null,
  python: {
    package: 'sglang',
    frame: /[\\/]sglang[\\/]srt[\\/](?:managers|model_executor|entrypoints|layers|mem_cache)/,
    refusalHeader: null,
    introductions: {
      fatal: [
        'Scheduler hit an exception',
        'TpModelWorkerClient hit an exception',
        'DetokenizerManager hit an exception',
        'TokenizerManager hit an exception',
        'DataParallelController hit an exception',
      ],
      startup: [],
      refusal: [],
      request: [],
    },
  },
};
