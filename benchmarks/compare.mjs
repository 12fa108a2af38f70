// How often `compare` raises a false alarm, and how often it catches a 10% regression, with 5 runs a side.
// Usage: node benchmarks/compare.mjs [--trials N] [RECORD...]   Each record of --num-runs adds its own noise as a row.

import { parseArgs } from 'node:util';
import { analyse } from '../dist/analysis/analyse.js';
import { isPartial, spreadOf } from '../dist/analysis/compare/measures.js';
import { readEvidence } from '../dist/jobs/files/evidence.js';
import { measuredNoise, modelNoise, trials } from './compare-trials.mjs';

const { values, positionals } = parseArgs({
  options: { trials: { type: 'string', default: '200' } },
  allowPositionals: true,
});
const percent = (share) => `${(share * 100).toFixed(1)}%`;

function correlation(runs, a, b) {
  const centred = (key) => {
    const logs = runs.map((metrics) => Math.log(metrics[key]));
    return logs.map((log) => log - logs.reduce((sum, one) => sum + one) / logs.length);
  };
  const [x, y] = [centred(a), centred(b)];
  return x.reduce((sum, one, i) => sum + one * y[i], 0) / Math.hypot(...x) / Math.hypot(...y);
}

const noises = {
  'shared 2%, own 1%': modelNoise(0.02, 0.01),
  'the same, 1 run in 10 three times as far off': modelNoise(0.02, 0.01, { slowRuns: 0.1 }),
  'shared 0%, own 2%': modelNoise(0, 0.02),
  'shared 3%, own 1.5%': modelNoise(0.03, 0.015),
  'shared 5%, own 2.5%': modelNoise(0.05, 0.025),
};
for (const path of positionals) {
  const { runs } = await readEvidence([path], { say: console.error });
  const analyses = runs.map((run) => analyse(run)).filter((one) => !isPartial(one));
  const metrics = analyses.map((one) => one.metrics);
  const spreads = spreadOf(analyses).map(({ key, std, mean }) => `${key} ${percent(std / mean)}`);
  const together = correlation(metrics, 'output_throughput', 'mean_tpot_ms').toFixed(2);
  console.log(`${path}, ${metrics.length} runs: ${spreads.join(', ')}. Throughput against TPOT: r = ${together}\n`);
  noises[path] = measuredNoise(metrics);
}

console.log('| Noise | False alarms | All 10% worse | Decode 10% worse | TTFT 10% worse |\n|---|--:|--:|--:|--:|');
for (const [name, noise] of Object.entries(noises)) {
  const run = (slowed) => trials(noise, slowed, Number(values.trials));
  const caught = [/./, /tpot|itl/, /ttft/].map((slowed) => percent(run(slowed).failed));
  console.log(`| ${name} | ${percent(run().alarms)} | ${caught.join(' | ')} |`);
}
