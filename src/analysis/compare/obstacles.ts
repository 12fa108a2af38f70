// Why a difference between two sets of runs may say nothing about the server.
import type { Setup } from '../../record/run.js';
import type { Analysis } from '../analyse.js';
import { meanTokensOf } from '../bias/totals.js';
import { FIGURES, type Figure } from '../finding.js';
import { list, percent, plural, whole } from '../phrases.js';
import { mean, sum } from '../statistics.js';
import { changeInterval, geometricMean } from './difference.js';

export interface Obstacle {
  reason: 'workload' | 'load' | 'survivors' | 'warm-cache' | 'invalid';
  summary: string;
  fix: string;
  figures: readonly Figure[];
  /** The two sides were asked for different things. */
  isSetting?: boolean;
  invalid?: { analysis: Analysis; figure: Figure };
}

type Runs = readonly Analysis[];

const MAX_LENGTH_CHANGE = 0.05;
/** The share of the plan that may succeed on one side alone. */
const MAX_SURVIVOR_GAP = 0.02;
const MAX_CACHED_GAP = 0.1;

/** `undefined` is unknown, and differs from nothing. */
const SETTINGS: [name: string, reason: 'workload' | 'load', read: (setup: Setup) => unknown][] = [
  ['--dataset-name', 'workload', ({ workload }) => workload?.dataset],
  ['the API', 'workload', ({ backend }) => (backend === 'vllm' ? 'openai' : backend)],
  [
    'the size',
    'workload',
    ({ planned, durationMs }) => (durationMs ? `${durationMs / 1000} s` : planned && plural(planned, 'request')),
  ],
  ['the batch size', 'workload', ({ workload }) => workload?.batchSize],
  ['the think time (ms)', 'load', ({ thinkMs }) => thinkMs],
  ['the input length', 'workload', ({ workload }) => workload?.inputLen],
  ['the output length', 'workload', ({ workload }) => workload?.outputLen],
  ['the prefix length', 'workload', ({ workload }) => workload?.prefixLen],
  ['the range ratio', 'workload', ({ workload }) => workload?.rangeRatio],
  ['--ignore-eos', 'workload', ({ ignoreEos }) => ignoreEos],
  ['--request-rate', 'load', ({ requestRate }) => requestRate && Number(requestRate.toPrecision(6))],
  ['--burstiness', 'load', ({ requestRate, burstiness }) => (requestRate ? burstiness : undefined)],
  ['--max-concurrency', 'load', ({ maxConcurrency }) => maxConcurrency],
  [
    'the ramp',
    'load',
    ({ rampUp: ramp, requestRate }) =>
      ramp ? `${ramp.strategy} ${ramp.startRps} to ${ramp.endRps}` : requestRate === undefined ? undefined : 'none',
  ],
];

function valuesIn(runs: Runs, [, , read]: (typeof SETTINGS)[number]): string[] {
  const values = runs.map(({ run }) => read(run.setup)).filter((value) => value !== undefined);
  return [...new Set(values.map((value) => String(value ?? 'inf')))];
}

/** Whether the runs were all asked to do the same. */
export function isOneTest(runs: Runs): boolean {
  return SETTINGS.every((setting) => valuesIn(runs, setting).length <= 1);
}

function otherSettings(base: Runs, next: Runs): Obstacle[] {
  return SETTINGS.filter((setting) => valuesIn([...base, ...next], setting).length > 1).map((setting) => {
    const [name, reason] = setting;
    const shown = (runs: Runs): string => list(valuesIn(runs, setting), 4) || 'unknown';
    const summary = `The ${reason} differs: ${name} is ${shown(base)} in BASE, and ${shown(next)} in NEW.`;
    return {
      reason,
      summary,
      fix: 'make every run of both sides with the same flags.',
      figures: FIGURES,
      isSetting: true,
    };
  });
}

function otherLengths(base: Runs, next: Runs, kind: 'input' | 'output'): Obstacle[] {
  const lengthsOf = (runs: Runs) => runs.map(({ metrics }) => meanTokensOf(metrics, kind)).filter((one) => one > 0);
  const [before, after] = [lengthsOf(base), lengthsOf(next)];
  const [from, to] = [geometricMean(before), geometricMean(after)];
  const interval = changeInterval(before, after, 0.01);
  if (!(Math.abs(to / from - 1) > MAX_LENGTH_CHANGE) || (interval && interval[0] < 0 && interval[1] > 0)) return [];
  const summary = `A successful request has ${whole(from)} ${kind} tokens on average in BASE, and ${whole(to)} in NEW.`;
  return [
    kind === 'input'
      ? { reason: 'workload', summary, fix: 'send both sides the same prompts.', figures: FIGURES }
      : { reason: 'workload', summary, fix: 'fix the length with --ignore-eos.', figures: ['e2el', 'throughput'] },
  ];
}

function successShare(runs: Runs): number {
  const counted = runs.filter(({ known }) => known.planned && known.succeeded !== null);
  return sum(counted.map(({ counts }) => counts.succeeded)) / sum(counted.map(({ counts }) => counts.planned));
}

/** The share of the plan that succeeds in every run of one side and in no run of the other. */
function swappedShare(base: Runs, next: Runs): number {
  const planned = base[0]?.measured.length ?? 0;
  if (planned === 0 || [...base, ...next].some(({ measured }) => measured.length !== planned)) return 0;
  const winsOf = (runs: Runs): Uint32Array => {
    const wins = new Uint32Array(planned);
    for (const { succeeded } of runs) for (const { index } of succeeded) wins[index] = (wins[index] ?? 0) + 1;
    return wins;
  };
  const after = winsOf(next);
  const swapped = winsOf(base).filter((wins, i) => Math.abs(wins / base.length - (after[i] ?? 0) / next.length) === 1);
  return swapped.length / planned;
}

function otherSurvivors(base: Runs, next: Runs): Obstacle[] {
  const [before, after, swapped] = [successShare(base), successShare(next), swappedShare(base, next)];
  const isOtherShare = Math.abs(after - before) > MAX_SURVIVOR_GAP;
  if (!isOtherShare && swapped <= MAX_SURVIVOR_GAP) return [];
  const how = isOtherShare
    ? `${percent(before)} succeeded in BASE, and ${percent(after)} in NEW`
    : `${percent(swapped)} of them succeeded on one side only`;
  const summary = `The figures describe other requests: ${how}.`;
  return [{ reason: 'survivors', summary, fix: 'mend the failures; inquest diagnose names them.', figures: FIGURES }];
}

function cachedShare(runs: Runs): number {
  const usages = runs.flatMap(({ succeeded }) => succeeded.flatMap(({ usage }) => usage ?? []));
  if (usages.every(({ cachedTokens }) => cachedTokens === undefined)) return Number.NaN;
  return sum(usages.map((one) => one.cachedTokens ?? 0)) / sum(usages.map((one) => one.promptTokens ?? 0));
}

/** The share of the runs in which a cache that the workload did not intend put this figure in doubt. */
function warmShare(runs: Runs, figure: Figure): number {
  return mean(runs.map(({ trust }) => Number(trust[figure].causes.includes('prefix-cache-inflation'))));
}

function oneWarmCache(base: Runs, next: Runs): Obstacle[] {
  const fix = 'make each side with --num-runs, or restart the server before each run.';
  const figures = FIGURES.filter((figure) => Math.abs(warmShare(base, figure) - warmShare(next, figure)) > 0.1);
  if (figures[0]) {
    const [name, runs] = warmShare(base, figures[0]) > warmShare(next, figures[0]) ? ['BASE', base] : ['NEW', next];
    const found = runs.flatMap(({ findings }) => findings).filter(({ cause }) => cause === 'prefix-cache-inflation');
    const verb = found.every(({ confidence }) => confidence === 'possible') ? 'may have met' : 'met';
    return [
      { reason: 'warm-cache', summary: `${name} ${verb} a warmer prefix cache than the other side.`, fix, figures },
    ];
  }
  const [before, after] = [cachedShare(base), cachedShare(next)];
  // Between two cold starts, more hits are the server's own doing.
  const isCold = [...base, ...next].every(({ run }) =>
    ['reset', 'salt', 'seed', 'cache-off'].includes(run.setup.isolation ?? ''),
  );
  if (isCold || !(Math.abs(after - before) > MAX_CACHED_GAP)) return [];
  const summary = `The prefix cache gave ${percent(before)} of the prompt tokens in BASE, and ${percent(after)} in NEW.`;
  return [{ reason: 'warm-cache', summary, fix, figures: ['ttft', 'e2el', 'throughput'] }];
}

function invalidFigures(name: string, runs: Runs): Obstacle[] {
  const invalid = runs.flatMap((analysis) =>
    FIGURES.filter((one) => analysis.trust[one].verdict === 'invalid').map((figure) => ({ figure, analysis })),
  );
  if (invalid.length === 0) return [];
  const figures = FIGURES.filter((figure) => invalid.some((one) => one.figure === figure));
  const summary = `A run of ${name} has invalid figures`;
  return [
    { reason: 'invalid', summary, fix: 'inquest diagnose gives the cause and its fix.', figures, invalid: invalid[0] },
  ];
}

export function obstaclesOf(base: Runs, next: Runs): Obstacle[] {
  const settings = otherSettings(base, next);
  const survivors = otherSurvivors(base, next);
  // Other settings or other survivors already explain other lengths.
  const isExplained = settings.length + survivors.length > 0;
  const lengths = isExplained ? [] : [...otherLengths(base, next, 'input'), ...otherLengths(base, next, 'output')];
  const invalid = [...invalidFigures('BASE', base), ...invalidFigures('NEW', next)];
  return [...settings, ...survivors, ...lengths, ...oneWarmCache(base, next), ...invalid];
}
