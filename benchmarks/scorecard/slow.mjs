// Slow requests. A plant that costs a second or more must be named; a faint one may be, and must not be misnamed.
import { aim, hasMetrics, hasTimings, plant, takePositions, useOrdinary, useRandom, useRows } from './draft.mjs';
import { inOrdinaryRun } from './failures.mjs';
import { CLEAR_MS } from './truth.mjs';

const delayMs = (dice) => (dice.chance(0.15) ? dice.int(200, 600) : dice.spread(CLEAR_MS, 3500));
export const tokensIn = (s, ms) => Math.round(ms / s.server.costs.stepMs);

export function addLoop(s, dice, target) {
  const maxTokens = tokensIn(s, dice.int(2500, 4000)) + 100;
  for (const row of s.rows) row.maxTokens = maxTokens;
  const style = dice.pick('passage', 'passage', 'counter', 'whitespace');
  const place = s.flags.backend === 'openai-chat' && dice.chance(0.3) ? 'reasoning' : 'answer';
  s.faults.push(`loop:start=${dice.int(5, 60)},period=${dice.spread(3, 45)},style=${style},in=${place},${target}`);
  plant(s, 'runaway-generation');
}

/** Gives one or two rows a prompt whose prefill takes `ms`. */
function addLongPrompts(s, dice, ms, first) {
  s.server.costs.prefillTokenMs = dice.real(0.2, 0.3);
  const positions = takePositions(s, dice, dice.int(1, 2), first);
  for (const index of positions) s.rows[index].tokens = Math.round(ms / s.server.costs.prefillTokenMs);
  plant(s, 'long-prompt', ms >= CLEAR_MS, { positions });
  return positions;
}

export const SLOW_PLANTS = {
  loop: (s, dice) => addLoop(s, dice, aim(s, dice, dice.int(1, 2))),
  'long-answer'(s, dice) {
    const times = dice.pick(3, 8, 10, 12);
    const tokens = s.server.answerTokens * times;
    for (const row of s.rows) row.maxTokens = Math.max(row.maxTokens, 600);
    s.faults.push(`long:tokens=${tokens},${aim(s, dice, dice.int(1, 2))}`);
    plant(s, 'long-output', times >= 8);
  },
  stall(s, dice) {
    const ms = delayMs(dice);
    s.faults.push(`stall:ms=${ms},start=${dice.int(1, 10)},${aim(s, dice, dice.int(1, 3))}`);
    plant(s, 'stream-stall', ms >= CLEAR_MS);
  },
  cold(s, dice) {
    const ms = delayMs(dice);
    s.faults.push(`cold-start:ms=${ms}`);
    plant(s, 'cold-start', ms >= CLEAR_MS);
  },
};

export const SLOW = {
  ...inOrdinaryRun(SLOW_PLANTS),
  'loop-among-twins'(s, dice) {
    const count = dice.int(5, 8);
    const tokens = dice.int(50, 600);
    useRows(s, count, () => ({ text: 0, tokens }));
    s.flags['max-concurrency'] = dice.int(2, count);
    addLoop(s, dice, aim(s, dice, 1, false));
  },
  'long-prompt'(s, dice) {
    s.server.answerTokens = 15;
    useRows(s, dice.int(8, 14), () => ({ tokens: dice.int(40, 300) }));
    s.flags['max-concurrency'] = 1;
    addLongPrompts(s, dice, Math.min(delayMs(dice), 2000), 1);
  },
  interference(s, dice) {
    const inFlight = dice.int(4, 8);
    s.server.answerTokens = 50;
    s.server.maxNumBatchedTokens = dice.pick(2048, 16_384);
    useRows(s, inFlight * 5, () => ({ tokens: dice.int(30, 100) }));
    s.flags['max-concurrency'] = inFlight;
    // The last wave is left out, since a prompt there may have no neighbours.
    for (let index = inFlight * 4; index < inFlight * 5; index++) s.taken.push(index);
    const ms = Math.min(delayMs(dice), 2000);
    plant(s, 'prefill-interference', ms >= CLEAR_MS, { culprits: addLongPrompts(s, dice, ms, inFlight) });
  },
  'queue-open'(s, dice) {
    const slots = dice.int(2, 6);
    const tokens = dice.int(20, 35);
    const capacity = (slots * 1000) / (tokens * s.server.costs.stepMs);
    s.server.maxNumSeqs = slots;
    useRandom(s, Math.round(capacity * dice.real(4, 5)), dice.int(32, 128), tokens);
    s.flags['request-rate'] = (capacity * dice.real(1.8, 3.5)).toFixed(2);
    plant(s, 'queue-overload');
  },
  'queue-closed'(s, dice) {
    const slots = dice.int(2, 6);
    const waves = dice.int(4, 6);
    s.server.maxNumSeqs = slots;
    useRandom(s, slots * waves * 2, dice.int(32, 128), tokensIn(s, 400));
    s.flags['max-concurrency'] = slots * waves;
    // From the client alone, a pool in a router looks the same.
    plant(s, 'queue-overload', hasMetrics(s) || hasTimings(s));
    s.also.push('burst-ttft');
  },
  'kv-cache'(s, dice) {
    const inFlight = dice.int(6, 10);
    const [input, output] = [dice.int(40, 100), tokensIn(s, 1800)];
    s.server.numBlocks = Math.ceil((inFlight * (input + output) * dice.real(0.4, 0.6)) / 16);
    useRandom(s, inFlight * 2, input, output);
    s.flags['max-concurrency'] = inFlight;
    plant(s, 'kv-cache-pressure', hasMetrics(s));
    if (!hasMetrics(s)) s.also.push('stream-stall', 'queue-overload');
  },
  'frontend-all'(s, dice) {
    const serial = dice.chance(0.5);
    const inFlight = dice.int(8, 12);
    useRandom(s, inFlight * 3, dice.int(32, 200), 20);
    s.flags['max-concurrency'] = inFlight;
    s.faults.push(`slow-frontend:${serial ? `mode=serial,ms=${dice.int(140, 180)}` : `ms=${dice.int(1000, 1600)}`}`);
    plant(s, 'frontend-bottleneck', hasMetrics(s));
  },
  'frontend-some'(s, dice) {
    useOrdinary(s, dice);
    const ms = delayMs(dice);
    s.faults.push(`slow-frontend:ms=${ms},${aim(s, dice, dice.int(2, 4))}`);
    // Timings place the delay outside the engine, and the server's own TTFT places it inside the server.
    plant(s, 'frontend-bottleneck', ms >= CLEAR_MS && hasMetrics(s) && hasTimings(s));
  },
  hang(s, dice) {
    useOrdinary(s, dice);
    const forGood = dice.chance(0.4);
    const nth = forGood ? s.rows.length - 1 : Math.round(s.rows.length * dice.real(0.4, 0.7));
    s.faults.push(`hang:nth=${nth},start=${dice.int(1, 8)}${forGood ? '' : `,ms=${dice.int(3500, 6000)}`}`);
    plant(s, 'engine-hang', hasMetrics(s));
    if (!hasMetrics(s)) s.also.push('stream-stall');
    if (!forGood) return;
    s.flags['request-timeout'] = 5;
    plant(s, 'client-timeout');
  },
  'connection-cap'(s, dice) {
    const sockets = dice.pick(32, 50, 64, 100);
    s.gateway = { sockets };
    s.server.costs.stepMs = 40;
    useRandom(s, sockets * 4, 16, dice.int(22, 28));
    s.flags['max-concurrency'] = sockets * 2;
    plant(s, 'client-connection-cap', hasMetrics(s));
    s.also.push('burst-ttft');
  },
  'crowded-decode'(s, dice) {
    s.server.costs = { stepMs: 6, sequenceMs: dice.real(1.5, 2.2) };
    useRandom(s, dice.int(50, 60), 32, 40);
    Object.assign(s.flags, { 'ramp-up-strategy': 'linear', 'ramp-up-start-rps': 2, 'ramp-up-end-rps': 60 });
    plant(s, 'slow-decode');
    // More is offered than the engine can compute.
    s.also.push('queue-overload');
  },
  'long-context-decode'(s, dice) {
    s.server.costs = { stepMs: 6, prefillTokenMs: 0.002, contextMsPer1k: dice.real(10, 14) };
    useRows(s, dice.int(9, 12), () => ({ tokens: dice.int(30, 100), maxTokens: 35 }));
    Object.assign(s.flags, { 'max-concurrency': 1, 'ignore-eos': true });
    const positions = takePositions(s, dice, 2);
    for (const index of positions) s.rows[index].tokens = dice.int(3200, 4000);
    plant(s, 'slow-decode', true, { positions });
  },
};
