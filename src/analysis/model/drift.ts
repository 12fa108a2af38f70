// The stretches in which the same work cost more than it had before, at the same load.
import { spanOver } from '../episodes.js';
import type { Span } from '../finding.js';
import { middleOf, sortedOf, valueAt } from '../sorted.js';

/** A server's pace swings by a quarter from minute to minute with nothing wrong. */
const DRIFT_TIMES = 1.5;
/** A level is the median of this many requests in a row, so that two odd ones do not move it. */
const LEVEL_REQUESTS = 5;
/** In a long run five quick requests in a row are chance, so a level takes this share of the run. */
const LEVEL_SHARE = 0.02;
/** The share of the requests on each side of the change that must be on its side. Two replicas in turn give a half. */
const MIN_AGREEMENT = 0.8;
/** Each side lasts as long as this many of its requests, one after another. Less is a moment that they shared. */
const MIN_LIFETIMES = 3;
/** Other work on a machine slows a server for a few seconds now and then. */
const MIN_DRIFT_MS = 5000;

/** One stream, with its time a token over the model's. */
export interface Paced extends Span {
  ratio: number;
  paceMs: number;
  sequences: number;
}

export interface Drift extends Span {
  times: number;
  /** The pace of requests at one load, before the stretch and in it. */
  beforeMs: number;
  duringMs: number;
  sequences: number;
  /** The pace came back before the evidence ends. */
  recovered: boolean;
}

const shareOf = (rows: Paced[], passes: (row: Paced) => boolean): number => rows.filter(passes).length / rows.length;

function lasts(rows: Paced[]): boolean {
  const { fromMs, toMs } = spanOver(rows);
  return toMs - fromMs >= MIN_LIFETIMES * (middleOf(rows, (row) => row.toMs - row.fromMs) ?? 0);
}

function driftOf(before: Paced[], during: Paced[], recovered: boolean): Drift | undefined {
  const [was = 1, is = 1] = [middleOf(before, ({ ratio }) => ratio), middleOf(during, ({ ratio }) => ratio)];
  const between = Math.sqrt(was * is);
  const agreement = Math.min(
    shareOf(before, ({ ratio }) => ratio < between),
    shareOf(during, ({ ratio }) => ratio > between),
  );
  const { fromMs, toMs } = spanOver(during);
  if (!(agreement >= MIN_AGREEMENT) || toMs - fromMs < MIN_DRIFT_MS || !lasts(before) || !lasts(during))
    return undefined;
  // The model is a straight line, and cannot vouch for a load that only one side saw.
  const loadsOf = (rows: Paced[]) => sortedOf(rows, ({ sequences }) => Math.round(sequences));
  const [least = 0, most = 0] = [loadsOf(during)[0], valueAt(loadsOf(before), MIN_AGREEMENT)];
  const alike = (rows: Paced[]) => rows.filter(({ sequences }) => sequences >= least - 0.5 && sequences < most + 0.5);
  const [beforeMs = Infinity, duringMs = 0] = [before, during].map((rows) =>
    middleOf(alike(rows), (row) => row.paceMs),
  );
  if (alike(during).length < 2 || Math.min(duringMs / beforeMs, is / was) < DRIFT_TIMES) return undefined;
  const sequences = middleOf(alike(during), (row) => row.sequences) ?? 1;
  return { fromMs, toMs, times: is / was, beforeMs, duringMs, sequences, recovered };
}

/** Each stretch is set against the best level that came before it. `rows` are in order of time. */
export function driftsOf(rows: Paced[]): Drift[] {
  const width = Math.max(LEVEL_REQUESTS, Math.round(LEVEL_SHARE * rows.length));
  const drifts: Drift[] = [];
  let [best, calmFrom] = [Infinity, 0];
  let from: number | undefined;
  for (let i = 0; i <= rows.length; i++) {
    const first = Math.max(0, Math.min(i - (width >> 1), rows.length - width));
    const level = i < rows.length ? (middleOf(rows.slice(first, first + width), ({ ratio }) => ratio) ?? 0) : 0;
    // A stretch ends only well under the level that began it, or noise would cut a slow rise into pieces.
    if (level >= (from === undefined ? DRIFT_TIMES : Math.sqrt(DRIFT_TIMES)) * best) from ??= i;
    else if (from !== undefined) {
      const drift = i - from >= width && driftOf(rows.slice(calmFrom, from), rows.slice(from, i), i < rows.length);
      if (drift) {
        drifts.push(drift);
        calmFrom = i;
      }
      from = undefined;
    }
    best = Math.min(best, level);
  }
  return drifts;
}
