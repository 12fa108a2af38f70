// Prompts that outgrew the context.
import type { ContextFacts, TooLongFacts } from '../../../analysis/failure/context-length-exceeded.js';
import type { RoomFacts, Sign } from '../../../analysis/failure/context-room.js';
import { spell } from '../../../dialects/actions.js';
import { overflowAdviceOf } from '../overflow.js';
import { percent, placeOf, span, whole } from '../phrases.js';
import type { Voice } from '../voice.js';
import { benchLineOf } from './bench-line.js';
import { exclusionWords } from './counted.js';
import { actionFor, type Failed, failureWords, fewerAtOnce, quotesOf, type Said, serverActions } from './frame.js';

function raised(finding: Failed): string {
  const actions = serverActions(finding);
  return `${actions[0]?.value === undefined ? "raise the server's" : 'serve with'} ${spell(...actions)}`;
}

function roomOf({ promptOnly, outputTokens }: TooLongFacts, limit: number): string {
  if (promptOnly) return `The server allows a prompt of ${whole(limit)} tokens.`;
  const allowed = `The server allows ${whole(limit)} tokens.`;
  if (outputTokens[1] === 0) return allowed;
  if (outputTokens[1] >= limit) return `${allowed} The output alone asks for ${span(outputTokens)}.`;
  return `${allowed} With ${span(outputTokens)} for output, a prompt may have ${span(outputTokens.map((tokens) => limit - tokens))}.`;
}

function fixOf(finding: Failed<TooLongFacts>, voice: Voice): string {
  const { slots, mayNeedMore, outputTokens, maxModelLen = 0 } = finding.facts;
  const [context, own] = finding.actions ?? [];
  const turns = actionFor(finding, '--multi-turn-max-turns');
  const shorter = outputTokens[1] < maxModelLen ? 'shorten the prompts' : 'ask for fewer tokens';
  const orElse = turns ? `pass ${spell(turns)}` : own ? overflowAdviceOf(voice) : shorter;
  if (context?.value === undefined) return `${raised(finding)}, or ${orElse}.`;
  const each = slots > 1 ? ` (${whole(Number(context.value) / slots)} for each of ${slots} slots)` : '';
  return `${raised(finding)}${each}${mayNeedMore ? ' or more' : ''}, or ${orElse}.`;
}

function sayTooLong(finding: Failed<TooLongFacts>, voice: Voice): Said {
  const { requests, facts } = finding;
  const { maxModelLen, promptTokens, turns, laterTurns, rechecks } = facts;
  const failed = facts.failed ?? 0;
  const isHistory = turns !== undefined && laterTurns === failed;
  const precision = { exact: '', about: 'about ', 'at-least': 'at least ' }[facts.precision];
  const place = requests.length > 0 ? `: ${placeOf(requests, voice.run)}` : '';
  const somePassed = rechecks !== undefined && rechecks.failedAgain.length < rechecks.resent;
  return {
    title: isHistory ? "the conversation's history outgrew the context" : undefined,
    isPlaced: promptTokens !== undefined,
    evidence: [
      maxModelLen !== undefined && roomOf(facts, maxModelLen),
      promptTokens && `${failed <= 1 ? 'This one has' : 'These have'} ${precision}${span(promptTokens)}${place}.`,
      turns &&
        `Each turn resends all before it, and ${isHistory ? 'that' : `for ${whole(laterTurns)} of these that`} no longer fit at turn ${span(turns)}.`,
      !facts.isStated &&
        'The server gave no reason, but length alone separates these from the requests that succeeded.',
      facts.longerPassed && 'Prompts over that limit also succeeded, so not every replica behind this address has it.',
      !somePassed &&
        !facts.longerPassed &&
        `Concurrency is not the cause: ${failed <= 1 ? 'it fails' : 'they fail'} at any load.`,
      ...quotesOf(finding.facts),
    ],
    fix: fixOf(finding, voice),
  };
}

function signWords({ from, promptTokens, outputTokens, againstTokens }: Sign): string {
  const [prompt, output, against] = [promptTokens, outputTokens, againstTokens].map(whole);
  const [total, room] = [promptTokens + outputTokens, againstTokens - outputTokens];
  if (from === 'refused') return `The refused prompts average ${against} tokens, and the survivors ${prompt}.`;
  if (from === 'usual')
    return `Survivors average ${prompt} + ${output} tokens, just within ${against}, a usual context limit.`;
  if (from === 'mean')
    return `Room: ${against} - ${output} for output leaves ${whole(room)} tokens for a prompt, and the survivors average ${prompt}, ${percent(promptTokens / room)} of it.`;
  const sum = `Room: prompts of up to ${prompt} tokens + ${output} of output = ${whole(total)}`;
  return total > againstTokens
    ? `${sum}, over the server's limit of ${against}.`
    : `${sum}, only ${whole(againstTokens - total)} under the limit of ${against}. Random prompts grow when the server tokenizes them again.`;
}

function sayRoom(finding: Failed, { sign, exclusions, isUnworded }: RoomFacts, { run }: Voice): Said {
  const command = sign?.isStrong && finding.facts.scope !== 'uncounted' ? benchLineOf(run) : undefined;
  return {
    isPlaced: true,
    evidence: [
      sign ? signWords(sign) : 'A prompt that is too long is the commonest reason for a refusal at once.',
      ...quotesOf(finding.facts),
      ...exclusionWords(exclusions),
      isUnworded && 'No error text confirms it, and a stale connection also fails at once.',
    ],
    fix: `${raised(finding)}, or shorten the prompts.${command ? ' To confirm it:' : ''}`,
    command,
  };
}

export const contextLengthExceeded = failureWords<ContextFacts>(
  'prompt too long',
  "An error, also inside a 200, in any server's wording for a full context; or bare 400s on the longest prompts alone. In a summary or a command, lengths that leave little room under the limit.",
  (finding, voice) => {
    const { facts } = finding;
    if (facts.variant === 'too-long') return sayTooLong({ ...finding, facts }, voice);
    if (facts.variant === 'room') return sayRoom(finding, facts, voice);
    if (facts.variant === 'over-batch') {
      const evidence = ['The server must fit each input into one physical batch, at any load.', ...quotesOf(facts)];
      const more = finding.actions?.[0]?.value === undefined ? '' : ' or more';
      return { evidence, fix: `${raised(finding)}${more}, or shorten the inputs.` };
    }
    return {
      title: 'the shared context filled up',
      evidence: [
        "The server's slots share one context, and the requests that ran together outgrew it. Each may fit alone.",
        ...quotesOf(facts),
      ],
      fix: `${raised(finding)}, or ${fewerAtOnce(finding)}.`,
    };
  },
);
