// Prompts of one size slow every request alike, so no request stands out and no finding names their prefill.
import { inputTokensOf } from '../../record/outcome.js';
import { lastTokenMsOf, ttftMsOf } from '../latency.js';
import { breaks, gapPercentileMs } from '../metrics.js';
import { median } from '../statistics.js';
import type { Point } from './point.js';

/** A first token that takes fewer steps than this says more of overheads than of prefill. */
const MIN_STEPS = 3;
const MOST_JUDGED = 200;

/** In the `tookMs` of a typical miss the server prefilled `tokens`, each in `tokenMs` at best. */
export interface PrefillFacts {
  variant: 'prefill';
  tookMs: number;
  tokens: number;
  tokenMs: number;
}

/** The facts, if prefilling at the best pace seen fills at least half of the time of half of the misses. */
export function prefillFactsOf(point: Point, passing: Point | undefined): PrefillFacts | undefined {
  const { measured, succeeded, run } = point.analysis;
  const seen = [...succeeded, ...(passing?.analysis.succeeded ?? [])];
  const stepsMs = [point, passing].flatMap((one) => (one ? gapPercentileMs(one.analysis, 10) : []));
  const stepMs = Math.min(...stepsMs.filter((ms) => !Number.isNaN(ms)));
  const paces = seen.map((one) => ((ttftMsOf(one) ?? Number.NaN) - stepMs) / (inputTokensOf(one) ?? Number.NaN));
  const tokenMs = paces.reduce((best, pace) => Math.min(best, pace), Infinity);
  const usualTokens = median(seen.map((one) => inputTokensOf(one) ?? 0));
  if (!(tokenMs * usualTokens >= MIN_STEPS * stepMs)) return undefined;

  const { goodputMs } = run.setup;
  const judged = point.missed.slice(0, MOST_JUDGED).map((request) => {
    const { startMs = 0, firstTokenMs = 0 } = request;
    const isLateStart = breaks(request, 'ttft', goodputMs);
    const fromMs = !isLateStart && breaks(request, 'tpot', goodputMs) ? firstTokenMs : startMs;
    const toMs = isLateStart ? firstTokenMs : (lastTokenMsOf(request) ?? 0);
    const prefilled = measured.filter(({ firstTokenMs: atMs = -Infinity }) => atMs > fromMs && atMs <= toMs);
    return { tookMs: toMs - fromMs, tokens: prefilled.reduce((total, one) => total + (inputTokensOf(one) ?? 0), 0) };
  });
  const filled = judged.filter(({ tookMs, tokens }) => tokens > 0 && tokens * tokenMs >= tookMs / 2);
  if (filled.length === 0 || filled.length < judged.length / 2) return undefined;
  const [tokens, tookMs] = [median(filled.map((one) => one.tokens)), median(filled.map((one) => one.tookMs))];
  return { variant: 'prefill', tookMs, tokens, tokenMs };
}
