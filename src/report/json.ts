// The report that `--json` prints. Its keys are a contract: add to them, and never rename one.

import type { Analysis } from '../analysis/analyse.js';
import { seriesSpreadOf } from '../analysis/compare/measures.js';
import type { KnownCounts } from '../analysis/counts.js';
import { type Action, type Confidence, type Figure, type Kind, spanOf } from '../analysis/finding.js';
import { e2elMsOf, ttftMsOf } from '../analysis/latency.js';
import { PARTS } from '../analysis/ledger/entry.js';
import type { Metrics } from '../analysis/metrics.js';
import { recheckOf } from '../analysis/recheck.js';
import type { SlowRequest } from '../analysis/slow/slow-request.js';
import { sweepOf } from '../analysis/sweep/sweep.js';
import type { Verdict } from '../analysis/trust.js';
import { jsonPieces, lazyList } from '../json/pieces.js';
import { hasStartTimes } from '../record/holds.js';
import { inputTokensOf, type Outcome, outcomeOf, outputTokensOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { Run } from '../record/run.js';
import { type ConversationsReport, conversationsReport } from './conversations.js';
import { slowFinderOf } from './slow-finder.js';
import { type CapacityReport, capacityReportOf } from './sweep-json.js';
import { errorOf } from './words/failure/frame.js';
import { type WordedFinding, worded } from './words/worded.js';

export interface FindingReport {
  cause: string;
  kind: Kind;
  confidence: Confidence;
  summary: string;
  evidence: string[];
  ruled_out: string[];
  fix: string;
  requests: string[];
  from_ms: number | null;
  to_ms: number | null;
  facts: Record<string, unknown>;
  actions: { on: Action['on']; setting: string; value: number | string | boolean | null; predicted: Metrics | null }[];
}

export interface RequestReport {
  id: string;
  line: number | null;
  /** Only in a multi-turn run. */
  conversation?: number;
  turn?: number;
  outcome: Outcome;
  slow: boolean;
  cause: string | null;
  status: number | null;
  error: string | null;
  finish_reason: string | null;
  input_tokens: number | null;
  output_tokens: number | null;
  /** Only with `--lora-modules`. */
  adapter?: string;
  ttft_ms: number | null;
  e2el_ms: number | null;
  recheck: 'fails-alone' | 'slow-alone' | 'passes-alone' | null;
  excess_ms: Record<string, number> | null;
  delayed_by: string[];
}

export interface TrustReport {
  verdict: Verdict;
  causes: string[];
  reasons: string[];
  reads: 'low' | 'high' | null;
}

export interface RunReport {
  server: { kind: string | null; version: string | null; simulated: boolean; max_model_len: number | null };
  workload: {
    dataset: string | null;
    token_source: string | null;
    dropped_rows: number | null;
    repeated_rows: number | null;
    skipped_prompts: number;
    truncated_prompts: number;
  };
  counts: KnownCounts;
  metrics: Metrics;
  intervals: Record<string, [low: number, high: number] | null>;
  from_due: Metrics | null;
  steady_state: {
    duration: number;
    request_throughput: number;
    output_throughput: number;
    output_throughput_interval: [low: number, high: number];
  } | null;
  conversations: ConversationsReport;
  trust: Record<Figure, TrustReport>;
  findings: FindingReport[];
  notes: { id: string; text: string }[];
  requests: RequestReport[];
}

export interface Report {
  format: 1;
  runs: RunReport[];
  /** Only for a sweep. */
  capacity?: CapacityReport;
  /** Only for the repeats of `--num-runs`. */
  spread?: Record<string, Record<'num_runs' | 'mean' | 'std' | 'min' | 'max', number>>;
}

/** Makes a list that has an item for each of some requests. */
type Lister = <Item>(requests: readonly RequestRecord[], itemOf: (request: RequestRecord) => Item) => Item[];

/** Keys in snake_case, and `null` for a number that the evidence does not give. */
function factsReport(value: unknown): unknown {
  if (typeof value === 'number') return Number.isFinite(value) ? value : null;
  if (typeof value !== 'object' || value === null) return value ?? null;
  if (Array.isArray(value)) return value.map(factsReport);
  const snake = (key: string): string => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return Object.fromEntries(Object.entries(value).map(([key, one]) => [snake(key), factsReport(one)]));
}

function findingReport(finding: WordedFinding, run: Run, list: Lister): FindingReport {
  const { cause, kind, confidence, summary, evidence, ruledOut = [], fix, requests, actions = [] } = finding;
  // Requests with no start time are laid out by a guess.
  const span = hasStartTimes(run) || requests.length === 0 ? spanOf(finding) : undefined;
  return {
    cause,
    kind,
    confidence,
    summary,
    evidence,
    ruled_out: ruledOut,
    fix,
    requests: list(requests, ({ id }) => id),
    from_ms: toMicrosecond(span?.fromMs),
    to_ms: toMicrosecond(span?.toMs),
    facts: factsReport(finding.facts) as FindingReport['facts'],
    actions: actions.map(({ on, setting, value = null }) => ({ on, setting, value, predicted: null })),
  };
}

function toMicrosecond(ms: number | undefined): number | null {
  return ms === undefined ? null : Math.round(ms * 1000) / 1000;
}

function excessReport({ excessMs }: SlowRequest): Record<string, number> {
  return Object.fromEntries(PARTS.map((part) => [part, toMicrosecond(excessMs[part]) || 0]));
}

export function requestReporter(analysis: Analysis): (request: RequestRecord) => RequestReport {
  const { failures, findings } = analysis;
  const slowOf = slowFinderOf(analysis.slow);
  const causes = new Map<RequestRecord, string>();
  for (const { kind, cause, requests } of findings) {
    if (kind === 'failure') for (const request of requests) causes.set(request, cause);
  }
  const failed = new Map(failures.map((failure) => [failure.request, failure]));
  return (request) => {
    const outcome = outcomeOf(request);
    const neverSent = outcome === 'unfinished' && request.startMs === undefined;
    const failure = failed.get(request);
    const late = slowOf(request);
    return {
      id: request.id,
      line: request.line ?? null,
      ...(request.turn !== undefined && { conversation: request.conversation, turn: request.turn }),
      outcome,
      slow: late !== undefined,
      // The cause of a failure outranks that of its slowness.
      cause: causes.get(request) ?? late?.cause ?? null,
      status: request.status ?? null,
      error: failure ? errorOf(failure) : null,
      finish_reason: request.finishReason ?? null,
      input_tokens: inputTokensOf(request) ?? null,
      output_tokens: neverSent ? null : outputTokensOf(request),
      ...(request.adapter !== undefined && { adapter: request.adapter }),
      ttft_ms: toMicrosecond(ttftMsOf(request)),
      e2el_ms: toMicrosecond(outcome === 'succeeded' ? e2elMsOf(request) : failure?.tookMs),
      recheck: recheckOf(analysis, request) ?? null,
      excess_ms: late ? excessReport(late) : null,
      delayed_by: late?.delayedBy.map(({ id }) => id) ?? [],
    };
  };
}

function runReport(analysis: Analysis, list: Lister): RunReport {
  const { server, setup } = analysis.run;
  const { workload = {} } = setup;
  const { intervals, fromDue, steadyState } = analysis.estimates;
  const overflowed = (action: string): number =>
    workload.overflow?.action === action ? workload.overflow.prompts.length : 0;
  const said = worded(analysis);
  const trust = Object.entries(said.trust).map(([figure, { verdict, causes, reasons, reads = null }]) => [
    figure,
    { verdict, causes, reasons, reads },
  ]);
  return {
    server: {
      kind: server.kind ?? null,
      version: server.version ?? null,
      simulated: server.simulated ?? false,
      max_model_len: server.maxModelLen ?? null,
    },
    workload: {
      dataset: workload.dataset ?? null,
      token_source: workload.tokenSource ?? null,
      dropped_rows: workload.droppedRows ?? null,
      repeated_rows: workload.repeatedRows ?? null,
      skipped_prompts: overflowed('skip'),
      truncated_prompts: overflowed('truncate'),
    },
    counts: analysis.known,
    metrics: analysis.metrics,
    intervals,
    from_due: fromDue ?? null,
    steady_state: steadyState
      ? {
          duration: steadyState.seconds,
          request_throughput: steadyState.requestsPerSecond,
          output_throughput: steadyState.tokensPerSecond,
          output_throughput_interval: steadyState.tokensInterval,
        }
      : null,
    conversations: conversationsReport(analysis),
    trust: Object.fromEntries(trust),
    findings: said.findings.map((finding) => findingReport(finding, analysis.run, list)),
    notes: said.notes.map(({ id, text }) => ({ id, text })),
    requests: list(analysis.measured, requestReporter(analysis)),
  };
}

function listedReportOf(analyses: Analysis[], list: Lister): Report {
  const spread = seriesSpreadOf(analyses).map(({ key, runs, mean, std, min, max }) => [
    key,
    { num_runs: runs, mean, std, min, max },
  ]);
  const sweep = sweepOf(analyses);
  return {
    format: 1,
    runs: analyses.map((analysis) => runReport(analysis, list)),
    ...(sweep && { capacity: capacityReportOf(sweep) }),
    ...(spread.length > 0 && { spread: Object.fromEntries(spread) }),
  };
}

export function reportOf(analyses: Analysis[]): Report {
  return listedReportOf(analyses, (requests, itemOf) => requests.map(itemOf));
}

/** The text of `reportOf`, in pieces, with no more than a few requests in memory at once. */
export function reportPieces(analyses: Analysis[]): Iterable<string> {
  // The lists are not arrays, and nothing but the writer reads them.
  return jsonPieces(listedReportOf(analyses, lazyList as unknown as Lister));
}
