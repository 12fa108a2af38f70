import pc from 'picocolors';
import type { Analysis } from '../analysis/analyse.js';
import type { Finding } from '../analysis/finding.js';
import { isDoubted } from '../analysis/trust.js';
import { hasFullAccount } from '../record/holds.js';
import { printable, shellWord } from '../terminal/text.js';
import { calmLineOf, namesSimulation } from './calm.js';
import { unsentNotices } from './conversations.js';
import { estimateLines, intervalTable } from './estimates.js';
import { type Detail, fittedLayout, type Layout } from './fit.js';
import { type Colours, paragraph } from './paragraph.js';
import { verdictLines, verdictSentence } from './verdicts.js';
import { list, plural, whole } from './words/phrases.js';
import { capitalised } from './words/voice.js';
import { type Worded, type WordedFinding, worded } from './words/worded.js';

export interface Screen {
  columns: number;
  /** Unknown for a pipe. */
  rows?: number;
  colour: boolean;
  /** The files from which `inquest diagnose` would print this report again. */
  paths?: string[];
  /** Shorten nothing. */
  verbose?: boolean;
}

/** A pipe's screen. Its lines are whole, and are counted as a reader would see them at this width. */
const PIPE_ROWS = 28;
const PIPE_COLUMNS = 100;

/** The line that names the record, and the shell's prompt. */
const ROWS_AFTER = 2;

const SIMULATED = 'The server is simulated: these figures describe no real model.';

/** One line says it all: a bias that puts no figure in doubt, or a small sample. */
export function isNote({ kind, cause, effects = [] }: Finding): boolean {
  return kind === 'bias' && (cause === 'too-few-samples' || !effects.some(isDoubted));
}

/** Failures, then what voids a figure, then slowness, then what bends a figure. Guesses come after all of these. */
export function rankOf({ kind, confidence, effects = [] }: Finding): number {
  if (kind === 'failure') return 0;
  const rank = effects.some(({ verdict }) => verdict === 'invalid') ? 1 : kind === 'slow' ? 2 : 3;
  return confidence === 'possible' ? rank + 3 : rank;
}

/** A command that ends a fix gets a line of its own and is never wrapped, so that it can be pasted. */
function fixLines({ fix, command }: WordedFinding, columns: number): string[] {
  const words = command ? fix.slice(0, -command.length - 1) : fix;
  return [...paragraph(`Fix: ${words}`, '  ', columns), ...(command ? [`    ${printable(command)}`] : [])];
}

/** Guesses at failures of no known cause would read as further failures, if each gave the count again. */
function asGuess(finding: WordedFinding, all: readonly WordedFinding[]): WordedFinding {
  const { kind, confidence, cause, summary, title, requests } = finding;
  if (kind !== 'failure' || confidence !== 'possible' || cause === 'undetermined' || !title) return finding;
  const subject = summary.slice(0, -title.length);
  const isCounted =
    subject !== '' && all.some((one) => one.cause === 'undetermined' && one.summary.startsWith(subject));
  return isCounted && requests.length === 0 ? { ...finding, summary: `One explanation: ${title}` } : finding;
}

function findingLines(finding: WordedFinding, detail: Detail, columns: number, colours: Colours): string[] {
  if (detail === 'name') return [];
  const tint = finding.kind === 'failure' ? colours.red : colours.yellow;
  const heading = finding.cause === 'undetermined' ? finding.summary : `${finding.summary} (${finding.confidence})`;
  const evidence = finding.evidence.slice(0, { all: Infinity, lead: 1, fix: 0, heading: 0 }[detail]);
  return [
    ...paragraph(heading, '', columns).map((line) => colours.bold(tint(line))),
    ...evidence.flatMap((line) => paragraph(line, '  ', columns)),
    ...(detail === 'heading' ? [] : fixLines(finding, columns).map((line) => colours.cyan(line))),
  ];
}

export function stopNotice(analysis: Analysis): string | undefined {
  const { run, counts } = analysis;
  if (!hasFullAccount(run) || counts.unfinished === 0 || (run.end?.stopped === 'cannot-run' && counts.failed === 0))
    return undefined;
  // Requests are always in flight on a live server.
  if (run.setup.watched) return undefined;
  const unsent = unsentNotices(analysis);
  const lacksShard = run.setup.shards?.some(({ state }) => state !== 'complete');
  if (unsent.length > 0 && run.end && !run.end.stopped && !lacksShard) return unsent.join(' ');
  const cut = run.end === undefined ? 'The record stops before the run ended' : 'The run was stopped';
  const why = lacksShard ? 'A shard is missing or stopped early' : cut;
  return [
    `${why}: ${whole(counts.unfinished)} of ${plural(counts.planned, 'request')} did not finish.`,
    ...unsent,
  ].join(' ');
}

export function notesOf({ run }: Analysis, notes: WordedFinding[], withSimulation = true): string[] {
  const isEstimate = run.setup.workload?.tokenSource === 'estimate';
  const why = run.setup.workload?.mediaItems === undefined ? 'With no tokenizer' : 'With no count from /tokenize';
  return [
    ...notes.map(({ summary, fix }) => `${summary}: ${fix}`),
    ...(isEstimate ? [`${why}, lengths that the server did not report are estimates.`] : []),
    ...(run.server.simulated && withSimulation ? [SIMULATED] : []),
  ];
}

function omissionOf({ shown, verdicts, extras }: Layout, paths: string[], columns: number): string[] {
  if (verdicts === 'all' && extras && shown.every(({ detail }) => detail === 'all')) return [];
  const named = shown.flatMap(({ finding, detail }) => (detail === 'name' ? finding.cause : []));
  const also = named.length > 0 ? paragraph(`Also found: ${list([...new Set(named)], 6)}.`, '', columns) : [];
  if (paths.length === 0 || paths.includes('-')) return [...also, 'Shortened to fit: --verbose prints it all.'];
  // Not wrapped, so that it can be pasted.
  return [...also, `In full: inquest diagnose ${printable(paths.map(shellWord).join(' '))} --verbose`];
}

/** The failures' own findings and the verdicts already say how much of the plan is missing. */
function isSaidElsewhere({ cause }: Finding, { run, counts, findings }: Worded): boolean {
  if (cause !== 'survivor-bias' || run.setup.workload?.overflow?.action === 'skip') return false;
  if (!hasFullAccount(run)) {
    const counted = `${whole(counts.failed)} of ${plural(counts.planned, 'request')} failed`;
    return counts.unfinished === 0 && findings.some(({ summary }) => summary.startsWith(counted));
  }
  return counts.unfinished === 0 && findings.some(({ kind }) => kind === 'failure');
}

/** A small sample has its own note, so a verdict names it only when it has no other reason. */
function trustBesideNotes({ trust }: Worded): Worded['trust'] {
  const entries = Object.entries(trust).map(([figure, one]) => {
    const noted = one.grounds.findIndex((each) => typeof each === 'object' && each.finding.cause === 'too-few-samples');
    const others = (reasons: string[]): string[] => reasons.filter((_, i) => i !== noted || reasons.length === 1);
    return [figure, { ...one, reasons: others(one.reasons), sharedReasons: others(one.sharedReasons) }];
  });
  return Object.fromEntries(entries);
}

/** One calm line, above the intervals. What the sample is too small for ends their last line. */
function calmLines(analysis: Worded, columns: number, colours: Colours): string[] {
  const thin = analysis.findings.find(({ cause }) => cause === 'too-few-samples');
  const [means, rest] = estimateLines(analysis, true);
  const tooFew = thin && `${capitalised(thin.title ?? thin.summary)}.`;
  const others = analysis.findings.filter((finding) => finding !== thin);
  const calm = calmLineOf(analysis);
  const notes = notesOf(analysis, others, !namesSimulation(analysis));
  const wrapped = (texts: (string | undefined)[]): string[] =>
    texts.flatMap((text) => (text ? paragraph(text, '', columns) : []));
  return [
    ...wrapped([calm]).map((line) => colours.green(line)),
    ...wrapped([means, [rest, tooFew].filter(Boolean).join(' '), ...notes]).map((line) => colours.dim(line)),
    ...wrapped(analysis.notes.map(({ text }) => `Note: ${text}`)),
  ];
}

function linesOf(analysis: Worded, layout: Layout, { columns, colour, verbose, paths = [] }: Screen): string[] {
  const colours = pc.createColors(colour);
  const { counts, trust } = analysis;
  const stopped = stopNotice(analysis);
  const isCalm = stopped === undefined && analysis.findings.every(isNote) && !Object.values(trust).some(isDoubted);
  if (isCalm && !verbose && counts.succeeded > 0) return calmLines(analysis, columns, colours);
  const dim = (texts: string[]): string[] =>
    texts.flatMap((text) => paragraph(text, '', columns)).map((line) => colours.dim(line));
  const blocks = [
    verbose ? intervalTable(analysis, columns) : [],
    layout.extras ? dim(estimateLines(analysis, !verbose)) : [],
  ];
  if (stopped !== undefined) blocks.push(paragraph(stopped, '', columns));
  const isTerse = (detail: Detail = 'all'): boolean => detail !== 'all' && detail !== 'lead';
  for (const [i, { finding, detail }] of layout.shown.entries()) {
    const lines = findingLines(asGuess(finding, analysis.findings), detail, columns, colours);
    if (isTerse(detail) && isTerse(layout.shown[i - 1]?.detail)) blocks.at(-1)?.push(...lines);
    else blocks.push(lines);
  }
  const hasFigures = counts.succeeded > 0 && Object.values(trust).some(({ verdict }) => verdict !== 'unknown');
  const isVoid = !hasFullAccount(analysis.run) && counts.succeeded === 0 && Boolean(analysis.metrics.completed);
  if (isCalm)
    blocks.push(
      paragraph(calmLineOf(analysis) ?? '', '', columns).flatMap((line) => (line ? colours.green(line) : [])),
    );
  else if (hasFigures || isVoid) {
    blocks.push(
      layout.verdicts === 'sentence'
        ? paragraph(verdictSentence(trust), '', columns)
        : verdictLines(verbose ? trust : trustBesideNotes(analysis), columns, colours, layout.verdicts === 'brief'),
    );
  }
  const noted = verbose || !layout.extras ? [] : analysis.findings.filter(isNote);
  const notes = notesOf(analysis, noted).filter((note) => counts.succeeded + counts.failed > 0 || note === SIMULATED);
  blocks.push(analysis.notes.flatMap(({ text }) => paragraph(`Note: ${text}`, '', columns)));
  blocks.push([...dim(notes), ...omissionOf(layout, paths, columns).map((line) => colours.dim(line))]);
  return blocks
    .filter(({ length }) => length > 0)
    .flatMap((lines, i) => (i === 0 || !layout.blankLines ? lines : ['', ...lines]));
}

/** What follows the summary block: intervals, the findings with the worst first, then the verdicts. */
export function renderFindings(unworded: Analysis, screen: Screen): string {
  const analysis = worded(unworded);
  const { verbose, rows, paths } = screen;
  const findings = analysis.findings
    .filter((finding) => !isNote(finding) && (verbose || !isSaidElsewhere(finding, analysis)))
    .sort((a, b) => rankOf(a) - rankOf(b));
  if (verbose) findings.push(...analysis.findings.filter(isNote));
  const columns = Number.isFinite(screen.columns) ? screen.columns : PIPE_COLUMNS;
  const maxRows = rows === undefined ? PIPE_ROWS : rows - ROWS_AFTER;
  const rowsOf = (layout: Layout): number =>
    linesOf(analysis, layout, { columns, colour: false, paths }).reduce(
      (sum, line) => sum + Math.max(1, Math.ceil(line.length / columns)),
      0,
    );
  // What is inferred from another tool's totals stands or falls with its arithmetic, which a pipe has room for.
  const keepsWorst = rows === undefined && (!hasFullAccount(analysis.run) || findings.length === 1);
  const layout = fittedLayout(findings, keepsWorst, (each) => verbose || rowsOf(each) <= maxRows);
  return linesOf(analysis, layout, screen)
    .map((line) => `${line}\n`)
    .join('');
}
