import { actionOf } from '../../dialects/actions.js';
import { dialectOf } from '../../dialects/index.js';
import type { RequestRecord } from '../../record/request.js';
import { openingsOf } from '../conversations.js';
import type { Evidence } from '../evidence.js';
import type { Effect } from '../finding.js';
import { type Range, rangeOf } from '../sorted.js';
import { type BiasClaim, type BiasRule, contextFor, onClient } from './rule.js';
import { isDrawnBelow, lengthNoiseOf, meanTokensOf } from './totals.js';

/** By the server's count and by the client's. */
interface Lengths {
  countedTokens: Range;
  sentTokens: Range;
}

export type InputLengthFacts =
  | ({ variant: 'cut-to-limit'; maxModelLen: number; neededTokens: number; isEstimate: boolean } & Lengths)
  | ({ variant: 'counted-short'; stopAtOneLength: boolean } & Lengths)
  | { variant: 'truncated'; prompts: number; uncutTokens: Range }
  | {
      variant: 'off-nominal';
      meanTokens: number;
      askedTokens: number;
      drawn?: { rangeRatio: number; inputLen: number };
    };

type Found = BiasClaim<InputLengthFacts> | undefined;

const TOLERANCE = 0.1;
/** What a chat template or special tokens may add to every prompt. */
const TEMPLATE_TOKENS = 64;
const SLACK_TOKENS = 16;

function effectsOf(reads: 'low' | 'high'): Effect[] {
  return [
    { figures: ['ttft', 'e2el'], verdict: 'caution', reads },
    { figures: ['throughput'], verdict: 'caution' },
  ];
}

function lengthsOf(requests: readonly RequestRecord[]): Lengths {
  return {
    countedTokens: rangeOf(requests, ({ usage }) => usage?.promptTokens ?? 0),
    sentTokens: rangeOf(requests, ({ promptTokens = 0 }) => promptTokens),
  };
}

/** A prompt that the server counts at its limit, and the client above it, was cut: by however little. */
function cutToLimit({ run, succeeded }: Evidence): Found {
  const { maxModelLen: limit } = run.server;
  if (limit === undefined) return undefined;
  const halves = dialectOf(run.server).onOverflow === 'halves';
  // Ollama cuts a text to embed to two tokens less. Its newer versions keep half the limit, and a few tokens of the head.
  const isAtLimit = (tokens: number): boolean =>
    (tokens <= limit && tokens >= limit - 2) || (halves && tokens >= limit / 2 && tokens <= limit / 2 + SLACK_TOKENS);
  const requests = succeeded.filter(
    ({ usage, promptTokens = 0 }) => promptTokens > limit && isAtLimit(usage?.promptTokens ?? 0),
  );
  if (requests.length === 0) return undefined;
  const isEstimate = run.setup.workload?.tokenSource === 'estimate';
  const longest = requests.reduce((most, one) => Math.max(most, (one.promptTokens ?? 0) + (one.maxTokens ?? 0)), 0);
  // An estimate may fall short of the server's count.
  const neededTokens = isEstimate ? Math.ceil(longest * (1 + 2 * TOLERANCE)) : longest;
  return {
    confidence: isEstimate && requests.length === 1 ? 'likely' : 'confirmed',
    facts: { variant: 'cut-to-limit', maxModelLen: limit, neededTokens, isEstimate, ...lengthsOf(requests) },
    requests,
    actions: [contextFor(run.server, neededTokens)],
    effects: effectsOf('low'),
  };
}

function countedShort({ run, succeeded }: Evidence): Found {
  const isEstimate = run.setup.workload?.tokenSource === 'estimate';
  // Models differ tenfold in what an image costs, so an estimate of that proves no cut.
  if (isEstimate && run.setup.workload?.mediaItems) return undefined;
  const kept = isEstimate ? 0.5 : 1 - TOLERANCE;
  // The client counts a chat with the tokenizer's template, and the server may have a shorter one.
  const templateTokens = /chat/.test(run.setup.backend ?? '') ? TEMPLATE_TOKENS : 0;
  const requests = succeeded.filter(
    ({ usage, promptTokens = 0 }) =>
      (usage?.promptTokens || Infinity) < Math.min(kept * promptTokens - SLACK_TOKENS, promptTokens - templateTokens),
  );
  if (requests.length === 0) return undefined;
  const lengths = lengthsOf(requests);
  const ceiling = succeeded.reduce((most, { usage }) => Math.max(most, usage?.promptTokens ?? 0), 0);
  // Truncation leaves every prompt at one ceiling; another tokenizer scales them all.
  const isFlat = lengths.countedTokens.every((tokens) => tokens >= ceiling - 2);
  if (isEstimate && !isFlat) return undefined;
  // Prompts that were sent as alike as they were counted show no ceiling.
  const stopAtOneLength = isFlat && lengths.sentTokens[1] - lengths.sentTokens[0] > 2;
  return {
    confidence: isEstimate ? 'likely' : 'confirmed',
    facts: { variant: 'counted-short', stopAtOneLength, ...lengths },
    requests,
    actions: [actionOf(run.server, 'context')],
    effects: effectsOf('low'),
  };
}

/** Prompts that --on-overflow skipped are losses, which survivor-bias reports. */
function truncated({ run }: Evidence): Found {
  const { overflow } = run.setup.workload ?? {};
  if (overflow?.action !== 'truncate' || overflow.prompts.length === 0) return undefined;
  const uncutTokens = rangeOf(overflow.prompts, ({ promptTokens }) => promptTokens);
  return {
    confidence: 'confirmed',
    facts: { variant: 'truncated', prompts: overflow.prompts.length, uncutTokens },
    actions: [actionOf(run.server, 'context')],
    effects: effectsOf('low'),
  };
}

function offNominal({ run: { setup }, metrics, counts }: Evidence): Found {
  const { dataset, inputLen, prefixLen = 0, rangeRatio = 0 } = setup.workload ?? {};
  // When many were lost, the survivors' mean says nothing of what was sent.
  if (!inputLen || !/^random(-ids)?$/.test(dataset ?? 'random') || counts.failed > TOLERANCE * counts.succeeded)
    return undefined;
  const askedTokens = inputLen + prefixLen;
  const meanTokens = meanTokensOf(metrics, 'input') / ((metrics.total_input_sequences ?? 0) / counts.succeeded || 1);
  const margin = askedTokens * (TOLERANCE + lengthNoiseOf(setup, counts.succeeded));
  const isShort = meanTokens < askedTokens - Math.max(margin, SLACK_TOKENS);
  if (!isShort && !(meanTokens > askedTokens + margin + TEMPLATE_TOKENS)) return undefined;
  const drawn = isDrawnBelow(setup, metrics) ? { rangeRatio, inputLen } : undefined;
  return {
    confidence: 'confirmed',
    facts: { variant: 'off-nominal', meanTokens, askedTokens, drawn },
    actions: [drawn ? onClient('--random-range-ratio', 1) : onClient('--tokenizer')],
    effects: effectsOf(isShort ? 'low' : 'high'),
  };
}

export const inputLengthMismatch: BiasRule<InputLengthFacts> = (evidence) =>
  cutToLimit(evidence) ?? countedShort(evidence) ?? truncated(evidence) ?? offNominal(openingsOf(evidence));
