// Follows a fleet through Prometheus, as `metricsReader` follows one server.

import { METERED, samplesOf } from '../dialects/from-series.js';
import { dialectOf } from '../dialects/index.js';
import { reasonOf } from '../errors/errors.js';
import type { ServerFacts } from '../record/run.js';
import type { ServerSample } from '../record/sample.js';
import type { Read } from './poll.js';
import { readPrometheus } from './prometheus.js';
import { createQuery, matchersOf, type PrometheusSource, prometheusAddress } from './prometheus-api.js';

const NAMES = METERED.map(({ prefixes, values }) => `(${prefixes.join('|')})(${values.running?.join('|')})`);
const RUNNING = `__name__=~"${NAMES.join('|')}"`;
const BACKFILL_MS = 15 * 60_000;

export type Fleet = PrometheusSource & { selector?: string };
export type ReadRange = (fromMs: number, toMs: number, signal?: AbortSignal) => Promise<ServerSample[]>;

/** Throws an InputError for a bad URL or selector. */
export function fleetReader(
  fleet: Fleet,
  { epochMs, intervalMs, now }: { epochMs: number; intervalMs: number; now: () => number },
): { read: Read; readRange: ReadRange } {
  const address = prometheusAddress(fleet, process.env);
  const gauges = `{${[RUNNING, ...matchersOf(fleet.selector)].join(',')}}`;
  /** In a mixed fleet, a kind that does not count tokens at each step wins: its flat counters are no hang. */
  async function kindOf(signal: AbortSignal): Promise<ServerFacts['kind']> {
    const found = await createQuery(address, signal)(`group by (__name__) (${gauges})`, Math.floor(epochMs + now()));
    const kinds = found.map(
      ({ labels }) => samplesOf([{ name: labels.__name__ ?? '', labels, value: 0 }], 0).server.kind,
    );
    return kinds.find((one) => !dialectOf({ kind: one }).countsEveryStep) ?? kinds[0];
  }
  let kind: ServerFacts['kind'];
  const readRange: ReadRange = (fromMs, toMs, signal) => {
    const [fromEpochMs, toEpochMs] = [Math.floor(epochMs + fromMs), Math.floor(epochMs + toMs)];
    return readPrometheus({ ...fleet, fromEpochMs, toEpochMs, stepMs: intervalMs, epochMs, signal });
  };
  let latestMs = -Infinity;
  return {
    readRange,
    async read(signal) {
      try {
        const samples = await readRange(Math.max(latestMs + 1, now() - BACKFILL_MS), now(), signal);
        kind ??= await kindOf(signal);
        latestMs = samples.at(-1)?.atMs ?? latestMs;
        return { samples, server: kind ? { kind } : {} };
      } catch (error) {
        return { missed: reasonOf(error).replace(/\.$/, ''), absent: false };
      }
    },
  };
}
