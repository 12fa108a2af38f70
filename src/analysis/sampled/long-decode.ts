// A runaway as the server sees it: the same few requests decode for minutes, and no prompt comes in.
import { serverAt } from '../../record/restarts.js';
import type { Run } from '../../record/run.js';
import type { ServerSample } from '../../record/sample.js';
import { addGrowth, hasReset, noTotals } from '../counter-change.js';
import { episodesOf, spanOver } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import { type Case, causesIf, type Span } from '../finding.js';
import { countOf, eventsOf, type LogLine, lineOf } from '../log/events.js';
import { type Range, rangeOf } from '../sorted.js';
import { median } from '../statistics.js';
import type { Point } from '../timeline.js';
import { highest } from './queues.js';

/** More than these with no new prompt are a batch that is draining. */
const FEW_RUNNING = 8;
/** Few chat answers are longer. */
const FAR_TOKENS = 2000;
/** Few reasoning answers are longer. */
const SURE_TOKENS = 8000;
/** Few users wait longer for one answer. */
const LONG_MS = 60_000;
/** An answer that takes this long is worth a word, however slow the server. */
const VERY_LONG_MS = 180_000;
/** Of the server's other answers, this share sets what is usual. */
const USUAL_SHARE = 0.75;
/** Fewer answers set no standard. */
const MIN_ANSWERS = 3;
/** Times the usual length, which is a bucket's upper bound and so errs high. */
const BEYOND_USUAL = 2.5;
/** Times the median, at which a finished answer stands apart. */
const BEYOND_MEDIAN = 10;
/** Tokens worked out from rates can be off by this factor. */
const SLACK = 1.3;
/** This many stretches of one length are a test with a fixed output length. */
const ROUTINE_COUNT = 4;

export type RunawayFacts =
  | (Span & {
      variant: 'long-decode';
      ended: boolean;
      /** Of one request that ran throughout. */
      tokens: number;
      promptTokens?: number;
      usualTokens?: number;
      running: Range;
      stillRunning: number;
      waiting: number;
      kvUsage?: [first: number, last: number];
      hasGaps: boolean;
      stretches: number;
    })
  | { variant: 'long-finishes'; count: number; all: number; tokens: Range; medianTokens: number; first: LogLine }
  | { variant: 'long-buckets'; count: number; all: number; overTokens: number; medianTokens: number }
  | { variant: 'repetitions'; count: number; sinceStart: boolean };

interface Decode extends Span {
  points: Point[];
  /** The sample before, which took in the prompts. */
  opener?: Point;
  ended: boolean;
  tokens: number;
  usualTokens?: number;
}

function isDecoding({ running = 0, promptTokensPerSecond, generationTokensPerSecond = 0 }: Point): boolean {
  return running > 0 && running <= FEW_RUNNING && !promptTokensPerSecond && generationTokensPerSecond > 0;
}

/** The cache shrinks only when a request ends. Lines that a paste leaves out are bridged only if it grew meanwhile. */
function continues(before: Point, point: Point): boolean {
  const fewer = (before.running ?? 0) - (point.running ?? 0);
  const growth = (point.kvUsage ?? 0) - (before.kvUsage ?? 0);
  if (point.reset || fewer < 0) return false;
  return point.afterGap ? fewer === 0 && growth > 0 : fewer > 0 || growth >= 0;
}

const paceOf = (point: Point): number => (point.generationTokensPerSecond ?? 0) / (point.running ?? 1);
const hasGaps = ({ points }: Decode): boolean => points.slice(1).some(({ afterGap }) => afterGap);

function decodesOf(points: readonly Point[]): Decode[] {
  const decodes: Decode[] = [];
  let open: Decode | undefined;
  points.forEach((point, i) => {
    const [before, { atMs }] = [points[i - 1], point];
    if (open && before && isDecoding(point) && continues(before, point)) {
      open.points.push(point);
      open.tokens += ((paceOf(before) + paceOf(point)) / 2) * ((atMs - open.toMs) / 1000);
      open.toMs = atMs;
      return;
    }
    if (open) open.ended = true;
    open = isDecoding(point)
      ? { points: [point], opener: before, ended: false, fromMs: atMs, toMs: atMs, tokens: 0 }
      : undefined;
    if (open) decodes.push(open);
  });
  return decodes;
}

/** Against the server's other answers, a runaway shows early, and a long answer passes where all are long. */
function usualTokensOf({ toMs }: Decode, engine: string | undefined, { samples = [] }: Run): number | undefined {
  const isCounted = (one: ServerSample) =>
    one.engine === engine && one.atMs <= toMs && one.histograms?.generationTokens?.buckets;
  const [first, last] = [samples.find(isCounted), samples.findLast(isCounted)];
  if (!first || !last) return undefined;
  const totals = noTotals();
  addGrowth(totals, hasReset(first, last) ? undefined : first, last);
  const { count = 0, buckets = [] } = totals.histograms.generationTokens ?? {};
  return count < MIN_ANSWERS ? undefined : buckets.find(([, below]) => below >= USUAL_SHARE * count)?.[0];
}

function isNotable(decode: Decode, all: readonly Point[], run: Run): boolean {
  const { points, fromMs, toMs, tokens, usualTokens, ended } = decode;
  const asked = run.setup.workload?.outputLen ?? 0;
  // More than a context holds came from several requests, whose prompts were too few to show.
  if (tokens <= SLACK * asked || tokens >= SLACK * (serverAt(run, fromMs).maxModelLen ?? Infinity)) return false;
  // The samples dropped from a very long log may have held prompts.
  if (run.log?.thinned && hasGaps(decode)) return false;
  const grew = points.filter((point, i) => (point.kvUsage ?? 0) > (points[i - 1]?.kvUsage ?? Infinity)).length > 1;
  // With no prompt rate, only the cache tells one long request from many short ones.
  if (!grew && points.some((point) => point.promptTokensPerSecond === undefined)) return false;
  if (usualTokens) return tokens >= Math.max(2 * FAR_TOKENS, BEYOND_USUAL * usualTokens);
  if (toMs - fromMs >= (tokens >= FAR_TOKENS ? LONG_MS : VERY_LONG_MS)) return true;
  // An excerpt of a log that shows nothing else was cut out for a reason.
  return run.log !== undefined && !run.end && !ended && grew && points.length >= all.length - 2;
}

function decodeCase(episode: Decode[], all: Decode[], { timeline }: Evidence): Case<RunawayFacts> {
  const longest = episode.reduce((a, b) => (b.tokens > a.tokens ? b : a));
  const { points, opener, fromMs, toMs, tokens, ended, usualTokens } = longest;
  const [first, last] = [points[0], points.at(-1)] as [Point, Point];
  const promptTokens = ((opener?.promptTokensPerSecond ?? 0) * (timeline.intervalMs ?? 0)) / 1000;
  const [waiting, stillRunning] = [highest(points, 'waiting'), last.running ?? 1];
  const isLong =
    (toMs - fromMs >= VERY_LONG_MS && tokens >= SURE_TOKENS) ||
    tokens >= 2 * Math.min(SURE_TOKENS, BEYOND_USUAL * (usualTokens ?? Infinity));
  const isRoutine = all.filter((other) => SLACK * other.tokens >= tokens).length >= ROUTINE_COUNT;
  return {
    cause: 'runaway-generation',
    confidence: isLong && stillRunning <= FEW_RUNNING / 2 && waiting === 0 && !isRoutine ? 'likely' : 'possible',
    facts: {
      variant: 'long-decode',
      ...{ fromMs, toMs, ended, tokens, usualTokens, waiting, stillRunning },
      promptTokens: promptTokens > 0 && first.running === 1 ? promptTokens : undefined,
      running: rangeOf(points, ({ running }) => running),
      kvUsage: first.kvUsage === undefined || last.kvUsage === undefined ? undefined : [first.kvUsage, last.kvUsage],
      hasGaps: hasGaps(longest),
      stretches: episode.length,
    },
    span: spanOver(episode),
    ruledOut: ['engine-hang', ...causesIf(waiting === 0, 'queue-overload', 'kv-cache-pressure')],
  };
}

function inFinishes(run: Run): RunawayFacts | undefined {
  const finished = eventsOf(run, 'finished').filter(({ outputTokens }) => outputTokens);
  const medianTokens = median(finished.map(({ outputTokens = 0 }) => outputTokens));
  const long = finished.filter(
    ({ outputTokens = 0 }) => outputTokens >= Math.max(FAR_TOKENS, BEYOND_MEDIAN * medianTokens),
  );
  if (!long[0]) return undefined;
  const tokens = rangeOf(long, ({ outputTokens }) => outputTokens);
  return {
    variant: 'long-finishes',
    count: countOf(long),
    all: countOf(finished),
    tokens,
    medianTokens,
    first: lineOf(long[0]),
  };
}

function inCounters({ counters, histograms, sinceStart }: Evidence['timeline']['change']): RunawayFacts | undefined {
  const { repetition = 0, length = 0 } = counters.finished ?? {};
  if (repetition > 0) return { variant: 'repetitions', count: repetition, sinceStart };
  const { count: all = 0, buckets = [] } = histograms.generationTokens ?? {};
  const [medianTokens = Infinity] = buckets.find(([, below]) => below >= all / 2) ?? [];
  const farTokens = Math.max(FAR_TOKENS, BEYOND_MEDIAN * medianTokens);
  const [overTokens = 0, below = all] = buckets.find(([tokens]) => tokens >= farTokens) ?? [];
  if (below >= all || length === 0) return undefined;
  return { variant: 'long-buckets', count: all - below, all, overTokens, medianTokens };
}

export function runaways(evidence: Evidence): Case<RunawayFacts>[] {
  const { timeline, run } = evidence;
  if (run.setup.ignoreEos) return [];
  const decodes = timeline.engines.flatMap(({ engine, points }) =>
    decodesOf(points)
      .map((one) => (one.tokens < FAR_TOKENS ? one : { ...one, usualTokens: usualTokensOf(one, engine, run) }))
      .filter((decode) => isNotable(decode, points, run)),
  );
  if (decodes.length > 0) return episodesOf(decodes, (one) => one).map((own) => decodeCase(own, decodes, evidence));
  const facts = inFinishes(run) ?? inCounters(timeline.change);
  const confidence = facts?.variant === 'repetitions' ? 'confirmed' : 'possible';
  return facts ? [{ cause: 'runaway-generation', confidence, facts }] : [];
}
