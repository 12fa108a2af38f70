// Whether one stream's events were held back on their way, and passed on together.
import { digestOf } from '../../record/digest.js';
import { gapCountOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';

/** Two or three events may share a read by chance. */
export const MIN_BURST = 4;
/** An event is 100 to 300 bytes, so a buffer of 4 kB holds 13 or more. Speculation mostly accepts fewer than this. */
export const MIN_BLOCK = 8;
/** Events differ in size, and the first block also holds the headers. */
const LIKE_SIZE = 0.6;
/** A wait too short for this pace held nothing back: a tiny model or a cached answer is simply that fast. */
const LEAST_TOKEN_MS = 1;
/** A reader that is scheduled late loses this much by itself. */
const LEAST_HELD_MS = 20;

/** `whole`: all of its events came at once. `blocks`: they came in bursts of like size, from the very first. */
export function bufferingOf(request: RequestRecord): 'whole' | 'blocks' | undefined {
  if (gapCountOf(request) + 1 < MIN_BURST) return undefined;
  const { count, instant, largestBurst, firstBurst, decodeMs } = digestOf(request);
  if (firstBurst < MIN_BURST) return undefined;
  const [events, bursts] = [count + 1, count + 1 - instant];
  const waitMs = (request.firstTokenMs ?? 0) - (request.startMs ?? 0);
  if (waitMs < Math.max(LEAST_HELD_MS, firstBurst * LEAST_TOKEN_MS)) return undefined;
  // One write may take the reader several reads, close together.
  if (decodeMs < waitMs / 20 && (bursts === 1 || decodeMs < (events * LEAST_TOKEN_MS) / 4)) return 'whole';
  // The last block holds whatever was left.
  const isEven = events >= LIKE_SIZE * largestBurst * (bursts - 1) + 1 && firstBurst >= largestBurst / 2;
  const wereHeld = bursts > 1 && decodeMs / (bursts - 1) >= LEAST_HELD_MS;
  return isEven && largestBurst >= MIN_BLOCK && wereHeld ? 'blocks' : undefined;
}

export function isBuffered(request: RequestRecord): boolean {
  return bufferingOf(request) !== undefined;
}
