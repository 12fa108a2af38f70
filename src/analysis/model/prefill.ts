// What a prompt costs: TTFT = fixed + perToken x tokens. Waiting only adds to a TTFT, so the line lies under the quick ones.
import type { RequestRecord } from '../../record/request.js';
import type { Slots } from './slots.js';
import { firstMsOf, prefillTokensOf, STAMP_MS, sentMsOf } from './traffic.js';

/** The quickest of a size may have met the prefix cache unseen, so this share of them is passed over. */
const LUCKY_SHARE = 0.1;
/** With fewer of a size, the quickest is taken as it is. */
const MIN_FOR_LUCK = 4;

/** A long run gives this many samples at most, spread evenly, which bounds their memory. */
const MAX_SAMPLES = 50_000;

export interface PrefillCost {
  /** The network, the front end and one step. */
  fixedMs: number;
  tokenMs: number;
}

/** These prompt tokens were all computed within this time. */
interface Sample {
  tokens: number;
  ms: number;
}

/** When the engine can have begun on a prompt, at the earliest. */
function begunMsOf(stream: RequestRecord, slots?: Slots): number {
  const { queueMs, prefillMs } = stream.serverTimings ?? {};
  if (queueMs !== undefined && prefillMs !== undefined) return firstMsOf(stream) - prefillMs;
  return slots?.handoverOf(stream)?.earliestMs ?? sentMsOf(stream);
}

/**
 * Prompts share steps, so a sample is of all that got their first token together, and of all since the engine last had
 * none in hand. The quickest of those that came together is one too: it may have come late to a long wait.
 */
function samplesOf(streams: readonly RequestRecord[], slots?: Slots): { single: Sample[]; shared: Sample[] } {
  const [single, shared]: [Sample[], Sample[]] = [[], []];
  const stride = Math.ceil(streams.length / MAX_SAMPLES);
  let steps = 0;
  let busy = { tokens: 0, fromMs: Infinity, toMs: -Infinity };
  for (let from = 0, to = 0; from < streams.length; from = to) {
    const untilMs = firstMsOf(streams[from] as RequestRecord) + STAMP_MS;
    const step = { tokens: 0, fromMs: Infinity, toMs: 0 };
    let quickest = { tokens: 0, ms: Infinity };
    for (let stream = streams[to]; stream && firstMsOf(stream) <= untilMs; stream = streams[++to]) {
      const [tokens, begunMs] = [prefillTokensOf(stream), begunMsOf(stream, slots)];
      Object.assign(step, {
        tokens: step.tokens + tokens,
        fromMs: Math.min(step.fromMs, begunMs),
        toMs: firstMsOf(stream),
      });
      if (step.toMs - begunMs < quickest.ms) quickest = { tokens, ms: step.toMs - begunMs };
    }
    const goesOn = step.fromMs < busy.toMs;
    busy = goesOn
      ? { tokens: busy.tokens + step.tokens, fromMs: Math.min(busy.fromMs, step.fromMs), toMs: step.toMs }
      : step;
    if (steps++ % stride !== 0) continue;
    single.push(quickest);
    for (const { tokens, fromMs, toMs } of [...(to - from > 1 ? [step] : []), ...(goesOn ? [busy] : [])])
      shared.push({ tokens, ms: toMs - fromMs });
  }
  return { single, shared };
}

/** A quick sample for each power of two of the size. */
function quickOf(samples: Sample[], round: (passed: number) => number): Sample[] {
  const bySize: Sample[][] = [];
  for (const sample of samples.filter(({ ms }) => ms > 0)) {
    const size = Math.floor(Math.log2(sample.tokens));
    bySize[size] ??= [];
    bySize[size].push(sample);
  }
  return bySize.flatMap((own) => {
    const passed = own.length < MIN_FOR_LUCK ? 0 : round(LUCKY_SHARE * own.length);
    return own.sort((a, b) => a.ms - b.ms)[passed] as Sample;
  });
}

/**
 * Of the lines under all the quick samples, the one closest to them. A first token takes a step whatever the prompt,
 * which is all that prompts of one size can show of the fixed part. `streams` are in order of first token.
 */
export function fitPrefill(streams: readonly RequestRecord[], stepMs: number, slots?: Slots): PrefillCost {
  const { single, shared } = samplesOf(streams, slots);
  // One lucky prompt hardly moves a sum of several.
  const quick = [...quickOf(single, Math.ceil), ...quickOf(shared, Math.floor)];
  const leastMs = quick.reduce((least, { ms }) => Math.min(least, ms / 2), stepMs);
  let best = { closeness: 0, fixedMs: leastMs, tokenMs: 0 };
  for (const low of [{ tokens: 0, ms: leastMs }, ...quick]) {
    const later = quick.filter(({ tokens }) => tokens > low.tokens);
    const tokenMs = Math.min(...later.map(({ tokens, ms }) => (ms - low.ms) / (tokens - low.tokens)));
    const fixedMs = low.ms - tokenMs * low.tokens;
    if (!(tokenMs >= 0 && fixedMs >= leastMs)) continue;
    const shares = quick.map(({ tokens, ms }) => Math.fround((fixedMs + tokenMs * tokens) / ms));
    const closeness = shares.reduce((a, b) => a + b, 0);
    if (closeness > best.closeness && shares.every((share) => share <= 1)) best = { closeness, fixedMs, tokenMs };
  }
  return { fixedMs: best.fixedMs, tokenMs: best.tokenMs };
}
