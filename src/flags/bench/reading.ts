import { noEffectNotice, type ParsedFlags } from '../parse.js';
import type { FlagTable, FlagValues } from '../table.js';

/** What a group of flags is read from. A command's whole table fits the reading of any of its groups. */
export interface Reading<Table extends FlagTable> {
  values: FlagValues<Table>;
  given: ReadonlySet<string>;
  say(line: string): void;
  /** Says that these flags, where given, change nothing in this run. */
  noEffect(names: readonly string[], reason: string): void;
}

export function readingOf<Table extends FlagTable>(
  { values, given }: ParsedFlags<Table>,
  say: (line: string) => void,
): Reading<Table> {
  return {
    values,
    given,
    say,
    noEffect(names, reason) {
      const idle = names.filter((name) => given.has(name));
      if (idle.length > 0) say(noEffectNotice(idle, reason));
    },
  };
}
