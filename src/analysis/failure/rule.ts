// The shape of a failure rule, and the queries that several of them make.
import { hasBenchmark, hasStartTimes } from '../../record/holds.js';
import { episodesOf, QUIET_MS } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import type { Action, CauseOf, Claim } from '../finding.js';
import { type Failure, isTraced, spanOfAll, timeOf } from './failure.js';
import { servedBetween } from './outages.js';

export type Argument<Facts> = Omit<Claim<Facts>, 'requests'>;

export interface Explanation<Facts> extends Argument<Facts> {
  failures: Failure[];
}

/** Losses that no error explains: known as a count, or by a bare status. */
export interface Losses {
  /** `null` when the evidence does not say whether any request failed. */
  count: number | null;
  /** What little is known of some of them. */
  failures: Failure[];
}

export interface FailureRule<Facts = object> {
  cause: CauseOf<'failure'> | 'undetermined';
  /** `open` holds the failures that no earlier rule explained. */
  explain(open: Failure[], evidence: Evidence): Explanation<Facts>[];
  /** Reasons from totals, commands or a log, where the evidence has no full account of the requests. */
  infer?(losses: Losses, evidence: Evidence): Argument<Facts> | Argument<Facts>[] | undefined;
}

type Argue<Facts> = (failures: Failure[], evidence: Evidence) => Argument<Facts>;

function asOne<Facts>(failures: Failure[], evidence: Evidence, argue: Argue<Facts>): Explanation<Facts>[] {
  return failures.length === 0 ? [] : [{ failures, ...argue(failures, evidence) }];
}

/** For a cause that strikes whenever such a request is sent. In a test that is one finding; an app's requests come and go. */
export function standing<Facts>(failures: Failure[], evidence: Evidence, argue: Argue<Facts>): Explanation<Facts>[] {
  return hasBenchmark(evidence.run) || !failures.some(isTraced)
    ? asOne(failures, evidence, argue)
    : byEpisode(failures, evidence, argue);
}

/** Failures at a steady rate leave a gap of 20 times their median once in a million. */
const RARE_GAP = 20;
/** Fewer failures show no rate, so a gap of five minutes parts them. */
const MIN_FOR_RATE = 6;
const LONG_QUIET_MS = 300_000;

/** One explanation for each burst. Steady, scattered failures are one episode, and so are those with no recovery between. */
export function byEpisode<Facts>(failures: Failure[], evidence: Evidence, argue: Argue<Facts>): Explanation<Facts>[] {
  const spans = failures.map(timeOf).sort((a, b) => a.fromMs - b.fromMs);
  if (!hasStartTimes(evidence.run) || spans.some(({ fromMs }) => Number.isNaN(fromMs)))
    return asOne(failures, evidence, argue);
  const gapsMs = spans.slice(1).map(({ fromMs }, i) => fromMs - (spans[i]?.toMs ?? 0));
  const usualMs = gapsMs.sort((a, b) => a - b)[Math.floor((gapsMs.length - 1) / 2)] ?? 0;
  const rareMs = Math.min(RARE_GAP * usualMs, failures.length < MIN_FOR_RATE ? LONG_QUIET_MS : Infinity);
  const episodes: Failure[][] = [];
  let sinceMs = Infinity;
  for (const burst of episodesOf(failures, timeOf, { quietMs: Math.max(QUIET_MS, rareMs) })) {
    const { fromMs, toMs } = spanOfAll(burst);
    const before = servedBetween(sinceMs, toMs, evidence) ? [] : (episodes.pop() ?? []);
    episodes.push([...before, ...burst]);
    sinceMs = fromMs;
  }
  const inPlanOrder = (a: Failure, b: Failure): number => a.request.index - b.request.index;
  return episodes.map((one) => ({ failures: one.sort(inPlanOrder), ...argue(one, evidence) }));
}

/** A flag of the benchmark, where there is one. */
export function benchFlag({ run }: Evidence, setting: string, value?: Action['value']): Action[] {
  return hasBenchmark(run) ? [{ on: 'client', setting, value }] : [];
}

export function headerValues(failures: Failure[], name: string): string[] | undefined {
  const values = new Set(failures.flatMap(({ request }) => request.headers?.[name] ?? []));
  return values.size === 0 ? undefined : [...values];
}

/** Too few and too scattered to be a crash, which takes every request from some point on. */
export function areIsolated(failures: readonly Failure[], { counts, succeeded, run }: Evidence): boolean {
  if (run.events?.some(({ kind }) => kind === 'engine-dead')) return false;
  const lastIndex = failures.reduce((last, { request }) => Math.max(last, request.index), -1);
  const wentOn = succeeded.some(({ index }) => index > lastIndex);
  return counts.succeeded > 0 && counts.failed <= Math.max(1, (wentOn ? 0.1 : 0.03) * counts.planned);
}
