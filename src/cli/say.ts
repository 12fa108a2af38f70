import { printable } from '../terminal/text.js';

/** One line on standard error. It may quote a server or a file, whose control characters must not reach a terminal. */
export function say(line: string): void {
  process.stderr.write(`${printable(line)}\n`);
}
