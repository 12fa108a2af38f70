import type { Claim, Effect } from '../bridge.js';
import { openingsOf } from '../conversations.js';
import type { Evidence } from '../evidence.js';
import { overflowAdviceOf } from '../overflow-advice.js';
import { placeOf, plural, span, whole } from '../phrases.js';
import type { RunRule } from '../rule.js';
import { serverFlag } from '../server-flags.js';
import { isDrawnBelow, lengthNoiseOf, meanTokensOf } from './totals.js';

const TOLERANCE = 0.1;
/** What a chat template or special tokens may add to every prompt. */
const TEMPLATE_TOKENS = 64;
const SLACK_TOKENS = 16;

function effectsOf(reason: string, reads: 'low' | 'high'): Effect[] {
  const other = `it describes ${reads === 'low' ? 'shorter' : 'longer'} prompts than were planned`;
  return [
    { figures: ['ttft', 'e2el'], verdict: 'caution', reason, reads },
    { figures: ['throughput'], verdict: 'caution', reason: other },
  ];
}

/** A prompt that the server counts at its limit, and the client above it, was cut: by however little. */
function cutToLimit({ run, succeeded }: Evidence): Claim | undefined {
  const { kind, maxModelLen: limit } = run.server;
  if (limit === undefined) return undefined;
  // Ollama cuts a text to embed to two tokens less. Its newer versions keep half the limit, and a few tokens of the head.
  const isAtLimit = (tokens: number): boolean =>
    (tokens <= limit && tokens >= limit - 2) ||
    (kind === 'ollama' && tokens >= limit / 2 && tokens <= limit / 2 + SLACK_TOKENS);
  const requests = succeeded.filter(
    ({ usage, promptTokens = 0 }) => promptTokens > limit && isAtLimit(usage?.promptTokens ?? 0),
  );
  if (requests.length === 0) return undefined;
  const isEstimate = run.setup.workload?.tokenSource === 'estimate';
  const sent = requests.map(({ promptTokens = 0 }) => promptTokens);
  const longest = requests.reduce((most, one) => Math.max(most, (one.promptTokens ?? 0) + (one.maxTokens ?? 0)), 0);
  // An estimate may fall short of the server's count.
  const needed = isEstimate ? Math.ceil(longest * (1 + 2 * TOLERANCE)) : longest;
  const prompts = plural(requests.length, 'prompt');
  return {
    summary: `The server cut ${prompts} to fit its limit of ${whole(limit)} tokens, without saying so`,
    confidence: isEstimate && requests.length === 1 ? 'likely' : 'confirmed',
    evidence: [
      `It counted ${span(requests.map(({ usage }) => usage?.promptTokens ?? 0))} where the client ${isEstimate ? 'estimated' : 'counted'} ${span(sent)}: ${placeOf(requests, run)}.`,
    ],
    fix: `serve with ${serverFlag(kind, 'context', needed)}, or ${overflowAdviceOf(run)}.`,
    requests,
    effects: effectsOf(`the server read less of ${prompts} than was sent`, 'low'),
  };
}

function cutByServer({ run, succeeded }: Evidence): Claim | undefined {
  const isEstimate = run.setup.workload?.tokenSource === 'estimate';
  // Models differ tenfold in what an image costs, so an estimate of that proves no cut.
  if (isEstimate && run.setup.workload?.mediaItems) return undefined;
  const kept = isEstimate ? 0.5 : 1 - TOLERANCE;
  const requests = succeeded.filter(
    ({ usage, promptTokens = 0 }) => (usage?.promptTokens || Infinity) < kept * promptTokens - SLACK_TOKENS,
  );
  if (requests.length === 0) return undefined;
  const counted = requests.map(({ usage }) => usage?.promptTokens ?? 0);
  const sent = requests.map(({ promptTokens = 0 }) => promptTokens);
  const ceiling = succeeded.reduce((most, { usage }) => Math.max(most, usage?.promptTokens ?? 0), 0);
  // Truncation leaves every prompt at one ceiling; another tokenizer scales them all.
  const isFlat = counted.every((tokens) => tokens >= ceiling - 2);
  if (isEstimate && !isFlat) return undefined;
  const context = serverFlag(run.server.kind, 'context');
  return {
    summary: `The server counted fewer tokens than were sent in ${plural(requests.length, 'prompt')}`,
    confidence: isEstimate ? 'likely' : 'confirmed',
    evidence: [
      `It counted ${span(counted)} where the client counted ${span(sent)}: ${placeOf(requests, run)}.`,
      isFlat && new Set(sent).size > 1
        ? 'They all stop at one length, so it cut them without saying so.'
        : 'Either it cuts prompts without saying so, or its tokenizer is another.',
    ],
    fix: `raise the server's ${context}, and check that --tokenizer names its model.`,
    requests,
    effects: effectsOf(`the server read less of ${plural(requests.length, 'prompt')} than was sent`, 'low'),
  };
}

/** Prompts that --on-overflow skipped are losses, which survivor-bias reports. */
function cutByClient({ run }: Evidence): Claim | undefined {
  const { overflow } = run.setup.workload ?? {};
  if (overflow?.action !== 'truncate' || overflow.prompts.length === 0) return undefined;
  const prompts = plural(overflow.prompts.length, 'prompt');
  return {
    summary: `${prompts} did not fit, and --on-overflow truncated ${overflow.prompts.length === 1 ? 'it' : 'them'}`,
    confidence: 'confirmed',
    evidence: [`Uncut, the length was ${span(overflow.prompts.map(({ promptTokens }) => promptTokens))} tokens.`],
    fix: `raise the server's ${serverFlag(run.server.kind, 'context')}, or quote the lengths that were sent.`,
    requests: [],
    effects: effectsOf(`${prompts} lost tokens to fit`, 'low'),
  };
}

function offNominal({ run: { setup }, metrics, counts }: Evidence): Claim | undefined {
  const { dataset, inputLen, prefixLen = 0, rangeRatio = 0 } = setup.workload ?? {};
  // When many were lost, the survivors' mean says nothing of what was sent.
  if (!inputLen || !/^random(-ids)?$/.test(dataset ?? 'random') || counts.failed > TOLERANCE * counts.succeeded)
    return undefined;
  const nominal = inputLen + prefixLen;
  const actual = meanTokensOf(metrics, 'input') / ((metrics.total_input_sequences ?? 0) / counts.succeeded || 1);
  const margin = nominal * (TOLERANCE + lengthNoiseOf(setup, counts.succeeded));
  const isShort = actual < nominal - Math.max(margin, SLACK_TOKENS);
  if (!isShort && !(actual > nominal + margin + TEMPLATE_TOKENS)) return undefined;
  const isDrawn = isDrawnBelow(setup, metrics);
  return {
    summary: `Prompts averaged ${whole(actual)} tokens, not the ${whole(nominal)} asked for`,
    confidence: 'confirmed',
    evidence: [
      isDrawn
        ? `In SGLang and older vLLM, a range ratio of ${rangeRatio} means any length from ${whole(rangeRatio * inputLen)} to ${whole(inputLen)}, so the mean is about ${whole((inputLen * (1 + rangeRatio)) / 2)}.`
        : 'That is more than a chat template or chance explains.',
    ],
    fix: `${isDrawn ? 'pass --random-range-ratio 1 to that client' : "pass --tokenizer with the server's own model"}, or quote the counted lengths.`,
    requests: [],
    effects: effectsOf(`prompts had ${whole(actual)} tokens and not ${whole(nominal)}`, isShort ? 'low' : 'high'),
  };
}

export const inputLengthMismatch: RunRule = {
  cause: 'input-length-mismatch',
  title: 'prompts did not have the planned length',
  signal:
    'The server counts a longer prompt at its limit or over 10% short, --on-overflow truncated prompts, or the mean is over 10% from the nominal length.',
  find: (evidence) =>
    cutToLimit(evidence) ?? cutByServer(evidence) ?? cutByClient(evidence) ?? offNominal(openingsOf(evidence)),
};
