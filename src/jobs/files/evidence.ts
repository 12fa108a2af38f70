// The one reader of evidence, for `diagnose`, `compare` and the library.
import { createReadStream, fstatSync, statSync } from 'node:fs';
import { getHeapStatistics } from 'node:v8';
import { InputError, RunError, reasonOf } from '../../errors/errors.js';
import { join } from '../../importers/join.js';
import { type FileContents, readSources, type Source } from '../../importers/read.js';
import type { Run } from '../../record/run.js';
import { shortageOf } from '../memory.js';

/** A file's path, or text in memory with a name for messages to call it by. */
export type Evidence = string | { text: string; name?: string };

export interface ReadingHooks {
  /** A line for the user. It may quote a file, so it is not yet safe for a terminal. */
  say(line: string): void;
  /** Where it is given, the path `-` means this. */
  standardInput?(): AsyncIterable<Buffer>;
  /** Passes a file's bytes on, and may show how far they have come. `size` is 0 when it is not known. */
  through?(chunks: AsyncIterable<Buffer>, file: { path: string; name: string; size: number }): AsyncIterable<Buffer>;
}

const CHUNK_BYTES = 2 ** 16;

function sizeOf(path: string | undefined): number {
  const stats = path === undefined ? fstatSync(0) : statSync(path);
  if (stats.isDirectory()) throw new Error('it is a folder. Name the files in it');
  if (path !== undefined && stats.isCharacterDevice()) throw new Error('it is a device, not a file');
  return stats.isFile() ? stats.size : 0;
}

/** Throws now if the file is not there, before any other is read. */
function fileSourceOf(path: string, { standardInput, through }: ReadingHooks): Source {
  const input = path === '-' ? standardInput : undefined;
  const name = input ? 'standard input' : path;
  const unreadable = (error: unknown) => new InputError(`Cannot read ${name}: ${reasonOf(error)}.`);
  let size: number;
  try {
    size = sizeOf(input ? undefined : path);
  } catch (error) {
    throw unreadable(error);
  }
  async function* open(): AsyncGenerator<Buffer> {
    try {
      const chunks = input?.() ?? createReadStream(path, { highWaterMark: CHUNK_BYTES });
      for await (const chunk of through?.(chunks, { path, name, size }) ?? chunks) {
        // The analysis takes about half as much again as what was read.
        const shortage = shortageOf(getHeapStatistics().used_heap_size / 2);
        if (shortage) throw new RunError(`Cannot read all of ${name}: ${shortage}.`);
        yield chunk;
      }
    } catch (error) {
      throw error instanceof RunError ? error : unreadable(error);
    }
  }
  return { name, open };
}

function sourceOf(evidence: Evidence, index: number, hooks: ReadingHooks): Source {
  if (typeof evidence === 'string') return fileSourceOf(evidence, hooks);
  if (typeof evidence?.text !== 'string') throw new InputError(`item ${index + 1} is neither a path nor { text }.`);
  const { text, name = `text ${index + 1}` } = evidence;
  return {
    name,
    async *open() {
      yield Buffer.from(text);
    },
  };
}

/** Joins the evidence of one incident into runs. `notes` say how, and `warnings` what is in doubt. */
export async function readEvidence(
  evidence: readonly Evidence[],
  hooks: ReadingHooks,
): Promise<{ files: FileContents[]; runs: Run[]; notes: string[]; warnings: string[] }> {
  const files = await readSources(evidence.map((one, index) => sourceOf(one, index, hooks)));
  const { runs, notes, warnings } = join(files);
  const doubts = [...files.flatMap((file) => file.warnings), ...warnings];
  return { files, runs, notes, warnings: doubts.map((doubt) => `Warning: ${doubt}`) };
}
