import { outcomeOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { type Claim, FIGURES, type Finding } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { ttftMsOf } from '../latency.js';
import { plural, whole } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { figureOf, meanTokensOf } from './totals.js';

const FIX = 'run it again with inquest bench, which needs a token and a proper end, and keeps the error.';

function falseSuccessesOf({ measured }: Evidence): RequestRecord[] {
  return measured.filter((request) =>
    request.imported
      ? request.imported.succeeded && outcomeOf(request) === 'failed'
      : outcomeOf(request) === 'succeeded' && ttftMsOf(request) === 0,
  );
}

/** Other clients ask for no finish reason, so a stream that a crash ends cleanly passes for an answer. */
function cutByCrash({ run, metrics, known }: Evidence, earlier: readonly Finding[]): Claim | undefined {
  const hasDied = earlier.some(({ cause, confidence }) => cause === 'engine-died' && confidence !== 'possible');
  if (!hasDied || !run.reported || !known.succeeded) return undefined;
  const asked = run.setup.workload?.outputLen ?? Number.NaN;
  const got = meanTokensOf(metrics, 'output');
  const isShort = got < 0.95 * asked;
  if (!isShort && known.failed) return undefined;
  return {
    summary: 'Answers that the crash cut short may count as successes',
    confidence: isShort && known.failed === 0 ? 'likely' : 'possible',
    evidence: [
      ...(known.failed === 0 ? ['The engine died, yet that tool counted no failure.'] : []),
      ...(isShort ? [`Answers average ${whole(got)} tokens of the ${whole(asked)} asked for.`] : []),
      'It takes any stream that began with a 200 and closed cleanly for a success.',
    ],
    fix: FIX,
    requests: [],
    effects: [{ figures: FIGURES, verdict: 'caution', reason: 'it may count answers that were cut short' }],
  };
}

/** The fewest false successes that the evidence proves, and how. */
function proofOf(evidence: Evidence, reported: number): [number, string] {
  const { measured, metrics } = evidence;
  if (measured.length >= reported) {
    const count = falseSuccessesOf(evidence).length;
    return [
      count,
      `That tool counted ${count === 1 ? 'it' : 'them'}, though ${count === 1 ? 'it' : 'they'} delivered no token.`,
    ];
  }
  const tokens = figureOf(metrics, 'total_output_tokens');
  if (metrics.mean_ttft_ms === 0) return [reported, 'TTFT is exactly 0 for all of them: no token ever came.'];
  if (metrics.median_ttft_ms === 0) {
    return [Math.ceil(reported / 2), 'The middle TTFT is exactly 0, which a client records when no token came.'];
  }
  return [reported - tokens, `Together they generated only ${plural(tokens, 'token')}.`];
}

export const failureCountedAsSuccess: RunRule = {
  cause: 'failure-counted-as-success',
  title: 'requests with no answer were counted as successes',
  signal:
    "In another tool's result: a TTFT of exactly 0, fewer tokens than successes, or no failure although the engine died.",
  find(evidence, earlier) {
    const hasRival = earlier.some(({ cause }) => cause === 'reasoning-tokens-missed');
    // With no usage, SGLang's client counts the tokens that it asked for, so they show no hidden reasoning.
    if (hasRival && evidence.run.reported?.tool !== 'sglang') return undefined;
    const reported = figureOf(evidence.metrics, 'completed');
    const [count, sentence] = proofOf(evidence, reported);
    if (!(count > 0)) return cutByCrash(evidence, earlier);
    const verdict = count >= reported / 10 ? 'invalid' : 'caution';
    return {
      summary: `${count < reported && evidence.measured.length === 0 ? 'At least ' : ''}${whole(count)} of ${plural(reported, 'request')} counted as successful gave no answer`,
      confidence: hasRival ? 'possible' : 'confirmed',
      evidence: [sentence],
      fix: FIX,
      requests: falseSuccessesOf(evidence),
      effects: [
        { figures: ['ttft', 'e2el'], verdict, reason: 'requests with no answer count as instant', reads: 'low' },
        { figures: ['tpot', 'itl'], verdict: 'caution', reason: 'the real answers met a lighter load', reads: 'low' },
        { figures: ['throughput'], verdict, reason: 'it counts requests that did no work', reads: 'high' },
      ],
    };
  },
};
