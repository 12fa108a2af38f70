// What C++ libraries and the shell say when a server dies with no Python traceback.
import type { Log } from '../../dialects/log.js';

const ASSERTION = /^(?:\S{1,200}:\d+: )?GGML_ASSERT[(:]/;
const COLLECTIVE = /^Watchdog caught collective operation timeout/;
const SIGNAL =
  /^(?:(?:\S{1,100}: )?line \d+: +\d+ (?:Killed|Aborted|Segmentation fault)|(?:Killed|(?:Aborted|Segmentation fault|Bus error)(?: +\(core dumped\))?)\s*$|Fatal Python error: |!+ Segfault encountered)/;

export function readNativeCrash(log: Log, text: string): boolean {
  // The shell goes on to quote the command, which may hold a key.
  const signal = SIGNAL.exec(text)?.[0];
  if (signal) log.emit({ kind: 'engine-dead', text: signal.startsWith('Fatal') ? text : signal });
  else if (ASSERTION.test(text)) log.emit({ kind: 'exception', text });
  else if (COLLECTIVE.test(text)) log.emit({ kind: 'stalled', text });
  else return false;
  return true;
}
