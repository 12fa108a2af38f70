// A conversation is one unit of the schedule: it has one due time, and holds one slot until its last turn ends.
import { buildBody } from '../client/body.js';
import type { Sender } from '../client/sender.js';
import { hashText } from '../random/random.js';
import { inputTokensOf, outcomeOf, outputTokensOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import { placeAt } from '../record/share.js';
import type { FollowUp, Prompt } from '../workload/options.js';
import type { Clock } from './clock.js';
import { dispatch } from './dispatch.js';
import type { BenchOptions } from './options.js';
import type { Batch } from './send-prompts.js';
import { promptAt } from './timed.js';

/** The server's answers so far, by conversation, for rechecks. A long run keeps its first, and some that failed. */
export type Answers = Map<number, string[]>;

/** For each of the two kinds. */
const MAX_KEPT_CHARS = 16_000_000;
/** What a conversation or an answer costs to keep, beside its text. */
const OVERHEAD_CHARS = 100;

export function turnsOf({ text, promptTokens, maxTokens, conversation }: Prompt): FollowUp[] {
  return [{ text, tokens: promptTokens, maxTokens }, ...(conversation?.followUps ?? [])];
}

/** The messages of the turn that follows these answers. */
export function messagesOf(prompt: Prompt, answers: readonly string[]): { role: string; content: string }[] {
  const system = prompt.conversation?.system;
  const messages = system === undefined ? [] : [{ role: 'system', content: system }];
  for (const [at, { text }] of turnsOf(prompt).entries()) {
    messages.push({ role: 'user', content: text });
    if (at === answers.length) break;
    messages.push({ role: 'assistant', content: answers[at] as string });
  }
  return messages;
}

/** The history is the last prompt and its answer. Reasoning is not sent back, so its share of the tokens is left out. */
function historyTokensOf(last: RequestRecord): number {
  const { text = '', reasoning = '' } = last;
  const share = text.length / (text.length + reasoning.length || 1);
  return (inputTokensOf(last) ?? 0) + Math.round(share * outputTokensOf(last));
}

/** Like `sendPrompts`. The turns that a failure leaves unsent are reported too, with no start. */
export async function sendConversations(
  batch: Batch,
  options: BenchOptions,
  sender: Sender,
  clock: Clock,
  signal: AbortSignal,
  answersOf: Answers,
): Promise<{ startMs: number; endMs: number }> {
  const { phase, model, kind, offsetsMs, timed, share } = batch;
  const { backend, ignoreEos, maxConcurrency, requestIdPrefix } = options;
  const thinkMs = options.workload.multiTurn?.thinkMs ?? 0;
  const thinking = new Set<() => void>();
  let deadlineMs: number | undefined;
  let nextIndex = 0;
  let numbered = 0;
  let [firstChars, failedChars] = [0, 0];

  function bodyOf(prompt: Prompt, { text, maxTokens }: FollowUp, answers: string[]): Buffer {
    const extraBody = { ...options.extraBody, messages: messagesOf(prompt, answers) };
    return buildBody({ backend, model: prompt.model ?? model, kind, text, maxTokens, ignoreEos, extraBody });
  }

  function converse(conversation: number, prompt: Prompt, opening: Buffer, firstDueMs: number, onEnd: () => void) {
    const turns = turnsOf(prompt);
    const answers: string[] = [];
    if (firstChars < MAX_KEPT_CHARS) answersOf.set(conversation, answers);
    firstChars += OVERHEAD_CHARS;
    // A timed run cannot know which turns will come due, so it numbers them as they do.
    // Otherwise they follow those of every earlier conversation, whichever shard has it.
    while (!timed && numbered < conversation) nextIndex += turnsOf(promptAt(batch, numbered++)).length;
    const firstIndex = nextIndex;

    function factsOf(at: number): RequestRecord {
      const index = timed ? placeAt(share, nextIndex++) : firstIndex + at;
      const facts: RequestRecord = { id: `${requestIdPrefix}${index}`, phase, index, conversation, turn: at + 1 };
      if (prompt.line !== undefined) facts.line = prompt.line;
      if (prompt.item !== undefined) facts.item = prompt.item;
      return facts;
    }

    function ask(at: number, body: Buffer, dueMs: number, last?: RequestRecord): void {
      const { text, tokens, maxTokens } = turns[at] as FollowUp;
      const facts = factsOf(at);
      sender.send(sender.prepare(facts.id, body, undefined, `${requestIdPrefix}c${conversation}`), (exchange) => {
        const before = last ? `${last.promptHash} ${last.text}` : (prompt.conversation?.system ?? '');
        const request = Object.assign(facts, { promptHash: hashText(before + text), maxTokens, dueMs }, exchange);
        // A history's length is an estimate. It is kept where the server gave none, or one that shows a cut.
        const counted = request.usage?.promptTokens ?? 0;
        if (!last) request.promptTokens = tokens;
        else if (counted <= (inputTokensOf(last) ?? 0)) request.promptTokens = historyTokensOf(last) + tokens;
        const outcome = outcomeOf(request);
        if (outcome === 'failed' && failedChars < MAX_KEPT_CHARS) {
          answersOf.set(conversation, answers);
          failedChars += answers.reduce((chars, answer) => chars + answer.length + OVERHEAD_CHARS, OVERHEAD_CHARS);
        }
        const goesOn = outcome === 'succeeded' && at + 1 < turns.length && !signal.aborted;
        if (goesOn) think(at + 1, request);
        else onEnd();
        batch.onRequest(request);
        if (outcome === 'failed') for (let lost = at + 1; lost < turns.length; lost++) batch.onRequest(factsOf(lost));
      });
    }

    function think(at: number, last: RequestRecord): void {
      answers.push(last.text ?? '');
      firstChars += (last.text?.length ?? 0) + OVERHEAD_CHARS;
      const dueMs = (last.endMs ?? clock.now()) + thinkMs;
      const untilMs = deadlineMs ?? Infinity;
      // The body waits for a turn of the event loop, so that the other reads are stamped first.
      let cancel = clock.wakeAt(clock.now(), () => {
        // The slot is held to the end, or new conversations would crowd the last seconds.
        if (dueMs > untilMs) cancel = clock.wakeAt(untilMs, leave);
        else {
          const body = bodyOf(prompt, turns[at] as FollowUp, answers);
          const send = (): void => {
            thinking.delete(leave);
            ask(at, body, dueMs, last);
          };
          if (dueMs <= clock.now()) send();
          else cancel = clock.wakeAt(dueMs, send);
        }
      });
      function leave(): void {
        cancel();
        thinking.delete(leave);
        onEnd();
      }
      thinking.add(leave);
    }

    ask(0, opening, firstDueMs);
  }

  function stop(): void {
    for (const leave of thinking) leave();
    // An abort may come from inside one of the sender's own callbacks, which must return first.
    queueMicrotask(() => sender.stop());
  }
  signal.addEventListener('abort', stop);
  try {
    return await dispatch(
      {
        offsetsMs,
        maxConcurrency,
        timed,
        notBeforeMs: batch.notBeforeMs,
        build(at) {
          const prompt = promptAt(batch, placeAt(share, at));
          const body = bodyOf(prompt, turnsOf(prompt)[0] as FollowUp, []);
          return { request: { prompt, body }, bytes: body.length };
        },
        send(at, { prompt, body }, dueMs, onEnd) {
          if (timed) deadlineMs ??= dueMs - (offsetsMs[at] ?? 0) + timed.durationMs;
          converse(placeAt(share, at), prompt, body, dueMs, onEnd);
        },
      },
      clock,
      signal,
    );
  } finally {
    signal.removeEventListener('abort', stop);
  }
}
