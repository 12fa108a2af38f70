import { readWatchFlags } from '../flags/watch.js';
import { runWatch } from '../jobs/watch/watch.js';
import type { Mark } from '../web/live-state.js';
import { EXIT_INTERRUPTED, interruptSignal } from './interrupt.js';
import { say } from './say.js';
import { showReport } from './show.js';

const sayTimed = (line: string): void => say(`${new Date().toTimeString().slice(0, 8)} ${line}`);

function sayMark({ summary, cause, kind, confidence, evidence, fix }: Mark): void {
  sayTimed(`${summary}${cause === 'undetermined' ? '' : ` (${confidence})`}`);
  for (const line of [...evidence, `Fix: ${fix}`]) say(`  ${line}`);
  if (kind === 'slow') say('  These are its figures so far. The page and the last report have the whole incident.');
}

export async function run(argv: string[], env = process.env): Promise<number> {
  const flags = readWatchFlags(argv, env);
  if (!flags) return 0;
  const hooks = { signal: interruptSignal(), say, onStatus: sayTimed, onMark: sayMark };
  const { analysis, remarks, fault } = await runWatch(flags, hooks);
  await showReport([analysis], flags.output);
  for (const line of remarks) say(line);
  if (fault) throw fault;
  return EXIT_INTERRUPTED;
}
