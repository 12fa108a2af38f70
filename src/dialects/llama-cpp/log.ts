// llama.cpp's server. It logs what each slot does, but nothing of the requests that wait for one.
import type { ServerEvent } from '../../record/event.js';
import { type Log, type LogFormat, learn, type Message, numberIn, own, says } from '../log.js';

interface Slots {
  /** The request that each is working on. */
  busy: Map<string, ServerEvent>;
  /** The one whose timings are being printed. */
  timed?: ServerEvent | undefined;
}

const SLOT = /^slot +[\w()]{1,20}: id +(\d{1,4}) \| task (-?\d{1,12}) \| ?(.*)/;

function readSlot(log: Log, slots: Slots, line: string): boolean {
  const [, slot, task, text = ''] = SLOT.exec(line) ?? [];
  if (slot === undefined) return false;
  const requestId = `task-${task}`;
  let request = slots.busy.get(slot);
  if (task !== '-1' && request?.requestId !== requestId && !text.startsWith('stop processing') && isWork(text)) {
    request = { kind: 'finished', requestId };
    slots.busy.set(slot, request);
    log.emit({ kind: 'received', requestId });
    sampleSlots(log, slots);
  }
  if (line.includes('print_timing')) {
    slots.timed = request;
    readTiming(slots, text.trimStart());
  } else if (text.startsWith('new slot') || text.startsWith('new prompt')) {
    learn(log, { maxModelLen: numberIn(text, /n_ctx(?:_slot)? = (\d+)/) });
    if (request) request.promptTokens = numberIn(text, /(?:n_prompt_tokens|task\.n_tokens) = (\d+)/);
  } else if (text.startsWith('input truncated') || text.startsWith('slot context shift')) {
    log.emit({ kind: 'truncated', requestId, text });
  } else if (text.startsWith('stop processing')) {
    if (text.includes('truncated = 1')) log.emit({ kind: 'truncated', requestId, text });
    // One that was refused or cancelled has had its event.
    if (request?.kind !== 'aborted') log.emit({ ...request, kind: 'finished', requestId });
    slots.busy.delete(slot);
    sampleSlots(log, slots);
  }
  return true;
}

/** Other slot lines may name the task that a slot ran last. */
function isWork(text: string): boolean {
  return text.startsWith('processing task') || text.startsWith('new prompt');
}

function sampleSlots(log: Log, slots: Slots): void {
  if (log.stamped) log.sample({ atMs: 0, running: slots.busy.size }, '', 0);
}

function readTiming(slots: Slots, text: string): boolean {
  const tokens = numberIn(text, /^(?:prompt )?eval time = +[\d.]+ ms \/ +(\d+) /);
  if (slots.timed && text.startsWith('eval')) slots.timed.outputTokens = tokens;
  return tokens !== undefined;
}

/** Marks a task as ended badly, and says whether it still held a slot. */
function cutShort(slots: Slots, requestId: string): boolean {
  const request = [...slots.busy.values()].find((each) => each.requestId === requestId && each.kind !== 'aborted');
  if (request) request.kind = 'aborted';
  return request !== undefined;
}

const REFUSAL =
  /exceeds? the (?:available )?context|too large to process|larger than the max context|json\.exception|"code":4/;

function readServer(log: Log, slots: Slots, line: string): boolean {
  const text = /^(?:srv +[\w()]{1,40}|main): +(.*)/.exec(line)?.[1];
  if (text === undefined) return false;
  const response = /^(?:done )?request: POST \S*\/(?:completions?|responses|messages|infill) \S+ (\d{3})/.exec(text);
  const error = /^(?:task (?:id = )?(\d+)(?:,| \|) error|got exception)(?::| =) (.*)/.exec(text);
  if (response) log.emit({ kind: 'response', status: Number(response[1]) });
  else if (error) {
    const [, task, words = ''] = error;
    const event: ServerEvent = { kind: REFUSAL.test(words) ? 'rejected' : 'exception' };
    event.text = /"message":"((?:[^"\\]|\\.){1,600})/.exec(words)?.[1] ?? words;
    if (task) {
      event.requestId = `task-${task}`;
      cutShort(slots, event.requestId);
    }
    log.emit(event);
  } else if (text.startsWith('cancel task')) {
    const requestId = `task-${numberIn(text, /id_task = (\d+)/)}`;
    if (cutShort(slots, requestId)) log.emit({ kind: 'aborted', requestId });
  } else if (text.startsWith('loading model')) {
    log.enter('starting');
    slots.busy.clear();
    const model = /'([^']+)'/.exec(text)?.[1];
    if (model) learn(log, { models: [own(model)] });
  } else if (/^(?:initializing|server is listening|listening on)/.test(text)) {
    learn(log, {
      maxNumSeqs: numberIn(text, /n_slots = (\d+)/),
      maxModelLen: numberIn(text, /n_ctx_slot = (\d+)/),
    });
    if (!text.startsWith('init')) log.enter('ready');
  } else if (text.includes('cleaning up before exit')) log.enter('shutdown', text);
  else if (/^(?:exiting due to|failed to load model|couldn't bind)/.test(text))
    log.emit({ kind: 'startup-failed', text });
  else if (text.startsWith('failed to find free space in the KV cache')) fullCache(log, slots);
  else return line.startsWith('srv');
  return true;
}

function fullCache(log: Log, slots: Slots): void {
  if (log.stamped) log.sample({ atMs: 0, running: slots.busy.size, kvUsage: 1 }, '', 0);
}

const messagesOf = (slots: Slots): Message[] => [
  { heads: ['slot '], server: 'llama.cpp', quotes: true, read: (log, text) => readSlot(log, slots, text) },
  { heads: ['srv ', 'main: '], server: 'llama.cpp', quotes: true, read: (log, text) => readServer(log, slots, text) },
  { heads: ['eval time ='], read: (_, text) => readTiming(slots, text) },
  {
    heads: ['build: ', 'build_info: ', 'common_params_print_info: build'],
    read(log, text) {
      const build = /^\S+ (?:build |b)?(\d{1,6})(?: \(|-)\w/.exec(text)?.[1];
      if (build) learn(log, { version: `b${build}` });
      return build !== undefined;
    },
  },
  {
    heads: ['llama_context: n_ctx ', 'llama_new_context_with_model: n_ctx '],
    read: (log, text) => learn(log, { kvCacheTokens: numberIn(text, /= (\d+)/) }),
  },
  { heads: ['CUDA error: ', 'ROCm error: ', 'terminate called ', 'what(): '], read: says('exception') },
  { heads: ['ggml_backend_cuda_buffer_type_alloc_buffer'], read: says('exception', /out of memory/) },
];

export const LLAMA_CPP_LOG: LogFormat = {
  open: () => ({ messages: messagesOf({ busy: new Map() }), readAccess: null }),
  hasStatsLines: false,
  relays: null,
  python: null,
};
