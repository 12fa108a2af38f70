import {
  closeSync,
  existsSync,
  mkdirSync,
  openSync,
  readSync,
  realpathSync,
  renameSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, parse } from 'node:path';
import { codeOf, InputError, reasonOf } from '../errors/errors.js';
import type { Entry } from './entry.js';
import { encodeEntry, HEADER_LINE, isRecordHeader } from './format.js';

const FLUSH_MS = 250;
/** Small enough that a write, which blocks the thread that stamps arrivals, takes tens of microseconds. */
const FLUSH_LENGTH = 32 * 1024;

export interface RecordWriter {
  /** Never throws. */
  append(entry: Entry): void;
  close(): void;
  /** Where the record that was already at this path has been moved. */
  earlierPath?: string;
}

/**
 * Starts a record at `path`, or throws an InputError. A record that is already there is renamed, so that `path` gives
 * this command's report and nothing is lost. If a write fails, `onError` is called once and later entries are dropped.
 * `onLines` sees every batch of lines, also those that were dropped.
 */
export function openRecord(
  path: string,
  onError: (message: string) => void,
  onLines?: (lines: string, isWritten: boolean) => void,
): RecordWriter {
  const { fd, moved } = create(path);
  let pending = '';
  let timer: NodeJS.Timeout | undefined;
  let used = false;
  let failed = false;
  let closed = false;

  function attempt(step: () => void): void {
    try {
      step();
    } catch (error) {
      if (failed) return;
      failed = true;
      onError(`Cannot write the record ${path}: ${reasonOf(error)}. The run goes on, but the record stops here.`);
    }
  }

  function flush(): void {
    clearTimeout(timer);
    timer = undefined;
    const lines = pending;
    pending = '';
    if (lines === '') return;
    if (!failed) attempt(() => writeFileSync(fd, lines));
    onLines?.(lines, !failed);
  }

  function append(entry: Entry): void {
    if (closed || (failed && !onLines)) return;
    used = true;
    pending += `${encodeEntry(entry)}\n`;
    if (entry.type === 'run' || entry.type === 'end' || pending.length >= FLUSH_LENGTH) flush();
    else timer ??= setTimeout(flush, FLUSH_MS).unref();
  }

  function close(): void {
    if (closed) return;
    closed = true;
    process.off('exit', close);
    flush();
    attempt(() => closeSync(fd));
    // No run began, so the earlier record gets its name back.
    if (moved && !used) attempt(() => renameSync(moved.to, moved.from));
  }

  process.on('exit', close);
  return { append, close, earlierPath: moved?.to };
}

interface Move {
  from: string;
  to: string;
}

function create(path: string): { fd: number; moved?: Move } {
  let moved: Move | undefined;
  let fd: number | undefined;
  try {
    if (path.endsWith('.gz')) throw new Error('a record is written as plain text; drop .gz and compress it afterwards');
    makeFolder(dirname(path));
    moved = moveAside(path);
    fd = openSync(path, 'a');
    writeFileSync(fd, `${HEADER_LINE}\n`);
    return { fd, moved };
  } catch (error) {
    if (fd !== undefined) closeSync(fd);
    if (moved) renameSync(moved.to, moved.from);
    throw new InputError(`Cannot write the record ${path}: ${reasonOf(error)}. Give --record another path.`);
  }
}

/** A level at a time, because Node's recursive mkdir can loop for ever where the system refuses with ENOENT (/proc). */
function makeFolder(folder: string): void {
  if (existsSync(folder) || folder === dirname(folder)) return;
  makeFolder(dirname(folder));
  try {
    mkdirSync(folder);
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
}

/** Renames `run.jsonl` to the first free one of `run.1.jsonl`, `run.2.jsonl`... Pipes and devices stay in place. */
function moveAside(path: string): Move | undefined {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return undefined;
  if (!isRecordHeader(firstLineOf(path))) throw new Error('a file that is not a record is already there');
  const from = realpathSync(path);
  const { dir, name, ext } = parse(from);
  for (let copy = 1; ; copy++) {
    const to = join(dir, `${name}.${copy}${ext}`);
    if (existsSync(to)) continue;
    renameSync(from, to);
    return { from, to };
  }
}

function firstLineOf(path: string): string {
  // Opening for writing too refuses a record that its owner has made read-only.
  const fd = openSync(path, 'r+');
  try {
    const head = Buffer.alloc(4096);
    return head.toString('utf8', 0, readSync(fd, head)).split('\n')[0] as string;
  } finally {
    closeSync(fd);
  }
}
