// What a multi-turn run adds to the analysis: figures for each turn, and the turns that a failure left unsent.
import { inputTokensOf, outcomeOf, outputTokensOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import { type Counts, countsOf } from './counts.js';
import type { Evidence } from './evidence.js';
import { tpotMsOf, ttftMsOf } from './latency.js';
import { groupBy } from './sorted.js';
import { mean, percentile, sum } from './statistics.js';

type Spread = Record<'mean' | 'median' | 'p99', number>;

/** Over the successes in one place of their conversations. A figure is absent when none of them gives it. */
export interface TurnFigures {
  turn: number;
  counts: Counts;
  inputTokens?: number;
  outputTokens?: number;
  /** By the server's usage. */
  cachedShare?: number;
  ttftMs?: Spread;
  tpotMs?: Spread;
}

function groupsOf(requests: readonly RequestRecord[], key: 'turn' | 'conversation'): Map<number, RequestRecord[]> {
  const own = requests.filter((request) => request[key] !== undefined);
  return groupBy(own, (request) => request[key] as number);
}

const meanOf = (values: number[]): number | undefined => (values.length > 0 ? mean(values) : undefined);

function spreadOf(values: number[]): Spread | undefined {
  if (values.length === 0) return undefined;
  return { mean: mean(values), median: percentile(values, 50), p99: percentile(values, 99) };
}

export function turnFiguresOf({ measured, succeeded }: Evidence): TurnFigures[] {
  // vLLM leaves the count out when it is 0.
  const tellsCache = succeeded.some(({ usage }) => usage?.cachedTokens !== undefined);
  const figures = [...groupsOf(measured, 'turn')].map(([turn, requests]) => {
    const good = requests.filter((request) => outcomeOf(request) === 'succeeded');

    const read = (of: (request: RequestRecord) => number | undefined): number[] => good.flatMap((one) => of(one) ?? []);
    const inputs = read(inputTokensOf);

    return {
      turn,
      counts: countsOf(requests),
      inputTokens: meanOf(inputs),
      outputTokens: meanOf(read(outputTokensOf)),
      cachedShare:
        tellsCache && sum(inputs) > 0 ? sum(read((one) => one.usage?.cachedTokens)) / sum(inputs) : undefined,
      ttftMs: spreadOf(read(ttftMsOf)),
      tpotMs: spreadOf(read(tpotMsOf)),
    };
  });
  return figures.sort((a, b) => a.turn - b.turn);
}

/** The turns that were never sent, because an earlier one failed and left no answer to carry forward. */
export function abandonedTurnsOf({ measured }: Evidence): RequestRecord[] {
  return [...groupsOf(measured, 'conversation').values()].flatMap((turns) => {
    const failedAt = turns.findIndex((turn) => outcomeOf(turn) === 'failed');
    return failedAt < 0 ? [] : turns.slice(failedAt + 1).filter((turn) => outcomeOf(turn) === 'unfinished');
  });
}

/** How long each conversation lasted, think time included, of those that ran to their end. */
export function conversationSpansMsOf({ measured }: Evidence): number[] {
  return [...groupsOf(measured, 'conversation').values()]
    .filter((turns) => turns.every((turn) => outcomeOf(turn) === 'succeeded'))
    .map((turns) => (turns.at(-1)?.endMs ?? 0) - (turns[0]?.startMs ?? 0));
}

export function conversationCountsOf(evidence: Evidence) {
  const counts = { planned: 0, completed: 0, failed: 0, abandonedTurns: abandonedTurnsOf(evidence).length };
  for (const turns of groupsOf(evidence.measured, 'conversation').values()) {
    const outcomes = turns.map(outcomeOf);
    counts.planned++;
    if (outcomes.every((outcome) => outcome === 'succeeded')) counts.completed++;
    if (outcomes.includes('failed')) counts.failed++;
  }
  return counts;
}

/** The share of the successes that were arrivals. It turns requests a second into the unit of `--request-rate`. */
export function arrivalShareOf({ run, succeeded }: Evidence): number {
  if (run.setup.thinkMs === undefined) return 1;
  return succeeded.filter(({ turn }) => turn === 1).length / succeeded.length || 1;
}

/**
 * The evidence of the first turns alone, for a rule about prompts as they were planned or as they arrived. Later turns
 * are longer, cached and spread out on purpose. The server's cache counters lose all that their history could explain.
 */
export function openingsOf(evidence: Evidence): Evidence {
  if (evidence.run.setup.thinkMs === undefined) return evidence;
  const { metrics, timeline } = evidence;
  const measured = evidence.measured.filter(({ turn = 1 }) => turn === 1);
  const succeeded = evidence.succeeded.filter(({ turn = 1 }) => turn === 1);

  const inputOf = (requests: RequestRecord[]): number => sum(requests.map((one) => inputTokensOf(one) ?? 0));
  const laterTokens = inputOf(evidence.succeeded) - inputOf(succeeded);
  const historyTokens = sum(
    [...groupsOf(evidence.measured, 'conversation').values()].flatMap((turns) =>
      turns.flatMap((turn, at) =>
        turns[at + 1]?.firstTokenMs === undefined ? [] : (inputTokensOf(turn) ?? 0) + outputTokensOf(turn),
      ),
    ),
  );
  const counters = { ...timeline.change.counters };
  if (counters.prefixQueryTokens !== undefined && counters.prefixHitTokens !== undefined) {
    counters.prefixQueryTokens = Math.max(0, counters.prefixQueryTokens - laterTokens);
    counters.prefixHitTokens = Math.min(
      counters.prefixQueryTokens,
      Math.max(0, counters.prefixHitTokens - historyTokens),
    );
  }
  const ttft = spreadOf(succeeded.flatMap((request) => ttftMsOf(request) ?? []));
  return {
    ...evidence,
    measured,
    succeeded,
    counts: countsOf(measured),
    metrics: {
      ...metrics,
      completed: succeeded.length,
      total_input_tokens: inputOf(succeeded),
      request_throughput: (metrics.request_throughput ?? 0) * arrivalShareOf(evidence),
      mean_ttft_ms: ttft?.mean ?? null,
      median_ttft_ms: ttft?.median ?? null,
    },
    timeline: { ...timeline, change: { ...timeline.change, counters } },
  };
}
