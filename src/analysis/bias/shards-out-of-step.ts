import type { MergedShard } from '../../record/run.js';
import type { Effect } from '../bridge.js';
import { duration } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { LATE_MS, latenessOf, shardsNamed } from '../shards.js';
import { figureOf } from './totals.js';

/** A shard that is late by less than this share of the run leaves its load nearly whole. */
const LATE_SHARE = 0.05;

export const shardsOutOfStep: RunRule = {
  cause: 'shards-out-of-step',
  title: 'the shards did not all run together, so the load may not be the planned one',
  signal: `A shard's record is missing or stops early, or a shard began after the first by ${LATE_MS} ms and 5% of the run.`,
  find({ run, metrics, counts }) {
    const { shards, durationMs } = run.setup;
    if (!shards || counts.succeeded === 0) return undefined;
    const where = (test: (shard: MergedShard, index: number) => boolean): number[] =>
      shards.flatMap((shard, index) => (test(shard, index) ? [index] : []));
    const lateMs = latenessOf(shards);
    const limitMs = Math.max(LATE_MS, LATE_SHARE * 1000 * figureOf(metrics, 'duration'));
    const missing = where(({ state }) => state === 'missing');
    const stopped = where(({ state }) => state === 'stopped');
    const late = where((_, index) => (lateMs[index] ?? 0) >= limitMs);
    if (missing.length + stopped.length + late.length === 0) return undefined;

    const lost = durationMs === undefined ? 'Those requests' : 'Requests known to have come due there';
    const sentences = [
      missing.length > 0 && `The record of ${shardsNamed(missing)} is missing. ${lost} count as unfinished.`,
      stopped.length > 0 && `The plan was not carried to its end by ${shardsNamed(stopped)}.`,
      late.length > 0 && `The start of ${shardsNamed(late)} was late, by up to ${duration(Math.max(...lateMs))}.`,
    ];
    const fixes = [
      missing.length > 0 && 'give diagnose the record of every shard',
      stopped.length > 0 && `read the output of ${shardsNamed(stopped)}`,
      late.length > 0 && 'give all shards one --start-at, far enough ahead for the slowest, and keep their clocks set',
    ];
    const effects: Effect[] = [
      { figures: ['throughput'], verdict: 'caution', reason: 'not every shard counts for the whole run', reads: 'low' },
      { figures: ['ttft', 'tpot', 'itl', 'e2el'], verdict: 'caution', reason: 'the load may have been below the plan' },
    ];
    return {
      summary: missing.length > 0 ? 'Part of the run is missing' : 'The shards did not all run together',
      confidence: 'confirmed',
      evidence: sentences.filter((sentence) => sentence !== false),
      fix: `${fixes.filter(Boolean).join('; ')}.`,
      requests: [],
      effects,
    };
  },
};
