import { hasFullAccount } from '../../record/holds.js';
import { outcomeOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Evidence } from '../evidence.js';
import { FIGURES, type Finding } from '../finding.js';
import { ttftMsOf } from '../latency.js';
import { type BiasClaim, type BiasRule, hasFound } from './rule.js';
import { figureOf, meanTokensOf } from './totals.js';

type Proof = 'requests' | 'mean-ttft' | 'median-ttft' | 'tokens';

export type FalseSuccessFacts =
  | { variant: 'no-answer'; count: number; isAtLeast: boolean; completed: number; proof: Proof; outputTokens: number }
  | { variant: 'cut-by-crash'; failed: number | null; short?: { meanTokens: number; askedTokens: number } };

function isFalseSuccess(request: RequestRecord): boolean {
  return (
    request.transportError?.code === 'UNNOTICED' || (outcomeOf(request) === 'succeeded' && ttftMsOf(request) === 0)
  );
}

/** Other clients ask for no finish reason, so a stream that a crash ends cleanly passes for an answer. */
function cutByCrash(
  { run, metrics, known }: Evidence,
  earlier: readonly Finding[],
): BiasClaim<FalseSuccessFacts> | undefined {
  const hasDied = earlier.some(({ cause, confidence }) => cause === 'engine-died' && confidence !== 'possible');
  if (!hasDied || hasFullAccount(run) || !known.succeeded) return undefined;
  const askedTokens = run.setup.workload?.outputLen ?? Number.NaN;
  const meanTokens = meanTokensOf(metrics, 'output');
  const isShort = meanTokens < 0.95 * askedTokens;
  if (!isShort && known.failed) return undefined;
  return {
    confidence: isShort && known.failed === 0 ? 'likely' : 'possible',
    facts: { variant: 'cut-by-crash', failed: known.failed, short: isShort ? { meanTokens, askedTokens } : undefined },
    effects: [{ figures: FIGURES, verdict: 'caution' }],
  };
}

/** The fewest false successes that the evidence proves, and how. */
function proofOf({ measured, metrics }: Evidence, completed: number, listed: number): [number, Proof] {
  if (measured.length >= completed) return [listed, 'requests'];
  if (metrics.mean_ttft_ms === 0) return [completed, 'mean-ttft'];
  if (metrics.median_ttft_ms === 0) return [Math.ceil(completed / 2), 'median-ttft'];
  return [completed - figureOf(metrics, 'total_output_tokens'), 'tokens'];
}

export const failureCountedAsSuccess: BiasRule<FalseSuccessFacts> = (evidence, earlier) => {
  const { run, measured, metrics } = evidence;
  const hasRival = hasFound('reasoning-tokens-missed', earlier);
  // With no usage, SGLang's client counts the tokens that it asked for, so they show no hidden reasoning.
  if (hasRival && run.reported?.tool !== 'sglang') return undefined;
  const completed = figureOf(metrics, 'completed');
  const requests = measured.filter(isFalseSuccess);
  const [count, proof] = proofOf(evidence, completed, requests.length);
  if (!(count > 0)) return cutByCrash(evidence, earlier);
  const verdict = count >= completed / 10 ? 'invalid' : 'caution';
  const isAtLeast = count < completed && measured.length === 0;
  const outputTokens = figureOf(metrics, 'total_output_tokens');
  return {
    confidence: hasRival ? 'possible' : 'confirmed',
    facts: { variant: 'no-answer', count, isAtLeast, completed, proof, outputTokens },
    requests,
    effects: [
      { figures: ['ttft', 'e2el'], verdict, reads: 'low' },
      { figures: ['tpot', 'itl'], verdict: 'caution', reads: 'low' },
      { figures: ['throughput'], verdict, reads: 'high' },
    ],
  };
};
