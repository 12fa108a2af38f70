import type { Sweep } from '../analysis/sweep/sweep.js';
import { headlineOf, limiterWordsOf, remarksOf } from './sweep-words.js';

export type CapacityReport = ReturnType<typeof capacityReportOf>;

export function capacityReportOf(sweep: Sweep) {
  const { axis, capacity, limiter, points } = sweep;
  const words = limiterWordsOf(sweep);
  const loadsOf = (load: number | undefined) => ({
    max_concurrency: axis === 'concurrency' ? (load ?? null) : null,
    request_rate: axis === 'rate' ? (load ?? null) : null,
  });
  return {
    ...loadsOf(capacity?.load),
    status: sweep.status,
    cut_short: sweep.cutShort ?? null,
    target_attainment: sweep.attainment,
    goodput_ms: sweep.limits ?? null,
    first_failing: sweep.firstFailing?.load ?? null,
    summary: headlineOf(sweep),
    remarks: remarksOf(sweep),
    limited_by:
      limiter && words
        ? {
            resource: limiter.resource,
            cause: limiter.cause ?? null,
            confidence: limiter.confidence ?? null,
            run: points.indexOf(limiter.point),
            evidence: words.evidence,
            fix: words.fix,
          }
        : null,
    points: points.map(({ load, verdict, attainment }) => ({
      ...loadsOf(load),
      verdict,
      attainment: attainment ?? null,
    })),
  };
}
