// What the HTML report and the live page show. It is plain JSON, and the browser imports only these types.
// Times are milliseconds on the run's clock. A request is named by its row in `PageRun.requests`.
import type { KnownCounts } from '../analysis/counts.js';
import type { Confidence, Figure, Kind } from '../analysis/finding.js';
import type { LaneSet } from '../analysis/lanes.js';
import type { Part, Peers } from '../analysis/ledger/entry.js';
import type { Mark } from '../analysis/marks.js';
import type { Trust } from '../analysis/trust.js';
import type { LatencyMetric } from '../record/run.js';
import type { Panels } from './panels.js';

/**
 * `slow` is a success that was slower than its peers. `slowed` is one that lost too little for that, but that a
 * finding names. Only a live page has `running` ones.
 */
export const STATES = ['succeeded', 'slowed', 'slow', 'failed', 'unfinished', 'running'] as const;
export type State = (typeof STATES)[number];

type Column = (number | null)[];

/** One entry a request in each column, in plan order. `null` where the evidence gives no value. */
export interface RequestColumns {
  /** A request's id is `idPrefix` and then its `id`, or its `index` where `id` is empty. */
  idPrefix: string;
  id: string[];
  index: number[];
  /** Empty when no request came from a file. */
  line: Column;
  /** A place in `STATES`. */
  state: number[];
  /** Places in `PageRun.texts`, where 0 is the empty text. */
  cause: number[];
  error: number[];
  finishReason: number[];
  status: Column;
  ttftMs: Column;
  /** From its start to a success's last token, or to another request's end. `null` while it runs. */
  tookMs: Column;
  tpotMs: Column;
  inputTokens: Column;
  outputTokens: Column;
}

/** Steps from the first token event on, as pairs: the milliseconds that passed, and the events that came. */
export type Curve = number[];

/** What is known about a slow or rechecked request beyond its columns. */
export interface RequestExtra {
  /** The parts of its time beyond its peers'. Those of 0 are left out. */
  excessMs?: Partial<Record<Part, number>>;
  peers?: Peers;
  /** Rows. */
  delayedBy?: number[];
  loop?: { startToken: number; passageTokens: number; repeats: number; passage: string };
  recheck?: 'fails-alone' | 'slow-alone' | 'passes-alone';
}

export interface PageFinding {
  cause: string;
  kind: Kind;
  confidence: Confidence;
  summary: string;
  evidence: string[];
  ruledOut: string[];
  fix: string;
  rows: number[];
  /** It puts no figure in doubt, or only says that the sample is small. */
  isNote: boolean;
}

export interface Distribution {
  metric: LatencyMetric;
  /** Those figures of mean, median, p90, p95 and p99 that are known. */
  figuresMs: Record<string, number>;
  /** Bin i holds `counts[i]` values from `edgesMs[i]` to `edgesMs[i + 1]`. Empty when only figures are known. */
  edgesMs: number[];
  counts: number[];
  isLog: boolean;
}

/** The figures of each turn of a multi-turn run, as text. */
export interface TurnTable {
  heading: string;
  head: string[];
  rows: string[][];
  /** How to fill a column that is empty. */
  advice?: string;
}

export interface PageRun {
  title: string;
  /** The setup, as label and value. */
  facts: [label: string, value: string][];
  /** When the run's clock read 0, in milliseconds since 1970. */
  epochMs?: number;
  /** The same moment by the clock that findings quote, a log's or a watch's, as if that were UTC. */
  wallClockMs?: number;
  /** With no such clock, the moment from which findings and the time axis count. */
  originMs?: number;
  verdict: { tone: 'good' | 'warn' | 'bad' | 'neutral'; text: string };
  counts: KnownCounts;
  /** The keys of vLLM's result file. */
  metrics: Record<string, number | null>;
  trust: Record<Figure, Omit<Trust, 'grounds'> & { reasons: string[] }>;
  /** The worst first. */
  findings: PageFinding[];
  notes: string[];
  distributions: Distribution[];
  turns?: TurnTable;
  panels: Panels;
  lanes: LaneSet;
  marks: Mark[];
  requests: RequestColumns;
  texts: string[];
  /** By row. */
  curves: Curve[];
  extras: Record<number, RequestExtra>;
  /** Sentences on what was left out to keep the page small. */
  omitted: string[];
}

export interface PageSweep extends Pick<PageRun, 'verdict'> {
  remarks: string[];
  limiter?: { heading: string; evidence: string[]; fix: string };
  /** The percentile of each `latencyMs`, such as `P99`. */
  percentile: string;
  charts: { metric: LatencyMetric; limitMs?: number }[];
  /** The titles of each point's `cells`. */
  head: string[];
  /** By rising load. */
  points: {
    /** A place in `Page.runs`. */
    run: number;
    name: string;
    cells: string[];
    passed?: boolean;
    isCapacity: boolean;
    tokensPerSecond: number | null;
    requestsPerSecond: number | null;
    latencyMs: Partial<Record<LatencyMetric, number>>;
  }[];
}

export interface Page {
  runs: PageRun[];
  sweep?: PageSweep;
}
