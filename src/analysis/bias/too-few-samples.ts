import { FIGURES } from '../bridge.js';
import { arrivalShareOf } from '../conversations.js';
import { MIN_REQUESTS } from '../intervals.js';
import { selectedPercentilesOf } from '../metrics.js';
import { list, plural, whole } from '../phrases.js';
import type { RunRule } from '../rule.js';

/** With fewer, not even one sample is expected beyond the percentile. */
function samplesNeeded(percent: number): number {
  return Math.ceil(100 / Math.min(percent, 100 - percent) - 1e-6);
}

export const tooFewSamples: RunRule = {
  cause: 'too-few-samples',
  title: 'too few requests for a figure',
  signal: `Under ${MIN_REQUESTS} successes, which puts every figure in doubt. A percentile with no sample beyond it, such as a P99 of under 100, is only noted.`,
  find(evidence) {
    const {
      run,
      counts: { succeeded, failed },
    } = evidence;
    if (!(succeeded > 0)) return undefined;
    const thin = selectedPercentilesOf(run.setup).filter((p) => p > 0 && p < 100 && succeeded < samplesNeeded(p));
    const first = failed > 0 ? 'mend the failures, then ' : '';
    const counted =
      failed > 0 ? `${whole(succeeded)} success${succeeded === 1 ? '' : 'es'}` : plural(succeeded, 'request');
    const needed = Math.max(20, ...thin.map(samplesNeeded));
    const prompts = Math.ceil(needed * arrivalShareOf(evidence));
    const more =
      run.setup.durationMs !== undefined
        ? `pass a --duration that fits ${needed} requests`
        : run.setup.workload?.ownTiming
          ? `replay ${needed} requests`
          : `pass --num-prompts ${prompts}`;
    const fix = `${first}${more} or more.`;
    if (succeeded < MIN_REQUESTS) {
      return {
        summary: `The figures rest on only ${counted}`,
        confidence: 'confirmed',
        evidence: [`Even a median needs ${MIN_REQUESTS} to have a 95% interval, so a repeat may differ widely.`],
        fix,
        requests: [],
        effects: [{ figures: FIGURES, verdict: 'caution', reason: `from only ${counted}` }],
      };
    }
    if (thin.length === 0) return undefined;
    return {
      summary: `${counted} are too few samples for a ${list(thin.map((p) => `P${p}`))}`,
      confidence: 'confirmed',
      evidence: [
        ...thin.map(
          (p) =>
            `A P${p} of under ${whole(samplesNeeded(p))} requests is close to the ${p < 50 ? 'minimum' : 'maximum'}.`,
        ),
        'Means and medians are not affected.',
      ],
      fix,
      requests: [],
    };
  },
};
