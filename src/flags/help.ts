import { wrap as breakLines } from '../terminal/text.js';
import type { Command, Flag, FlagTable } from './table.js';
import { SWITCH, text } from './values.js';

/** The flags that every command takes. */
export const COMMON_FLAGS = {
  config: { type: text('FILE'), origin: 'ours', help: 'Read flags from a YAML file. The command line wins over it.' },
  help: { type: SWITCH, aliases: ['-h'], help: 'Show this help.' },
} satisfies FlagTable;

const NO_BREAK_SPACE = '\u00a0';
const MAX_WIDTH = 100;
const TERM_WIDTH = 32;
/** With less room than this beside the terms, descriptions go under them. */
const MIN_DESCRIPTION_WIDTH = 36;

export function helpWidth(columns: number | undefined): number {
  return Math.min(MAX_WIDTH, columns || Number(process.env.COLUMNS) || 80);
}

export function renderHelp(command: Command, columns?: number): string {
  const width = helpWidth(columns);
  const flags = Object.entries<Flag>({ ...command.flags, ...COMMON_FLAGS });
  const listed = flags.filter(([, flag]) => flag.help && !flag.refused && !flag.noEffect);
  const groups = [...new Set(listed.map(([, flag]) => flag.group))];
  const namesOnly = (heading: string, key: 'refused' | 'noEffect'): string[] => {
    const names = flags.filter(([, flag]) => flag[key]).map(([name]) => `--${name}`);
    return names.length === 0 ? [] : [`${heading}:`, ...wrap(names.join(', '), width, '  ')];
  };

  const sections = [
    wrap(`Usage: inquest ${command.name} ${command.usage}`, width),
    wrap(command.summary, width),
    renderExamples(command.examples, width),
    ...groups.map((group) => {
      const rows = listed.filter(([, flag]) => flag.group === group).map(([name, flag]) => rowOf(name, flag));
      return [`${group ?? 'General'}:`, ...renderRows(rows, width, TERM_WIDTH)];
    }),
    namesOnly('Accepted, with no effect', 'noEffect'),
    namesOnly('Not supported', 'refused'),
    wrap(command.footer ?? '', width),
  ];
  return joinSections(sections);
}

export function renderExamples(examples: Command['examples'] = [], width: number): string[] {
  const lines = examples.flatMap(({ about, command }) => [
    ...wrap(about, width, '  # '),
    wrapWords(
      command.split(/ (?=--)/).flatMap((part) => (part.length > width - 6 ? part.split(' ') : part)),
      width - 2,
      '  ',
      '    ',
    ).join(' \\\n'),
  ]);
  return lines.length > 0 ? ['Examples:', ...lines] : [];
}

export function joinSections(sections: string[][]): string {
  const filled = sections.filter((lines) => lines.length > 0);
  return `${filled.map((lines) => lines.join('\n')).join('\n\n')}\n`;
}

function rowOf(name: string, flag: Flag): [string, string] {
  const short = (flag.aliases ?? []).filter((alias) => !alias.startsWith('--'));
  const names = [...short, `--${flag.negatable ? '[no-]' : ''}${name}`].join(', ');
  const shown = flag.default === Infinity ? 'inf' : flag.default === true ? 'on' : flag.default;
  const suffix = shown === undefined || shown === false ? '' : ` Default: ${shown}.`;
  const { placeholder } = flag.type;
  // A long list of choices is one word, which a narrow page cannot wrap.
  if (placeholder.length > 36)
    return [`${names} NAME`, `${flag.help} One of ${placeholder.replaceAll('|', ', ')}.${suffix}`];
  return [`${names} ${placeholder}`.trim(), `${flag.help}${suffix}`];
}

/** Terms and their descriptions, side by side where there is room. */
export function renderRows(rows: [string, string][], width: number, termWidth: number): string[] {
  const beside = width - termWidth >= MIN_DESCRIPTION_WIDTH;
  const indent = ' '.repeat(beside ? termWidth : 6);
  return rows.flatMap(([term, description]) => {
    const [first = '', ...rest] = wrap(description, width, indent);
    return beside && term.length + 4 <= termWidth
      ? [`  ${term}`.padEnd(termWidth) + first.trimStart(), ...rest]
      : [...wrapWords(term.split(' '), width, '  ', '    '), first, ...rest];
  });
}

export function wrap(paragraph: string, width: number, indent = ''): string[] {
  return wrapWords(paragraph.split(' ').filter(Boolean), width, indent, indent);
}

/** A word may hold spaces, as a flag with its value does, and is still kept on one line. */
function wrapWords(words: string[], width: number, firstIndent: string, indent: string): string[] {
  if (words.length === 0) return [];
  const text = words.map((word) => word.replaceAll(' ', NO_BREAK_SPACE)).join(' ');
  return breakLines(text, width - indent.length).map(
    (line, at) => (at === 0 ? firstIndent : indent) + line.replaceAll(NO_BREAK_SPACE, ' '),
  );
}
