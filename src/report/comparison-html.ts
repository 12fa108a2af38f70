// A comparison as one offline page, with no script.
import { valuesOf } from '../analysis/compare/measures.js';
import { printable } from '../terminal/text.js';
import {
  type Compared,
  figureText,
  HEADINGS,
  headlineOf,
  METHOD,
  type Row,
  rowsOf,
  sidesOf,
  signed,
  warningsOf,
} from './comparison.js';
import { gateSummaryOf, labelOf } from './words/comparison.js';
import { comparisonNotes } from './words/comparison-notes.js';

const WIDTH = 260;
const STYLE = `
:root { color-scheme: light dark; --worse: #c2261d; --better: #14733a; --faint: #6b7280; --line: #8884 }
@media (prefers-color-scheme: dark) { :root { --worse: #ff8a80; --better: #6fd693; --faint: #9ca3af } }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 64rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem } p, li { overflow-wrap: anywhere } .table { overflow-x: auto }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; white-space: nowrap }
th, td { padding: .3rem .6rem; text-align: right; border-bottom: 1px solid var(--line) }
tr > :first-child { text-align: left } svg { display: block; margin-left: auto }
.worse, .failed { color: var(--worse) } .better, .passed { color: var(--better) } .faint { color: var(--faint) }
.warning { border-left: 4px solid #d97706; padding-left: .75rem }
line { stroke: currentColor } circle { fill: currentColor }`;

const escaped = (text: string): string => printable(text).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
const tag = (name: string, text: string, kind = ''): string => `<${name} class="${kind}">${escaped(text)}</${name}>`;

/** The interval as a bar, over a dot for each run, on a scale of change from BASE. */
function plotOf({ metric }: Row, { base, next }: Compared, reach: number): string {
  const centre = metric?.base;
  if (!metric || !centre) return '';
  const x = (change: number): string =>
    (WIDTH / 2 + (WIDTH / 2 - 4) * Math.max(-1, Math.min(1, change / reach))).toFixed(1);
  const dots = (runs: Compared['base'], y: number, kind: string): string[] =>
    valuesOf(runs, metric.key).map(
      (value) =>
        `<circle class="${kind}" cx="${x(value / centre - 1)}" cy="${y}" r="2.5"><title>${figureText(value)}</title></circle>`,
    );
  const [low, high] = metric.interval?.map(x) ?? [];
  return [
    `<svg width="${WIDTH}" height="26" role="img" aria-label="Each run of ${escaped(labelOf(metric.key))}">`,
    `<line class="faint" x1="${x(0)}" x2="${x(0)}" y2="26"/>`,
    low ? `<line x1="${low}" x2="${high}" y1="18" y2="18" stroke-width="10" opacity=".25"/>` : '',
    ...dots(base, 6, 'faint'),
    ...dots(next, 18, ''),
    '</svg>',
  ].join('');
}

export function renderComparisonHtml(compared: Compared): string {
  const { gate, metrics } = compared;
  const ends = metrics.flatMap(({ interval, change }) => interval ?? change ?? []);
  const reach = Math.min(1, Math.max(0.1, ...ends.map(Math.abs)));
  const headings = [...HEADINGS, `Runs, ${signed(-reach)} to ${signed(reach)}`];
  const rows = rowsOf(compared).map(
    (row) =>
      `<tr class="${row.verdict}">${row.cells.map((cell) => tag('td', cell)).join('')}<td>${plotOf(row, compared, reach)}</td></tr>`,
  );
  const key = 'Upper dots are runs of BASE, lower dots are runs of NEW, and the bar is the interval.';
  return [
    '<!doctype html><html lang="en"><meta charset="utf-8">',
    '<meta name="viewport" content="width=device-width, initial-scale=1">',
    `<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">`,
    `<title>Inquest comparison</title><style>${STYLE}</style>`,
    tag('h1', headlineOf(compared)),
    gate ? tag('p', gateSummaryOf(gate), gate.outcome) : '',
    `<ul>${sidesOf(compared)
      .map((side) => tag('li', side))
      .join('')}</ul>`,
    ...warningsOf(compared).map((warning) => tag('p', warning, 'warning')),
    `<div class="table"><table><tr>${headings.map((text) => tag('th', text)).join('')}</tr>`,
    ...rows,
    '</table></div>',
    ...[`${key} ${METHOD}`, ...comparisonNotes(compared)].map((note) => tag('p', note, 'faint')),
    '</html>\n',
  ].join('\n');
}
