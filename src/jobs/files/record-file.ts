import { closeSync, existsSync, mkdirSync, mkdtempSync, openSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { codeOf, InputError, reasonOf } from '../../errors/errors.js';
import type { Entry } from '../../record/entry.js';
import { openRecord, type RecordWriter } from '../../record/write.js';
import { stampOf } from '../../report/result-file.js';
import { checkWritable } from './output-file.js';

export interface RecordFile {
  append(entry: Entry): void;
  path(): string | undefined;
  /** Whether the file that was begun lacks its end. */
  hasFailed(): boolean;
  /** Where to find the record, once it is closed. */
  lastLine(): string;
  /** Gives the record's path, or nothing when no run began and so no record is left. */
  close(): string | undefined;
}

/** Creates the file exclusively, so that commands started in the same second each get their own. */
function claimName(dir: string, shard?: number): string {
  const stem = join(dir, `inquest-${stampOf(new Date())}${shard === undefined ? '' : `-shard${shard}`}`);
  for (let copy = 1; ; copy++) {
    const path = copy === 1 ? `${stem}.jsonl` : `${stem}-${copy}.jsonl`;
    try {
      mkdirSync(dir, { recursive: true });
      closeSync(openSync(path, 'wx'));
      return path;
    } catch (error) {
      if (codeOf(error) === 'EEXIST' && existsSync(path)) continue;
      throw new InputError(`Cannot write the record ${path}: ${reasonOf(error)}. Give --record another path.`);
    }
  }
}

/** Writes the whole record into a private temporary folder, which is often on another disk. */
function rescue(entries: Entry[], name: string): string | undefined {
  let folder: string | undefined;
  try {
    folder = mkdtempSync(join(tmpdir(), 'inquest-'));
    const path = join(folder, name);
    let isWhole = true;
    const writer = openRecord(path, () => {
      isWhole = false;
    });
    for (const entry of entries) writer.append(entry);
    writer.close();
    if (isWhole) return path;
  } catch {
    // The user has been told of the first failure, and is told next that the record is cut short.
  }
  if (folder) rmSync(folder, { recursive: true, force: true });
  return undefined;
}

/**
 * The record at `named`, or under a new name in `dir`. Throws an InputError now if it could not be written.
 * A command with no end gives `onError`. Any other holds its requests anyway, so they are saved elsewhere on a failure.
 */
export function startRecordFile(
  named: string | undefined,
  dir: string | undefined,
  say: (line: string) => void,
  onError?: (message: string) => void,
): RecordFile {
  const isNew = named === undefined || !existsSync(named);
  let path = named;
  let writer: RecordWriter | undefined;
  let used = false;
  let hasFailed = false;
  let rescued: string | undefined;
  let entries: Entry[] | undefined = onError ? undefined : [];
  function fail(message: string): void {
    hasFailed = true;
    (onError ?? say)(message);
  }
  if (named !== undefined) writer = openRecord(named, fail);
  else checkWritable(join(dir ?? '.', `inquest-${stampOf(new Date())}.jsonl`), dir ? '--result-dir' : '--record');

  return {
    path: () => rescued ?? path,
    hasFailed: () => hasFailed,
    lastLine() {
      if (rescued) return `Record: ${rescued} (a whole copy, since ${path} is cut short)`;
      return `Record: ${path}${hasFailed ? ' (cut short)' : ''}`;
    },
    append(entry) {
      if (!used) {
        path ??= claimName(dir ?? '.', entry.type === 'run' ? entry.setup.shard?.index : undefined);
        writer ??= openRecord(path, fail);
        used = true;
        if (writer.earlierPath) say(`The record that was at ${path} is now ${writer.earlierPath}`);
        say(`Recording to ${path}`);
      }
      writer?.append(entry);
      entries?.push(entry);
    },
    close() {
      writer?.close();
      if (!used && isNew && path !== undefined) rmSync(path, { force: true });
      if (hasFailed && entries && path) rescued = rescue(entries, basename(path));
      entries = undefined;
      return used ? (rescued ?? path) : undefined;
    },
  };
}
