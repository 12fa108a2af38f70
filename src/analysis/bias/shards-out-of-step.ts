import type { MergedShard } from '../../record/run.js';
import { type BiasRule, onClient } from './rule.js';
import { figureOf } from './totals.js';

/** Shards by their index. */
export interface ShardFacts {
  missing: number[];
  stopped: number[];
  late: number[];
  latestMs: number;
}

/** Scheduling noise on a busy machine stays under this. */
export const LATE_MS = 250;
/** A shard that is late by less than this share of the run leaves its load nearly whole. */
const LATE_SHARE = 0.05;

/** How long after the first each shard began. */
export function latenessOf(shards: readonly MergedShard[]): number[] {
  const firstMs = Math.min(...shards.map(({ startMs }) => startMs ?? Infinity));
  return shards.map(({ startMs }) => (startMs === undefined ? 0 : startMs - firstMs));
}

export const shardsOutOfStep: BiasRule<ShardFacts> = ({ run, metrics, counts }) => {
  const { shards } = run.setup;
  if (!shards || counts.succeeded === 0) return undefined;
  const where = (test: (shard: MergedShard, index: number) => boolean): number[] =>
    shards.flatMap((shard, index) => (test(shard, index) ? [index] : []));
  const lateMs = latenessOf(shards);
  const limitMs = Math.max(LATE_MS, LATE_SHARE * 1000 * figureOf(metrics, 'duration'));
  const missing = where(({ state }) => state === 'missing');
  const stopped = where(({ state }) => state === 'stopped');
  const late = where((_, index) => (lateMs[index] ?? 0) >= limitMs);
  if (missing.length + stopped.length + late.length === 0) return undefined;
  return {
    confidence: 'confirmed',
    facts: { missing, stopped, late, latestMs: Math.max(...lateMs) },
    actions: late.length > 0 ? [onClient('--start-at')] : [],
    effects: [
      { figures: ['throughput'], verdict: 'caution', reads: 'low' },
      { figures: ['ttft', 'tpot', 'itl', 'e2el'], verdict: 'caution' },
    ],
  };
};
