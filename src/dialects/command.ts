// How a server is started. The defaults of its flags depend on the version, the model and the GPU, so none is assumed.
import { asLimit, asString, type JsonObject } from '../json/values.js';
import type { ServerFacts } from '../record/run.js';

export interface ServeCommand {
  /** The program's name, as a shell, an image or a manifest gives it. */
  start: RegExp;
  about: string;
  /** The flags that are read, with underscores. argparse takes any prefix that only one flag has. */
  names: string[];
  aliases: Record<string, string>;
  /** Flags that no other program has, which name it where no program stands before them. */
  ownFlags: RegExp | null;
  /** Its first word may be the model, with no flag. */
  takesBareModel: boolean;
  factsOf(flags: JsonObject): ServerFacts;
}

/** Between two words of a command: spaces, a continuation, or the punctuation of a list. */
export const GAP = String.raw`["',\s\\]{1,12}`;

/** Larger than any size, and small enough that sums and products of it stay finite. */
const MAX_SIZE = 1e15;
const MULTIPLES: Record<string, number> = { k: 1e3, K: 2 ** 10, m: 1e6, M: 2 ** 20 };

/** vLLM reads 32k as 32,000 and 32K as 32,768. 0, -1 and "auto" leave the choice to the server. */
export function sizeOf(value: unknown): number | undefined {
  const [, digits, suffix = ''] = /^(\d{1,9}(?:\.\d+)?)([kKmM])$/.exec(asString(value) ?? '') ?? [];
  const plain = typeof value === 'string' ? Number(value) : value;
  const size = asLimit(digits ? Math.round(Number(digits) * (MULTIPLES[suffix] as number)) : plain);
  return size && size <= MAX_SIZE ? size : undefined;
}

export function modelsOf(served: unknown, model: unknown): string[] | undefined {
  const names = (asString(served) || undefined)?.split(' ') ?? [asString(model) || '$'];
  return names.some((name) => name.includes('$')) ? undefined : names;
}
