import type { Argument, Cause } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { list, plural, quote } from '../phrases.js';
import { countOf, type Failure } from './failure.js';

export interface Explanation extends Argument {
  failures: Failure[];
  /** Replaces the rule's title where the evidence allows narrower words. */
  title?: string;
  /** The evidence already says which requests these are. */
  placed?: boolean;
}

/** Losses that no error explains: known as a count, or by a bare status. */
export interface Losses {
  /** `null` when the evidence does not say whether any request failed. */
  count: number | null;
  /** What little is known of some of them. */
  failures: Failure[];
}

export interface Inference extends Argument {
  title?: string;
}

export interface FailureRule extends Cause {
  /** `open` holds the failures that no earlier rule explained. */
  explain(open: Failure[], evidence: Evidence): Explanation | undefined;
  /** Reasons from the totals, the commands or the log of a run that another tool made, or of no run at all. */
  infer?(losses: Losses, evidence: Evidence): Inference | undefined;
}

const MAX_QUOTES = 3;

function lead({ status, inStream, body, loose }: Failure): string {
  if (loose?.from === 'log') return `${loose.line ? `Line ${loose.line} of the log` : 'The log'} has HTTP ${status}:`;
  if (body.form === 'empty') return 'The client saw:';
  return inStream ? 'Inside a 200, the server said:' : `HTTP ${status}:`;
}

/** The commonest errors in their own words. Errors that differ only in their numbers count as one. */
export function quotesOf(failures: Failure[]): string[] {
  const groups = new Map<string, { first: Failure; count: number }>();
  for (const failure of failures) {
    const key = `${failure.status} ${failure.words.slice(0, 200).replace(/\d[\da-f-]*/g, '0')}`;
    const group = groups.get(key) ?? { first: failure, count: 0 };
    group.count += countOf([failure]);
    groups.set(key, group);
  }
  const sorted = [...groups.values()].sort((a, b) => b.count - a.count);
  const quotes = sorted.slice(0, MAX_QUOTES).map(({ first, count }) => {
    const said = first.body.form === 'empty' ? `${first.words}.` : quote(first.words);
    return `${lead(first)} ${said}${groups.size > 1 ? ` (${plural(count, 'request')})` : ''}`;
  });
  const rest = sorted.length - MAX_QUOTES;
  return rest > 0 ? [...quotes, `--json has ${plural(rest, 'more wording')}.`] : quotes;
}

/** The distinct values of a response header among these failures. */
export function headerValues(failures: Failure[], name: string): string | undefined {
  const values = new Set(failures.flatMap(({ request }) => request.headers?.[name] ?? []));
  return values.size === 0
    ? undefined
    : list(
        [...values].map((value) => quote(value, 120)),
        3,
      );
}

/** What to search a log for. Another tool's ids never reached the server. */
export function landmarkOf([first]: Failure[]): string {
  if (first?.loose?.line !== undefined) return `line ${first.loose.line}`;
  return first?.loose || first?.request.imported ? 'the first error' : `request ${first?.request.id}`;
}
