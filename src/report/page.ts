import type { Analysis } from '../analysis/analyse.js';
import { lanesOf, queueWaitsOf } from '../analysis/lanes.js';
import { marksOf } from '../analysis/marks.js';
import { sweepOf } from '../analysis/sweep/sweep.js';
import { hasStartTimes } from '../record/holds.js';
import { isPooling } from '../record/pooling.js';
import type { RequestRecord } from '../record/request.js';
import type { Run } from '../record/run.js';
import { turnTableOf } from './conversations.js';
import { distributionsOf } from './page-distributions.js';
import { pageRequestsOf } from './page-requests.js';
import { chooseRows } from './page-rows.js';
import { type Standing, standingsOf } from './page-states.js';
import { pageSweepOf } from './page-sweep.js';
import type { Page, PageRun } from './page-types.js';
import { factsOf, verdictOf } from './page-verdict.js';
import { type Panels, panelsOf, type Range } from './panels.js';
import { isNote, notesOf, rankOf } from './terminal.js';
import { plural, whole } from './words/phrases.js';
import { type Worded, worded } from './words/worded.js';

export type { Page } from './page-types.js';

interface PageOptions {
  /** The steps that all token curves may take together. One costs about 6 bytes. */
  curveSteps?: number;
  /** The requests that all runs may list together. One costs about 100 bytes. */
  maxRows?: number;
  /** For a live page: what is in view, and the moment up to which unfinished requests have run. */
  range?: Range;
  nowMs?: number;
}

/** The clock by which `momentOf` words the findings. */
function clockOf({ setup: { watched, epochMs }, log, end, samples }: Run): Pick<PageRun, 'wallClockMs' | 'originMs'> {
  if (watched && epochMs !== undefined)
    return { wallClockMs: epochMs - new Date(epochMs).getTimezoneOffset() * 60_000 };
  if (log?.wallClockMs !== undefined && !log.unaligned) return { wallClockMs: log.wallClockMs };
  return { originMs: Math.floor(end?.startMs ?? samples?.[0]?.atMs ?? 0) };
}

/** A server keeps its histograms of token times even when it generates none. */
function serverPanelsOf({ samples, setup }: Run, range: Range | undefined): Panels {
  const all = panelsOf(samples, range);
  if (!isPooling(setup)) return all;
  const panels = all.panels
    .filter(({ name }) => name !== 'tpot' && name !== 'ttft')
    .map((panel) => ({ ...panel, series: panel.series.filter(({ label }) => label !== 'Generation') }));
  return { ...all, panels };
}

const MAX_ROWS = 100_000;
/** Of a run that has more requests than rows. The analysis of such a run already takes much of the memory. */
const SAMPLED_SHARE = 0.25;

/** The analysis with only the requests that the page lists, and the standing of each of those. */
function listedOf(analysis: Worded, standings: Standing[], maxRows: number): [Worded, Standing[]] {
  if (analysis.measured.length <= maxRows) return [analysis, standings];
  const count = Math.ceil(SAMPLED_SHARE * maxRows);
  const slowest = analysis.slow.toSorted((a, b) => b.extraMs - a.extraMs).slice(0, Math.floor(count / 100));
  const places = chooseRows(analysis.measured, standings, count, new Set(slowest.map(({ request }) => request)));
  const measured = places.map((place) => analysis.measured[place] as RequestRecord);
  const listed = new Set(measured);
  const slow = analysis.slow.filter(({ request }) => listed.has(request));
  const failures = analysis.failures.filter(({ request }) => listed.has(request));
  return [{ ...analysis, measured, slow, failures }, places.map((place) => standings[place] as Standing)];
}

function pageRunOf(
  analysis: Worded,
  { curveSteps, maxRows, range, nowMs }: PageOptions & { curveSteps: number; maxRows: number },
): PageRun {
  const { run, measured, known, metrics, trust } = analysis;
  const standings = standingsOf(analysis, nowMs !== undefined);
  const [listed, listedStandings] = listedOf(analysis, standings, maxRows);
  const rows = new Map(listed.measured.map((request, row) => [request, row]));
  const rank = (finding: Analysis['findings'][number]) => (isNote(finding) ? 100 : rankOf(finding));
  const findings = analysis.findings.toSorted((a, b) => rank(a) - rank(b));
  const lanes = lanesOf(
    listed,
    nowMs,
    queueWaitsOf(analysis, (request) => rows.has(request)),
  );
  const requests = pageRequestsOf(listed, listedStandings, rows, curveSteps);
  if (rows.size < measured.length) {
    requests.omitted.unshift(
      `The timeline and the table show ${whole(rows.size)} of ${plural(measured.length, 'request')}: the slowest, and an even sample of each state and cause. The figures cover all, and --json and --csv list all.`,
    );
  }
  return {
    title: run.setup.model ?? run.server.models?.[0] ?? '',
    facts: factsOf(run),
    epochMs: run.setup.epochMs,
    ...clockOf(run),
    verdict: verdictOf(analysis, standings),
    counts: known,
    metrics,
    trust: Object.fromEntries(
      Object.entries(trust).map(([figure, { verdict, causes, reasons, reads }]) => [
        figure,
        { verdict, causes, reasons, reads },
      ]),
    ) as PageRun['trust'],
    findings: findings.map((finding) => {
      const { cause, kind, confidence, summary, evidence, ruledOut = [], fix, requests } = finding;
      const own = requests.flatMap((request) => rows.get(request) ?? []);
      return { cause, kind, confidence, summary, evidence, ruledOut, fix, rows: own, isNote: isNote(finding) };
    }),
    notes: [...analysis.notes.map(({ text }) => text), ...notesOf(analysis, [])],
    distributions: distributionsOf(analysis),
    turns: turnTableOf(analysis),
    panels: serverPanelsOf(run, range),
    // The analysis lays out requests with no start time by a guess, which a timeline would show as fact.
    lanes: !hasStartTimes(run) ? { ...lanes, startMs: lanes.startMs.map(() => null) } : lanes,
    marks: marksOf(analysis).map((mark) => ({
      ...mark,
      finding: findings.indexOf(analysis.findings[mark.finding] as (typeof findings)[number]),
    })),
    ...requests,
  };
}

export function pageOf(analyses: Analysis[], options: PageOptions = {}): Page {
  const curveSteps = (options.curveSteps ?? 400_000) / analyses.length;
  const { maxRows = MAX_ROWS } = options;
  const total = analyses.reduce((count, { measured }) => count + measured.length, 0);
  const share = { ...options, curveSteps, maxRows: total <= maxRows ? maxRows : maxRows / analyses.length };
  const sweep = sweepOf(analyses);
  return { runs: analyses.map((analysis) => pageRunOf(worded(analysis), share)), sweep: sweep && pageSweepOf(sweep) };
}
