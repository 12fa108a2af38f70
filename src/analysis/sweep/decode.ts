// A larger batch slows every stream alike, so no request stands out and no finding names it.
import { outcomeOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { breaks, gapPercentileMs, LIMITED, READINGS } from '../metrics.js';
import { sampleOf } from '../sorted.js';
import { median } from '../statistics.js';
import { type Point, streamingOf } from './point.js';

/** Less than this may be the noise between two runs. */
const MIN_RISE = 0.1;

type Change = [before: number, now: number];

export interface DecodeFacts {
  variant: 'decode';
  medianGapMs: Change;
  batch: Change;
  /** Only when it still rose. */
  tokensPerSecond?: Change;
}

/** The facts, if only TPOT broke its limit, more streamed at once, and the usual step grew with them. */
export function decodeFactsOf(point: Point, passing: Point | undefined): DecodeFacts | undefined {
  const { analysis, missed } = point;
  const { goodputMs } = analysis.run.setup;
  const isOnlyTpot = (request: RequestRecord): boolean =>
    outcomeOf(request) === 'succeeded' &&
    LIMITED.every((metric) => breaks(request, metric, goodputMs) === (metric === 'tpot'));
  if (!passing || missed.length === 0 || !missed.every(isOnlyTpot)) return undefined;
  const [fewer = 0, more = 0] = [streamingOf(passing.analysis), streamingOf(analysis)];
  if (more <= fewer) return undefined;

  const earlier = passing.analysis.succeeded;
  const tpotMsOf = (requests: RequestRecord[]): number => median(sampleOf(requests, READINGS.tpot));
  const [beforeMs, nowMs] = [gapPercentileMs(passing.analysis, 50), gapPercentileMs(analysis, 50)];
  // Prefills and preemptions raise TPOT through a few long gaps, and leave the median gap as it was.
  const leastRise = Math.max(MIN_RISE, (tpotMsOf(missed) / tpotMsOf(earlier) - 1) / 2);
  if (!(beforeMs >= 1 && nowMs / beforeMs - 1 >= leastRise)) return undefined;

  const [from, to] = [passing, point].map((one) => one.analysis.metrics.output_throughput ?? 0) as [number, number];
  const tokensPerSecond: Change | undefined = to > (1 + MIN_RISE) * from ? [from, to] : undefined;
  return { variant: 'decode', medianGapMs: [beforeMs, nowMs], batch: [fewer, more], tokensPerSecond };
}
