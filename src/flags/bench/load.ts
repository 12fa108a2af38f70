import { randomBytes } from 'node:crypto';
import { type BenchOptions, OVERFLOW_ACTIONS } from '../../bench/options.js';
import { InputError } from '../../errors/errors.js';
import type { RampUp } from '../../record/run.js';
import { grouped } from '../table.js';
import { choice, integer, number, one, quoted, SWITCH } from '../values.js';
import type { Reading } from './reading.js';

/** Node's timers hold at most 2^31 - 1 ms, and fire at once beyond that. */
const MAX_TIMER_S = 2_147_483;

const ID_PREFIX = one('TEXT', (word) => {
  if (!/^([!-~][ -~]*)?$/.test(word)) throw new Error(`must be printable ASCII, as in a header, not ${quoted(word)}`);
  return word;
});

export const LOAD_FLAGS = grouped('Load', {
  'request-rate': {
    type: number({ above: 0, infinite: true }, 'RPS'),
    default: Infinity,
    help: 'Requests a second; inf sends all at once.',
  },
  burstiness: {
    type: number({ above: 0, infinite: true }),
    default: 1,
    help: 'Gamma shape of the gaps: 1 is Poisson, less is burstier, inf is even.',
  },
  'max-concurrency': { type: integer({ min: 1 }), help: 'The most requests in flight. Default: no limit.' },
  workers: {
    type: integer({ min: 1, max: 64 }),
    default: 1,
    origin: 'ours',
    help: 'Threads that send and read. The requests, the rate and --max-concurrency stay those of the whole run.',
  },
  duration: {
    type: number({ above: 0, max: MAX_TIMER_S }, 'SECONDS'),
    origin: 'ours',
    help: 'Send for this long, then let those in flight finish. A --num-prompts that is given may end it sooner.',
  },
  'ramp-up-strategy': { type: choice(['linear', 'exponential']), help: 'Raise the rate over the run.' },
  'ramp-up-start-rps': { type: number({ above: 0 }, 'RPS'), help: 'The rate at the first request.' },
  'ramp-up-end-rps': { type: number({ above: 0 }, 'RPS'), help: 'The rate at the last request.' },
  'num-warmups': {
    type: integer({ min: 0, max: 1_000_000 }),
    default: 0,
    help: 'Requests to send first and keep out of the figures.',
  },
  'num-runs': {
    type: integer({ min: 1, max: 1000 }),
    default: 1,
    origin: 'ours',
    help: 'Repeat the run into one record, each time with a cold prefix cache, for inquest compare.',
  },
  'ready-check-timeout-sec': {
    type: number({ min: 0, max: MAX_TIMER_S }, 'SECONDS'),
    default: 0,
    help: 'How long to wait for a server that is still starting.',
  },
  // The default run sends 1,000 requests at once, and a small GPU can keep the last of them queued past 10 minutes.
  'request-timeout': {
    type: number({ above: 0, max: MAX_TIMER_S }, 'SECONDS'),
    default: 1800,
    origin: 'ours',
    help: 'Fail a request that has not ended this long after it was sent.',
  },
  'on-overflow': {
    type: choice(OVERFLOW_ACTIONS),
    default: 'send',
    origin: 'ours',
    help: "What to do with prompts that cannot fit the server's context.",
  },
  'request-id-prefix': { type: ID_PREFIX, help: 'The start of each x-request-id. Default: bench-<8 hex digits>-.' },
  profile: { type: SWITCH, help: 'Call /start_profile and /stop_profile around the run.' },
});

type LoadOptions = Pick<
  BenchOptions,
  | 'arrivals'
  | 'maxConcurrency'
  | 'workers'
  | 'numWarmups'
  | 'numRuns'
  | 'readyCheckTimeoutMs'
  | 'requestTimeoutMs'
  | 'onOverflow'
  | 'requestIdPrefix'
  | 'profile'
>;

export function readLoad(reading: Reading<typeof LOAD_FLAGS>, ownTiming = false): LoadOptions {
  const { values, noEffect } = reading;
  const rampUp = readRampUp(reading);
  if (ownTiming) noEffect(['burstiness'], 'with no --request-rate, the dataset gives the timing');
  else if (!rampUp && values['request-rate'] === Infinity && values.burstiness !== 1) {
    noEffect(['burstiness'], 'with no --request-rate, every request is due at once');
  }
  return {
    arrivals: { requestRate: values['request-rate'], burstiness: values.burstiness, rampUp },
    maxConcurrency: values['max-concurrency'],
    ...(values.workers > 1 && { workers: values.workers }),
    numWarmups: values['num-warmups'],
    ...(values['num-runs'] > 1 && { numRuns: values['num-runs'] }),
    readyCheckTimeoutMs: values['ready-check-timeout-sec'] * 1000,
    requestTimeoutMs: Math.max(1, Math.round(values['request-timeout'] * 1000)),
    onOverflow: values['on-overflow'],
    requestIdPrefix: values['request-id-prefix'] ?? `bench-${randomBytes(4).toString('hex')}-`,
    profile: values.profile,
  };
}

/** `numPrompts` bounds a run of a set duration only when the user gave it. */
export function readDuration(
  { values, given }: Reading<typeof LOAD_FLAGS>,
  numPrompts: number,
): Pick<BenchOptions, 'duration'> {
  if (values.duration === undefined) return {};
  const maxPrompts = given.has('num-prompts') && numPrompts > 0 ? numPrompts : undefined;
  return { duration: { ms: values.duration * 1000, maxPrompts } };
}

function readRampUp({ values }: Reading<typeof LOAD_FLAGS>): RampUp | undefined {
  const { 'ramp-up-strategy': strategy, 'ramp-up-start-rps': startRps, 'ramp-up-end-rps': endRps } = values;
  if (strategy === undefined) {
    if (startRps === undefined && endRps === undefined) return undefined;
    const given = startRps === undefined ? '--ramp-up-end-rps' : '--ramp-up-start-rps';
    throw new InputError(`${given} needs --ramp-up-strategy linear or exponential.`);
  }
  if (values['request-rate'] !== Infinity) {
    throw new InputError('--ramp-up-strategy sets the rate, so it cannot be given with --request-rate.');
  }
  if (startRps === undefined || endRps === undefined) {
    throw new InputError('--ramp-up-strategy needs both --ramp-up-start-rps and --ramp-up-end-rps.');
  }
  if (startRps > endRps) {
    throw new InputError(`--ramp-up-start-rps (${startRps}) must not be above --ramp-up-end-rps (${endRps}).`);
  }
  return { strategy, startRps, endRps };
}
