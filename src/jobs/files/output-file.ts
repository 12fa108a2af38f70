// Files that a command writes at its end. The path is checked before the run, and touched only after it.

import { randomUUID } from 'node:crypto';
import {
  accessSync,
  closeSync,
  constants,
  fchmodSync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  realpathSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve, sep } from 'node:path';
import { codeOf, InputError, RunError, reasonOf } from '../../errors/errors.js';

/** A file's text, whole or in pieces. */
type Content = string | Iterable<string>;

const statOf = (path: string) => statSync(path, { throwIfNoEntry: false });
const scratchIn = (folder: string) => join(folder, `.inquest-${randomUUID()}.tmp`);

/** Throws an InputError that names `flag` unless `path` can be written. It leaves nothing behind. */
export function checkWritable(path: string, flag: string): void {
  try {
    const stats = statOf(path);
    if (stats?.isDirectory() || path.endsWith('/') || path.endsWith(sep)) throw new Error('it is a folder');
    if (stats) {
      accessSync(path, constants.W_OK);
      return;
    }
    let folder = dirname(resolve(path));
    while (!statOf(folder) && folder !== dirname(folder)) folder = dirname(folder);
    // Permissions do not tell all: root passes them, yet cannot make a file in /proc or on a read-only mount.
    const scratch = scratchIn(folder);
    closeSync(openSync(scratch, 'wx'));
    rmSync(scratch);
  } catch (error) {
    throw new InputError(`${flag}: cannot write ${path}: ${reasonOf(error)}.`);
  }
}

/** Replaces the file in one step, so that a failed write leaves the earlier one whole. Makes missing folders. */
export function writeOutputFile(path: string, content: Content): void {
  saving(path, () => {
    const stats = statOf(path);
    // A pipe or a device, such as /dev/stdout, must not be replaced.
    const replaced = (!stats || stats.isFile()) && replace(stats ? realpathSync(path) : path, content, stats);
    if (!replaced) withFile(openSync(path, 'w'), (fd) => writeAll(fd, content));
  });
}

/** Adds to the file, after a newline if it holds anything. A failed write is taken back. */
export function appendOutputFile(path: string, content: Content): void {
  saving(path, () =>
    withFile(openSync(path, 'a'), (fd) => {
      const stats = fstatSync(fd);
      try {
        writeAll(fd, content, stats.size > 0 ? '\n' : '');
      } catch (error) {
        if (stats.isFile()) ftruncateSync(fd, stats.size);
        throw error;
      }
    }),
  );
}

/** False, with `content` unread, when the file can only be written in place. */
function replace(path: string, content: Content, earlier: Stats | undefined): boolean {
  const folder = dirname(path);
  // A file mounted into a container lies on another device than its folder, and cannot be renamed over.
  if (earlier && earlier.dev !== statSync(folder).dev) return false;
  const scratch = scratchIn(folder);
  let fd: number;
  try {
    fd = openSync(scratch, 'wx');
  } catch (error) {
    if (earlier && ['EACCES', 'EPERM', 'EROFS'].includes(codeOf(error) ?? '')) return false;
    throw error;
  }
  try {
    withFile(fd, () => {
      if (earlier) fchmodSync(fd, earlier.mode & 0o777);
      writeAll(fd, content);
    });
    renameSync(scratch, path);
    return true;
  } finally {
    rmSync(scratch, { force: true });
  }
}

function saving(path: string, save: () => void): void {
  try {
    mkdirSync(dirname(path), { recursive: true });
    save();
  } catch (error) {
    throw new RunError(`Cannot write ${path}: ${reasonOf(error)}.`);
  }
}

function withFile(fd: number, use: (fd: number) => void): void {
  try {
    use(fd);
  } finally {
    closeSync(fd);
  }
}

function writeAll(fd: number, content: Content, prefix = ''): void {
  let batch = prefix;
  for (const piece of typeof content === 'string' ? [content] : content) {
    batch += piece;
    if (batch.length < 2 ** 20) continue;
    writeFileSync(fd, batch);
    batch = '';
  }
  writeFileSync(fd, batch);
}

/** The same for every link to one file. A device such as /dev/null has none, since sharing it loses nothing. */
export function identityOf(path: string): string | undefined {
  try {
    const stats = statSync(path, { bigint: true });
    return stats.isFile() ? `${stats.dev}:${stats.ino}` : undefined;
  } catch {
    return resolve(path);
  }
}

/** Throws an InputError unless `path` can be written and is none of the files that the command reads. */
export function checkOutputOf(inputs: string[], path: string, flag: string): void {
  checkWritable(path, flag);
  const file = identityOf(path);
  const input = file && inputs.find((one) => one !== '-' && identityOf(one) === file);
  if (input) throw new InputError(`${flag} would replace ${input}, which is evidence. Give it another path.`);
}
