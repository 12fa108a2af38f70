import type { Evidence } from '../evidence.js';
import type { CauseOf, Finding } from '../finding.js';
import { burstTtft } from './burst-ttft.js';
import { clientBottleneck } from './client-bottleneck.js';
import { clientQueueHidden } from './client-queue-hidden.js';
import { failureCountedAsSuccess } from './failure-counted-as-success.js';
import { inputLengthMismatch } from './input-length-mismatch.js';
import { multiTokenChunks } from './multi-token-chunks.js';
import { otherTraffic } from './other-traffic.js';
import { outputShorterThanRequested } from './output-shorter-than-requested.js';
import { prefixCacheInflation } from './prefix-cache-inflation.js';
import { proxyBuffering } from './proxy-buffering.js';
import { reasoningTokensMissed } from './reasoning-tokens-missed.js';
import type { BiasRule } from './rule.js';
import { settingsNotComparable } from './settings-not-comparable.js';
import { shardsOutOfStep } from './shards-out-of-step.js';
import { survivorBias } from './survivor-bias.js';
import { tooFewSamples } from './too-few-samples.js';

/** Buffering and missed reasoning come before the causes that they mimic: false successes and large chunks. */
const BIAS_RULES: Record<CauseOf<'bias'>, BiasRule> = {
  'survivor-bias': survivorBias,
  'proxy-buffering': proxyBuffering,
  'reasoning-tokens-missed': reasoningTokensMissed,
  'failure-counted-as-success': failureCountedAsSuccess,
  'shards-out-of-step': shardsOutOfStep,
  'client-bottleneck': clientBottleneck,
  'client-queue-hidden': clientQueueHidden,
  'other-traffic': otherTraffic,
  'prefix-cache-inflation': prefixCacheInflation,
  'burst-ttft': burstTtft,
  'output-shorter-than-requested': outputShorterThanRequested,
  'input-length-mismatch': inputLengthMismatch,
  'multi-token-chunks': multiTokenChunks,
  'too-few-samples': tooFewSamples,
  'settings-not-comparable': settingsNotComparable,
};

/** The others are gaps between a test and the traffic that it stands for. */
const OF_AN_APP: CauseOf<'bias'>[] = ['proxy-buffering', 'other-traffic'];

export function biasFindings(evidence: Evidence, earlier: readonly Finding[]): Finding[] {
  const findings: Finding[] = [];
  for (const cause of evidence.run.setup.watched ? OF_AN_APP : (Object.keys(BIAS_RULES) as CauseOf<'bias'>[])) {
    const claim = BIAS_RULES[cause](evidence, [...earlier, ...findings]);
    if (claim) findings.push({ requests: [], ...claim, cause, kind: 'bias' });
  }
  return findings;
}
