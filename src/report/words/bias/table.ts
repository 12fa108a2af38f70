import type { CauseOf } from '../../../analysis/finding.js';
import type { Words } from '../voice.js';
import { burstTtft, clientBottleneck, clientQueueHidden, shardsOutOfStep } from './client.js';
import { failureCountedAsSuccess, settingsNotComparable, survivorBias, tooFewSamples } from './counts.js';
import { inputLengthMismatch, outputShorterThanRequested } from './lengths.js';
import { otherTraffic, prefixCacheInflation } from './server.js';
import { multiTokenChunks, proxyBuffering, reasoningTokensMissed } from './streams.js';

export const BIAS_WORDS: Record<CauseOf<'bias'>, Words> = {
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
