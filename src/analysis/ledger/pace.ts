// A stream's pace, against the model's for a request of the usual context at a light load.
import type { RequestRecord } from '../../record/request.js';
import type { Work } from '../model/model.js';
import { contextTokensOf, firstMsOf, lastMsOf, PREFILL_SLACK } from '../model/traffic.js';
import { middleOf } from '../sorted.js';
import { heldAt } from '../timeline.js';
import { type Holder, middleMsOf } from './entry.js';
import { isOpenLoop, type Replica } from './replica.js';

/** Under a changing load the pace swings by nearly this much all day. */
export const SLOWER_TIMES = 2.2;

/** This many times the streams of the calmer stretches is no swing of a steady load, so less of a slowdown counts. */
const CROWD_TIMES = 3;
const CROWDED_TIMES = 1.7;

export interface Paced {
  /** What a token should have taken. */
  dueMs: number;
  /** What made it slower than that, if it was by enough to tell. */
  holder?: Holder;
}

/** The reader takes a stream with its own time a token. */
export function paceReaderOf({
  traffic,
  model,
  setup,
  witnesses,
}: Replica): (stream: RequestRecord, paceMs: number) => Paced {
  const usualContext = middleOf(traffic.streams, contextTokensOf) ?? 0;
  // A server that counted more requests than ours was doing more work, not the same work slower.
  const drifts = model.drifts.filter((drift) => {
    const points = witnesses.inside(drift);
    return points.filter((point) => heldAt(point) > traffic.inFlightAt(point.atMs)).length <= points.length / 2;
  });
  return (stream, paceMs) => {
    const work = model.workOf(stream);
    const sequences = isOpenLoop(setup) ? Math.min(work.sequences, model.lightSequences) : work.sequences;
    const thinned = (tokens: number): Work => ({
      sequences,
      contextTokens: sequences * tokens,
      prefillMs: (work.prefillMs * sequences) / work.sequences,
    });
    const context = work.contextTokens / work.sequences;
    const [loadedMs, lightMs] = [model.paceMsAt(work), model.paceMsAt(thinned(context))];
    const dueMs = model.paceMsAt(thinned(Math.min(context, usualContext)));
    const atMs = middleMsOf({ fromMs: firstMsOf(stream), toMs: lastMsOf(stream) });
    const drift = drifts.find(({ fromMs, toMs }) => fromMs <= atMs && atMs <= toMs);
    if (drift && paceMs > Math.sqrt(Math.min(drift.times, SLOWER_TIMES)) * loadedMs)
      return { dueMs: loadedMs, holder: 'drift' };
    const times = work.sequences >= CROWD_TIMES * model.calmSequences ? CROWDED_TIMES : SLOWER_TIMES;
    if (paceMs < times * dueMs) return { dueMs };
    // The fit may lean on a small difference. Only a large one is a cause.
    const byCrowd = work.sequences - sequences >= sequences / 2 ? loadedMs - lightMs : 0;
    const byContext = context - usualContext >= usualContext / 2 ? lightMs - dueMs : 0;
    const unexplained = paceMs - dueMs - byCrowd - byContext;
    // The few streams that meet a burst of prompts are outliers to the fit.
    const byPrompts = Math.min(Math.max(0, unexplained), PREFILL_SLACK * work.prefillMs);
    if (paceMs < times * (dueMs + byPrompts)) return { dueMs: dueMs + byPrompts };
    if (unexplained - byPrompts > byCrowd + byContext) return { dueMs, holder: 'pace' };
    return { dueMs, holder: byCrowd >= byContext ? 'crowd' : 'context' };
  };
}
