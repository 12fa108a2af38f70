// Requests that their own length made slow.
import type { Lengths } from '../../../analysis/slow/incident.js';
import type { LongOutputFacts } from '../../../analysis/slow/long-output.js';
import type { LongPromptFacts } from '../../../analysis/slow/long-prompt.js';
import type { SlowFacts } from '../../../analysis/slow/rules.js';
import type { RunawayFacts } from '../../../analysis/slow/runaway-generation.js';
import { hasFullAccount } from '../../../record/holds.js';
import { duration, plural, quote, span, whole } from '../phrases.js';
import type { Voice } from '../voice.js';
import { mayHaveMedia, normalOtherwise, type Said, type Slow, shareOf, slowWords, subjectOf } from './loss.js';

type Read = Exclude<RunawayFacts, { variant: 'writing' }>;

function lengthSentence({ outputTokens, peersTokens, loss }: Lengths & SlowFacts): string {
  const produced = `${subjectOf(loss)} produced ${span(outputTokens)} tokens`;
  if (peersTokens) return `${produced} against ${span(peersTokens)}: that is ${shareOf(loss)}.`;
  const inAll = loss.requests > 1 ? ' in all' : '';
  return loss.causeMs > 0 ? `${produced}, and repeating took ${duration(loss.causeMs)}${inAll}.` : `${produced}.`;
}

function loopSentence(loop: NonNullable<Read['loop']>, isOnly: boolean): string {
  const { inReasoning, startToken, passageTokens, passage, repeats, exact } = loop;
  const who = `${isOnly ? 'it' : `request ${loop.request}`}${inReasoning ? ', still reasoning,' : ''}`;
  const from = `From ${startToken > 0 ? `token ${whole(startToken)}` : 'the start'} ${who}`;
  if (passage?.trim() === '') return `${from} writes nothing but whitespace.`;
  const times = `${plural(Math.floor(repeats), 'time')}${exact ? '' : ', with small changes'}`;
  return `${from} repeats one ${whole(passageTokens)}-token passage ${times}${passage ? `: ${quote(passage, 60)}` : '.'}`;
}

function runawayFix({ actions = [], facts }: Slow<Read>, { run, isApp }: Voice): string {
  const limit = actions.find(({ setting }) => setting === 'max_tokens');
  const penalty = actions.find(({ setting }) => setting === 'presence_penalty');
  const flag = hasFullAccount(run) && run.setup.workload ? ` (--output-len ${limit?.value})` : '';
  const cap = limit ? `set max_tokens${limit.value ? ` to ${limit.value}${flag}` : ''}; ` : '';
  const sampling = penalty
    ? `use the model card's sampling settings; or raise presence_penalty${isApp ? '' : ` (--presence-penalty ${penalty.value})`}.`
    : 'bound the whitespace in any grammar or JSON schema.';
  const canStop = isApp && facts.variant === 'loop' && facts.ended.byProxy < facts.loss.requests;
  return `${cap}${sampling}${canStop ? ' inquest watch --stop-loops ends such answers early.' : ''}`;
}

function sayRunaway(finding: Slow<Read>, voice: Voice): Said {
  const { facts } = finding;
  const { byProxy, byServer, byTimeout, notYet } = facts.ended;
  const who = (count: number): string => (facts.loss.requests === 1 ? 'it' : `${whole(count)} of them`);
  const isLive = voice.isApp && !voice.run.end?.stopped;
  return {
    evidence: [
      normalOtherwise(facts),
      lengthSentence(facts),
      facts.loop && loopSentence(facts.loop, facts.loss.requests === 1),
      facts.variant === 'unread' &&
        'Only the length limit ended the output. The text was not kept, and only the text tells a loop from a long answer.',
      byProxy > 0 && `The proxy stopped ${who(byProxy)} with the finish reason "repetition".`,
      byServer > 0 && `The server stopped ${who(byServer)} with the finish reason "repetition".`,
      byTimeout > 0 &&
        (voice.isApp
          ? `The app hung up on ${who(byTimeout)}: a longer timeout would not help.`
          : `The client's timeout ended ${who(byTimeout)}: a longer one would not help.`),
      notYet > 0 &&
        (isLive ? `The loop goes on in ${who(notYet)}.` : `The run was stopped with ${who(notYet)} still looping.`),
    ],
    fix: runawayFix(finding, voice),
  };
}

export const runawayGeneration = slowWords<RunawayFacts>(
  'runaway generation',
  'The answer or its reasoning repeats itself, or the finish reason is `repetition`. Without the text: far more tokens than its peers, up to the limit. In a log: the same few requests decode for minutes with no new prompt. Never under `ignore_eos`.',
  (finding, voice) => {
    const { facts } = finding;
    if (facts.variant !== 'writing') return sayRunaway({ ...finding, facts }, voice);
    return {
      evidence: [
        `The server shows ${span(facts.running)} running and none waiting, at ${span(facts.tokensPerSecond)} tokens a second: it is neither queued nor hung.`,
        'The answer is not streamed, so only its end will tell a loop from a long answer.',
      ],
      fix: 'set max_tokens, or watch with --stop-loops, which reads such answers as they are written.',
    };
  },
);

export const longOutput = slowWords<LongOutputFacts>(
  'a long answer',
  'Far more tokens than its peers, which its own `max_tokens` does not explain, in text that does not loop.',
  ({ facts }) => ({
    title: facts.isReasoning ? 'long reasoning' : undefined,
    evidence: [
      normalOtherwise(facts),
      lengthSentence(facts),
      facts.wasRead
        ? `The text does not loop${facts.isOpen ? ' so far' : ''}.`
        : `The text was not kept, ${facts.endedByItself ? 'but a loop rarely ends by itself' : 'so a loop is not ruled out'}.`,
    ],
    fix: `${facts.isReasoning ? 'lower reasoning_effort or ' : ''}set max_tokens to bound the wait, and judge the server by TPOT.`,
  }),
);

export const longPrompt = slowWords<LongPromptFacts>(
  'a long prompt',
  "An input far larger than the rest, with a TTFT in line with the run's own time for each input token.",
  ({ facts }, voice) => ({
    evidence: [
      `The ${facts.cameWhole ? 'answer' : voice.firstToken} took ${span(facts.ttftMs, duration)}, for ${span(facts.inputTokens)} input tokens against the usual ${whole(facts.usualTokens)}.`,
      `${facts.isTimed ? "By the server's own timings" : "At this run's time for each input token"}, prefill is ${shareOf(facts.loss)}.`,
    ],
    fix: `shorten the input${mayHaveMedia(voice) ? ' or cut its pixels and frames' : ''}; put shared text first, where the prefix cache can serve it.`,
  }),
);
