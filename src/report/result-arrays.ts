// The per-request arrays of vLLM's result file. Each value is JSON text, and times are in seconds.
import { e2elMsOf, ttftMsOf } from '../analysis/latency.js';
import { inputTokensOf, outcomeOf, outputTokensOf } from '../record/outcome.js';
import { microsOf } from '../record/precision.js';
import type { RequestRecord } from '../record/request.js';
import type { Run } from '../record/run.js';
import { plannedIndexes } from '../record/share.js';
import { pythonFloat, pythonString } from './python.js';

const seconds = (ms: number | undefined) => pythonFloat(microsOf(ms ?? 0) / 1e6);

/** Scripts tell failures by a non-empty entry, so only a success gives an empty one. */
function errorOf(request: RequestRecord): string {
  const outcome = outcomeOf(request);
  if (outcome === 'succeeded') return '';
  if (outcome === 'unfinished' && (request.turn ?? 1) > 1 && request.startMs === undefined)
    return 'Unfinished: its conversation ended first';
  if (outcome === 'unfinished') return 'Unfinished: the run was stopped first';
  const { status, errorBody, transportError, finishReason } = request;
  const words = errorBody || transportError?.message;
  if (status !== undefined && status !== 200) return words ? `HTTP ${status}: ${words}` : `HTTP ${status}`;
  if (words) return words;
  if (finishReason !== undefined && request.firstTokenMs !== undefined) return `Finish reason: ${finishReason}`;
  return request.firstTokenMs === undefined ? 'The response had no token' : 'The stream ended before the answer did';
}

const ARRAYS: Record<string, (request: RequestRecord) => string> = {
  input_lens: (request) => String(inputTokensOf(request) ?? 0),
  output_lens: (request) => String(outcomeOf(request) === 'succeeded' ? outputTokensOf(request) : 0),
  ttfts: (request) => seconds(ttftMsOf(request)),
  itls: ({ gapsMs }) => `[${Array.from(gapsMs ?? [], seconds).join(', ')}]`,
  // vLLM leaves the latency of a refused request at 0, and scripts filter on that.
  latencies: (request) => seconds(outcomeOf(request) === 'succeeded' ? e2elMsOf(request) : 0),
  start_times: ({ startMs }) => seconds(startMs),
  queue_times: ({ startMs, dueMs }) =>
    seconds(startMs === undefined || dueMs === undefined ? 0 : Math.max(0, startMs - dueMs)),
  generated_texts: ({ text }) => pythonString(text ?? ''),
  errors: (request) => pythonString(errorOf(request)),
};

const ALWAYS_SAVED = new Set(['latencies', 'queue_times']);

/** One request for each place in the plan, so that every array has `num_prompts` entries even after a Ctrl-C. */
export function inPlanOrder(run: Run): RequestRecord[] {
  const requests = run.requests.filter((request) => request.phase === 'measured');
  const isWhole = requests.length >= (run.setup.planned ?? 0);
  const recorded = new Set(isWhole ? [] : requests.map((request) => request.index));
  for (const index of plannedIndexes(run.setup)) {
    if (requests.length >= (run.setup.planned ?? 0)) break;
    if (!recorded.has(index)) requests.push({ id: '', phase: 'measured', index });
  }
  return requests.sort((a, b) => a.index - b.index);
}

function* listed(requests: RequestRecord[], show: (request: RequestRecord) => string): Generator<string> {
  yield '[';
  for (const [i, request] of requests.entries()) yield i === 0 ? show(request) : `, ${show(request)}`;
  yield ']';
}

export function resultArrays(requests: RequestRecord[], detailed: boolean): [string, Iterable<string>][] {
  return Object.entries(ARRAYS)
    .filter(([key]) => detailed || ALWAYS_SAVED.has(key))
    .map(([key, show]) => [key, listed(requests, show)]);
}

export function poolingArrays(requests: RequestRecord[], detailed: boolean): [string, Iterable<string>][] {
  return resultArrays(requests, detailed).filter(
    ([key]) => ALWAYS_SAVED.has(key) || key === 'input_lens' || key === 'errors',
  );
}

/** The server's own timings, when it gave any. Its TTFT leaves out the queue, so it is our `prefillMs`. */
export function serverArrays(requests: RequestRecord[]): [string, Iterable<string>][] {
  if (!requests.some(({ serverTimings }) => (serverTimings?.queueMs ?? serverTimings?.prefillMs) !== undefined))
    return [];
  const secondsOrNull = (ms: number | undefined) => (ms === undefined ? 'null' : seconds(ms));
  return [
    ['server_queue_times', listed(requests, ({ serverTimings }) => secondsOrNull(serverTimings?.queueMs))],
    ['server_ttfts', listed(requests, ({ serverTimings }) => secondsOrNull(serverTimings?.prefillMs))],
  ];
}
