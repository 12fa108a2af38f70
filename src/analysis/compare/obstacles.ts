// Why a difference between two sets of runs may say nothing about the server.
import type { Setup } from '../../record/run.js';
import type { Analysis } from '../analyse.js';
import { meanTokensOf } from '../bias/totals.js';
import { FIGURES, type Figure } from '../finding.js';
import { mean, sum } from '../statistics.js';
import { changeInterval, geometricMean } from './difference.js';

export type Side = 'base' | 'next';
export type SettingName = keyof typeof SETTINGS;

/** `base` and `next` are each side's value. */
export type Obstacle = {
  reason: 'workload' | 'load' | 'survivors' | 'warm-cache' | 'invalid';
  figures: readonly Figure[];
} & (
  | { variant: 'setting'; name: SettingName; base: string[]; next: string[] }
  | { variant: 'input' | 'output' | 'succeeded' | 'cached'; base: number; next: number }
  | { variant: 'swapped'; share: number }
  | { variant: 'warmer'; side: Side; isSure: boolean }
  | { variant: 'invalid'; side: Side; analysis: Analysis; figure: Figure }
);

type Runs = readonly Analysis[];

const MAX_LENGTH_CHANGE = 0.05;
/** The share of the plan that may succeed on one side alone. */
const MAX_SURVIVOR_GAP = 0.02;
const MAX_CACHED_GAP = 0.1;

/** `undefined` is unknown, and differs from nothing. */
const SETTINGS = {
  dataset: ['workload', ({ workload }) => workload?.dataset],
  api: ['workload', ({ backend }) => (backend === 'vllm' ? 'openai' : backend)],
  size: ['workload', ({ planned, durationMs }) => (durationMs ? `${durationMs / 1000} s` : planned)],
  batchSize: ['workload', ({ workload }) => workload?.batchSize],
  thinkMs: ['load', ({ thinkMs }) => thinkMs],
  inputLen: ['workload', ({ workload }) => workload?.inputLen],
  outputLen: ['workload', ({ workload }) => workload?.outputLen],
  prefixLen: ['workload', ({ workload }) => workload?.prefixLen],
  rangeRatio: ['workload', ({ workload }) => workload?.rangeRatio],
  ignoreEos: ['workload', ({ ignoreEos }) => ignoreEos],
  requestRate: ['load', ({ requestRate }) => requestRate && Number(requestRate.toPrecision(6))],
  burstiness: ['load', ({ requestRate, burstiness }) => (requestRate ? burstiness : undefined)],
  maxConcurrency: ['load', ({ maxConcurrency }) => maxConcurrency],
  rampUp: [
    'load',
    ({ rampUp: ramp, requestRate }) =>
      ramp ? `${ramp.strategy} ${ramp.startRps} to ${ramp.endRps}` : requestRate === undefined ? undefined : 'none',
  ],
} satisfies Record<string, [reason: 'workload' | 'load', read: (setup: Setup) => unknown]>;

function valuesIn(runs: Runs, name: SettingName): string[] {
  const values = runs.map(({ run }) => SETTINGS[name][1](run.setup)).filter((value) => value !== undefined);
  return [...new Set(values.map((value) => String(value ?? 'inf')))];
}

/** The settings in which the runs were asked to do different things. */
export function differingSettingsOf(runs: Runs): SettingName[] {
  return (Object.keys(SETTINGS) as SettingName[]).filter((name) => valuesIn(runs, name).length > 1);
}

function otherSettings(base: Runs, next: Runs): Obstacle[] {
  return differingSettingsOf([...base, ...next]).map((name) => ({
    reason: SETTINGS[name][0],
    figures: FIGURES,
    variant: 'setting',
    name,
    base: valuesIn(base, name),
    next: valuesIn(next, name),
  }));
}

function otherLengths(base: Runs, next: Runs, kind: 'input' | 'output'): Obstacle[] {
  const lengthsOf = (runs: Runs) => runs.map(({ metrics }) => meanTokensOf(metrics, kind)).filter((one) => one > 0);
  const [before, after] = [lengthsOf(base), lengthsOf(next)];
  const [from, to] = [geometricMean(before), geometricMean(after)];
  const interval = changeInterval(before, after, 0.01);
  if (!(Math.abs(to / from - 1) > MAX_LENGTH_CHANGE) || (interval && interval[0] < 0 && interval[1] > 0)) return [];
  const figures = kind === 'input' ? FIGURES : (['e2el', 'throughput'] as const);
  return [{ reason: 'workload', figures, variant: kind, base: from, next: to }];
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
  const all = { reason: 'survivors', figures: FIGURES } as const;
  if (Math.abs(after - before) > MAX_SURVIVOR_GAP) return [{ ...all, variant: 'succeeded', base: before, next: after }];
  return swapped > MAX_SURVIVOR_GAP ? [{ ...all, variant: 'swapped', share: swapped }] : [];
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
  const figures = FIGURES.filter((figure) => Math.abs(warmShare(base, figure) - warmShare(next, figure)) > 0.1);
  if (figures[0]) {
    const side = warmShare(base, figures[0]) > warmShare(next, figures[0]) ? 'base' : 'next';
    const isSure = { base, next }[side].some(({ findings }) =>
      findings.some(({ cause, confidence }) => cause === 'prefix-cache-inflation' && confidence !== 'possible'),
    );
    return [{ reason: 'warm-cache', figures, variant: 'warmer', side, isSure }];
  }
  const [before, after] = [cachedShare(base), cachedShare(next)];
  // Between two cold starts, more hits are the server's own doing.
  const isCold = [...base, ...next].every(({ run }) =>
    ['reset', 'salt', 'seed', 'cache-off'].includes(run.setup.isolation ?? ''),
  );
  if (isCold || !(Math.abs(after - before) > MAX_CACHED_GAP)) return [];
  const helped = ['ttft', 'e2el', 'throughput'] as const;
  return [{ reason: 'warm-cache', figures: helped, variant: 'cached', base: before, next: after }];
}

function invalidFigures(side: Side, runs: Runs): Obstacle[] {
  const invalid = runs.flatMap((analysis) =>
    FIGURES.filter((one) => analysis.trust[one].verdict === 'invalid').map((figure) => ({ figure, analysis })),
  );
  if (!invalid[0]) return [];
  const figures = FIGURES.filter((figure) => invalid.some((one) => one.figure === figure));
  return [{ reason: 'invalid', figures, variant: 'invalid', side, ...invalid[0] }];
}

export function obstaclesOf(base: Runs, next: Runs): Obstacle[] {
  const settings = otherSettings(base, next);
  const survivors = otherSurvivors(base, next);
  // Other settings or other survivors already explain other lengths.
  const isExplained = settings.length + survivors.length > 0;
  const lengths = isExplained ? [] : [...otherLengths(base, next, 'input'), ...otherLengths(base, next, 'output')];
  const invalid = [...invalidFigures('base', base), ...invalidFigures('next', next)];
  return [...settings, ...survivors, ...lengths, ...oneWarmCache(base, next), ...invalid];
}
