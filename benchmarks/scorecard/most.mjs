// Faults that strike 70 to 100% of a run, so that its usual request is no measure of a healthy one.
import { hasMetrics, hasTimings, plant, takePositions, useLoad, useRandom, useRows } from './draft.mjs';
import { addLoop, tokensIn } from './slow.mjs';
import { CLEAR_MS, CLEAR_SLOWDOWN } from './truth.mjs';

const CALM_LIFETIMES = 4;
const SLOW_STRETCH_MS = 7000;

/** How many of `count` requests are struck. A family's fourth scenario spares none. */
const mostOf = (s, dice, count) => (s.round % 4 === 3 ? count : Math.ceil(count * dice.real(0.7, 0.95)));
const isOpenLoop = (s) => s.round % 2 === 0;

function aimAtMost(s, dice) {
  const positions = takePositions(s, dice, mostOf(s, dice, s.flags['num-prompts']), 0);
  return `nth=${positions.map((index) => index + 1).join('+')}`;
}

function useShortRun(s, dice) {
  const inFlight = dice.int(4, 8);
  useRows(s, inFlight * dice.int(3, 4), () => ({ tokens: dice.int(40, 200) }));
  useLoad(s, dice, inFlight, s.server.answerTokens);
}

/** Steps take 2 to 4 times as long from 8 to 30% of the run on. The calm start is the evidence, so it can tell. */
function degrading({ gradual, concurrent }) {
  return (s, dice) => {
    const inFlight = concurrent ? dice.int(2, 4) : 1;
    const times = Number(dice.real(CLEAR_SLOWDOWN, 4).toFixed(1));
    const calmShare = dice.real(0.08, 0.3);
    // A wave is one request's lifetime.
    const waves = Math.max(dice.int(25, 40), Math.ceil(CALM_LIFETIMES / calmShare));
    const calmWaves = Math.max(CALM_LIFETIMES, Math.floor(waves * calmShare));
    const slowWaves = waves - calmWaves;
    const risingShare = gradual ? dice.real(0.4, 1) : 0;
    const meanTimes = times - ((times - 1) * risingShare) / 2;
    s.server.costs.stepMs = dice.int(8, 10);
    const tokens = Math.max(16, tokensIn(s, SLOW_STRETCH_MS / slowWaves / meanTimes));
    useRandom(s, waves * inFlight, dice.int(32, 128), tokens);
    s.flags['max-concurrency'] = inFlight;
    const over = Math.max(1, Math.round(slowWaves * inFlight * risingShare));
    s.faults.push(`degrade:times=${times},from=${calmWaves * inFlight + 1},over=${over}`);
    plant(s, 'server-degrading');
  };
}

export const MOST = {
  'degrading-step': degrading({ gradual: false, concurrent: false }),
  'degrading-step-concurrent': degrading({ gradual: false, concurrent: true }),
  'degrading-rise': degrading({ gradual: true, concurrent: false }),
  'degrading-rise-concurrent': degrading({ gradual: true, concurrent: true }),
  loop(s, dice) {
    const inFlight = dice.int(5, 8);
    useRows(s, inFlight * 2, () => ({ tokens: dice.int(40, 200) }));
    s.flags['max-concurrency'] = inFlight;
    // The text shows a loop, with or without a peer.
    addLoop(s, dice, aimAtMost(s, dice));
  },
  stall(s, dice) {
    useShortRun(s, dice);
    s.faults.push(`stall:ms=${dice.int(CLEAR_MS, 1800)},start=${dice.int(1, 10)},${aimAtMost(s, dice)}`);
    // A stream's other gaps are the measure of its long one.
    plant(s, 'stream-stall');
  },
  frontend(s, dice) {
    useShortRun(s, dice);
    s.faults.push(`slow-frontend:ms=${dice.int(CLEAR_MS, 1600)},${aimAtMost(s, dice)}`);
    // When most are struck, the delay stands out in the server's histograms, with no need of timings.
    plant(s, 'frontend-bottleneck', hasMetrics(s), { byRequest: true });
  },
  queue(s, dice) {
    const slots = dice.int(2, 5);
    const lifetimeMs = 400;
    s.server.maxNumSeqs = slots;
    useRandom(s, slots * dice.int(12, 16), dice.int(32, 128), tokensIn(s, lifetimeMs));
    if (isOpenLoop(s)) s.flags['request-rate'] = (((slots * 1000) / lifetimeMs) * dice.real(4, 8)).toFixed(2);
    else s.flags['max-concurrency'] = slots * dice.int(4, 6);
    // In a closed loop, from the client alone, a pool in a router looks the same.
    plant(s, 'queue-overload', isOpenLoop(s) || hasMetrics(s) || hasTimings(s), { byRequest: true });
    if (!isOpenLoop(s)) s.also.push('burst-ttft');
  },
  cold(s, dice) {
    const count = dice.int(36, 56);
    const held = mostOf(s, dice, count);
    const ms = dice.int(2000, 4000);
    useRandom(s, count, dice.int(16, 64), dice.int(20, 35));
    if (isOpenLoop(s)) Object.assign(s.flags, { 'request-rate': ((held * 1000) / ms).toFixed(2), burstiness: 'inf' });
    else s.flags['max-concurrency'] = held;
    s.faults.push(`cold-start:ms=${ms}`);
    // It takes a few later requests to show that the server is not always so slow to begin.
    plant(s, 'cold-start', count - held >= 3, { byRequest: true });
    if (!isOpenLoop(s)) s.also.push('burst-ttft');
  },
};
