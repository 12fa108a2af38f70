import { InputError } from '../errors/errors.js';
import { readConfig, wordOf } from './config.js';
import { resolveName, type Spelling } from './names.js';
import { isNumeric } from './values.js';

/** One appearance of a flag, its value not yet read. */
export interface Use {
  spelling: Spelling;
  /** What follows the first dot of `--flag.a.b`. */
  path?: string;
  words: string[];
  /** The config file that it came from. */
  file?: string;
}

/** Splits a command line into flags and positionals, as argparse does. */
export function scanArguments(
  argv: string[],
  spellings: Spelling[],
  commandName: string,
): { uses: Use[]; positionals: string[] } {
  const uses: Use[] = [];
  const positionals: string[] = [];
  const rest = [...argv];
  for (let word = rest.shift(); word !== undefined; word = rest.shift()) {
    if (word === '--') return { uses, positionals: [...positionals, ...rest] };
    if (!isFlag(word)) {
      positionals.push(word);
      continue;
    }
    const { typed, path, attached } = splitFlag(word, spellings);
    const spelling = resolveName(typed, spellings, commandName);
    const { takes } = spelling.flag.type;
    if (takes === 'nothing') {
      if (attached !== undefined) throw new InputError(`${spelling.written} is a switch and takes no value.`);
      uses.push({ spelling, path, words: [String(!spelling.negated)] });
    } else if (attached !== undefined) {
      uses.push({ spelling, path, words: [attached] });
    } else {
      const nextFlag = rest.findIndex(isFlag);
      const available = nextFlag === -1 ? rest.length : nextFlag;
      uses.push({ spelling, path, words: rest.splice(0, takes === 'one' ? Math.min(1, available) : available) });
    }
  }
  return { uses, positionals };
}

/** The flags of a YAML file: `true` gives a switch, a list several values, and a mapping JSON. */
export function scanConfig(file: string, spellings: Spelling[], commandName: string): Use[] {
  return readConfig(file).map(([key, value]) => {
    try {
      const { typed, path } = splitFlag(`--${key.replace(/^--/, '')}`, spellings);
      const spelling = resolveName(typed, spellings, commandName);
      if (spelling.name === 'config') throw new InputError('one config file cannot name another.');
      return { spelling, path, words: configWords(spelling, path, value), file };
    } catch (error) {
      throw error instanceof InputError ? new InputError(`--config ${file}: ${error.message}`) : error;
    }
  });
}

function configWords({ flag, written, negated }: Spelling, path: string | undefined, value: unknown): string[] {
  if (flag.type.takes === 'nothing') {
    // PyYAML, which vLLM reads the file with, also takes yes, no, on and off.
    const word = wordOf(value);
    if (!/^(true|yes|on|false|no|off)$/i.test(word)) throw new InputError(`${written} must be true or false.`);
    return [String(/^(true|yes|on)$/i.test(word) !== negated)];
  }
  if (!Array.isArray(value) || (path !== undefined && !path.endsWith('+'))) return [wordOf(value)];
  const words = value.map(wordOf);
  return flag.type.takes === 'many' ? words : [words.join(',')];
}

/** A lone dash, a negative number and a phrase with a space in it are values. */
function isFlag(word: string): boolean {
  const [beforeValue = ''] = word.split('=', 1);
  return word.startsWith('-') && word !== '-' && !isNumeric(word) && !beforeValue.includes(' ');
}

function splitFlag(word: string, spellings: Spelling[]): { typed: string; path?: string; attached?: string } {
  const [, name = '', path, attached] = /^([^.=]*)(?:\.([^=]*))?(?:=(.*))?$/s.exec(word) ?? [];
  const typed = name.replaceAll('_', '-');
  // A one-letter flag may have its value joined to it, as in `-O3`.
  const letter = spellings.find(({ written }) => written === word.slice(0, 2));
  if (letter && letter.flag.type.takes !== 'nothing' && !spellings.some(({ written }) => written === typed)) {
    return { typed: letter.written, attached: word.slice(2) };
  }
  return { typed, path, attached };
}
