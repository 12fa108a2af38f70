import type { Analysis } from '../analysis/analyse.js';
import type { BenchOptions } from '../bench/options.js';
import { readBenchFlags } from '../flags/bench/read.js';
import { bench } from '../jobs/bench.js';
import { conclude, terminalHooks } from './measuring.js';

/** A float as Python prints it: `inf`, `10.0`, `0.5`. */
function float(value: number): string {
  if (value === Infinity) return 'inf';
  return Number.isInteger(value) ? value.toFixed(1) : String(value);
}

/** What `vllm bench serve` prints as its measured part begins, for scripts that look for it. */
function trafficLines({ arrivals, maxConcurrency, workload }: BenchOptions): string[] {
  const { requestRate, burstiness, rampUp } = arrivals;
  const rate = rampUp
    ? [
        `Traffic ramp-up strategy: ${rampUp.strategy}.`,
        `Will increase RPS from ${rampUp.startRps} to ${rampUp.endRps} RPS over the duration of the benchmark.`,
      ]
    : [`Traffic request rate: ${float(requestRate)}`];
  const gaps = `Burstiness factor: ${float(burstiness)} (${burstiness === 1 ? 'Poisson process' : 'Gamma distribution'})`;
  return [
    'Starting main benchmark run...',
    ...(workload.ownTiming ? ["Traffic timing: the dataset's own"] : [...rate, gaps]),
    `Maximum request concurrency: ${maxConcurrency ?? 'None'}`,
  ];
}

export async function run(argv: string[], env = process.env, onAnalyses?: (all: Analysis[]) => void): Promise<number> {
  const flags = readBenchFlags(argv, env);
  if (!flags) return 0;
  const { options, output } = flags;
  let started = 0;
  const hooks = terminalHooks(output, env, () => {
    if (++started === 1) (output.json ? process.stderr : process.stdout).write(`${trafficLines(options).join('\n')}\n`);
  });
  const measured = await bench(options, output, hooks);
  onAnalyses?.(measured.analyses);
  return conclude(measured, output, {
    signal: hooks.signal,
    hasResult: ({ run }) => run.requests.some(({ phase }) => phase === 'measured'),
  });
}
