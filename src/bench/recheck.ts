// Sends some of a run's requests again, one at a time, to tell a bad input from a bad load.

import { randomUUID } from 'node:crypto';
import type { Sender } from '../client/sender.js';
import { dialectOf } from '../dialects/index.js';
import { outcomeOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import type { RunEnd, ServerFacts } from '../record/run.js';
import type { Prompt } from '../workload/options.js';
import type { BenchOptions } from './options.js';
import type { Plan, RunContext } from './plan.js';
import { type Answers, messagesOf, turnsOf } from './send-conversations.js';
import { sendPrompts } from './send-prompts.js';
import { promptAt } from './timed.js';
import { cannotConnect } from './unusable.js';

const SHORTEST_BUDGET_S = 30;
const LONGEST_BUDGET_S = 600;

/** Body fields that keep a prompt from finding itself in the prefix cache, which would make it look fast. */
function coldCacheFields(server: ServerFacts): Record<string, unknown> {
  const { reuseField, saltField } = dialectOf(server).prefixCache;
  if (reuseField) return { [reuseField]: false };
  return saltField && server.prefixCaching ? { [saltField]: randomUUID() } : {};
}

/** What a request sent. A turn's messages hold the answers that its conversation had got by then. */
function sentBy({ index, conversation, turn = 1, promptTokens, usage }: RequestRecord, plan: Plan, carried: Answers) {
  const prompt: Prompt = promptAt(plan, conversation ?? index);
  if (conversation === undefined) return { prompt, fields: {} };
  const messages = messagesOf(prompt, carried.get(conversation)?.slice(0, turn - 1) ?? []);
  const own = { ...turnsOf(prompt)[turn - 1], promptTokens: promptTokens ?? usage?.promptTokens ?? 0 };
  return { prompt: { ...prompt, ...own }, fields: { messages } };
}

/** Takes no longer than the run did, within bounds. The request in flight at that limit is recorded as unfinished. */
export async function recheck(
  plan: Plan,
  end: RunEnd,
  options: BenchOptions,
  sender: Sender,
  { clock, signal, say, onEntry, chooseRechecks }: RunContext,
  carried: Answers,
): Promise<void> {
  if (end.stopped || end.serverAlive === false || signal.aborted) return;
  const hasHistory = ({ conversation, turn = 1 }: RequestRecord) => turn === 1 || carried.has(conversation ?? -1);
  const chosen = ((await chooseRechecks?.()) ?? []).filter(hasHistory);
  if (chosen.length === 0) return;
  const budgetS = Math.min(LONGEST_BUDGET_S, Math.max(SHORTEST_BUDGET_S, Math.ceil((end.endMs - end.startMs) / 1000)));
  const extra = chosen.length === 1 ? '1 extra request' : `${chosen.length} extra requests`;
  say(`Rechecking with ${extra}, each sent alone, for at most ${budgetS} s. --recheck none skips this.`);

  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const timer = setTimeout(abort, budgetS * 1000);
  signal.addEventListener('abort', abort);
  let answered = 0;
  try {
    for (const original of chosen) {
      if (stop.signal.aborted) break;
      const { index } = original;
      const onRequest = (request: RequestRecord): void => {
        onEntry({ type: 'request', request });
        if (cannotConnect(request)) abort();
        else if (outcomeOf(request) !== 'unfinished') answered++;
      };
      // A failure is repeated byte for byte.
      const cold = outcomeOf(original) === 'succeeded' ? coldCacheFields(plan.server) : {};
      const { prompt, fields } = sentBy(original, plan, carried);
      const prompts = [prompt];
      await sendPrompts(
        {
          phase: 'recheck',
          model: plan.servedModel,
          kind: plan.server.kind,
          prompts,
          offsetsMs: [0],
          firstIndex: index,
          onRequest,
        },
        { ...options, extraBody: { ...options.extraBody, ...cold, ...fields } },
        sender,
        clock,
        stop.signal,
      );
    }
  } finally {
    clearTimeout(timer);
    signal.removeEventListener('abort', abort);
  }
  if (answered < chosen.length && !signal.aborted) say(`Rechecking stopped after ${answered} of ${chosen.length}.`);
}
