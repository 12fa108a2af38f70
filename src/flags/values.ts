import { reasonOf } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import type { ValueType } from './table.js';

interface Range {
  min?: number;
  max?: number;
  above?: number;
  below?: number;
  /** Accept `inf`. */
  infinite?: boolean;
}

// Python's int() and float() allow `1_000`, and none of Number()'s `0x10` or empty string.
const INTEGER = /^[+-]?\d+(_\d+)*$/;
const DECIMAL = /^[+-]?(\d+(_\d+)*\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const INFINITY = /^[+-]?inf(inity)?$/i;

export function isNumeric(word: string): boolean {
  return DECIMAL.test(word) || INFINITY.test(word);
}

/** A user's word for a message: quoted, on one line, and cut if long. */
export function quoted(word: string): string {
  return JSON.stringify(word.length > 80 ? `${word.slice(0, 77)}...` : word);
}

/** A type that takes one word. */
export function one<Value>(placeholder: string, read: (word: string) => Value): ValueType<Value> {
  return { takes: 'one', placeholder, read: ([word = '']) => read(word) };
}

/** One or more words of a type, as argparse's `nargs='+'`. */
export function many<Value>(type: ValueType<Value>): ValueType<Value[]> {
  return {
    takes: 'many',
    placeholder: `${type.placeholder}...`,
    read: (words) => words.map((word) => type.read([word])),
  };
}

/** One word that holds values between commas. */
export function commaList<Value>(type: ValueType<Value>): ValueType<Value[]> {
  return one('LIST', (word) => [...new Set(word.split(',').map((item) => type.read([item.trim()])))]);
}

/** On when given. The parser passes `false` for `--no-NAME`. */
export const SWITCH = {
  takes: 'nothing',
  placeholder: '',
  read: ([word]: string[]): boolean => word !== 'false',
} as const;

/** An empty word is refused by default, because it is most often an unset shell variable. */
export function text(placeholder = 'TEXT', { allowEmpty = false } = {}): ValueType<string> {
  return one(placeholder, (word) => {
    if (word === '' && !allowEmpty) throw new Error('is empty');
    return word;
  });
}

export function choice<const Choice extends string>(choices: readonly Choice[]): ValueType<Choice> {
  return one(choices.join('|'), (word) => {
    const found = choices.find((each) => each === word);
    if (found === undefined) throw new Error(`must be one of ${choices.join(', ')}, not ${quoted(word)}`);
    return found;
  });
}

/** A choice of which vLLM offers more than we do. The rest are refused by name, not called mistakes. */
export function partialChoice<const Choice extends string>(
  choices: readonly Choice[],
  refused: readonly string[],
): ValueType<Choice> {
  return one(choices.join('|'), (word) => {
    if (refused.includes(word)) throw new Error(`${word} is not supported: use one of ${choices.join(', ')}`);
    return choice(choices).read([word]);
  });
}

/** Words of the form KEY=VALUE. A bad one is named by its place, because it may hold a key. */
export const KEY_VALUES: ValueType<Record<string, string>> = {
  takes: 'many',
  placeholder: 'KEY=VALUE...',
  allowNone: true,
  read: (words) =>
    Object.fromEntries(
      words.map((word, index) => {
        const at = word.indexOf('=');
        const key = word.slice(0, Math.max(at, 0)).trim();
        if (key === '') throw new Error(`takes KEY=VALUE pairs, and item ${index + 1} is not one`);
        return [key, word.slice(at + 1).trim()];
      }),
    ),
};

export function integer(range: Range = {}, placeholder = 'N'): ValueType<number> {
  return one(placeholder, (word) => {
    const value = INTEGER.test(word.trim()) ? Number(word.replaceAll('_', '')) : Number.NaN;
    if (Math.abs(value) > Number.MAX_SAFE_INTEGER) throw new Error(`is too large: ${quoted(word)}`);
    return inRange(value, word, 'a whole number', range);
  });
}

export function number(range: Range = {}, placeholder = 'X'): ValueType<number> {
  return one(placeholder, (word) => {
    const bare = word.trim();
    if (INFINITY.test(bare)) return inRange(bare.startsWith('-') ? -Infinity : Infinity, word, 'a number', range);
    return inRange(DECIMAL.test(bare) ? Number(bare.replaceAll('_', '')) : Number.NaN, word, 'a number', range);
  });
}

function inRange(value: number, word: string, kind: string, range: Range): number {
  const { min, max, above, below, infinite } = range;
  const fits =
    (Number.isFinite(value) || (infinite && value === Infinity)) &&
    (min === undefined || value >= min) &&
    (max === undefined || value <= max) &&
    (above === undefined || value > above) &&
    (below === undefined || value < below);
  if (fits) return value;
  const limits = Object.entries({ 'at least': min, above, 'at most': max, below })
    .filter(([, limit]) => limit !== undefined)
    .map(([words, limit]) => `${words} ${limit}`);
  const wanted = `${kind}${limits.length > 0 ? ` (${limits.join(' and ')})` : ''}${infinite ? ' or inf' : ''}`;
  throw new Error(`must be ${wanted}, not ${quoted(word)}`);
}

export const JSON_OBJECT: ValueType<Record<string, unknown>> = {
  ...one('JSON', (word) => {
    let value: unknown;
    try {
      value = JSON.parse(word);
    } catch (error) {
      throw new Error(`is not valid JSON: ${reasonOf(error)}`);
    }
    if (!isObject(value)) throw new Error(`must be a JSON object such as '{"key": 1}', not ${quoted(word)}`);
    return value;
  }),
  dotted: true,
};
