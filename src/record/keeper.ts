// Folds entries into runs, live or from a file, in a fixed size for each request and a bounded one for all else.
import { makeDigest } from './digest.js';
import { addEntry, type Entry } from './entry.js';
import { addToTally, emptyTally } from './gap-tally.js';
import { isMeasuredSuccess } from './outcome.js';
import { createPacker } from './packed.js';
import type { RequestRecord } from './request.js';
import type { GapTally, Run } from './run.js';
import { hasBuckets, thinBuckets, thinSamples } from './thin-samples.js';

export interface Keeping {
  /** Keep every request's token times and text, for an output that lists them. */
  detailed?: boolean;
  /** ITL is exact up to this many gaps, which take 4 bytes each. */
  exactGaps?: number;
  /** A sample takes about 1.5 KB. Of those with buckets, which take 15 KB, a tenth as many are kept. */
  maxSamples?: number;
}

const EXACT_GAPS = 10_000_000;
const MAX_SAMPLES = 30_000;
/** However many engines a fleet has. */
const FEWEST_MOMENTS = 100;

function requestKeeper(run: Run, { detailed = false, exactGaps = EXACT_GAPS }: Keeping) {
  const packer = createPacker();
  let [gaps, otherGaps, talliedGaps, talliedRequests] = [0, 0, 0, 0];
  let firstStartMs = Infinity;
  let tally: GapTally | undefined;

  /** From half of the limit on, at twice the pace at which gaps come: it is done at the limit, and never stalls a sender. */
  function catchUp(): GapTally {
    tally ??= emptyTally(firstStartMs);
    for (; talliedRequests < run.requests.length && talliedGaps < 2 * gaps - exactGaps; talliedRequests++) {
      const request = run.requests[talliedRequests] as RequestRecord;
      if (!isMeasuredSuccess(request)) continue;
      addToTally(tally, request);
      talliedGaps += request.gapsMs?.length ?? 0;
    }
    return tally;
  }

  /** Takes the plain request that `addEntry` has just listed, and puts its packed equal in its place. */
  function packLast(request: RequestRecord): void {
    const counts = isMeasuredSuccess(request);
    if (counts) gaps += request.gapsMs?.length ?? 0;
    else otherGaps += request.gapsMs?.length ?? 0;
    if (counts) firstStartMs = Math.min(firstStartMs, request.startMs ?? Infinity);
    if (2 * gaps > exactGaps) catchUp();
    if (gaps > exactGaps && !run.tallies) {
      run.tallies = [catchUp()];
      if (!detailed) packer.dropGaps();
    }
    // Those of a failure or a warm-up serve only to draw it.
    const keepsGaps = !run.tallies && (counts || otherGaps <= exactGaps / 4);
    const digest = makeDigest(request, run.setup.ignoreEos || request.ignoreEos);
    const keeps = { gaps: detailed || keepsGaps, text: detailed };
    run.requests[run.requests.length - 1] = packer.pack(request, digest, keeps);
  }
  return { packLast, close: packer.close };
}

/** Thins by half each time that the limit is reached. Breaks always stay, so the limit gives way where they abound. */
function sampleKeeper(run: Run, { maxSamples = MAX_SAMPLES }: Keeping): () => void {
  const maxBucketed = maxSamples / 10;
  let [sampleLimit, bucketedLimit, bucketed] = [maxSamples, maxBucketed, 0];
  return () => {
    const samples = run.samples ?? [];
    const newest = samples.at(-1);
    if (!newest) return;
    if (hasBuckets(newest)) bucketed++;
    // The newest sample begins a scrape, so all before it are whole.
    const lastMs = samples.at(-2)?.atMs;
    if (newest.atMs === lastMs || (samples.length <= sampleLimit && bucketed <= bucketedLimit)) return;
    let earlier = samples.slice(0, -1);
    const engines = earlier.length - 1 - earlier.findLastIndex(({ atMs }) => atMs !== lastMs);
    const momentsFor = (limit: number) => Math.max(Math.min(FEWEST_MOMENTS, limit / 2), limit / 2 / engines);
    if (samples.length > sampleLimit) {
      earlier = thinSamples(earlier, momentsFor(maxSamples));
      sampleLimit = Math.max(maxSamples, 1.5 * earlier.length);
    } else thinBuckets(earlier, momentsFor(maxBucketed));
    run.samples = [...earlier, newest];
    bucketed = run.samples.filter(hasBuckets).length;
    if (earlier.length === samples.length - 1) bucketedLimit = Math.max(maxBucketed, 1.5 * bucketed);
  };
}

/** Like `addEntry`, but each request is packed with its digest. The entry's own request is left whole. */
export function createKeeper(runs: Run[], keeping: Keeping = {}): (entry: Entry) => void {
  let current: { run: Run; requests: ReturnType<typeof requestKeeper>; thin(): void } | undefined;
  return (entry) => {
    addEntry(runs, entry);
    const run = runs.at(-1) as Run;
    if (current?.run !== run) {
      current?.requests.close();
      current = { run, requests: requestKeeper(run, keeping), thin: sampleKeeper(run, keeping) };
    }
    if (entry.type === 'request') current.requests.packLast(entry.request);
    else if (entry.type === 'sample') current.thin();
    else current.requests.close();
  };
}
