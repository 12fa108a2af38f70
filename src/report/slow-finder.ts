import type { SlowRequest } from '../analysis/slow/slow-request.js';
import { countUntil } from '../analysis/sorted.js';
import type { RequestRecord } from '../record/request.js';

/** Finds a request's verdict by a search, since an overloaded run has a million and a map of them takes 50 MB. */
export function slowFinderOf(slow: readonly SlowRequest[]): (request: RequestRecord) => SlowRequest | undefined {
  const sorted = slow.toSorted((a, b) => a.request.index - b.request.index);
  return (request) => {
    const { index } = request;
    // A damaged record may give several requests one index.
    for (let at = countUntil(sorted, (one) => one.request.index >= index); sorted[at]?.request.index === index; at++)
      if (sorted[at]?.request === request) return sorted[at];
    return undefined;
  };
}
