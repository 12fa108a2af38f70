// What a benchmark's totals alone suggest about the whole run. Other causes leave the same totals, so each is `possible`.

import type { Claim } from '../../bridge.js';
import type { Evidence } from '../../evidence.js';
import { duration, percent, whole } from '../../phrases.js';

type Case = Omit<Claim, 'requests' | 'fix'>;

const LONG_TTFT_MS = 2000;
/** Prompt tokens that even a slow GPU prefills in the time of one decode step. */
const PREFILL_PER_STEP = 20;

/** By Little's law, throughput times a mean time is the mean number of requests that are spending it. */
export function queueInSummary({ metrics, run, counts }: Evidence): Case | undefined {
  const { request_throughput: served, mean_ttft_ms: meanMs, median_ttft_ms: medianMs = meanMs } = metrics;
  const { requestRate, maxConcurrency } = run.setup;
  // A burst makes its own queue.
  const isBurst = requestRate === null && (maxConcurrency ?? Infinity) >= counts.planned;
  if (!run.reported || isBurst || !served || !meanMs || !medianMs || medianMs < LONG_TTFT_MS) return undefined;
  const waiting = (served * meanMs) / 1000;
  const inputTokens = (metrics.total_input_tokens ?? 0) / Math.max(1, counts.succeeded);
  const stepMs = metrics.median_tpot_ms ?? metrics.mean_tpot_ms ?? 0;
  if (waiting < 3 || medianMs < (inputTokens / PREFILL_PER_STEP) * Math.min(stepMs, 50)) return undefined;
  return {
    summary: `The median request waited ${duration(medianMs)} for its first token: more load than the server can take`,
    confidence: 'possible',
    evidence: [
      `${served.toFixed(2)} requests a second x ${duration(meanMs)} of mean TTFT = ${whole(waiting)} requests without a token at any moment.`,
      "A summary cannot say whether slots, the KV cache or compute ran out: the server's /metrics or log would.",
    ],
  };
}

/** Most gaps are one decode step, and a few are as long as a prefill. */
export function prefillInSummary({ metrics, run, counts }: Evidence): Case | undefined {
  const { median_itl_ms: medianMs, mean_itl_ms: meanMs } = metrics;
  const tailMs = metrics.p99_itl_ms ?? metrics.p95_itl_ms;
  const inputTokens = (metrics.total_input_tokens ?? 0) / Math.max(1, counts.succeeded);
  if (!run.reported || run.setup.maxConcurrency === 1 || !medianMs || !meanMs || !tailMs) return undefined;
  // A median near 0 is tokens that arrive in bursts.
  if (medianMs < 1 || tailMs < Math.max(8 * medianMs, 200) || meanMs < 1.3 * medianMs || inputTokens < 200)
    return undefined;
  return {
    summary: `The longest gaps between tokens are ${whole(tailMs / medianMs)} times the median: streams held up by others' prompts`,
    confidence: 'possible',
    evidence: [
      `ITL has a median of ${duration(medianMs)}, a mean of ${duration(meanMs)} and a tail of ${duration(tailMs)}, so pauses took about ${percent(1 - medianMs / meanMs)} of the decoding time.`,
      `Prompts average ${whole(inputTokens)} tokens. Preemption pauses streams too: the preemption counter in /metrics would tell.`,
    ],
  };
}
