// Prompts and answers that were not as long as the test meant them to be.
import type { InputLengthFacts } from '../../../analysis/bias/input-length-mismatch.js';
import { COUNTED_SHARE, type OutputLengthFacts } from '../../../analysis/bias/output-shorter-than-requested.js';
import type { Action } from '../../../analysis/finding.js';
import { spell } from '../../../dialects/actions.js';
import { overflowAdviceOf } from '../overflow.js';
import { percent, placeOf, plural, span, whole } from '../phrases.js';
import type { Voice, Words } from '../voice.js';

function roomFixOf(actions: Action[], tokens: number, voice: Voice): string {
  const setting = spell(...actions);
  const room = actions[0]?.value === undefined ? `${whole(tokens)} tokens a slot (${setting})` : setting;
  return `serve with ${room}, or ${overflowAdviceOf(voice)}.`;
}

export const inputLengthMismatch: Words<InputLengthFacts> = {
  title: 'prompts did not have the planned length',
  signal:
    'The server counts a longer prompt at its limit or over 10% short, --on-overflow truncated prompts, or the mean is over 10% from the nominal length.',
  say({ facts, requests, actions = [] }, voice) {
    if (facts.variant === 'off-nominal') {
      const { meanTokens, askedTokens, drawn } = facts;
      return {
        summary: `Prompts averaged ${whole(meanTokens)} tokens, not the ${whole(askedTokens)} asked for`,
        evidence: [
          drawn
            ? `In SGLang and older vLLM, a range ratio of ${drawn.rangeRatio} means any length from ${whole(drawn.rangeRatio * drawn.inputLen)} to ${whole(drawn.inputLen)}, so the mean is about ${whole((drawn.inputLen * (1 + drawn.rangeRatio)) / 2)}.`
            : 'That is more than a chat template or chance explains.',
        ],
        fix: `pass ${spell(...actions)} ${drawn ? 'to that client' : "with the server's own model"}, or quote the counted lengths.`,
      };
    }
    if (facts.variant === 'truncated') {
      return {
        summary: `${plural(facts.prompts, 'prompt')} did not fit, and --on-overflow truncated ${facts.prompts === 1 ? 'it' : 'them'}`,
        evidence: [`Uncut, the length was ${span(facts.uncutTokens)} tokens.`],
        fix: `raise the server's ${spell(...actions)}, or quote the lengths that were sent.`,
      };
    }
    const prompts = plural(requests.length, 'prompt');
    const verb = facts.variant === 'cut-to-limit' && facts.isEstimate ? 'estimated' : 'counted';
    const counts = `It counted ${span(facts.countedTokens)} where the client ${verb} ${span(facts.sentTokens)}: ${placeOf(requests, voice.run)}.`;
    if (facts.variant === 'cut-to-limit') {
      return {
        summary: `The server cut ${prompts} to fit its limit of ${whole(facts.maxModelLen)} tokens, without saying so`,
        evidence: [counts],
        fix: roomFixOf(actions, facts.neededTokens, voice),
      };
    }
    return {
      summary: `The server counted fewer tokens than were sent in ${prompts}`,
      evidence: [
        counts,
        facts.stopAtOneLength
          ? 'They all stop at one length, so it cut them without saying so.'
          : 'Either it cuts prompts without saying so, or its tokenizer is another.',
      ],
      fix: `raise the server's ${spell(...actions)}, and check that --tokenizer names its model.`,
    };
  },
  reason({ facts, requests }, { reads }, it) {
    const isLong = facts.variant === 'off-nominal' && facts.meanTokens > facts.askedTokens;
    if (!reads) return `${it('describe')} ${isLong ? 'longer' : 'shorter'} prompts than were planned`;
    if (facts.variant === 'off-nominal')
      return `prompts had ${whole(facts.meanTokens)} tokens and not ${whole(facts.askedTokens)}`;
    if (facts.variant === 'truncated') return `${plural(facts.prompts, 'prompt')} lost tokens to fit`;
    return `the server read less of ${plural(requests.length, 'prompt')} than was sent`;
  },
};

const FROM_TOTALS = {
  'one-token': [
    'As many tokens as requests means that each answer stopped at its first.',
    'check the output length that is sent, and pass --ignore-eos.',
  ],
  'drawn-below': [
    "That client's range ratio draws output lengths below the nominal one too.",
    'pass --random-range-ratio 1 to that client, or quote the counted lengths.',
  ],
  'only-a-cap': ['Without --ignore-eos that length is only a cap.', 'pass --ignore-eos to force it.'],
} as const;

export const outputShorterThanRequested: Words<OutputLengthFacts> = {
  title: 'answers were shorter than the test asked for',
  signal: `Under ${percent(COUNTED_SHARE)} of a forced output length (random prompts, or --ignore-eos), or finish reason "length" before the limit that was sent.`,
  say({ facts, requests, actions = [] }, voice) {
    if (facts.variant === 'cut') {
      const { outputTokens, maxTokens, neededTokens } = facts;
      return {
        summary: `${plural(requests.length, 'answer')} ended early, at ${neededTokens ? "the server's context limit" : "a limit of the server's own"}`,
        evidence: [
          `The server gave ${span(outputTokens)} of ${span(maxTokens)} tokens: ${placeOf(requests, voice.run)}.`,
        ],
        fix: neededTokens
          ? roomFixOf(actions, neededTokens, voice)
          : "raise the server's context size or its cap on output tokens, or lower --output-len.",
      };
    }
    const { meanTokens, askedTokens } = facts;
    if (facts.variant === 'ended-early') {
      const then = facts.ignoreEos
        ? ' if the server takes it, or quote the real lengths'
        : ', and check the generated tokens in the summary';
      return {
        summary: `Answers had ${percent(facts.share)} of the tokens that were asked for`,
        evidence: [
          `They average ${whole(meanTokens)} tokens against ${whole(facts.askedTokens)}.`,
          facts.ignoreEos && 'The requests set ignore_eos, so the server or a gateway did not honour it.',
        ],
        fix:
          actions.length > 0
            ? `pass ${spell(...actions)}${then}.`
            : 'quote the real lengths, or use prompts that ask for long answers: this server has no way to force a length.',
      };
    }
    const [sentence, fix] = FROM_TOTALS[facts.variant];
    const asked = askedTokens ? `, not the ${whole(askedTokens)} asked for` : '';
    return {
      summary: `Answers averaged ${plural(Math.round(meanTokens), 'token')}${asked}`,
      evidence: [sentence],
      fix,
    };
  },
  reason({ facts, requests }, { reads }, it) {
    if (!reads) return `${it('describe')} shorter answers than were asked for`;
    if (facts.variant === 'cut') return `the server cut ${plural(requests.length, 'answer')} short`;
    if (facts.variant === 'ended-early') return `answers had ${percent(facts.share)} of the planned length`;
    return `answers had ${plural(Math.round(facts.meanTokens), 'token')}`;
  },
};
