// Biases that the client itself brings.
import { type ClientQueueFacts, MIN_WAIT_MS } from '../../../analysis/bias/client-queue-hidden.js';
import { duration, whole } from '../phrases.js';
import type { Words } from '../voice.js';

export const clientQueueHidden: Words<ClientQueueFacts> = {
  title: 'requests waited in the client, and that wait is in no latency',
  signal: `A finite rate with --max-concurrency, and a mean wait for a slot of ${MIN_WAIT_MS} ms and a fifth of TTFT or more.`,
  say: ({ facts: { waitMs, isTimed, ttftMs, maxConcurrency, offeredRate, achievedRate } }, { aFirstToken }) => ({
    summary: `Requests waited ${isTimed ? '' : 'about '}${duration(waitMs)} on average for a slot in the client, untimed`,
    evidence: [
      `Counted from when it was due, ${aFirstToken} took ${duration(ttftMs + waitMs)}, not ${duration(ttftMs)}.`,
      offeredRate !== undefined &&
        `The plan offered ${offeredRate} req/s; --max-concurrency ${maxConcurrency} let ${achievedRate} through.`,
    ],
    fix: `drop --max-concurrency to test this rate, or pass a --request-rate under ${achievedRate}.`,
  }),
  reason: ({ facts }, { verdict }, it) =>
    verdict === 'trusted'
      ? `for a concurrency of ${whole(facts.maxConcurrency)}`
      : `${it('omit')} a wait of ${duration(facts.waitMs)} in the client`,
};
