import { digestOf } from '../record/digest.js';
import type { RequestRecord } from '../record/request.js';

/** A speculative step or a read that came late gives fewer events at once than this. */
const BLOCK_EVENTS = 8;

/** Its events came all at once or in blocks, so their times are not the server's. */
export function isBuffered(request: RequestRecord): boolean {
  const { count, instant } = digestOf(request);
  return count + 1 >= BLOCK_EVENTS * (count + 1 - instant);
}
