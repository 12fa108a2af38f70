// Biases that the client itself brings.
import { MIN_WAIT_MS as BURST_WAIT_MS, type BurstFacts, HANDFUL } from '../../../analysis/bias/burst-ttft.js';
import { type ClientBottleneckFacts, LONG_PAUSE_MS, MIN_DELAY_MS } from '../../../analysis/bias/client-bottleneck.js';
import { type ClientQueueFacts, MIN_WAIT_MS } from '../../../analysis/bias/client-queue-hidden.js';
import { LATE_MS, type ShardFacts } from '../../../analysis/bias/shards-out-of-step.js';
import { spell } from '../../../dialects/actions.js';
import { duration, percent, plural, whole } from '../phrases.js';
import { capitalised, type Voice, type Words } from '../voice.js';

export const clientQueueHidden: Words<ClientQueueFacts> = {
  title: 'requests waited in the client, and that wait is in no latency',
  signal: `A finite rate with --max-concurrency, and a mean wait for a slot of ${MIN_WAIT_MS} ms and a fifth of TTFT or more.`,
  say: (
    { facts: { waitMs, isTimed, ttftMs, maxConcurrency, offeredRate, achievedRate }, actions = [] },
    { aFirstToken },
  ) => ({
    summary: `Requests waited ${isTimed ? '' : 'about '}${duration(waitMs)} on average for a slot in the client, untimed`,
    evidence: [
      `Counted from when it was due, ${aFirstToken} took ${duration(ttftMs + waitMs)}, not ${duration(ttftMs)}.`,
      offeredRate !== undefined &&
        `The plan offered ${offeredRate} req/s; --max-concurrency ${maxConcurrency} let ${achievedRate} through.`,
    ],
    fix: `drop --max-concurrency to test this rate, or pass ${spell(...actions)}.`,
  }),
  reason: ({ facts }, { verdict }, it) =>
    verdict === 'trusted'
      ? `for a concurrency of ${whole(facts.maxConcurrency)}`
      : `${it('omit')} a wait of ${duration(facts.waitMs)} in the client`,
};

function loadSentenceOf({ busy, p99LagMs, workersBusy }: NonNullable<ClientBottleneckFacts['load']>): string {
  const reading = `read sockets up to ${duration(p99LagMs)} late`;
  if (workersBusy.length === 0) return `Its thread was ${percent(busy)} busy, and ${reading}.`;
  return `Its main thread was ${percent(busy)} busy. Its ${plural(workersBusy.length, 'worker')} ${reading}, and the busiest was ${percent(Math.max(...workersBusy))} busy.`;
}

const SHARD = 'split the run over machines with --shard I/N, or lower the load.';

export const clientBottleneck: Words<ClientBottleneckFacts> = {
  title: 'the client could not keep up, so the figures partly measure it',
  signal: `Its thread was 90% busy, it stood still for ${LONG_PAUSE_MS} ms at a time or for 30% of the run, or it sent ${MIN_DELAY_MS} ms late on average. A TTFT far above the server's own makes it possible.`,
  say: ({ confidence, actions = [], facts: { load, paused, lateMs, ttft, limit, cores = 1 } }, voice) => ({
    summary:
      confidence === 'possible'
        ? `The client may have added to ${voice.ttft}`
        : 'The client could not keep up, so the figures partly measure it',
    evidence: [
      load && loadSentenceOf(load),
      paused &&
        `It stood still ${paused.times === 1 ? 'once' : plural(paused.times, 'time')}, for ${duration(paused.totalMs)} of the run's ${duration(paused.runMs)}.`,
      lateMs !== undefined && `It sent requests ${duration(lateMs)} late on average, with a slot free.`,
      ttft &&
        `It timed ${voice.firstToken}s at ${duration(ttft.clientMs)} on average, and the server at ${duration(ttft.serverMs)}.`,
    ],
    fix: {
      unknown: 'give the client a core of its own, lower the load, or split it over several client processes.',
      machine: 'run the client on an idle machine, or give it a core of its own (taskset).',
      'main-thread': `more workers cannot relieve the main thread: ${SHARD}`,
      cores: `the client has only ${plural(cores, 'core')}: ${SHARD}`,
      workers: `pass ${spell(...actions)}, on cores that the server does not use. When cores run out, ${SHARD}`,
    }[limit ?? 'unknown'],
  }),
  reason(_, { figures: [figure] }, it) {
    if (figure === 'ttft') return `${it('include')} the client's own delay`;
    return figure === 'tpot' ? 'the client read tokens late and in bunches' : 'the client held the load back';
  },
};

function pileSentenceOf(facts: BurstFacts, { ttft, firstToken, aFirstToken }: Voice): string {
  if (facts.variant === 'rising')
    return `${ttft} rises with position: ${duration(facts.firstThirdMs)} for the first third, ${duration(facts.lastThirdMs)} for the last.`;
  if (facts.variant === 'spread')
    return `The quickest ${firstToken} took ${duration(facts.quickestMs)}, and the typical one ${duration(facts.typicalMs)}.`;
  return `${capitalised(aFirstToken)} took ${duration(facts.waitMs)} on average, as long as ${plural(facts.decodeSteps, 'decode step')}.`;
}

export const burstTtft: Words<BurstFacts> = {
  title: 'TTFT measures the queue that the test itself made',
  signal: `Most requests sent at once, and a median TTFT at least twice the quickest and ${BURST_WAIT_MS} ms above it (1 s for up to ${HANDFUL} requests).`,
  say: ({ facts, actions = [] }, voice) => ({
    summary: `${plural(facts.atOnce, 'request')} went out at once, so ${voice.ttft} mostly measures their queue`,
    evidence: [
      pileSentenceOf(facts, voice),
      !facts.isRateKnown && 'The rate is not given, but a request lasted about half of the run or more.',
    ],
    fix: `use this run for throughput only; for latency, pass ${actions[0]?.value ? '' : 'a finite '}${spell(...actions)}.`,
  }),
  reason: (_, __, it) => `${it('include')} the queue of the opening burst`,
};

export const MAX_SHARDS_NAMED = 8;

export function shardsNamed(indexes: readonly number[]): string {
  const more = indexes.length > MAX_SHARDS_NAMED ? ` and ${indexes.length - MAX_SHARDS_NAMED} more` : '';
  return `shard${indexes.length === 1 ? '' : 's'} ${indexes.slice(0, MAX_SHARDS_NAMED).join(', ')}${more}`;
}

export const shardsOutOfStep: Words<ShardFacts> = {
  title: 'the shards did not all run together, so the load may not be the planned one',
  signal: `A shard's record is missing or stops early, or a shard began after the first by ${LATE_MS} ms and 5% of the run.`,
  say({ facts: { missing, stopped, late, latestMs } }, { run }) {
    const lost = run.setup.durationMs === undefined ? 'Those requests' : 'Requests known to have come due there';
    const fixes = [
      missing.length > 0 && 'give diagnose the record of every shard',
      stopped.length > 0 && `read the output of ${shardsNamed(stopped)}`,
      late.length > 0 && 'give all shards one --start-at, far enough ahead for the slowest, and keep their clocks set',
    ];
    return {
      summary: missing.length > 0 ? 'Part of the run is missing' : 'The shards did not all run together',
      evidence: [
        missing.length > 0 && `The record of ${shardsNamed(missing)} is missing. ${lost} count as unfinished.`,
        stopped.length > 0 && `The plan was not carried to its end by ${shardsNamed(stopped)}.`,
        late.length > 0 && `The start of ${shardsNamed(late)} was late, by up to ${duration(latestMs)}.`,
      ],
      fix: `${fixes.filter(Boolean).join('; ')}.`,
    };
  },
  reason: (_, { reads }) =>
    reads ? 'not every shard counts for the whole run' : 'the load may have been below the plan',
};
