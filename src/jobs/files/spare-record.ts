// A whole copy of a record whose own file failed, in a private temporary folder, which is often on another disk.
import { appendFileSync, closeSync, mkdtempSync, openSync, readSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { HEADER_LINE } from '../../record/format.js';

/** What went into a pipe cannot be read back, so it is held, up to this. */
const MAX_HELD_BYTES = 32 * 2 ** 20;
const COPY_BYTES = 2 ** 20;

function appendFrom(from: string, to: string, bytes: number): void {
  const fd = openSync(from, 'r');
  try {
    const buffer = Buffer.alloc(COPY_BYTES);
    for (let left = bytes; left > 0; ) {
      const count = readSync(fd, buffer, 0, Math.min(left, COPY_BYTES), null);
      if (count === 0) throw new Error(`${from} is shorter than what was written to it`);
      appendFileSync(to, buffer.subarray(0, count));
      left -= count;
    }
  } finally {
    closeSync(fd);
  }
}

export interface SpareRecord {
  add(lines: string, isWritten: boolean): void;
  /** The path of the copy, if one was needed and could be made. */
  finish(): string | undefined;
}

/** The lines that fail are set aside as they come. The long copy of those before them waits until the run is over. */
export function spareRecordOf(path: string): SpareRecord {
  let writtenBytes = HEADER_LINE.length + 1;
  const held: string[] = [];
  let isFile: boolean | undefined;
  let folder: string | undefined;
  let isLost = false;
  const restIn = (within: string) => join(within, `${basename(path)}.rest`);

  function attempt<T>(step: () => T): T | undefined {
    try {
      return isLost ? undefined : step();
    } catch {
      // The user has been told of the first failure, and is told next that the record is cut short.
      isLost = true;
      if (folder) rmSync(folder, { recursive: true, force: true });
      return undefined;
    }
  }

  function add(lines: string, isWritten: boolean): void {
    isFile ??= statSync(path).isFile();
    if (isWritten) {
      writtenBytes += Buffer.byteLength(lines);
      if (!isFile && writtenBytes <= MAX_HELD_BYTES) held.push(lines);
      return;
    }
    folder ??= mkdtempSync(join(tmpdir(), 'inquest-'));
    appendFileSync(restIn(folder), lines);
  }

  function finish(): string | undefined {
    if (!folder) return undefined;
    const copy = join(folder, basename(path));
    if (isFile) appendFrom(path, copy, writtenBytes);
    else if (writtenBytes <= MAX_HELD_BYTES) appendFileSync(copy, `${HEADER_LINE}\n${held.join('')}`);
    else throw new Error('the start of the record went into a pipe');
    appendFrom(restIn(folder), copy, statSync(restIn(folder)).size);
    rmSync(restIn(folder));
    return copy;
  }

  return { add: (lines, isWritten) => attempt(() => add(lines, isWritten)), finish: () => attempt(finish) };
}
