// A sweep's sentences and table, shared by the terminal, the JSON and the page.
import { FIGURES } from '../analysis/finding.js';
import { LIMITED, READINGS } from '../analysis/metrics.js';
import type { Point, Verdict } from '../analysis/sweep/point.js';
import { MAX_POINTS } from '../analysis/sweep/search.js';
import type { Sweep } from '../analysis/sweep/sweep.js';
import { isDoubted } from '../analysis/trust.js';
import type { SweepAxis } from '../record/run.js';
import { missPhrasesOf, wordedLimiter } from './words/limiter.js';
import { duration, list, percent, whole } from './words/phrases.js';

const VERDICTS: Record<Verdict, string> = {
  met: 'met',
  missed: 'missed',
  overloaded: 'missed, stopped early',
  'queue-growing': 'queue growing',
  'too-short': 'too short to tell',
  unfinished: 'unfinished',
  measured: 'done',
};

const CUT_SHORT: Record<NonNullable<Sweep['cutShort']>, string> = {
  interrupted: 'The sweep was stopped before its end.',
  'server-down': 'The sweep ended because the server could not be used.',
  'too-few-prompts': 'The sweep ended because the dataset has too few prompts to hold the next load.',
};

export function loadName(axis: SweepAxis, load: number): string {
  return axis === 'concurrency' ? `concurrency ${load}` : `${load} req/s`;
}

const shareText = (fraction: number): string => `${Number((100 * fraction).toPrecision(6))}%`;

export function percentileName({ attainment }: Sweep): string {
  return `P${shareText(attainment).slice(0, -1)}`;
}

export function resultOf(point: Point): string {
  const misses = point.passed === false ? missPhrasesOf(point) : [];
  return `${VERDICTS[point.verdict]}${misses.length > 0 ? ` (${list(misses)})` : ''}`;
}

function limitsOf({ limits }: Sweep): string {
  return LIMITED.flatMap((metric) => (limits?.[metric] === undefined ? [] : `${metric}:${limits[metric]}`)).join(' ');
}

export function headlineOf(sweep: Sweep): string {
  const { axis, status, capacity, points } = sweep;
  const goal = `${shareText(sweep.attainment)} of requests within ${limitsOf(sweep)}`;
  if (status === 'measured') return 'No capacity is named, since --goodput sets no limits.';
  if (status === 'unmeetable') return `No capacity: ${goal} cannot be met, even by requests that run alone.`;
  if (!capacity) {
    const isJudged = points.some(({ passed }) => passed === false);
    return isJudged
      ? `No capacity found: no load that was tried kept ${goal}.`
      : 'No capacity found: no point gave a verdict.';
  }
  return `Capacity: ${status === 'found' ? '' : 'at least '}${loadName(axis, capacity.load)}, with ${goal}.`;
}

/** The least that each broken limit would have to be. */
function unmetOf(point: Point, { limits }: Sweep): string[] {
  return LIMITED.flatMap((metric) => {
    const tookMs = point.latencyMs[metric] ?? 0;
    if (tookMs <= (limits?.[metric] ?? Infinity)) return [];
    const bestMs = point.analysis.succeeded.reduce(
      (best, one) => Math.min(best, READINGS[metric](one) ?? best),
      tookMs,
    );
    return `--goodput ${metric}:${limits?.[metric]} is too tight: this load needs ${duration(tookMs)}, and the best request took ${duration(bestMs)}.`;
  });
}

/** The table counts the planned requests, so those that the sweep called off would pass for failures. */
function calledOffOf({ points, axis }: Sweep): string[] {
  const stopped = points.filter(({ verdict }) => verdict === 'overloaded').sort((a, b) => a.load - b.load);
  if (stopped.length === 0) return [];
  const shares = stopped.map(({ analysis: { counts }, missed, load }) => {
    const ended = counts.succeeded + counts.failed;
    return `${whole(ended - missed.length)} of ${whole(ended)} at ${loadName(axis, load)}`;
  });
  return [
    'Requests that were "not run" did not fail: once the point could not pass, they were stopped or never sent. OK and Met still count them as planned.',
    `Of the requests that ended, ${list(shares, shares.length)} met the limits.`,
  ];
}

export function remarksOf(sweep: Sweep): string[] {
  const { axis, status, capacity, firstFailing, cutShort, points, loads } = sweep;
  const at = (point: Point) => loadName(axis, point.load);
  const remarks = cutShort ? [CUT_SHORT[cutShort]] : [];
  if (firstFailing) remarks.push(`At ${at(firstFailing)}: ${resultOf(firstFailing)}.`);
  if (firstFailing && status === 'unmeetable') remarks.push(...unmetOf(firstFailing, sweep));
  remarks.push(...calledOffOf(sweep));
  if (status === 'unbounded' && !cutShort) {
    remarks.push(
      `No upper bound was found: the highest load ${loads ? 'with a verdict' : 'that the search tries'} met the limits.`,
    );
  }
  if (status === 'bracketed' && !cutShort) {
    const way = loads ? 'auto finds the boundary' : `the search ends at ${MAX_POINTS} points, and a list can go on`;
    remarks.push(`The loads between were not tried: ${way}.`);
  }
  const lower = points.filter(({ passed, load }) => passed === false && load <= (capacity?.load ?? 0));
  if (lower.length > 0) remarks.push(`A run at ${list(lower.map(at))} failed, so results vary from run to run.`);
  if (points.some(({ analysis }) => analysis.run.setup.isolation === 'none')) {
    remarks.push("Earlier points may have warmed the server's prefix cache for later ones.");
  }
  const doubts = FIGURES.flatMap((figure) => {
    const trust = capacity?.analysis.trust[figure];
    return trust && isDoubted(trust) ? trust.causes : [];
  });
  if (doubts.length > 0) remarks.push(`The figures at capacity are in doubt: ${list([...new Set(doubts)])}.`);
  if (points[0]?.analysis.run.server.simulated)
    remarks.push('The server is simulated: these figures describe no real model.');
  return remarks;
}

/** The heading, the evidence and the fix. */
export function limiterWordsOf({ limiter, axis }: Sweep) {
  if (!limiter) return undefined;
  const { confidence, point } = limiter;
  const { title, evidence, fix } = wordedLimiter(limiter);
  const heading = confidence
    ? `Limited by ${title} (${confidence}, at ${loadName(axis, point.load)})`
    : 'What limits it is undetermined';
  return { heading, evidence, fix };
}

const figure = (value: number | null | undefined): string =>
  typeof value !== 'number' ? '-' : value < 100 ? String(Number(value.toPrecision(3))) : whole(value);

/** By rising load. `run` is the point's place in the record, from 0. */
export function tableOf(sweep: Sweep): { head: string[]; rows: { run: number; point: Point; cells: string[] }[] } {
  const { axis, points, capacity } = sweep;
  const latencies = LIMITED.map((metric) => `${percentileName(sweep)} ${metric.toUpperCase()}`);
  const rows = points.map((point, run) => {
    const { counts, metrics, findings } = point.analysis;
    const cause = point.passed ? undefined : findings.find(({ kind }) => kind !== 'bias')?.cause;
    const verdict =
      point.verdict === 'overloaded' ? `missed, ${whole(counts.unfinished)} not run` : VERDICTS[point.verdict];
    const cells = [
      String(point.load),
      `${whole(counts.succeeded)}/${whole(counts.planned)}`,
      // A point that was stopped before any request ended measured nothing.
      ...(point.verdict === 'unfinished' && counts.succeeded + counts.failed === 0
        ? ['-', '-', '-']
        : [
            point.attainment === undefined ? '-' : percent(point.attainment),
            figure(metrics.request_throughput),
            figure(metrics.output_throughput),
          ]),
      ...LIMITED.map((metric) => point.latencyMs[metric]).map((ms) => (ms === undefined ? '-' : duration(ms))),
      point === capacity ? 'met: capacity' : `${verdict}${cause ? `: ${cause}` : ''}`,
    ];
    return { run, point, cells };
  });
  return {
    head: [axis === 'rate' ? 'Rate' : 'Conc.', 'OK', 'Met', 'Req/s', 'Tok/s', ...latencies, 'Result'],
    rows: rows.sort((a, b) => a.point.load - b.point.load),
  };
}
