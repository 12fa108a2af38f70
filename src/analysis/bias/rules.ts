import type { RunRule } from '../rule.js';
import { burstTtft } from './burst-ttft.js';
import { clientBottleneck } from './client-bottleneck.js';
import { clientQueueHidden } from './client-queue-hidden.js';
import { failureCountedAsSuccess } from './failure-counted-as-success.js';
import { inputLengthMismatch } from './input-length-mismatch.js';
import { multiTokenChunks } from './multi-token-chunks.js';
import { outputShorterThanRequested } from './output-shorter-than-requested.js';
import { prefixCacheInflation } from './prefix-cache-inflation.js';
import { reasoningTokensMissed } from './reasoning-tokens-missed.js';
import { settingsNotComparable } from './settings-not-comparable.js';
import { shardsOutOfStep } from './shards-out-of-step.js';
import { survivorBias } from './survivor-bias.js';
import { tooFewSamples } from './too-few-samples.js';

/** Missed reasoning comes before the two causes that it mimics: false successes and large chunks. */
export const BIAS_RULES: RunRule[] = [
  survivorBias,
  reasoningTokensMissed,
  failureCountedAsSuccess,
  shardsOutOfStep,
  clientBottleneck,
  { cause: 'client-queue-hidden', title: '', signal: '', find: clientQueueHidden as never },
  prefixCacheInflation,
  burstTtft,
  outputShorterThanRequested,
  inputLengthMismatch,
  multiTokenChunks,
  tooFewSamples,
  settingsNotComparable,
];
