// Losses that are known only as a count, and failures that no cause fits.
import type { Exclusions } from '../../../analysis/failure/arithmetic.js';
import type { ContradictionFacts } from '../../../analysis/failure/contradiction.js';
import type { UndeterminedFacts } from '../../../analysis/failure/undetermined.js';
import { duration, plural, whole } from '../phrases.js';
import type { Voice, Words } from '../voice.js';
import { benchLineOf } from './bench-line.js';
import { type Failed, failureWords, landmarkOf, logStep, quotesOf, type Said } from './frame.js';

type Facts = UndeterminedFacts | ContradictionFacts;

export function exclusionWords({ slotTime, shortRunMs, fewInFlight }: Exclusions): Said['evidence'] {
  if (slotTime === undefined) {
    return [
      shortRunMs !== undefined && `The run lasted ${duration(shortRunMs)}, too short for that client's timeout.`,
      fewInFlight !== undefined &&
        `At most ${whole(fewInFlight)} were in flight, too few to run out of file descriptors.`,
    ];
  }
  const { slots, runMs, succeeded, lost, eachMs, answer, mostMs, wereInstant } = slotTime;
  const seconds = (ms: number): string => `${(ms / 1000).toFixed(2)} s`;
  return [
    answer &&
      `Output length: ${whole(answer.tokens * succeeded)} / ${whole(succeeded)} = ${whole(answer.tokens)} tokens each, so a survivor took about ${answer.ttftMs.toFixed(2)} + ${whole(answer.tokens - 1)} x ${answer.tpotMs.toFixed(2)} = ${whole(eachMs)} ms.`,
    `Slot time: ${whole(slots)} x ${seconds(runMs)} = ${seconds(slots * runMs)}, of which the survivors used ${seconds(succeeded * eachMs)}. The ${plural(lost, 'failure')} took under ${duration(mostMs)} on average: ${wereInstant ? 'they were refused at once' : 'too short for a timeout'}.`,
  ];
}

function sayContradiction({ plan, pace }: ContradictionFacts): Said {
  return {
    title: 'the counts contradict each other, so requests may be missing',
    standsAlone: true,
    evidence: [
      plan &&
        `Successes and failures add up to ${whole(plan.ended)}, but num_prompts is ${whole(plan.asked)}, and the ${plan.dataset} dataset gives exactly that many.`,
      pace &&
        `${pace.requestsPerSecond.toFixed(2)} req/s x ${pace.seconds.toFixed(2)} s makes ${plural(Math.round(pace.requestsPerSecond * pace.seconds), 'successful request')}, not ${whole(pace.succeeded)}.`,
    ],
    fix: "give inquest diagnose one run's unedited output, or its result file from --save-result --save-detailed.",
  };
}

function say(finding: Failed<Facts>, voice: Voice, isBench: boolean): Said {
  const { facts } = finding;
  const { run } = voice;
  if (facts.variant === 'contradiction') return sayContradiction(facts);
  if (facts.variant === 'unexplained') {
    const ask = `the logs of the server and of any gateway would settle it: look for ${landmarkOf(finding, voice)}`;
    return { evidence: quotesOf(facts), fix: logStep(finding, voice, ask) };
  }
  if (facts.variant === 'near-round') {
    return {
      title: 'some requests may have failed',
      standsAlone: true,
      evidence: [
        `${whole(facts.succeeded)} succeeded, just short of ${whole(facts.round)}. The evidence does not say how many were sent.`,
      ],
      fix: 'give inquest diagnose the bench command or the result file too: either has the number sent.',
    };
  }
  if (facts.variant === 'settings') {
    return {
      title: 'settings alone cannot show why a request failed or was slow',
      standsAlone: true,
      evidence: [
        'The evidence has no result, no error and no stats line.',
        facts.roomyContext !== undefined &&
          `If a few requests take minutes, check first for runaway generation: with no max_tokens, an answer may fill the context of ${whole(facts.roomyContext)} tokens. Its finish reason is then "length".`,
      ],
      fix: "give inquest diagnose the server's log too, or measure it:",
      command: `${benchLineOf(run)}${isBench ? '' : ' --request BODY.json'}`,
    };
  }
  const [error] = facts.errors;
  const rerun = `rerun with ${run.reported?.tool === 'sglang' ? '--output-details' : '--save-result --save-detailed'}`;
  const withLog = error
    ? logStep(finding, voice, 'read the body of one such response')
    : `the log gives no reason, so ${rerun}.`;
  const step = facts.log ? withLog : `add the server's log, ${error ? 'which has the reason' : `or ${rerun}`}.`;
  return {
    evidence: [
      ...quotesOf(facts),
      !error && 'The evidence counts them, and keeps no error text.',
      ...exclusionWords(facts.exclusions),
    ],
    fix: `${step} Or run this, which keeps each error and its cause:`,
    command: benchLineOf(run),
  };
}

export const undetermined: Words<Failed<Facts>['facts']> = {
  ...failureWords(
    'cause undetermined',
    'No cause fits, or several fit equally. The fix names the evidence that would settle it.',
    say,
  ),
  reason: () => 'the counts contradict each other',
};
