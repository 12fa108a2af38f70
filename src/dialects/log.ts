// What a dialect says of a server's log, and what it may do with a line. The importer finds each line's header and time.
import type { ServerEvent } from '../record/event.js';
import type { ServerFacts } from '../record/run.js';
import type { ServerSample } from '../record/sample.js';

/** The log being read, at its current line. */
export interface Log {
  line: number;
  /** What stands before the message. */
  header: string;
  /** Whether the line has a stamp of its own. */
  stamped: boolean;
  /** `kind` is set by the first line that only a server writes. */
  server: ServerFacts;
  /** Which of the server's engines wrote it, where it has had several. */
  generation?: string;
  flags: Record<string, string>;
  /** False when the event was only counted into an earlier one. */
  emit(event: ServerEvent): boolean;
  latestEvents(count: number): ServerEvent[];
  /** Several lines announce each change of phase. Only the first is an event. */
  enter(phase: 'starting' | 'ready' | 'shutdown', text?: string): void;
  /** `intervalMs` is how often the server writes such a line, for when it has no stamp. */
  sample(values: ServerSample, engine: string, intervalMs: number): void;
  /** Gives a time that stands in the message. A collector's stamp wins, since it is on every line. */
  stamp(time: string): void;
}

/** A message that begins with one of `heads`. `read` gives false when the rest shows that it is something else. */
export interface Message {
  heads: string[];
  /** Set where no other program writes it. */
  server?: ServerFacts['kind'];
  /** It may quote a prompt, so nothing in it is another line. */
  quotes?: boolean;
  read(log: Log, text: string): unknown;
}

/** What the line that introduces a traceback says of it. */
export type Role = 'fatal' | 'startup' | 'refusal' | 'request';

interface Python {
  /** The first word of its exceptions' full names. */
  package: string;
  /** A traceback's frame in the server's own code. */
  frame: RegExp;
  /** The header of a refusal that it logs, which names the server when no frame does. */
  refusalHeader: RegExp | null;
  /** How the lines before a traceback begin. */
  introductions: Record<Role, string[]>;
}

export interface LogFormat {
  /** Called once for each log, so that the readers may remember its earlier lines. `readAccess` reads a reply's status. */
  open(): { messages: Message[]; readAccess: ((log: Log, text: string) => boolean) | null };
  /** Its samples are lines of their own, and not worked out from its events. */
  hasStatsLines: boolean;
  /** The server that it runs and whose log it passes on. That one's starts, stops and replies are not its own. */
  relays: ServerFacts['kind'] | null;
  python: Python | null;
}

const MAX_TEXT = 600;

/** A bounded copy. A slice would keep alive the whole chunk of the file that it was cut from. */
export function own(text: string): string {
  // V8 copies a slice of under 13 characters by itself.
  return text.length < 13 ? text : Buffer.from(text.slice(0, MAX_TEXT)).toString();
}

export const says =
  (kind: ServerEvent['kind'], pattern?: RegExp): Message['read'] =>
  (log, text) => {
    if (pattern && !pattern.test(text)) return false;
    log.emit({ kind, text });
    return true;
  };

/** The pattern's first group as a number, which may have thousands commas. */
export function numberIn(text: string, pattern: RegExp): number | undefined {
  const digits = pattern.exec(text)?.[1];
  if (digits === undefined) return undefined;
  const value = Number(digits.includes(',') ? digits.replaceAll(',', '') : digits);
  return value <= Number.MAX_SAFE_INTEGER ? value : undefined;
}

export function learn(log: Log, facts: ServerFacts): void {
  for (const [key, value] of Object.entries(facts)) {
    if (value !== undefined && value !== 0)
      Object.assign(log.server, { [key]: typeof value === 'string' ? own(value) : value });
  }
}

/** The number that begins at `start`, or 0. Quicker than `Number`, which calls into the runtime for each. */
export function decimal(text = '', start = 0): number {
  let value = 0;
  let scale = 0;
  for (let at = start; at < text.length && at < start + 17; at++) {
    const digit = text.charCodeAt(at) - 48;
    if (digit >= 0 && digit <= 9) {
      value = value * 10 + digit;
      scale *= 10;
    } else if (text[at] === '.' && scale === 0) scale = 1;
    else break;
  }
  return value / (scale || 1);
}
