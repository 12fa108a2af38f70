// An open request that has shown no token, long after its identical peers were done. Only the server can say why.
import { dialectOf } from '../../dialects/index.js';
import { outcomeOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import { lastMsOf, sentMsOf } from '../model/traffic.js';
import { sortedOf, valueAt } from '../sorted.js';
import type { Delay } from './entry.js';
import type { Replica } from './replica.js';

/** Of the peers' median time. It must also have outlasted the longest. */
const OVERDUE_TIMES = 3;

/** vLLM begins a streamed response at once, so one that has not begun will come whole. */
const comesWhole = ({ unstreamed, headersMs }: RequestRecord): boolean => unstreamed ?? headersMs === undefined;

export function overdueOf(
  replica: Replica,
  request: RequestRecord,
  twins: readonly RequestRecord[],
): Delay | undefined {
  if (outcomeOf(request) !== 'unfinished') return undefined;
  const { traffic, witnesses, server } = replica;
  const tookMs = sortedOf(twins, (twin) => lastMsOf(twin) - sentMsOf(twin));
  const [sentMs, toMs, usualMs = Infinity] = [sentMsOf(request), traffic.endMsOf(request), valueAt(tookMs, 0.5)];
  if (toMs - sentMs < Math.max(OVERDUE_TIMES * usualMs, tookMs.at(-1) ?? 0)) return undefined;
  const overdue = { fromMs: sentMs + usualMs, toMs, lostMs: toMs - sentMs - usualMs };
  const points = witnesses.inside(overdue).filter(({ running }) => running !== undefined);
  const holds = (test: (point: (typeof points)[number]) => unknown): boolean => points.length > 1 && points.every(test);
  const queue = holds(({ waiting }) => waiting) && witnesses.queueDuring(overdue);
  if (queue) return { ...overdue, holder: queue.limit, part: 'queue', source: 'metrics' };
  if (dialectOf(server).countsEveryStep) {
    // A standstill is the engine's, and is told from its readings.
    if (holds(({ running, generationTokensPerSecond }) => running && generationTokensPerSecond === 0)) return undefined;
    if (comesWhole(request) && holds((point) => point.running && !point.waiting && point.generationTokensPerSecond))
      return { ...overdue, holder: 'writing', part: 'extra_tokens', source: 'metrics' };
  }
  return { ...overdue, holder: 'unanswered', part: comesWhole(request) ? 'slower_pace' : 'queue', source: 'client' };
}
