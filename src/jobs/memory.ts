// Stops a job while there is still room to report on it. V8 ends a process that runs out of memory without a word.
import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import { outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { Run, StopReason } from '../record/run.js';
import { MAX_REQUESTS } from '../record/shape.js';

/** In bytes: what is in use and what there is, of V8's heap and of the machine's or the container's memory. */
export type Memory = Record<'heap' | 'machine', { used: number; limit: number }>;

/** The rest is for garbage that has not been collected yet, and for other processes. */
const USABLE_SHARE = 0.8;
/** V8's limit includes its space for new objects, which cannot hold what lasts. */
const NEW_SPACE_BYTES = 48 * 2 ** 20;
/** What the analysis and the outputs add at their peak, if every success is slow. A failure is read in its own words. */
const REPORT_BYTES = { succeeded: 450, failed: 1500, unfinished: 400 };
/** Asking takes some microseconds. */
const ASK_EVERY_MS = 50;

const MACHINE_BYTES = Math.min(totalmem() || Infinity, process.constrainedMemory() || Infinity);

/** It opens no file, since a run may have used up the descriptors. So it takes the peak of the resident size. */
function readMemory(): Memory {
  const { used_heap_size, heap_size_limit } = getHeapStatistics();
  return {
    heap: { used: used_heap_size, limit: heap_size_limit - NEW_SPACE_BYTES },
    machine: { used: 1024 * process.resourceUsage().maxRSS, limit: MACHINE_BYTES },
  };
}

/** Words for the limit that `moreBytes` would come too near, if there is one. */
export function shortageOf(moreBytes: number, { heap, machine }: Memory = readMemory()): string | undefined {
  const isShort = ({ used, limit }: Memory['heap']) => used + moreBytes > USABLE_SHARE * limit;
  const size = ({ limit }: Memory['heap']) => `${Math.round(limit / 2 ** 20).toLocaleString('en-US')} MB`;
  if (isShort(machine)) return `this machine's memory of ${size(machine)} is nearly full`;
  if (isShort(heap))
    return `Node's heap of ${size(heap)} is nearly full (NODE_OPTIONS=--max-old-space-size=MB raises it)`;
  return undefined;
}

/** Asked as each measured request of the last of `runs` ends. The runs before it are reported too, so they count. */
export function createGuard(
  runs: readonly Run[],
  say: (line: string) => void,
  { maxRequests = MAX_REQUESTS, read = readMemory } = {},
): (request: RequestRecord) => StopReason | undefined {
  const bytesOf = (request: RequestRecord): number => REPORT_BYTES[outcomeOf(request)];
  let reportBytes = runs.reduce((sum, { requests }) => requests.reduce((bytes, one) => bytes + bytesOf(one), sum), 0);
  let ended = 0;
  let askedMs = -Infinity;
  function reasonOf(request: RequestRecord): string | undefined {
    const { planned = 0, durationMs } = runs.at(-1)?.setup ?? {};
    if (durationMs !== undefined && ended >= maxRequests) return 'that is the most that a run may have';
    const { endMs = askedMs } = request;
    if (endMs - askedMs < ASK_EVERY_MS) return undefined;
    askedMs = endMs;
    return shortageOf(reportBytes + REPORT_BYTES.unfinished * Math.max(0, planned - ended), read());
  }
  return (request) => {
    ended++;
    reportBytes += bytesOf(request);
    const reason = reasonOf(request);
    if (reason === undefined) return undefined;
    say(`Stopped after ${ended.toLocaleString('en-US')} requests, since ${reason}.`);
    return 'limit';
  };
}
