import { hasFullAccount } from '../../record/holds.js';
import { outcomeOf, outputTokensOf } from '../../record/outcome.js';
import type { Evidence } from '../evidence.js';
import { duration, plural, quote, whole } from '../phrases.js';
import { hasTimedRequests } from './load/delays.js';
import { runawayOnServer } from './logged/long-decode.js';
import type { SlowExplanation, SlowRule } from './rule.js';
import type { Runaway, SlowRequest } from './slow-request.js';
import { normalOtherwise, recheckedOf, shareOf, spanOf, subjectOf } from './wording.js';

function loopSentence(
  { inReasoning, startToken, passageTokens, passage, repeats, exact }: Runaway,
  who: string,
): string {
  const from = `From ${startToken > 0 ? `token ${whole(startToken)}` : 'the start'} ${who}${inReasoning ? ', still reasoning,' : ''}`;
  if (passage?.trim() === '') return `${from} writes nothing but whitespace.`;
  const times = `${plural(Math.floor(repeats), 'time')}${exact ? '' : ', with small changes'}`;
  return `${from} repeats one ${whole(passageTokens)}-token passage ${times}${passage ? `: ${quote(passage, 60)}` : '.'}`;
}

function lengthSentence(slow: SlowRequest[]): string {
  const produced = `${subjectOf(slow)} produced ${spanOf(slow, ({ request }) => outputTokensOf(request))} tokens`;
  if (slow.every(({ peers }) => peers.count > 0)) {
    return `${produced} against ${spanOf(slow, ({ peers }) => peers.outputTokens)}: that is ${shareOf(slow, 'extra_tokens')}.`;
  }
  const lostMs = slow.reduce((totalMs, { excessMs }) => totalMs + excessMs.extra_tokens, 0);
  const inAll = slow.length > 1 ? ' in all' : '';
  return lostMs > 0 ? `${produced}, and repeating took ${duration(lostMs)}${inAll}.` : `${produced}.`;
}

function fixOf(slow: SlowRequest[], { run }: Evidence): string {
  const isLimited = slow.every(({ request }) => request.maxTokens !== undefined);
  const usual = slow.reduce((most, { peers }) => Math.max(most, peers.count > 0 ? (peers.uncutTokens ?? 0) : 0), 0);
  // What comes before a loop is the answer, which the limit must leave whole.
  const loopStart = slow.reduce((most, { runaway }) => Math.max(most, runaway?.startToken ?? 0), 0);
  const limit = 100 * Math.ceil(Math.max(2 * usual, loopStart) / 100);
  const helps = usual > 0 && slow.every(({ request }) => limit < outputTokensOf(request));
  const flag = hasFullAccount(run) && run.setup.workload ? ` (--output-len ${limit})` : '';
  const cap = helps ? `set max_tokens to ${limit}${flag}; ` : isLimited ? '' : 'set max_tokens; ';
  if (slow.every(({ runaway }) => runaway?.passage?.trim() === ''))
    return `${cap}bound the whitespace in any grammar or JSON schema.`;
  return `${cap}use the model card's sampling settings; or raise presence_penalty (--presence-penalty 1.5).`;
}

function seen(slow: SlowRequest[], evidence: Evidence): SlowExplanation {
  const normal = normalOtherwise(slow);
  const lines = [...normal.evidence, lengthSentence(slow)];
  const worst = slow.reduce((a, b) => (b.runaway && (!a.runaway || b.extraMs > a.extraMs) ? b : a));
  if (worst.runaway)
    lines.push(loopSentence(worst.runaway, slow.length === 1 ? 'it' : `request ${worst.request.index}`));
  const count = (test: (one: SlowRequest) => boolean, sentence: (who: string) => string): void => {
    const found = slow.filter(test).length;
    if (found > 0) lines.push(sentence(slow.length === 1 ? 'it' : `${whole(found)} of them`));
  };
  count(
    ({ request }) => request.loop?.stopped === true,
    (who) => `The proxy stopped ${who} with the finish reason "repetition".`,
  );
  count(
    ({ request }) => request.finishReason === 'repetition' && !request.loop?.stopped,
    (who) => `The server stopped ${who} with the finish reason "repetition".`,
  );
  count(
    ({ request }) => request.transportError?.kind === 'timeout',
    (who) =>
      evidence.run.setup.watched
        ? `The app hung up on ${who}: a longer timeout would not help.`
        : `The client's timeout ended ${who}: a longer one would not help.`,
  );
  count(
    ({ request }) => outcomeOf(request) === 'unfinished',
    (who) =>
      evidence.run.setup.watched && !evidence.run.end?.stopped
        ? `The loop goes on in ${who}.`
        : `The run was stopped with ${who} still looping.`,
  );
  lines.push(...recheckedOf(slow, evidence).evidence);
  return {
    slow,
    confidence: 'confirmed',
    evidence: lines,
    ruledOut: [...normal.ruledOut, 'long-output'],
    fix: fixOf(slow, evidence),
  };
}

export const runawayGeneration: SlowRule = {
  cause: 'runaway-generation',
  title: 'runaway generation',
  signal:
    'The answer or its reasoning repeats itself, or the finish reason is `repetition`. Without the text: far more tokens than its peers, up to the limit. In a log: the same few requests decode for minutes with no new prompt. Never under `ignore_eos`.',
  explain(open, evidence) {
    if (evidence.run.setup.ignoreEos) return undefined;
    const looping = open.filter(({ runaway, request }) => runaway || request.finishReason === 'repetition');
    if (looping.length > 0) return seen(looping, evidence);
    const slow = open.filter(
      ({ mainPart, request }) =>
        mainPart === 'extra_tokens' && request.finishReason === 'length' && !request.text && !request.reasoning,
    );
    // The proxy read the text, and saw no loop.
    if (slow.length === 0 || evidence.run.setup.watched) return undefined;
    const normal = normalOtherwise(slow);
    return {
      slow,
      confidence: slow.every(({ peers }) => peers.identical) ? 'likely' : 'possible',
      evidence: [
        ...normal.evidence,
        lengthSentence(slow),
        'Only the length limit ended the output. The text was not kept, and only the text tells a loop from a long answer.',
        ...recheckedOf(slow, evidence).evidence,
      ],
      ruledOut: normal.ruledOut,
      fix: fixOf(slow, evidence),
    };
  },
  find(evidence, earlier) {
    // The proxy sees each answer, so the server's gauges need not guess.
    if (evidence.run.setup.watched && evidence.measured.length > 0) return undefined;
    const isJudged = hasTimedRequests(evidence) || earlier.some(({ cause }) => cause === 'runaway-generation');
    const found = isJudged || evidence.run.setup.ignoreEos ? undefined : runawayOnServer(evidence);
    return found && { ...found, requests: [] };
  },
};
