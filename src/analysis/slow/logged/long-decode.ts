// A runaway as the server sees it: the same few requests decode for minutes, and no prompt comes in.
import type { Run } from '../../../record/run.js';
import type { ServerSample } from '../../../record/sample.js';
import type { Claim } from '../../bridge.js';
import { addGrowth, hasReset, noTotals } from '../../counter-change.js';
import type { Evidence } from '../../evidence.js';
import { countOf, eventsOf, momentOf, whereOf } from '../../log/events.js';
import { duration, percent, plural, span, whole } from '../../phrases.js';
import { median } from '../../statistics.js';
import type { Point } from '../../timeline.js';
import { highest } from '../load/episodes.js';

type Case = Omit<Claim, 'requests'>;

const MAX_RUNNING = 8;
const FIX =
  "set max_tokens, and use the model card's sampling settings or a presence_penalty. inquest bench --request FILE resends one request and checks its text for a loop.";

interface Decode {
  points: Point[];
  /** The sample before, which took in the prompts. */
  opener?: Point;
  ended: boolean;
  lastedMs: number;
  /** Of one request that ran throughout. */
  tokens: number;
  /** Most answers that ended while the server was watched had at most this many tokens. */
  usualTokens?: number;
}

function isDecoding({ running = 0, ...rates }: Point): boolean {
  const isQuiet = !rates.promptTokensPerSecond;
  return running > 0 && running <= MAX_RUNNING && isQuiet && (rates.generationTokensPerSecond ?? 0) > 0;
}

/** The cache shrinks only when a request ends. Lines that a paste leaves out are bridged only if it grew meanwhile. */
function continues(before: Point, point: Point): boolean {
  const fewer = (before.running ?? 0) - (point.running ?? 0);
  const growth = (point.kvUsage ?? 0) - (before.kvUsage ?? 0);
  if (point.reset || fewer < 0) return false;
  return point.afterGap ? fewer === 0 && growth > 0 : fewer > 0 || growth >= 0;
}

const paceOf = (point: Point): number => (point.generationTokensPerSecond ?? 0) / (point.running ?? 1);

function decodesOf(points: readonly Point[]): Decode[] {
  const decodes: Decode[] = [];
  let open: Decode | undefined;
  points.forEach((point, i) => {
    const before = points[i - 1];
    if (open && before && isDecoding(point) && continues(before, point)) {
      const stepMs = point.atMs - before.atMs;
      open.points.push(point);
      open.lastedMs += stepMs;
      open.tokens += ((paceOf(before) + paceOf(point)) / 2) * (stepMs / 1000);
      return;
    }
    if (open) open.ended = true;
    open = isDecoding(point) ? { points: [point], opener: before, ended: false, lastedMs: 0, tokens: 0 } : undefined;
    if (open) decodes.push(open);
  });
  return decodes;
}

function grewSteadily({ points }: Decode): boolean {
  return points.filter((point, i) => (point.kvUsage ?? 0) > (points[i - 1]?.kvUsage ?? Infinity)).length >= 2;
}

/** Against the server's other answers, a watch can tell early, and can pass a long answer where all are long. */
const WATCHED_TIMES = 2.5;
const WATCHED_TOKENS = 4000;

function usualTokensOf(
  { points }: Decode,
  engine: string | undefined,
  { setup, samples = [] }: Run,
): number | undefined {
  if (!setup.watched) return undefined;
  const untilMs = (points.at(-1) as Point).atMs;
  const isCounted = (one: ServerSample) =>
    one.engine === engine && one.atMs <= untilMs && one.histograms?.generationTokens?.buckets;
  const [first, last] = [samples.find(isCounted), samples.findLast(isCounted)];
  if (!first || !last) return undefined;
  const totals = noTotals();
  addGrowth(totals, hasReset(first, last) ? undefined : first, last);
  const { count = 0, buckets = [] } = totals.histograms.generationTokens ?? {};
  return count < 3 ? undefined : buckets.find(([, below]) => below >= 0.75 * count)?.[0];
}

/** A minute and 2,000 tokens; or an excerpt that shows nothing else, which somebody cut out for a reason. */
function isNotable(decode: Decode, all: number, isWatched = false): boolean {
  const { points, lastedMs, tokens } = decode;
  // With no prompt rate, only the cache tells one long request from many short ones.
  if (!grewSteadily(decode) && points.some((point) => point.promptTokensPerSecond === undefined)) return false;
  if (decode.usualTokens) return tokens >= Math.max(WATCHED_TOKENS, WATCHED_TIMES * decode.usualTokens);
  if (lastedMs >= 60_000 && tokens >= 2000) return true;
  if (lastedMs >= 180_000) return true;
  return (
    !isWatched && !decode.ended && points.length >= Math.max(3, all - 2) && lastedMs >= 15_000 && grewSteadily(decode)
  );
}

function sentencesOf(
  { points, opener, lastedMs, tokens, ended, usualTokens }: Decode,
  { run, timeline }: Evidence,
): string[] {
  const [first, last] = [points[0], points.at(-1)] as [Point, Point];
  const running = span(points.map((point) => point.running ?? 0));
  const promptTokens = ((opener?.promptTokensPerSecond ?? 0) * (timeline.intervalMs ?? 0)) / 1000;
  const prompt = promptTokens > 0 && first.running === 1 ? `, from a prompt of about ${whole(promptTokens)}` : '';
  const waiting = highest(points, 'waiting');
  const hasCache = first.kvUsage !== undefined && last.kvUsage !== undefined;
  const share = (usage = 0): string => `${(100 * usage).toFixed(1)}%`;
  return [
    `It began ${momentOf(first.atMs, run)} and ${ended ? 'ended' : 'was still going'} ${momentOf(last.atMs, run)}: ${running} running, ${waiting > 0 ? `up to ${whole(waiting)}` : 'none'} waiting and no new prompt.`,
    `${duration(lastedMs)} at about ${whole((tokens * 1000) / lastedMs)} tokens a second is ${whole(Number(tokens.toPrecision(2)))} tokens for one request${prompt}.`,
    ...(usualTokens ? [`Three in four of the answers before it had at most ${whole(usualTokens)} tokens.`] : []),
    ...(hasCache ? [`The KV cache went from ${share(first.kvUsage)} to ${share(last.kvUsage)}.`] : []),
    ...(points.slice(1).some(({ afterGap }) => afterGap)
      ? ['Some samples are missing. The cache grew across the gap, so the same request is taken to have run on.']
      : []),
    'Tokens kept coming, so it did not hang. Only the text tells a loop from a long answer.',
  ];
}

function fromStats(evidence: Evidence): Case | undefined {
  const { timeline, run } = evidence;
  const asked = run.setup.workload?.outputLen ?? 0;
  // More than a context holds came from several requests, whose prompts were too few to show.
  const mostTokens = 1.3 * (run.server.maxModelLen ?? Infinity);
  const decodes = timeline.engines
    .flatMap(({ engine, points }) =>
      decodesOf(points)
        .map((one) => (one.tokens < FAR_TOKENS ? one : { ...one, usualTokens: usualTokensOf(one, engine, run) }))
        .filter((decode) => isNotable(decode, points.length, run.setup.watched)),
    )
    // The samples dropped from a very long log may have held prompts.
    .filter(({ points }) => !run.log?.thinned || !points.slice(1).some(({ afterGap }) => afterGap))
    .filter(({ tokens }) => tokens > 1.2 * asked && tokens < mostTokens)
    .sort((a, b) => b.tokens - a.tokens);
  const [longest] = decodes;
  if (longest === undefined) return undefined;
  const { points, lastedMs, tokens, ended, usualTokens = Infinity } = longest;
  const running = (points.at(-1) as Point).running ?? 1;
  const isLong = (lastedMs >= 180_000 && tokens >= 8000) || tokens >= Math.min(16_000, 4 * usualTokens);
  // Many stretches of one length are a test with a fixed output length.
  const isRoutine = decodes.filter((other) => other.tokens >= 0.7 * tokens).length >= 4;
  const isAlone = highest(points, 'waiting') === 0;
  const others = decodes.length > 1 ? [`It is the longest of ${whole(decodes.length)} such stretches.`] : [];
  return {
    summary: `${plural(running, 'request')} kept generating for ${ended ? '' : 'at least '}${duration(lastedMs)}: runaway generation`,
    confidence: isLong && running <= 4 && isAlone && !isRoutine ? 'likely' : 'possible',
    evidence: [...sentencesOf(longest, evidence), ...others],
    ruledOut: ['engine-hang', ...(isAlone ? ['queue-overload', 'kv-cache-pressure'] : [])],
    fix: FIX,
  };
}

/** An answer stands apart at ten times the median, and at this length. */
const FAR_TOKENS = 2000;

function outliers(count: number, all: number, tokens: string, usual: string): Case {
  return {
    summary: `${whole(count)} of ${plural(all, 'answer')} ran far longer than the rest: runaway generation`,
    confidence: 'possible',
    evidence: [`That is ${percent(count / all)} with ${tokens} tokens, against a median of ${usual}.`],
    fix: FIX,
  };
}

function fromFinishes({ run }: Evidence): Case | undefined {
  const finished = eventsOf(run, 'finished').filter(({ outputTokens }) => outputTokens);
  const usual = median(finished.map(({ outputTokens = 0 }) => outputTokens));
  const long = finished.filter(({ outputTokens = 0 }) => outputTokens >= Math.max(FAR_TOKENS, 10 * usual));
  if (long[0] === undefined) return undefined;
  const tokens = span(long.map(({ outputTokens = 0 }) => outputTokens));
  const found = outliers(countOf(long), countOf(finished), tokens, whole(usual));
  return { ...found, evidence: [...found.evidence, `The first is at ${whereOf(long[0], run)}.`] };
}

function fromCounters({ timeline: { change } }: Evidence): Case | undefined {
  const { repetition = 0, length = 0 } = change.counters.finished ?? {};
  if (repetition > 0) {
    return {
      summary: `The server stopped ${plural(repetition, 'answer')} for repeating: runaway generation`,
      confidence: 'confirmed',
      evidence: [
        `It counted them under the finish reason "repetition"${change.sinceStart ? ' since it started' : ''}.`,
      ],
      fix: FIX,
    };
  }
  const { count = 0, buckets = [] } = change.histograms.generationTokens ?? {};
  const [usual = Infinity] = buckets.find(([, below]) => below >= count / 2) ?? [];
  const [bound = 0, below = count] = buckets.find(([tokens]) => tokens >= Math.max(FAR_TOKENS, 10 * usual)) ?? [];
  if (below >= count || length === 0) return undefined;
  return outliers(count - below, count, `over ${whole(bound)}`, `at most ${whole(usual)}`);
}

export function runawayOnServer(evidence: Evidence): Case | undefined {
  return fromStats(evidence) ?? fromFinishes(evidence) ?? fromCounters(evidence);
}
