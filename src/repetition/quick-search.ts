import { numeralOf } from './numerals.js';

const PROBE_CHARS = 16;
/** No loop is shorter. */
const TAIL_CHARS = 100;

/**
 * A loop lasts to the end of the text, so its last characters have occurred before, or else the last stretch without
 * a counter in it has. This search is native, and spares the detector nearly every healthy answer.
 */
export function mayEndInLoop(text: string): boolean {
  if (text.length < TAIL_CHARS) return false;
  const recurs = (at: number): boolean => text.indexOf(text.slice(at, at + PROBE_CHARS)) < at;
  // The detector reads a character that the limit cut in two as any character.
  if (text.includes('\ufffd', text.length - TAIL_CHARS)) return true;
  const last = text.length - PROBE_CHARS;
  let plain = 0;
  for (let at = text.length - 1; at >= text.length - TAIL_CHARS; at--) {
    plain = numeralOf(text.charCodeAt(at)) === undefined ? plain + 1 : 0;
    if (plain === PROBE_CHARS) return recurs(at) || (at < last && recurs(last));
  }
  return true;
}
