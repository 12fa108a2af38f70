import { seededRandom } from '../../src/random/random.js';
import type { RequestRecord } from '../../src/record/request.js';
import type { Run } from '../../src/record/run.js';

export interface Batching {
  count: number;
  /** Requests a second, or else `concurrency` at a time. */
  rate?: number;
  concurrency?: number;
  slots?: number;
  stepTokens?: number;
  input?: (index: number) => number;
  output?: (index: number) => number;
  stepMs?: number;
  sequenceMs?: number;
  promptTokenMs?: number;
  contextTokenMs?: number;
  /** What every step's cost is multiplied by, once so many requests have ended. */
  slowdown?: (ended: number) => number;
  /** Each step is off by up to this share. */
  noise?: number;
  seed?: number;
}

/** A run on a plain continuous-batching engine with no clock, and how long each request really queued. */
export function batchingRun(options: Batching): { run: Run; queuedMs: number[] } {
  const { count, rate, concurrency = Infinity, slots = Infinity, stepTokens = 2048, noise = 0.1, seed = 0 } = options;
  const { input = () => 200, output = () => 60, slowdown = () => 1 } = options;
  const { stepMs = 20, sequenceMs = 0.1, promptTokenMs = 0.1, contextTokenMs = 0 } = options;
  const random = seededRandom(seed, 'batching');
  let dueMs = 0;
  const all = Array.from({ length: count }, (_, index) => {
    if (rate) dueMs -= (Math.log(1 - random()) * 1000) / rate;
    const [tokens, outputTokens] = [Math.ceil(input(index)), Math.ceil(output(index))];
    return { index, startMs: dueMs, tokens, left: tokens, outputTokens, timesMs: [] as number[], queuedMs: -1 };
  });
  let held: typeof all = [];
  let [nowMs, sent] = [0, 0];
  while (sent < count || held.length > 0) {
    if (held.length === 0) nowMs = Math.max(nowMs, all[sent].startMs);
    for (; sent < count && all[sent].startMs <= nowMs && held.length < concurrency; sent++) {
      if (!rate) all[sent].startMs = nowMs;
      held.push(all[sent]);
    }
    let [budget, costMs] = [stepTokens, stepMs];
    const batch = held.slice(0, slots).filter((one) => {
      const chunk = Math.min(one.left, budget);
      if (one.left > 0 && chunk === 0) return false;
      if (one.queuedMs < 0) one.queuedMs = nowMs - one.startMs;
      budget -= chunk;
      one.left -= chunk;
      costMs += sequenceMs + promptTokenMs * chunk + contextTokenMs * (one.tokens - one.left + one.timesMs.length);
      return one.left === 0;
    });
    nowMs += costMs * slowdown(sent - held.length) * (1 + noise * (2 * random() - 1));
    for (const one of batch) one.timesMs.push(nowMs);
    held = held.filter((one) => one.timesMs.length < one.outputTokens);
  }
  const requests = all.map(
    ({ index, startMs, tokens, outputTokens, timesMs }): RequestRecord => ({
      ...{ id: `r${index}`, phase: 'measured', index, startMs, firstTokenMs: timesMs[0], endMs: timesMs.at(-1) },
      gapsMs: Float32Array.from(timesMs.slice(1), (atMs, i) => atMs - timesMs[i]),
      ...{ status: 200, finishReason: 'length', maxTokens: outputTokens },
      usage: { promptTokens: tokens, completionTokens: outputTokens },
    }),
  );
  const load = { requestRate: rate ?? null, maxConcurrency: Number.isFinite(concurrency) ? concurrency : null };
  const run = { setup: { planned: count, ignoreEos: true, ...load }, server: {}, requests };
  return { run, queuedMs: all.map(({ queuedMs }) => queuedMs) };
}
