// The stretches in which the same work cost more than it had before, at the same load.
import { spanOver } from '../episodes.js';
import type { Span } from '../finding.js';
import { middleOf } from '../sorted.js';

/** A server's pace swings by a quarter from minute to minute with nothing wrong. */
const DRIFT_TIMES = 1.5;
/** A level is the median of this many requests in a row, so that two odd ones do not move it. */
const LEVEL_REQUESTS = 5;
/** In a long run five quick requests in a row are chance, so a level takes this share of the run. */
const LEVEL_SHARE = 0.02;
/** In standard errors. The best of many possible stretches is taken, so chance alone often gives 3. */
const MIN_CONTRAST = 3.8;
/** Each side lasts as long as this many of its requests, one after another. Less is a moment that they shared. */
const MIN_LIFETIMES = 3;
/** Other work on a machine slows a server for a few seconds now and then. */
const MIN_DRIFT_MS = 5000;

/** One stream, with its time a token over the model's. */
export interface Paced extends Span {
  ratio: number;
  paceMs: number;
  sequences: number;
  /** Of each of them. */
  ownContextTokens: number;
}

export interface Drift extends Span {
  times: number;
  /** The pace and the load, before the stretch and in it. */
  beforeMs: number;
  duringMs: number;
  sequences: [before: number, during: number];
  /** The pace came back before the evidence ends. */
  recovered: boolean;
}

type Measure = 'ratio' | 'paceMs' | 'sequences' | 'ownContextTokens';

const middle = (rows: Paced[], measure: Measure): number => middleOf(rows, (row) => row[measure]) ?? 1;

/** How much commoner slow requests are in a stretch than elsewhere, by the test of two proportions. */
function contrastOf(during: Paced[], calm: Paced[]): number {
  const between = Math.sqrt(middle(during, 'ratio') * middle(calm, 'ratio'));
  const slowShareOf = (rows: Paced[]): number => rows.filter(({ ratio }) => ratio > between).length / rows.length;
  const share = slowShareOf([...during, ...calm]);
  const error = Math.sqrt(share * (1 - share) * (1 / during.length + 1 / calm.length));
  return (slowShareOf(during) - slowShareOf(calm)) / error;
}

/** The power of a load that the pace follows. Where the load hardly varied, the most that it can cost: 1. */
function elasticityOf(rows: Paced[], load: Measure): number {
  const byLoad = rows.toSorted((a, b) => a[load] - b[load]);
  const third = Math.ceil(rows.length / 3);
  const [light, heavy] = [byLoad.slice(0, third), byLoad.slice(-third)];
  const [more, slower] = [middle(heavy, load) / middle(light, load), middle(heavy, 'paceMs') / middle(light, 'paceMs')];
  return more < Math.sqrt(DRIFT_TIMES) ? 1 : Math.max(0, Math.log(slower) / Math.log(more));
}

function lasts(rows: Paced[]): boolean {
  const { fromMs, toMs } = spanOver(rows);
  return toMs - fromMs >= MIN_LIFETIMES * (middleOf(rows, (row) => row.toMs - row.fromMs) ?? 0);
}

function driftOf(before: Paced[], during: Paced[], recovered: boolean): Drift | undefined {
  const growthOf = (measure: Measure): number => middle(during, measure) / middle(before, measure);
  const times = growthOf('ratio');
  const { fromMs, toMs } = spanOver(during);
  if (toMs - fromMs < MIN_DRIFT_MS || !lasts(before) || !lasts(during)) return undefined;
  // The model is a straight line, and cannot vouch for a load that only one side saw.
  const costOf = (load: Measure): number =>
    Math.max(1, growthOf(load)) ** Math.max(elasticityOf(before, load), elasticityOf(during, load));
  if (Math.min(times, growthOf('paceMs') / costOf('sequences') / costOf('ownContextTokens')) < DRIFT_TIMES)
    return undefined;
  const [beforeMs, duringMs] = [middle(before, 'paceMs'), middle(during, 'paceMs')];
  return {
    fromMs,
    toMs,
    times,
    beforeMs,
    duringMs,
    sequences: [middle(before, 'sequences'), middle(during, 'sequences')],
    recovered,
  };
}

export const isWithin = (drifts: Drift[], row: Span): boolean =>
  drifts.some(({ fromMs, toMs }) => row.fromMs >= fromMs && row.toMs <= toMs);

/** Each stretch is set against the best level that came before it. `rows` are in order of time. */
export function driftsOf(rows: Paced[]): Drift[] {
  const width = Math.max(LEVEL_REQUESTS, 2 * Math.round((LEVEL_SHARE * rows.length) / 2) + 1);
  const drifts: Drift[] = [];
  let [best, calmFrom] = [Infinity, 0];
  let from: number | undefined;
  for (let i = 0; i <= rows.length; i++) {
    const first = Math.max(0, Math.min(i - (width >> 1), rows.length - width));
    const level = i < rows.length ? (middleOf(rows.slice(first, first + width), ({ ratio }) => ratio) ?? 0) : 0;
    // A stretch ends only well under the level that began it, or noise would cut a slow rise into pieces.
    if (level >= (from === undefined ? DRIFT_TIMES : Math.sqrt(DRIFT_TIMES)) * best) from ??= i;
    else if (from !== undefined) {
      const drift =
        from > calmFrom &&
        i - from >= width &&
        driftOf(rows.slice(calmFrom, from), rows.slice(from, i), i < rows.length);
      if (drift) {
        drifts.push(drift);
        calmFrom = i;
      }
      from = undefined;
    }
    if (i < rows.length) best = Math.min(best, level);
  }
  // Where slow requests are also strewn over the rest of the run, as by two replicas, a row of them is chance.
  const calm = rows.filter((row) => !isWithin(drifts, row));
  return drifts.filter(
    (drift) =>
      contrastOf(
        rows.filter((row) => isWithin([drift], row)),
        calm,
      ) >= MIN_CONTRAST,
  );
}
