// Figures that count the wrong requests, or too few.
import type { FalseSuccessFacts } from '../../../analysis/bias/failure-counted-as-success.js';
import type { PeakFacts } from '../../../analysis/bias/settings-not-comparable.js';
import type { SurvivorFacts } from '../../../analysis/bias/survivor-bias.js';
import type { SampleFacts } from '../../../analysis/bias/too-few-samples.js';
import { MIN_REQUESTS } from '../../../analysis/intervals.js';
import { spell } from '../../../dialects/actions.js';
import { list, percent, plural, whole } from '../phrases.js';
import type { Words } from '../voice.js';

const are = (count: number): string => (count === 1 ? 'is' : 'are');

function lossReasonOf({ total, covered, failed, unfinished, timedOut, wasStopped, longest }: SurvivorFacts): string {
  const lost = total - covered - longest.count;
  if (timedOut > 0) return `the ${plural(timedOut, 'request')} that timed out ${are(timedOut)} left out`;
  const isCutShort = unfinished >= lost || failed === 0;
  if (isCutShort && wasStopped) return 'the run was stopped, and slow requests are the likeliest to be left out';
  const fate = isCutShort ? 'went unsent' : lost > failed ? 'failed or never finished' : 'failed';
  return `${plural(lost, 'request')} ${fate}, and the rest met a lighter load`;
}

export const survivorBias: Words<SurvivorFacts> = {
  title: 'the figures cover only the requests that succeeded',
  signal:
    'Over 1% of the plan failed, was skipped or did not finish; or the longest prompts or the slowest requests did.',
  say({ facts: { total, covered, failed, skipped, unfinished, wasStopped } }) {
    const ofUnfinished = wasStopped ? 'let the run finish' : 'lower --request-rate or raise --max-concurrency';
    return {
      summary: `The figures cover only ${percent(covered / total)} of the plan, ${whole(covered)} of ${plural(total, 'request')}`,
      evidence: [
        failed > 0 && `${plural(failed, 'request')} failed.`,
        skipped > 0 && `${plural(skipped, 'request')} did not fit and never ran (--on-overflow skip).`,
        unfinished > 0 && `${plural(unfinished, 'request')} did not finish.`,
      ],
      fix: `${failed + skipped > 0 ? 'remove the cause and run again' : ofUnfinished}. Until then, quote the losses beside every figure.`,
    };
  },
  reason({ facts }, { why }, it) {
    const { count, keptTokens, areLongest } = facts.longest;
    const longest = count === 1 ? 'the longest prompt' : `the ${whole(count)} longest prompts`;
    const reasons: Record<string, string> = {
      'long-prompts': `${areLongest ? longest : plural(count, 'long prompt')} ${are(count)} missing`,
      'prompts-that-fit': `for prompts ${keptTokens ? `up to ${whole(keptTokens)} tokens` : 'that fit'}`,
      'lighter-load': 'the rest met a lighter load than planned',
      'shorter-prompts': `${it('describe')} shorter prompts than the dataset has`,
      'lost-time': 'time spent on lost requests counts and their tokens do not',
    };
    return reasons[why ?? ''] ?? lossReasonOf(facts);
  },
};

export const failureCountedAsSuccess: Words<FalseSuccessFacts> = {
  title: 'requests with no answer were counted as successes',
  signal:
    "In another tool's result: a TTFT of exactly 0, fewer tokens than successes, or no failure although the engine died.",
  say({ facts }) {
    const fix = 'run it again with inquest bench, which needs a token and a proper end, and keeps the error.';
    if (facts.variant === 'cut-by-crash') {
      const { failed, short } = facts;
      return {
        summary: 'Answers that the crash cut short may count as successes',
        evidence: [
          failed === 0 && 'The engine died, yet that tool counted no failure.',
          short && `Answers average ${whole(short.meanTokens)} tokens of the ${whole(short.askedTokens)} asked for.`,
          'It takes any stream that began with a 200 and closed cleanly for a success.',
        ],
        fix,
      };
    }
    const { count, isAtLeast, completed, proof, outputTokens } = facts;
    const proofs = {
      requests: `That tool counted ${count === 1 ? 'it, though it' : 'them, though they'} delivered no token.`,
      'mean-ttft': 'TTFT is exactly 0 for all of them: no token ever came.',
      'median-ttft': 'The middle TTFT is exactly 0, which a client records when no token came.',
      tokens: `Together they generated only ${plural(outputTokens, 'token')}.`,
    };
    return {
      summary: `${isAtLeast ? 'At least ' : ''}${whole(count)} of ${plural(completed, 'request')} counted as successful gave no answer`,
      evidence: [proofs[proof]],
      fix,
    };
  },
  reason({ facts }, { figures: [figure] }, it) {
    if (facts.variant === 'cut-by-crash') return 'answers that were cut short may be counted';
    if (figure === 'ttft') return 'requests with no answer count as instant';
    return figure === 'tpot' ? 'the real answers met a lighter load' : `${it('count')} requests that did no work`;
  },
};

function sampleOf({ succeeded, failed }: SampleFacts): string {
  return failed > 0 ? `${whole(succeeded)} success${succeeded === 1 ? '' : 'es'}` : plural(succeeded, 'request');
}

export const tooFewSamples: Words<SampleFacts> = {
  title: 'too few requests for a figure',
  signal: `Under ${MIN_REQUESTS} successes, which puts every figure in doubt. A percentile with no sample beyond it, such as a P99 of under 100, is only noted.`,
  say({ facts, actions: [action] = [] }) {
    const { succeeded, failed, thin, neededRequests } = facts;
    const pass = action?.value ? `pass ${spell(action)}` : `pass a --duration that fits ${neededRequests} requests`;
    const fix = `${failed > 0 ? 'mend the failures, then ' : ''}${action ? pass : `replay ${neededRequests} requests`} or more.`;
    if (succeeded < MIN_REQUESTS) {
      return {
        summary: `The figures rest on only ${sampleOf(facts)}`,
        evidence: [`Even a median needs ${MIN_REQUESTS} to have a 95% interval, so a repeat may differ widely.`],
        fix,
      };
    }
    const title = `too few samples for a ${list(thin.map((one) => `P${one.percent}`))}`;
    const closeness = thin.map(
      (one) =>
        `A P${one.percent} of under ${whole(one.needs)} requests is close to the ${one.percent < 50 ? 'minimum' : 'maximum'}.`,
    );
    return {
      summary: `${sampleOf(facts)} are ${title}`,
      title,
      evidence: [...closeness, 'Means and medians are not affected.'],
      fix,
    };
  },
  reason: ({ facts }) => `from only ${sampleOf(facts)}`,
};

export const settingsNotComparable: Words<PeakFacts> = {
  title: 'a figure does not mean what its name says',
  signal: 'Another tool reports more peak concurrent requests than its own cap allows.',
  say: ({ facts: { peakConcurrency, maxConcurrency } }) => ({
    summary: `A peak of ${whole(peakConcurrency)} concurrent requests under a cap of ${whole(maxConcurrency)} is no fault`,
    evidence: [
      'That tool counts every request that touches one whole second, so one that ends and its successor count as two.',
    ],
    fix: `that tool counts by whole seconds, so read it as ${whole(maxConcurrency)}.`,
  }),
};
