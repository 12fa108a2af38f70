// Reading values from a list of items: in groups, sorted, and searched.

/** How many of the sorted items come before the first that passes `isPast`. */
export function countUntil<T>(sorted: ArrayLike<T>, isPast: (item: T) => boolean): number {
  let low = 0;
  for (let high = sorted.length; low < high; ) {
    const middle = (low + high) >>> 1;
    if (isPast(sorted[middle] as T)) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** How many of the rising `values` are at most `limit`. It runs for every request, so it takes no callback. */
export function countUpTo(values: Float64Array, limit: number): number {
  let low = 0;
  let high = values.length;
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((values[middle] as number) <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** What `read` gives for each item. Items that give nothing are left out. */
export function sampleOf<T>(items: readonly T[], read: (item: T) => number | undefined): Float64Array {
  const values = new Float64Array(items.length);
  let count = 0;
  for (const item of items) {
    const value = read(item);
    if (value !== undefined) values[count++] = value;
  }
  return values.subarray(0, count);
}

export function sortedOf<T>(items: readonly T[], read: (item: T) => number | undefined): Float64Array {
  return sampleOf(items, read).sort();
}

/** Counts the items that have begun and not yet ended at a moment. */
export function counterOf<T>(items: readonly T[], fromMsOf: (item: T) => number, toMsOf: (item: T) => number) {
  const [fromsMs, tosMs] = [sortedOf(items, fromMsOf), sortedOf(items, toMsOf)];
  return (atMs: number): number => countUpTo(fromsMs, atMs) - countUpTo(tosMs, atMs);
}

/** A value that occurs, never a blend of two: between a healthy and a slow request there is no typical one. */
export function valueAt(sorted: Float64Array, share: number): number | undefined {
  return sorted[Math.max(0, Math.ceil((sorted.length - 1) * share - 0.5))];
}

export function middleOf<T>(items: readonly T[], read: (item: T) => number | undefined): number | undefined {
  return valueAt(sortedOf(items, read), 0.5);
}

/** The sums of what `read` gives for the first 0, 1, 2, ... items. */
export function runningTotals<T>(items: readonly T[], read: (item: T) => number): Float64Array {
  const totals = new Float64Array(items.length + 1);
  items.forEach((item, i) => {
    totals[i + 1] = (totals[i] as number) + read(item);
  });
  return totals;
}

export type Range = [low: number, high: number];

/** `[0, 0]` where nothing is given. */
export function rangeOf<T>(items: readonly T[], read: (item: T) => number | undefined): Range {
  const values = sortedOf(items, read);
  return [values[0] ?? 0, values.at(-1) ?? 0];
}

export function rangeOver<T>(items: readonly T[], read: (item: T) => number | undefined): Range | undefined {
  return items.some((item) => read(item) !== undefined) ? rangeOf(items, read) : undefined;
}

export function groupBy<T, K>(items: readonly T[], keyOf: (item: T) => K): Map<K, T[]> {
  const groups = new Map<K, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}
