/** How a flag's words become a value. `read` throws an Error whose message can follow the flag's name. */
export interface ValueType<Value> {
  takes: 'nothing' | 'one' | 'many';
  /** Stands for the value in help. */
  placeholder: string;
  /** The value is a JSON object, so `--flag.a.b 1` may set a part of it. */
  dotted?: boolean;
  /** With `many`, no word at all is also allowed, as argparse's `nargs='*'`. */
  allowNone?: boolean;
  read(words: string[]): Value;
}

export interface Flag {
  type: ValueType<unknown>;
  default?: unknown;
  /** A flag with no help is left out of `--help`. */
  help?: string;
  /** Its heading in `--help`; see `grouped`. */
  group?: string;
  /** Other spellings, with their dashes: `-tp`, `--old-name`. */
  aliases?: readonly string[];
  /** Each use adds to the flag's list. Otherwise the last use wins, as in vLLM. */
  addsUp?: boolean;
  /** A switch that `--no-NAME` turns off. */
  negatable?: boolean;
  /** An abbreviation goes to vLLM's current flags first, then to `old` ones, aliases and its `rust` client's, then to `ours`. */
  origin?: 'old' | 'rust' | 'ours';
  /** Why it cannot be honoured. Giving it is an error, unless its value is `default` (for a switch, off). */
  refused?: string;
  /** Why it changes nothing here. It is accepted, and named in a notice with the others of the same reason. */
  noEffect?: string;
}

/** Flags by name, without the dashes. */
export type FlagTable = Record<string, Flag>;

export interface Command<Table extends FlagTable = FlagTable> {
  /** As typed after `inquest`. */
  name: string;
  /** What follows the name in the usage line, such as `FILE... [flags]`. */
  usage: string;
  summary: string;
  flags: Table;
  /** The most words that may stand outside any flag. Default 0. */
  maxPositionals?: number;
  examples?: readonly { about: string; command: string }[];
  /** A last paragraph for `--help`. */
  footer?: string;
}

/** A switch and a flag with a default always have a value. */
export type FlagValues<Table extends FlagTable> = {
  [Name in keyof Table]:
    | ReturnType<Table[Name]['type']['read']>
    | (Table[Name] extends { default: unknown } | { type: { takes: 'nothing' } } ? never : undefined);
};

/** Puts flags under one heading of `--help`. Spread several groups to make a table. */
export function grouped<Table extends FlagTable>(group: string, flags: Table): Table {
  return Object.fromEntries(Object.entries(flags).map(([name, flag]) => [name, { ...flag, group }])) as Table;
}
