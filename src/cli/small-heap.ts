import { setFlagsFromString } from 'node:v8';

/** V8 complains on standard error of a flag that it lacks, and a later one may lack this one. */
const LAST_KNOWN_NODE = 22;

/** A collection delays the stamps of a run. The analysis has none to delay, and leaves much garbage in long lists. */
const GROWTH_PERCENT = { measuring: 50, reporting: 25 };

/**
 * V8 lets old objects grow to four times the live data, which a run gains little from. The space for new objects is
 * left alone: a smaller one costs about a fifth more CPU, and makes sends late. A user's own setting holds.
 */
export function keepHeapSmall(env: NodeJS.ProcessEnv, phase: keyof typeof GROWTH_PERCENT): void {
  const isChosen = /heap.growing/.test(`${process.execArgv} ${env.NODE_OPTIONS}`);
  if (isChosen || Number.parseInt(process.versions.node, 10) > LAST_KNOWN_NODE) return;
  setFlagsFromString(`--heap-growing-percent=${GROWTH_PERCENT[phase]}`);
}
