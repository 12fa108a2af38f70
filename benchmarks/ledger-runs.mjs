// Rebuilds the A40 runs of IsseiHasegawa/vLLM-experiment as a client would have recorded them.
//
// The benchmark was run without --save-detailed, so its files hold only the load flags and each run's summary. All that
// a request has here comes from the server's logs, on these assumptions:
// - It starts when the API server stamped its arrival. `unseenMs` is what that leaves out of the real client's mean TTFT.
// - It ends `e2e_s` later, and its first token came `decode_s` before that.
// - It got one token from each step that ended in between. With no log of steps its gaps are even, which hides every pause.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { mean } from '../dist/analysis/statistics.js';

/** Steps are a request's own when they span its decode time this closely. */
const STEP_SLACK_MS = 5;

function readLogs(session, kind) {
  const dir = join(session, 'phase_logs');
  const names = existsSync(dir) ? readdirSync(dir).filter((name) => name.startsWith(kind)) : [];
  return names
    .flatMap((name) =>
      gunzipSync(readFileSync(join(dir, name)))
        .toString()
        .trimEnd()
        .split('\n'),
    )
    .map((line) => JSON.parse(line))
    .filter((row) => row.record !== 'meta');
}

function countUpTo(sorted, value) {
  let [low, high] = [0, sorted.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (sorted[middle] <= value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** An answer is stamped a little after its last step, and a busy API server may stamp it some steps later. */
function stepGapsOf(row, stepEndsS) {
  const latest = countUpTo(stepEndsS, row.arrival_ts + row.e2e_s);
  const earliest = countUpTo(stepEndsS, row.arrival_ts + row.queued_s + row.inference_s - STEP_SLACK_MS / 1000);
  for (let end = latest; end >= Math.max(earliest, row.n_gen); end--) {
    const endsS = stepEndsS.subarray(end - row.n_gen, end);
    if (1000 * Math.abs(endsS.at(-1) - endsS[0] - row.decode_s) > STEP_SLACK_MS) continue;
    return Float32Array.from(endsS.subarray(1), (endS, at) => 1000 * (endS - endsS[at]));
  }
  return undefined;
}

const evenGapsOf = (row) => new Float32Array(row.n_gen - 1).fill((1000 * row.decode_s) / (row.n_gen - 1));

function rebuild(name, prefix, dataset, result, rows, stepEndsS) {
  const epochS = Math.min(...rows.map((row) => row.arrival_ts));
  const stepGaps = rows.map((row) => stepGapsOf(row, stepEndsS));
  const requestRate = result.request_rate === 'inf' ? null : result.request_rate;
  const truth = {};
  const requests = rows.map((row, at) => {
    const index = Number.parseInt(row.req_id.slice(`cmpl-${prefix}`.length), 10);
    const id = prefix + index;
    const startMs = 1000 * (row.arrival_ts - epochS);
    const endMs = startMs + 1000 * row.e2e_s;
    const [queueMs, prefillMs, decodeMs] = [row.queued_s, row.prefill_s, row.decode_s].map((s) => 1000 * s);
    // In none of the three: tokenizing, the wait for the running step to end, and the answer's way back.
    truth[id] = { queueMs, prefillMs, decodeMs, intakeMs: 1000 * row.e2e_s - queueMs - prefillMs - decodeMs };
    return {
      id,
      phase: 'measured',
      index,
      promptTokens: row.n_prompt,
      maxTokens: row.n_gen,
      dueMs: requestRate === null ? 0 : startMs,
      startMs,
      firstTokenMs: endMs - decodeMs,
      gapsMs: stepGaps[at] ?? evenGapsOf(row),
      endMs,
      status: 200,
      finishReason: row.finish,
      done: true,
      usage: { promptTokens: row.n_prompt, completionTokens: row.n_gen },
    };
  });
  requests.sort((a, b) => a.endMs - b.endMs);
  const setup = {
    epochMs: Math.round(1000 * epochS),
    backend: result.backend,
    model: result.model_id,
    planned: rows.length,
    requestIdPrefix: prefix,
    requestRate,
    burstiness: result.burstiness,
    maxConcurrency: result.max_concurrency,
    ignoreEos: true,
    workload: { dataset },
  };
  const entries = [
    { type: 'run', setup, server: { kind: 'vllm' } },
    ...requests.map((request) => ({ type: 'request', request })),
    { type: 'end', end: { startMs: 0, endMs: requests.at(-1).endMs } },
  ];
  const unseenMs = result.mean_ttft_ms - mean(requests.map(({ startMs, firstTokenMs }) => firstTokenMs - startMs));
  return { name, entries, truth, unseenMs, unplaced: stepGaps.filter((gaps) => !gaps).length };
}

/** Each run whose requests the server logged in full: its entries, and the server's times by request id. */
export function* rebuiltRuns(folder, warn) {
  const raw = join(folder, 'results', 'raw');
  for (const sessionName of readdirSync(raw).filter((name) => existsSync(join(raw, name, 'bench')))) {
    const session = join(raw, sessionName);
    const logged = readLogs(session, 'requests-');
    const stepEndsS = Float64Array.from(readLogs(session, 'steps-'), (step) => step.ts).sort();
    for (const file of readdirSync(session)) {
      const run = /^bench_(.+)\.log$/.exec(file)?.[1];
      if (!run) continue;
      const name = `${sessionName}-${run}`;
      const flags = readFileSync(join(session, file), 'utf8');
      const [prefix, dataset] = [/request_id_prefix='([^']+)'/, /dataset_name='([^']+)'/].map(
        (flag) => flag.exec(flags)[1],
      );
      const result = JSON.parse(readFileSync(join(session, 'bench', `${run}.json`), 'utf8'));
      const rows = logged.filter((row) => row.req_id.startsWith(`cmpl-${prefix}`));
      if (rows.length !== result.completed) {
        warn(`Left out ${name}: the server logged ${rows.length} of its ${result.completed} requests.`);
        continue;
      }
      const { unplaced, ...rebuilt } = rebuild(name, prefix, dataset, result, rows, stepEndsS);
      const hasSteps = unplaced < rows.length / 2;
      if (hasSteps && unplaced > 0) warn(`${name}: ${unplaced} requests fit no steps, and have even gaps.`);
      yield { ...rebuilt, hasSteps };
    }
  }
}
