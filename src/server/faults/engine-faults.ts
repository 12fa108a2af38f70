import { setTimeout } from 'node:timers/promises';
import type { Random } from '../../random/random.js';
import type { EngineSequence } from '../engine.js';
import type { Chunk } from '../scheduler/scheduler.js';

type Batch = readonly Chunk<EngineSequence>[];

/** The death of an engine, after which the server stays up for `exitMs`. */
export class PlantedDeath extends Error {
  constructor(readonly exitMs: number) {
    super('CUDA error: an illegal memory access was encountered (planted by --fault die)');
  }
}

/** How long the whole engine stands still before this batch. Throws when it dies. `spent` holds the faults that are over. */
export function pauseBeforeMs(batch: Batch, spent: WeakSet<object>): number {
  let pauseMs = 0;
  for (const { sequence } of batch) {
    if (!sequence.faults) continue;
    const { die, hang, 'cold-start': cold } = sequence.faults;
    const outputTokens = sequence.tokens.length - sequence.promptTokens;
    if (die && outputTokens >= die.start) {
      die.strike();
      throw new PlantedDeath(die.ms);
    }
    for (const pause of [cold, hang && outputTokens >= hang.start ? hang : undefined]) {
      if (!pause || spent.has(pause)) continue;
      spent.add(pause);
      pause.strike();
      pauseMs = Math.max(pauseMs, pause.ms ?? Number.POSITIVE_INFINITY);
    }
  }
  return pauseMs;
}

/** A pause does not keep the process alive once the server has closed. */
export function standStill(ms: number): Promise<void> {
  return Number.isFinite(ms) ? setTimeout(ms, undefined, { ref: false }) : new Promise(() => {});
}

/** The factor on a step's time: that of the most degraded request in it, since they all wait for the one step. */
export function degradeFactor(batch: Batch): number {
  let times = 1;
  for (const { sequence } of batch) {
    sequence.faults?.degrade?.strike();
    times = Math.max(times, sequence.faults?.degrade?.times ?? 1);
  }
  return times;
}

/** A log-normal factor on a step's time, with a median of 1. */
export function jitterFactor(batch: Batch, random: Random): number {
  let spread = 0;
  for (const { sequence } of batch) {
    sequence.faults?.jitter?.strike();
    spread = Math.max(spread, sequence.faults?.jitter?.spread ?? 0);
  }
  if (spread === 0) return 1;
  return Math.exp(spread * Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random()));
}
