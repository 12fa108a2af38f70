import type { Analysis } from '../analysis/analyse.js';
import { seriesSpreadOf } from '../analysis/compare/measures.js';
import { FIGURES, type Figure } from '../analysis/finding.js';
import { sweepOf } from '../analysis/sweep/sweep.js';
import { isDoubted } from '../analysis/trust.js';
import { hasFullAccount } from '../record/holds.js';
import { renderSpread } from '../report/comparison-text.js';
import { renderTurns } from '../report/conversations.js';
import { reportPieces } from '../report/json.js';
import { renderReported, renderSummary } from '../report/summary.js';
import { renderSweep } from '../report/sweep-terminal.js';
import { renderFindings, type Screen } from '../report/terminal.js';
import { FIGURE_NAMES } from '../report/verdicts.js';
import { list, plural, whole } from '../report/words/phrases.js';
import { worded } from '../report/words/worded.js';
import { printable } from '../terminal/text.js';

const MAX_COLUMNS = 110;

/** A pipe gets whole lines, so that they can be searched. */
export function screenOf({ isTTY, columns, rows }: NodeJS.WriteStream, env: NodeJS.ProcessEnv): Screen {
  const forced = env.FORCE_COLOR === undefined ? undefined : !['0', 'false'].includes(env.FORCE_COLOR);
  return {
    columns: isTTY ? Math.min(columns || 80, MAX_COLUMNS) : Infinity,
    rows: isTTY && rows > 0 ? rows : undefined,
    colour: !env.NO_COLOR && (forced ?? (isTTY === true && env.TERM !== 'dumb')),
  };
}

/** JSON escapes the C0 controls itself, but not DEL and the C1 controls, which terminals also obey. */
const withoutControls = (json: string): string =>
  json.replace(/[\u007f-\u009f]/g, (char) => `\\u00${char.charCodeAt(0).toString(16)}`);

export const jsonText = (value: unknown): string => withoutControls(JSON.stringify(value, null, 2));

const WRITE_CHARS = 2 ** 15;

/** Waits for each write, or a slow reader would leave all the text in memory. It ends early if the reader has left. */
async function printJson(pieces: Iterable<string>): Promise<void> {
  const write = (text: string) => new Promise((done) => process.stdout.write(withoutControls(text), done));
  let text = '';
  for (const piece of pieces) {
    text += piece;
    if (text.length < WRITE_CHARS) continue;
    if (await write(text)) return;
    text = '';
  }
  await write(`${text}\n`);
}

export async function showReport(
  analyses: Analysis[],
  { json, verbose }: { json: boolean; verbose?: boolean },
  paths: string[] = [],
): Promise<void> {
  if (json) return printJson(reportPieces(analyses));
  const screen = { ...screenOf(process.stdout, process.env), verbose, paths };
  const sweep = sweepOf(analyses);
  // A sweep that measured nothing is explained by its run's findings.
  const hasPoints = sweep !== undefined && analyses.some(({ counts }) => counts.succeeded + counts.failed > 0);
  if (hasPoints && !verbose) {
    process.stdout.write(renderSweep(sweep, screen));
    return;
  }
  for (const [i, analysis] of analyses.entries()) {
    const { run, counts, metrics } = analysis;
    if (analyses.length > 1) process.stdout.write(`${i === 0 ? '' : '\n'}Run ${i + 1} of ${analyses.length}\n`);
    const own = counts.succeeded + counts.failed > 0 ? renderSummary(run, metrics) : undefined;
    const summary = hasFullAccount(run) ? own : renderReported(run, metrics);
    if (summary !== undefined) process.stdout.write(`${summary.trimEnd()}\n\n`);
    process.stdout.write(renderTurns(analysis, verbose, screen.columns) + renderFindings(analysis, screen));
  }
  if (hasPoints) process.stdout.write(`\n${renderSweep(sweep, screen)}`);
  const spreads = sweep ? [] : seriesSpreadOf(analyses);
  if (spreads.length > 0) process.stdout.write(`\n${renderSpread(spreads, screen.columns)}`);
}

function complaintsOf(analysis: Analysis, failOn: 'failure' | 'untrusted'): string[] {
  const { counts, trust } = worded(analysis);
  if (failOn === 'failure') {
    const lost = counts.failed + counts.unfinished;
    return lost > 0 ? [`${whole(lost)} of ${plural(counts.planned, 'request')} did not succeed`] : [];
  }
  const whyOf = (figure: Figure, isShared: boolean): string => {
    const { verdict, causes, reasons, sharedReasons } = trust[figure];
    return `${verdict} (${causes.join(', ')}): ${(isShared ? sharedReasons : reasons).join('; ')}`;
  };
  const doubted = FIGURES.filter((one) => isDoubted(trust[one]));
  const lines = doubted.map((figure) => {
    const alike = doubted.filter((one) => whyOf(one, false) === whyOf(figure, false));
    return `${list(alike.map((one) => FIGURE_NAMES[one]))}: ${whyOf(figure, alike.length > 1)}`;
  });
  return [...new Set(lines)];
}

/** Says on standard error what failed the gate. */
export function gateFails(analyses: Analysis[], failOn: 'failure' | 'untrusted'): boolean {
  const complaints = analyses.flatMap((analysis, i) =>
    complaintsOf(analysis, failOn).map((text) => (analyses.length > 1 ? `run ${i + 1}: ${text}` : text)),
  );
  for (const text of complaints) process.stderr.write(`--fail-on ${failOn}: ${printable(text)}.\n`);
  return complaints.length > 0;
}
