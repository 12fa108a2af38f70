// The names of a comparison's metrics, what stands in its way, and its gate's verdict.
import type { Gate } from '../../analysis/compare/gate.js';
import type { Obstacle, SettingName } from '../../analysis/compare/obstacles.js';
import { list, percent, plural, whole } from './phrases.js';
import { capitalised } from './voice.js';
import { worded } from './worded.js';

const SIDES = { base: 'BASE', next: 'NEW' };

const LABELS: Record<string, string> = {
  request_throughput: 'Requests/s',
  request_goodput: 'Goodput (req/s)',
  output_throughput: 'Output tokens/s',
  failure_rate: 'the failure rate',
};

/** "Mean TTFT (ms)" for `mean_ttft_ms`. */
export function labelOf(key: string, unit = ' (ms)'): string {
  const [statistic = '', figure = ''] = key.split('_');
  return LABELS[key] ?? `${capitalised(statistic)} ${figure.toUpperCase()}${unit}`;
}

export function namesOf(keys: string[], limit: number): string {
  const names = keys.map((key) => (key === 'request_goodput' ? 'Goodput' : labelOf(key, '')));
  return list(names, limit);
}

const SETTING_NAMES: Record<SettingName, string> = {
  dataset: '--dataset-name',
  api: 'the API',
  size: 'the size',
  batchSize: 'the batch size',
  thinkMs: 'the think time (ms)',
  inputLen: 'the input length',
  outputLen: 'the output length',
  prefixLen: 'the prefix length',
  rangeRatio: 'the range ratio',
  ignoreEos: '--ignore-eos',
  requestRate: '--request-rate',
  burstiness: '--burstiness',
  maxConcurrency: '--max-concurrency',
  rampUp: 'the ramp',
};

function summaryOf(one: Obstacle): string {
  const sides = (base: string, next: string): string => `${base} in BASE, and ${next} in NEW.`;
  switch (one.variant) {
    case 'setting': {
      const withUnit = (value: string) =>
        one.name === 'size' && Number(value) ? plural(Number(value), 'request') : value;
      const shown = (values: string[]): string => list(values.map(withUnit), 4) || 'unknown';
      return `The ${one.reason} differs: ${SETTING_NAMES[one.name]} is ${sides(shown(one.base), shown(one.next))}`;
    }
    case 'input':
    case 'output':
      return `A successful request has ${sides(`${whole(one.base)} ${one.variant} tokens on average`, whole(one.next))}`;
    case 'succeeded':
      return `The figures describe other requests: ${sides(`${percent(one.base)} succeeded`, percent(one.next))}`;
    case 'swapped':
      return `The figures describe other requests: ${percent(one.share)} of them succeeded on one side only.`;
    case 'warmer':
      return `${SIDES[one.side]} ${one.isSure ? 'met' : 'may have met'} a warmer prefix cache than the other side.`;
    case 'cached':
      return `The prefix cache gave ${sides(`${percent(one.base)} of the prompt tokens`, percent(one.next))}`;
    case 'invalid':
      return `A run of ${SIDES[one.side]} has invalid figures: ${worded(one.analysis).trust[one.figure].reasons[0]}.`;
  }
}

const MEND = 'mend the failures; inquest diagnose names them.';
const START_COLD = 'make each side with --num-runs, or restart the server before each run.';
const FIXES: Record<Obstacle['variant'], string> = {
  setting: 'make every run of both sides with the same flags.',
  input: 'send both sides the same prompts.',
  output: 'fix the length with --ignore-eos.',
  succeeded: MEND,
  swapped: MEND,
  warmer: START_COLD,
  cached: START_COLD,
  invalid: 'inquest diagnose gives the cause and its fix.',
};

export function wordedObstacle(obstacle: Obstacle): { summary: string; fix: string } {
  return { summary: summaryOf(obstacle), fix: FIXES[obstacle.variant] };
}

const WHY_NOT: Record<NonNullable<Gate['whyNot']>, string> = {
  'no-base': 'BASE has no finished run',
  'no-new': 'NEW has no finished run',
  'not-comparable': 'the two sides are not comparable',
  'no-common-metric': 'the two sides have no metric in common',
  'one-run': 'one run a side is too little',
  'too-noisy': 'the runs are too few or too noisy to rule out a regression in any metric',
};

export function gateSummaryOf({ marginPercent, whyNot, regressions, undecided }: Gate): string {
  const beyond = `beyond both ${marginPercent}% and the noise`;
  if (regressions.length > 0) return `Regression ${beyond}: ${namesOf(regressions, 5)}.`;
  if (whyNot) return `Could not judge: ${WHY_NOT[whyNot]}.`;
  const open =
    undecided.length > 0 ? ` One is not ruled out for ${namesOf(undecided, 5)}; more runs would settle it.` : '';
  return `No regression ${beyond}.${open}`;
}
