import { InputError } from '../errors/errors.js';
import type { Flag, FlagTable } from './table.js';
import { quoted } from './values.js';

/** One way to write a flag. */
export interface Spelling {
  /** With its dashes. */
  written: string;
  name: string;
  flag: Flag;
  negated: boolean;
  /** An abbreviation is matched against the lowest rank that has any match. */
  rank: number;
}

export function spellingsOf(table: FlagTable): Spelling[] {
  return Object.entries(table).flatMap(([name, flag]) => {
    const rank = flag.origin === 'ours' ? 2 : flag.origin ? 1 : 0;
    const own = { written: `--${name}`, name, flag, negated: false, rank };
    return [
      own,
      ...(flag.negatable ? [{ ...own, written: `--no-${name}`, negated: true }] : []),
      ...(flag.aliases ?? []).map((written) => ({ ...own, written, rank: Math.max(rank, 1) })),
    ];
  });
}

/** The flag that a name or a unique prefix of one stands for. */
export function resolveName(typed: string, spellings: Spelling[], commandName: string): Spelling {
  const exact = spellings.find(({ written }) => written === typed);
  if (exact) return exact;

  const matches = /^--./.test(typed) ? spellings.filter(({ written }) => written.startsWith(typed)) : [];
  const bestRank = Math.min(...matches.map(({ rank }) => rank));
  const best = matches.filter(({ rank }) => rank === bestRank);
  const [first] = best;
  if (first && best.every(({ name, negated }) => name === first.name && negated === first.negated)) return first;
  if (first) throw new InputError(`${typed} is ambiguous: it could be ${best.map((s) => s.written).join(', ')}.`);

  const near = nearest(
    typed,
    spellings.map(({ written }) => written),
  );
  const advice = near ? `Did you mean ${near}?` : `See inquest ${commandName} --help.`;
  throw new InputError(`unknown flag ${/^[\w-]{1,80}$/.test(typed) ? typed : quoted(typed)}. ${advice}`);
}

/** The candidate that a mistyped word most likely meant: a few edits away, or else one that ends with it. */
export function nearest(typed: string, candidates: string[]): string | undefined {
  const bare = (word: string): string => word.replace(/^-+/, '').toLowerCase();
  const word = bare(typed);
  if (word.length < 2 || word.length > 80) return undefined;
  const [closest] = candidates
    .map((candidate) => ({ candidate, edits: editDistance(word, bare(candidate)) }))
    .sort((a, b) => a.edits - b.edits);
  if (closest && closest.edits <= Math.min(3, word.length / 3)) return closest.candidate;
  return candidates.find((candidate) => candidate.endsWith(`-${word}`));
}

/** Optimal string alignment distance: Levenshtein's, with a swap of neighbours counted as one edit. */
function editDistance(a: string, b: string): number {
  const rows: number[][] = [];
  const at = (i: number, j: number): number => (i === 0 || j === 0 ? i + j : (rows[i]?.[j] ?? Infinity));
  for (let i = 1; i <= a.length; i++) {
    const row: number[] = [];
    rows[i] = row;
    for (let j = 1; j <= b.length; j++) {
      const swapped = i > 1 && j > 1 && a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1];
      row[j] = Math.min(
        at(i - 1, j) + 1,
        at(i, j - 1) + 1,
        at(i - 1, j - 1) + (a[i - 1] === b[j - 1] ? 0 : 1),
        swapped ? at(i - 2, j - 2) + 1 : Infinity,
      );
    }
  }
  return at(a.length, b.length);
}
