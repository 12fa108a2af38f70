import { isDeepStrictEqual } from 'node:util';
import { InputError, reasonOf } from '../errors/errors.js';
import { isObject } from '../json/values.js';
import { setDotted } from './dotted.js';
import { COMMON_FLAGS, renderHelp } from './help.js';
import { spellingsOf } from './names.js';
import { scanArguments, scanConfig, type Use } from './scan.js';
import type { Command, Flag, FlagTable, FlagValues } from './table.js';
import { quoted, SWITCH } from './values.js';

export interface ParsedFlags<Table extends FlagTable> {
  values: FlagValues<Table>;
  /** The flags that the user set, on the command line or in a config file. */
  given: ReadonlySet<keyof Table & string>;
  positionals: string[];
}

export function sayOnStderr(line: string): void {
  process.stderr.write(`${line}\n`);
}

/**
 * Reads a command line as vLLM's argparse would. Throws InputError, naming the flag. Returns nothing when it has
 * printed `--help`. Notices about repeated flags and flags with no effect go to `say`.
 */
export function parseFlags<Table extends FlagTable>(
  command: Command<Table>,
  argv: string[],
  say: (line: string) => void = sayOnStderr,
  showHelp = (): unknown => process.stdout.write(renderHelp(command, process.stdout.columns)),
): ParsedFlags<Table> | undefined {
  const spellings = spellingsOf({ ...command.flags, ...COMMON_FLAGS });
  const { uses, positionals } = asksForHelp(argv)
    ? scanArguments(['--help'], spellings, command.name)
    : scanArguments(argv, spellings, command.name);
  if (uses.some(({ spelling }) => spelling.name === 'help')) {
    showHelp();
    return undefined;
  }

  // Config files come first, so that the command line wins.
  const configs = uses.filter(({ spelling }) => spelling.name === 'config');
  const all = [
    ...configs.flatMap((use) => scanConfig(String(readUse(use, undefined)), spellings, command.name)),
    ...uses.filter((use) => !configs.includes(use)),
  ];
  const set = new Map<string, unknown>();
  for (const use of all) set.set(use.spelling.name, readUse(use, set.get(use.spelling.name)));

  const flags = Object.entries(command.flags);
  const changed = flags.filter(([name, flag]) => set.has(name) && !isDefault(set.get(name), flag));
  const refusals = changed.filter(([, flag]) => flag.refused);
  if (refusals.length > 0) {
    throw new InputError(refusals.map(([name, flag]) => `--${name} is not supported: ${flag.refused}.`).join(' '));
  }
  const extra = positionals[command.maxPositionals ?? 0];
  if (extra !== undefined) {
    throw new InputError(`unexpected argument ${quoted(extra)}. Usage: inquest ${command.name} ${command.usage}`);
  }

  for (const line of [...repeatNotices(uses), ...noEffectNotices(changed)]) say(line);
  const values = Object.fromEntries(flags.map(([name, flag]) => [name, set.get(name) ?? defaultOf(flag)]));
  return { values: values as FlagValues<Table>, given: new Set(set.keys()), positionals };
}

/** Help is given even when the rest of the line is wrong. */
function asksForHelp(argv: string[]): boolean {
  const end = argv.indexOf('--');
  return argv.slice(0, end === -1 ? undefined : end).some((word) => word === '-h' || /^--help(=|$)/.test(word));
}

function readUse({ spelling, path, words, file }: Use, before: unknown): unknown {
  const { type } = spelling.flag;
  try {
    const [word] = words;
    if (path !== undefined && !type.dotted) throw new Error(`is unknown: ${spelling.written} does not take JSON keys`);
    if (word === undefined && !type.allowNone) throw new Error(`needs a value: ${type.placeholder}`);
    if (spelling.flag.addsUp) return [before ?? [], type.read(words)].flat();
    if (path === undefined || word === undefined) return type.read(words);
    const root = isObject(before) ? before : {};
    setDotted(root, path, word);
    return type.read([JSON.stringify(root)]);
  } catch (error) {
    const where = file === undefined ? '' : `--config ${file}: `;
    throw new InputError(`${where}${spelling.written}${path === undefined ? '' : `.${path}`} ${reasonOf(error)}.`);
  }
}

function defaultOf(flag: Flag): unknown {
  return flag.default ?? (flag.type === SWITCH ? false : undefined);
}

function isDefault(value: unknown, flag: Flag): boolean {
  return isDeepStrictEqual(value, defaultOf(flag));
}

function repeatNotices(uses: Use[]): string[] {
  const seen: string[] = [];
  const repeated = new Set<string>();
  for (const { spelling, path } of uses) {
    if (path?.endsWith('+') || spelling.name === 'config' || spelling.flag.addsUp) continue;
    const key = `--${spelling.name}${path === undefined ? '' : `.${path}`}`;
    if (seen.some((earlier) => earlier === key || earlier.startsWith(`${key}.`))) repeated.add(key);
    seen.push(key);
  }
  return [...repeated].map((key) => `Warning: ${key} is given more than once; the last one is used.`);
}

function noEffectNotices(flags: [string, Flag][]): string[] {
  const reasons = new Set(flags.flatMap(([, flag]) => flag.noEffect ?? []));
  return [...reasons].map((reason) => {
    const names = flags.filter(([, flag]) => flag.noEffect === reason).map(([name]) => name);
    return noEffectNotice(names, reason);
  });
}

export function noEffectNotice(names: string[], reason: string): string {
  const list = names.map((name) => `--${name}`).join(', ');
  return `Note: ${list} ${names.length === 1 ? 'has' : 'have'} no effect: ${reason}.`;
}
