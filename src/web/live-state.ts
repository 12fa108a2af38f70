// What the live page and its server agree on. Times are milliseconds on the run's clock, as in the Page.
import type { Confidence, Kind } from '../analysis/finding.js';
import type { Curve, Page } from '../report/page-types.js';

/** Where the server's figures come from, and how the latest reading went. */
interface SourceStatus {
  kind: 'metrics' | 'prometheus';
  /** With no credentials. */
  url: string;
  /** `starting`: no reading has ended yet. `absent`: it answers, but with no metrics. */
  state: 'starting' | 'up' | 'down' | 'absent';
  /** Why it is down or absent. */
  reason?: string;
  /** When this state began. */
  sinceMs: number;
}

/** One incident. It outlives the requests and samples that it was drawn from. */
export interface Mark {
  id: number;
  /** When it began and ended, or how far it has come. */
  atMs: number;
  untilMs: number;
  cause: string;
  kind: Kind;
  confidence: Confidence;
  summary: string;
  evidence: string[];
  fix: string;
  /** The first few of its requests. */
  requestIds: string[];
}

/**
 * `GET /api/state?window=SECONDS`, or `?from=&to=` in milliseconds since 1970. Bad values give a 400, and a range
 * that Prometheus cannot give a 502, each with `{ error }`.
 */
export interface LiveState {
  /** Requests still in flight are in it, as unfinished. */
  page: Page;
  /** When the run's clock read 0, in milliseconds since 1970. */
  epochMs: number;
  nowMs: number;
  /** The range in view. It is negative before the watch began. */
  fromMs: number;
  toMs: number;
  /** Requests that ended before this have left the memory, and are only in the record. */
  requestsFromMs?: number;
  /** The watched server, with no credentials. Absent when only Prometheus is read. */
  baseUrl?: string;
  source: SourceStatus;
  /** Absent without `--proxy-port`. */
  proxyUrl?: string;
  stopLoops: boolean;
  recordPath: string;
  /** Why the record has stopped, as when the disk is full. */
  recordError?: string;
  /** Those in view, the oldest first. */
  marks: Mark[];
}

/** `GET /api/request?id=ID`: what the state thins or leaves out. A 404 once the request has left the memory. */
export interface LiveRequest {
  id: string;
  curve: Curve;
  /** Only with `--record-text`. */
  text?: string;
  reasoning?: string;
}
