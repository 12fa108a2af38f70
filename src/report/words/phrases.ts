// Numbers and lists as a finding words them.
import type { RequestRecord } from '../../record/request.js';
import type { Run } from '../../record/run.js';

const MAX_NAMED = 20;
const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });

export function whole(value: number): string {
  return WHOLE.format(value);
}

export function plural(count: number, noun: string): string {
  return `${whole(count)} ${noun}${count === 1 ? '' : 's'}`;
}

/** One decimal where a whole percent would hide a small share. */
export function percent(fraction: number): string {
  const isEdge = (fraction > 0 && fraction < 0.0095) || (fraction > 0.995 && fraction < 1);
  return `${(fraction * 100).toFixed(isEdge ? 1 : 0)}%`;
}

export function duration(ms: number): string {
  if (ms < 9.95) return `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${whole(ms)} ms`;
  return ms < 9950 ? `${(ms / 1000).toFixed(1)} s` : `${whole(ms / 1000)} s`;
}

/** "3 to 9", or "3" when the ends read the same. The list is not empty. */
export function span(values: readonly number[], format: (value: number) => string = whole): string {
  const low = format(values.reduce((a, b) => Math.min(a, b)));
  const high = format(values.reduce((a, b) => Math.max(a, b)));
  return low === high ? low : `${low} to ${high}`;
}

export function list(items: readonly string[], limit = MAX_NAMED): string {
  if (items.length > limit) return `${items.slice(0, limit).join(', ')} and ${whole(items.length - limit)} more`;
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} and ${items.at(-1)}`;
}

export function quote(text: string, maxChars = 400): string {
  const line = text.trim().replace(/\s+/g, ' ');
  return `"${line.length > maxChars ? `${line.slice(0, maxChars)}...` : line}"`;
}

function named(noun: string, values: number[]): string {
  const sorted = [...new Set(values)].sort((a, b) => a - b);
  return `${noun}${sorted.length === 1 ? '' : 's'} ${list(sorted.map(String))}`;
}

/** Where to find these requests: "prompts.jsonl lines 3 and 7", or "requests 2 and 6" when no file has them. */
export function placeOf(requests: readonly Pick<RequestRecord, 'index' | 'line' | 'item'>[], run: Run): string {
  const all = (key: 'index' | 'line' | 'item'): number[] => requests.flatMap((request) => request[key] ?? []);
  if (requests.some(({ line }) => line === undefined)) return named('request', all('index'));
  const file = fileNameOf(run.setup.workload?.path) ?? 'dataset';
  // An item cannot lie past its line's number unless the array has several items on a line.
  const unit = requests.some(({ item = 0, line = 0 }) => item > line) ? 'item' : 'line';
  return `${file} ${named(unit, all(unit))}`;
}

export const fileNameOf = (path?: string): string | undefined => path?.split(/[/\\]/).at(-1);

export const fromTo = (values: number[], format: (value: number) => string): string =>
  `from ${values.map(format).join(' to ')}`;
