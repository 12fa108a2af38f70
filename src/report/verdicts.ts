import { FIGURES, type Figure } from '../analysis/finding.js';
import type { Verdict } from '../analysis/trust.js';
import { type Colours, paragraph } from './paragraph.js';
import type { Worded, WordedTrust } from './words/worded.js';

export const FIGURE_NAMES: Record<Figure, string> = {
  ttft: 'TTFT',
  tpot: 'TPOT',
  itl: 'ITL',
  e2el: 'E2EL',
  throughput: 'Throughput',
};
const VERDICT_COLOURS = {
  trusted: 'green',
  caution: 'yellow',
  invalid: 'red',
  unknown: 'dim',
} as const satisfies Record<Verdict, keyof Colours>;
const VERDICT_COLUMNS = 10;

/** The verdicts without their reasons, for a screen with no room. */
export function verdictSentence(trust: Worded['trust']): string {
  const parts = (['invalid', 'caution', 'trusted'] as const).flatMap((verdict) => {
    const names = FIGURES.filter((figure) => trust[figure].verdict === verdict).map((figure) => FIGURE_NAMES[figure]);
    return names.length === 0 ? [] : `${verdict} for ${names.length === FIGURES.length ? 'all' : names.join(', ')}`;
  });
  return `Can you trust these numbers? Verdict: ${parts.join('; ') || 'unknown'}.`;
}

/** Figures with the same verdict for the same reasons share a row. */
export function verdictLines(trust: Worded['trust'], columns: number, colours: Colours, isBrief: boolean): string[] {
  const shown = isBrief ? 1 : Infinity;
  const rows = new Map<string, { names: string[]; trust: WordedTrust }>();
  for (const figure of FIGURES) {
    const { verdict, reasons } = trust[figure];
    const key = [verdict, ...reasons.slice(0, shown)].join('\n');
    rows.set(key, { names: [...(rows.get(key)?.names ?? []), FIGURE_NAMES[figure]], trust: trust[figure] });
  }
  const labelOf = (names: string[]): string => (names.length === FIGURES.length ? 'All' : names.join(', '));
  const labelColumns = Math.max(...[...rows.values()].map(({ names }) => labelOf(names).length)) + 2;
  const margin = 2 + labelColumns + VERDICT_COLUMNS;
  const lines = [...rows.values()].flatMap(({ names, trust: { verdict, reasons: singular, sharedReasons } }) => {
    const reasons = (names.length > 1 ? sharedReasons : singular).slice(0, shown);
    const head = `  ${labelOf(names).padEnd(labelColumns)}${colours[VERDICT_COLOURS[verdict]](verdict)}`;
    if (columns - margin < 30) return [head, ...reasons.flatMap((reason) => paragraph(reason, '    ', columns))];
    const [first, ...rest] = reasons.flatMap((reason) => paragraph(reason, '', columns - margin));
    if (first === undefined) return [head];
    return [
      head + ' '.repeat(VERDICT_COLUMNS - verdict.length) + first,
      ...rest.map((line) => ' '.repeat(margin) + line),
    ];
  });
  return [colours.bold('Can you trust these numbers?'), ...lines];
}
