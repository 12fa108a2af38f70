// Whether prompts outgrew the context, when no error says so.
import { actionOf } from '../../dialects/actions.js';
import { inputTokensOf } from '../../record/outcome.js';
import { meanTokensOf } from '../bias/totals.js';
import type { Evidence } from '../evidence.js';
import { mean } from '../statistics.js';
import { type Exclusions, exclusionsOf, outputLimitOf } from './arithmetic.js';
import type { Argument, Losses } from './rule.js';

/** Random tokens grow by up to about this share when their text is tokenized again. */
const GROWTH = 0.05;
const TEMPLATE_TOKENS = 64;
const USUAL_LIMITS = [2048, 4096, 8192, 16_384, 32_768, 40_960, 65_536, 131_072];

export interface Sign {
  /** The longest prompt by the `flags`; the survivors' `mean`; their mean against the `refused`, or a `usual` limit. */
  from: 'flags' | 'mean' | 'refused' | 'usual';
  isStrong: boolean;
  promptTokens: number;
  outputTokens: number;
  /** The context limit, or the mean of the refused prompts. */
  againstTokens: number;
  /** A limit under which the prompts would fit. */
  needed?: number;
}

export interface RoomFacts {
  variant: 'room';
  sign?: Sign;
  exclusions: Exclusions;
  /** Requests were lost, and no error text speaks of length. */
  isUnworded: boolean;
}

/** Random prompts: the flags give the longest. `null` when it fits with room to spare. */
function signOfFlags(limit: number, output: number, { count }: Losses, { run }: Evidence): Sign | null | undefined {
  const { dataset = 'random', inputLen, prefixLen = 0, rangeRatio = 0, rangeFloor } = run.setup.workload ?? {};
  // The flags of random-mm give the length of its words alone.
  if (!inputLen || !dataset.startsWith('random') || dataset === 'random-mm') return undefined;
  // In SGLang and older vLLM the ratio only shortens, and 1 means exact.
  const spread = rangeRatio < 1 && rangeFloor === undefined ? rangeRatio : 0;
  const [prompt, answer] = [Math.ceil(inputLen * (1 + spread)) + prefixLen, Math.ceil(output * (1 + spread))];
  const needed = Math.ceil(
    prompt + answer + GROWTH * prompt + (/chat/.test(run.setup.backend ?? '') ? TEMPLATE_TOKENS : 0),
  );
  if (needed <= limit) return null;
  const isStrong = Boolean(count) || inputLen + prefixLen + output > limit;
  return { from: 'flags', isStrong, promptTokens: prompt, outputTokens: answer, againstTokens: limit, needed };
}

/** Survivors that fill most of the room on average are the lower part of a spread that crosses it. */
function signOfMean(limit: number, output: number, wereRefused: boolean, { metrics }: Evidence): Sign | undefined {
  const promptTokens = meanTokensOf(metrics, 'input');
  const share = promptTokens / (limit - output);
  if (!(share >= (wereRefused ? 0.1 : 0.3) && share <= 1.02)) return undefined;
  const isStrong = share >= (wereRefused ? 0.6 : 0.85);
  return { from: 'mean', isStrong, promptTokens, outputTokens: output, againstTokens: limit };
}

function signWithoutLimit(output: number, { failures }: Losses, { metrics, succeeded }: Evidence): Sign | undefined {
  const kept = meanTokensOf(metrics, 'input');
  const lost = mean(failures.flatMap(({ request }) => inputTokensOf(request) ?? []));
  const lengths = { promptTokens: kept, outputTokens: output };
  if (succeeded.length > 0 && lost >= 1.5 * kept)
    return { from: 'refused', isStrong: failures.length >= 3, ...lengths, againstTokens: lost };
  const usual = USUAL_LIMITS.find((limit) => kept + output <= limit && kept + output >= (1 - GROWTH) * limit);
  return usual === undefined ? undefined : { from: 'usual', isStrong: false, ...lengths, againstTokens: usual };
}

export function inferOverflow(losses: Losses, evidence: Evidence): Argument<RoomFacts> | undefined {
  const limit = evidence.run.server.maxModelLen;
  const { failures, count } = losses;
  const has400 = failures.some(({ status }) => status === 400 || status === 422);
  if (failures.length > 0 && !has400) return undefined;
  const { exclusions, ruledOut } = exclusionsOf(losses, evidence);
  const wereRefused = has400 || exclusions.slotTime?.wereInstant === true;
  const output = outputLimitOf(evidence) ?? 0;
  let sign = limit === undefined ? undefined : signOfFlags(limit, output, losses, evidence);
  if (sign === null && !has400) return undefined;
  if (sign === undefined && count) {
    if (limit !== undefined) sign = signOfMean(limit, output, wereRefused, evidence);
    if (limit === undefined || (has400 && !sign)) sign = signWithoutLimit(output, losses, evidence);
  }
  if (!sign && !wereRefused) return undefined;
  return {
    confidence: sign?.isStrong ? 'likely' : 'possible',
    facts: { variant: 'room', sign: sign ?? undefined, exclusions, isUnworded: Boolean(count) && !has400 },
    ruledOut,
    actions: [actionOf(evidence.run.server, 'context', sign?.needed)],
  };
}
