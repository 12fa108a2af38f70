// A comparison for a terminal or a pull request, and the spread of one series.
import pc from 'picocolors';
import type { Spread } from '../analysis/compare/measures.js';
import { stacked, tableBlocks } from '../terminal/table.js';
import { printable } from '../terminal/text.js';
import { type Compared, figureText, HEADINGS, headlineOf, METHOD, rowsOf, sidesOf, warningsOf } from './comparison.js';
import { paragraph } from './paragraph.js';
import type { Screen } from './terminal.js';
import { gateSummaryOf, labelOf } from './words/comparison.js';
import { comparisonNotes } from './words/comparison-notes.js';

export function renderComparison(compared: Compared, { columns, colour }: Screen): string {
  const { bold, red, green, yellow } = pc.createColors(colour);
  const wrapped = (texts: string[]): string[] => texts.flatMap((text) => paragraph(text, '', columns));
  const rows = rowsOf(compared);
  const paints = { worse: red, better: green, same: String, unclear: String };
  const table = tableBlocks([HEADINGS, ...rows.map(({ cells }) => cells)], columns, 0).map(([head, ...lines]) => [
    bold(head),
    ...rows.map(({ verdict }, i) => paints[verdict](lines[i])),
  ]);
  const sections = [
    [...wrapped([headlineOf(compared)]).map((line) => bold(line)), ...wrapped(sidesOf(compared))],
    wrapped(warningsOf(compared)).map((line) => yellow(line)),
    rows.length > 0 ? stacked(table) : [],
    wrapped([...(compared.metrics.some(({ interval }) => interval) ? [METHOD] : []), ...comparisonNotes(compared)]),
    wrapped(compared.gate ? [gateSummaryOf(compared.gate)] : []).map((line) => bold(line)),
  ];
  return `${sections.flatMap((section) => (section.length > 0 ? section.join('\n') : [])).join('\n\n')}\n`;
}

/** Escapes cannot stop GitHub from linking a mention, an issue or an address, so such a word becomes code. */
function markdownText(text: string): string {
  return printable(text).replace(/\S+/g, (word) => {
    if (!/[\\`*_[\]<>|~&#@$]|:\S|www\./i.test(word)) return word;
    const fence = '`'.repeat(1 + (word.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 0));
    return fence.length > 1 ? `${fence} ${word} ${fence}` : `\`${word}\``;
  });
}

export function renderComparisonMarkdown(compared: Compared): string {
  const line = (cells: string[]): string => `| ${cells.join(' | ')} |`;
  const rows = rowsOf(compared).map(({ cells, verdict }) =>
    line(verdict === 'worse' || verdict === 'better' ? [...cells.slice(0, -1), `**${verdict}**`] : cells),
  );
  const bullets = (texts: string[]): string => texts.map((text) => `- ${markdownText(text)}`).join('\n');
  const sections = [
    `### ${headlineOf(compared)}`,
    compared.gate && `**${gateSummaryOf(compared.gate)}**`,
    bullets([...sidesOf(compared), ...warningsOf(compared)]),
    rows.length > 0 && [line(HEADINGS), '|---|--:|--:|--:|--:|---|', ...rows].join('\n'),
    bullets([METHOD, ...comparisonNotes(compared)]),
  ];
  return `${sections.filter(Boolean).join('\n\n')}\n`;
}

export function renderSpread(spreads: Spread[], columns = Infinity): string {
  const rows = spreads.map(({ key, mean, std, min, max }) => [
    labelOf(key),
    figureText(mean),
    mean > 0 ? `${((100 * std) / mean).toFixed(1)}%` : '-',
    figureText(min),
    figureText(max),
  ]);
  const title = `Spread across ${Math.max(...spreads.map(({ runs }) => runs))} finished runs`;
  return `${stacked(tableBlocks([[title, 'Mean', 'Std dev', 'Min', 'Max'], ...rows], columns, 0)).join('\n')}\n`;
}
