// Runs whose figures mislead.
import { aim, hasMetrics, plant, useLoad, useOrdinary, useRandom } from './draft.mjs';

export const BIAS = {
  survivors(s, dice) {
    useOrdinary(s, dice);
    s.faults.push(`http-429:${aim(s, dice, Math.ceil(s.rows.length * dice.real(0.25, 0.5)), false)}`);
    plant(s, 'admission-rejected');
    plant(s, 'survivor-bias');
  },
  'warm-cache'(s, dice) {
    useRandom(s, dice.int(12, 24), dice.int(400, 1200), 16);
    s.flags['max-concurrency'] = dice.int(2, 4);
    s.runs = 2;
    plant(s, 'prefix-cache-inflation', hasMetrics(s) || s.server.enablePromptTokensDetails);
  },
  'short-output'(s, dice) {
    useRandom(s, dice.int(16, 40), dice.int(32, 200), dice.int(100, 400));
    useLoad(s, dice, dice.int(4, 8), s.server.answerTokens);
    s.gateway = { body: { ignore_eos: false } };
    plant(s, 'output-shorter-than-requested');
  },
  'short-input'(s, dice) {
    const inputLen = dice.int(300, 800);
    useRandom(s, dice.int(16, 30), inputLen, 24);
    useLoad(s, dice, dice.int(3, 6), 24);
    s.gateway = { body: { truncate_prompt_tokens: Math.round(inputLen * dice.real(0.3, 0.7)) } };
    plant(s, 'input-length-mismatch');
  },
  burst(s, dice) {
    s.server.costs.prefillTokenMs = dice.real(0.1, 0.16);
    useRandom(s, dice.int(40, 60), dice.int(400, 600), 16);
    plant(s, 'burst-ttft');
    s.also.push('queue-overload', 'prefill-interference');
  },
  'hidden-queue'(s, dice) {
    const slots = dice.int(2, 6);
    const capacity = (slots * 1000) / (25 * s.server.costs.stepMs);
    useRandom(s, Math.round(capacity * dice.real(3, 4)), dice.int(32, 200), 25);
    Object.assign(s.flags, { 'max-concurrency': slots, 'request-rate': (capacity * dice.real(2, 5)).toFixed(2) });
    plant(s, 'client-queue-hidden');
  },
  'busy-client'(s, dice) {
    useRandom(s, dice.int(24, 40), dice.int(32, 200), 30);
    s.flags['max-concurrency'] = dice.int(6, 10);
    s.clientBlockMs = dice.int(120, 300);
    plant(s, 'client-bottleneck');
  },
  chunks(s, dice) {
    useOrdinary(s, dice);
    s.faults.push(`chunks:tokens=${dice.int(2, 6)}`);
    plant(s, 'multi-token-chunks');
  },
  buffered(s, dice) {
    const outputLen = dice.int(12, 90);
    useRandom(s, dice.int(12, 24), dice.int(32, 200), outputLen);
    useLoad(s, dice, dice.int(3, 6), outputLen);
    s.gateway = { bufferBytes: dice.pick(4096, 8192, 32_768) };
    plant(s, 'proxy-buffering');
  },
  shared(s, dice) {
    useOrdinary(s, dice);
    s.gateway = { copies: dice.int(2, 3) };
    plant(s, 'other-traffic', hasMetrics(s));
  },
  few(s, dice) {
    useRandom(s, dice.int(4, 15), dice.int(32, 400), 20);
    s.flags['max-concurrency'] = dice.int(1, 2);
    plant(s, 'too-few-samples');
  },
};
