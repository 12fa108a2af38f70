import { MB } from '../importers/limits.js';
import type { ReadingHooks } from '../jobs/files/evidence.js';
import { printable } from '../terminal/text.js';
import type { ProgressStream } from './progress.js';
import { say } from './say.js';

const DRAW_EVERY_MS = 200;
const ERASE_LINE = '\r\x1b[K';

/** On a terminal only. It draws as chunks pass, since reading leaves timers little room. */
export async function* withProgress(
  chunks: AsyncIterable<Buffer>,
  { name, size }: { name: string; size?: number },
  stream: ProgressStream,
  now: () => number,
): AsyncGenerator<Buffer> {
  if (!stream.isTTY) return yield* chunks;
  const startMs = now();
  let drawnMs = startMs;
  let bytes = 0;
  try {
    for await (const chunk of chunks) {
      bytes += chunk.length;
      if (now() - drawnMs >= DRAW_EVERY_MS) {
        drawnMs = now();
        const words = `${Math.round(bytes / MB)}${size ? ` of ${Math.round(size / MB)}` : ''} MB read: ${printable(name)}`;
        stream.write(ERASE_LINE + words.slice(0, (stream.columns || 80) - 1));
      }
      yield chunk;
    }
  } finally {
    if (drawnMs > startMs) stream.write(ERASE_LINE);
  }
}

const isTyped = (path: string): boolean => path === '-' && process.stdin.isTTY;

export const READING_HOOKS: ReadingHooks = {
  say,
  standardInput() {
    if (isTyped('-')) say('Paste the evidence, then press Ctrl-D on a line of its own.');
    return process.stdin;
  },
  through(chunks, file) {
    const isPlain = isTyped(file.path) || process.env.TERM === 'dumb';
    return isPlain ? chunks : withProgress(chunks, file, process.stderr, () => performance.now());
  },
};
