import { closeSync, existsSync, mkdirSync, openSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { codeOf, InputError, reasonOf } from '../../errors/errors.js';
import type { Entry } from '../../record/entry.js';
import { openRecord, type RecordWriter } from '../../record/write.js';
import { stampOf } from '../../report/result-file.js';
import { checkWritable } from './output-file.js';
import { type SpareRecord, spareRecordOf } from './spare-record.js';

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

/**
 * The record at `named`, or under a new name in `dir`. Throws an InputError now if it could not be written.
 * A command with no end gives `onError`. Any other gets a whole copy elsewhere if the file fails.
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
  let spare: SpareRecord | undefined;
  function fail(message: string): void {
    hasFailed = true;
    (onError ?? say)(message);
  }
  function open(at: string): RecordWriter {
    spare = onError ? undefined : spareRecordOf(at);
    return openRecord(at, fail, spare?.add);
  }
  if (named !== undefined) writer = open(named);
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
        writer ??= open(path);
        used = true;
        if (writer.earlierPath) say(`The record that was at ${path} is now ${writer.earlierPath}`);
        say(`Recording to ${path}`);
      }
      writer?.append(entry);
    },
    close() {
      writer?.close();
      if (!used && isNew && path !== undefined) rmSync(path, { force: true });
      rescued ??= spare?.finish();
      spare = undefined;
      return used ? (rescued ?? path) : undefined;
    },
  };
}
