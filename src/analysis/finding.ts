// A finding is data. Its sentences are made last, in report/words/.
import type { Action } from '../dialects/dialect.js';
import type { RequestRecord } from '../record/request.js';

export const CAUSE_IDS = {
  failure: [
    'client-fd-limit',
    'client-parse-error',
    'context-length-exceeded',
    'auth-rejected',
    'wrong-model-or-endpoint',
    'detokenizer-error',
    'engine-died',
    'server-unreachable',
    'proxy-interference',
    'client-timeout',
    'admission-rejected',
    'invalid-request',
    'malformed-response',
    'server-error',
    'empty-response',
    'stale-keepalive',
    'stream-cut',
  ],
  slow: [
    'runaway-generation',
    'long-output',
    'cold-start',
    'engine-hang',
    'kv-cache-pressure',
    'prefill-interference',
    'long-prompt',
    'queue-overload',
    'client-connection-cap',
    'stream-stall',
    'server-degrading',
    'slow-decode',
    'frontend-bottleneck',
  ],
  bias: [
    'survivor-bias',
    'reasoning-tokens-missed',
    'failure-counted-as-success',
    'shards-out-of-step',
    'client-bottleneck',
    'client-queue-hidden',
    'other-traffic',
    'prefix-cache-inflation',
    'burst-ttft',
    'output-shorter-than-requested',
    'input-length-mismatch',
    'proxy-buffering',
    'multi-token-chunks',
    'too-few-samples',
    'settings-not-comparable',
  ],
} as const;

export type Kind = keyof typeof CAUSE_IDS;
export type CauseOf<K extends Kind> = (typeof CAUSE_IDS)[K][number];
export type CauseId = CauseOf<Kind> | 'undetermined';
export type Confidence = 'confirmed' | 'likely' | 'possible';

export const FIGURES = ['ttft', 'tpot', 'itl', 'e2el', 'throughput'] as const;
export type Figure = (typeof FIGURES)[number];

/** What a finding does to some of a run's figures. A `trusted` effect only narrows what they describe. */
export interface Effect {
  figures: readonly Figure[];
  verdict: 'trusted' | 'caution' | 'invalid';
  /** Which way the figures are off, where that is known. */
  reads?: 'low' | 'high';
  /** A tag, where the figures alone do not tell a finding's effects apart. */
  why?: string;
}

export type { Action };

/** On the run's clock. */
export interface Span {
  fromMs: number;
  toMs: number;
}

/** The case for one cause. */
export interface Claim<Facts = object> {
  confidence: Confidence;
  /** Plain JSON: numbers with units in their names, the server's own words, small tags. */
  facts: Facts;
  requests: readonly RequestRecord[];
  /** By default, from its requests' first start to their last end. */
  span?: Span;
  actions?: Action[];
  ruledOut?: CauseId[];
  effects?: Effect[];
}

export interface Finding<Facts = object> extends Claim<Facts> {
  cause: CauseId;
  kind: Kind;
}

/** Nothing when the finding is about the run as a whole, or its requests have no times. */
export function spanOf({ span, requests }: Pick<Claim, 'span' | 'requests'>): Span | undefined {
  if (span) return span;
  let [fromMs, toMs] = [Infinity, -Infinity];
  for (const { startMs, endMs = startMs } of requests) {
    fromMs = Math.min(fromMs, startMs ?? Infinity);
    toMs = Math.max(toMs, endMs ?? -Infinity);
  }
  return fromMs <= toMs ? { fromMs, toMs } : undefined;
}

/** A finding with no request in view, before it is given its kind. */
export type Case<Facts> = Omit<Finding<Facts>, 'kind' | 'requests'>;

export const causesIf = (holds: unknown, ...causes: CauseId[]): CauseId[] => (holds ? causes : []);
