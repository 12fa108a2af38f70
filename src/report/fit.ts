// What gives way, and in which order, when a report is longer than the screen.
import type { WordedFinding } from './words/worded.js';

/** How much of a finding is shown. Each keeps less than the one before. */
export type Detail = 'all' | 'lead' | 'fix' | 'heading' | 'name';

export interface Layout {
  shown: { finding: WordedFinding; detail: Detail }[];
  /** With every reason, with the first, or as one sentence. */
  verdicts: 'all' | 'brief' | 'sentence';
  /** The intervals and the notes on the sample. */
  extras: boolean;
  blankLines: boolean;
}

/** Makes one cut, and gives a way to take it back. */
type Cut = () => () => void;

function cutOf<T, K extends keyof T>(target: T, key: K, value: T[K]): Cut {
  return () => {
    const before = target[key];
    target[key] = value;
    return () => {
      // A deeper cut that had to stay overrules this one.
      if (target[key] === value) target[key] = before;
    };
  };
}

/** Headlines and fixes outlast everything else. With `keepsWorst`, so does the worst finding's evidence. */
export function fittedLayout(
  findings: WordedFinding[],
  keepsWorst: boolean,
  fits: (layout: Layout) => boolean,
): Layout {
  const shown = findings.map((finding) => ({ finding, detail: 'all' as Detail }));
  const layout: Layout = { shown, verdicts: 'all', extras: true, blankLines: true };
  const lesser = (detail: Detail): Cut[] =>
    shown
      .slice(1)
      .toReversed()
      .map((one) => cutOf(one, 'detail', detail));
  const worst = (detail: Detail): Cut[] => (shown[0] && !keepsWorst ? [cutOf(shown[0], 'detail', detail)] : []);
  const cuts = [
    ...lesser('lead'),
    cutOf(layout, 'verdicts', 'brief'),
    cutOf(layout, 'extras', false),
    ...lesser('fix'),
    ...worst('lead'),
    cutOf(layout, 'blankLines', false),
    cutOf(layout, 'verdicts', 'sentence'),
    ...worst('fix'),
    ...lesser('heading'),
    ...lesser('name'),
  ];
  const undos: (() => void)[] = [];
  for (const cut of cuts) {
    if (fits(layout)) break;
    undos.push(cut());
  }
  // A late cut may have freed more rows than were needed.
  for (const undo of undos.toReversed()) {
    const details = shown.map(({ detail }) => detail);
    const before = { ...layout };
    undo();
    if (fits(layout)) continue;
    Object.assign(layout, before);
    for (const [i, one] of shown.entries()) one.detail = details[i] as Detail;
  }
  return layout;
}
