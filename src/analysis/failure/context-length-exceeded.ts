import { type Overflow, readOverflow } from '../../dialects/overflow.js';
import { hasFullAccount } from '../../record/holds.js';
import { inputTokensOf } from '../../record/outcome.js';
import type { Evidence } from '../evidence.js';
import { overflowAdviceOf } from '../overflow-advice.js';
import { placeOf, span, whole } from '../phrases.js';
import { serverFlag } from '../server-flags.js';
import { inferOverflow } from './context-room.js';
import { countOf, type Failure } from './failure.js';
import { type Explanation, type FailureRule, quotesOf } from './rule.js';

interface Refusal {
  failure: Failure;
  /** Absent when only the lengths point here. */
  stated?: Overflow;
  promptTokens?: number;
  /** How far `promptTokens` can be relied on. */
  precision: '' | 'about ' | 'at least ';
  outputTokens: number;
}

function statedBy({ request, words, status, inStream }: Failure): Overflow | undefined {
  if (status === undefined && !inStream && request.transportError?.kind !== 'unknown') return undefined;
  const stated = readOverflow(words);
  if (stated?.limit !== undefined) return stated;
  // vLLM computes a missing output limit as the room left, and then rejects its own result.
  const noRoom = /max_tokens must be at least 1, got (0|-\d)/.test(words) && (request.maxTokens ?? 1) > 0;
  return readOverflow(request.errorBody ?? '') ?? stated ?? (noRoom ? readOverflow('prompt is too long') : undefined);
}

function refusalOf(failure: Failure, stated: Overflow | undefined, { run }: Evidence): Refusal {
  // A limit on the prompt alone that is under the served one is that less the output.
  const leftOut = stated?.promptOnly && !stated.kind ? (run.server.maxModelLen ?? 0) - (stated.limit ?? Infinity) : 0;
  const implied = hasFullAccount(run) ? 0 : leftOut > 0 ? leftOut : (run.setup.workload?.outputLen ?? 0);
  const outputTokens = failure.request.maxTokens ?? stated?.outputTokens ?? implied;
  const counted = failure.request.longestInputTokens ?? failure.request.promptTokens;
  const refusal = { failure, stated, outputTokens };
  if (stated?.promptTokens !== undefined) {
    const stoppedEarly =
      stated.atLeast && stated.promptTokens + (stated.promptOnly ? 0 : outputTokens) <= (stated.limit ?? 0) + 1;
    if (!stoppedEarly) return { ...refusal, promptTokens: stated.promptTokens, precision: '' };
    if ((counted ?? 0) < stated.promptTokens)
      return { ...refusal, promptTokens: stated.promptTokens, precision: 'at least ' };
  }
  return {
    ...refusal,
    promptTokens: counted,
    precision: run.setup.workload?.tokenSource === 'estimate' || (failure.request.turn ?? 1) > 1 ? 'about ' : '',
  };
}

/** Refusals with no reason given, which length alone separates from the successes. */
function refusedByLength(open: Failure[], { run, succeeded }: Evidence): Failure[] {
  const silent = open.filter(
    ({ status, body }) =>
      (status === 400 || status === 422) && /^(bad request|unprocessable \w+)?$/i.test(body.message),
  );
  const limit = run.server.maxModelLen;
  if (limit !== undefined) {
    const output = hasFullAccount(run) ? 0 : (run.setup.workload?.outputLen ?? 0);
    const over = silent.filter(
      ({ request, loose }) =>
        !loose && (request.longestInputTokens ?? request.promptTokens ?? 0) + (request.maxTokens ?? output) > limit,
    );
    if (over.length > 0) return over;
  }
  // k failures are the k longest of n by chance once in C(n, k); ask for less than 1 in 100.
  const longest = succeeded.reduce((most, request) => Math.max(most, inputTokensOf(request) ?? Infinity), 0);
  const orders = silent.reduce((product, _, i) => (product * (succeeded.length + i + 1)) / (i + 1), 1);
  return orders >= 100 && silent.every(({ request }) => (request.promptTokens ?? 0) > longest) ? silent : [];
}

function roomOf(limit: number, refusals: Refusal[], promptOnly: boolean): string {
  const outputs = refusals.map((refusal) => refusal.outputTokens);
  if (promptOnly) return `The server allows a prompt of ${whole(limit)} tokens.`;
  const allowed = `The server allows ${whole(limit)} tokens.`;
  if (outputs.every((tokens) => tokens === 0)) return allowed;
  if (outputs.some((tokens) => tokens >= limit)) return `${allowed} The output alone asks for ${span(outputs)}.`;
  return `${allowed} With ${span(outputs)} for output, a prompt may have ${span(outputs.map((tokens) => limit - tokens))}.`;
}

function fixOf(refusals: Refusal[], limit: number | undefined, { run }: Evidence): string {
  const kind = run.server.kind ?? refusals[0]?.stated?.kind;
  const needed = refusals.reduce((most, one) => Math.max(most, (one.promptTokens ?? 0) + one.outputTokens), 0);
  const isExact = refusals.every((one) => one.precision === '' && one.promptTokens !== undefined);
  const canCut = limit !== undefined && refusals.every((one) => one.outputTokens < limit);
  const cut = hasFullAccount(run) ? `or ${overflowAdviceOf(run)}` : 'or shorten the prompts';
  const turn = refusals.reduce((first, one) => Math.min(first, one.failure.request.turn ?? 1), Infinity);
  const orElse = turn > 1 ? `or pass --multi-turn-max-turns ${turn - 1}` : canCut ? cut : 'or ask for fewer tokens';
  if (needed <= (limit ?? 0)) return `raise the server's ${serverFlag(kind, 'context')}, ${orElse}.`;
  // llama.cpp may divide its context among its slots.
  const slots = kind === 'llama.cpp' ? (run.server.maxNumSeqs ?? 1) : 1;
  const why = slots > 1 ? ` (${whole(needed)} for each of ${slots} slots)` : '';
  return `serve with ${serverFlag(kind, 'context', needed * slots)}${why}${isExact && turn === 1 ? '' : ' or more'}, ${orElse}.`;
}

function explainOwnLength(refusals: Refusal[], evidence: Evidence): Explanation {
  const failures = refusals.map((refusal) => refusal.failure);
  const stated = refusals.find((refusal) => refusal.stated?.limit !== undefined)?.stated;
  const served = evidence.run.server.maxModelLen;
  // A quoted limit may be the served one less the output.
  const quotesRoom = refusals.some(
    (one) => one.stated?.promptOnly && one.stated.limit === (served ?? 0) - one.outputTokens,
  );
  const limit = quotesRoom ? served : (stated?.limit ?? served);
  const promptOnly = stated?.promptOnly === true && !quotesRoom && (stated.kind !== undefined || limit !== served);
  const lengths = refusals.flatMap((refusal) => refusal.promptTokens ?? []);
  const precision = refusals.find((refusal) => refusal.precision !== '')?.precision ?? '';
  const requests = failures.flatMap(({ request, loose }) => (loose ? [] : request));
  const place = requests.length > 0 ? `: ${placeOf(requests, evidence.run)}` : '';
  const isOne = countOf(failures) === 1;
  const isStated = refusals.every((refusal) => refusal.stated !== undefined);
  const turns = requests.flatMap(({ turn = 1 }) => (turn > 1 ? turn : []));
  const isHistory = turns.length === failures.length;
  return {
    failures,
    ...(isHistory && { title: "the conversation's history outgrew the context" }),
    placed: lengths.length > 0,
    confidence: isStated ? 'confirmed' : 'likely',
    evidence: [
      ...(limit === undefined ? [] : [roomOf(limit, refusals, promptOnly)]),
      ...(lengths.length === 0
        ? []
        : [`${isOne ? 'This one has' : 'These have'} ${precision}${span(lengths)}${place}.`]),
      ...(turns.length > 0
        ? [
            `Each turn resends all before it, and ${isHistory ? 'that' : `for ${whole(turns.length)} of these that`} no longer fit at turn ${span(turns)}.`,
          ]
        : []),
      ...(isStated
        ? []
        : ['The server gave no reason, but length alone separates these from the requests that succeeded.']),
      `Concurrency is not the cause: ${isOne ? 'it fails' : 'they fail'} at any load.`,
      ...quotesOf(failures),
    ],
    ruledOut: ['admission-rejected', 'client-timeout', 'invalid-request'],
    fix: fixOf(refusals, limit, evidence),
  };
}

function explainSharedContext(failures: Failure[]): Explanation {
  return {
    failures,
    title: 'the shared context filled up',
    confidence: 'confirmed',
    evidence: [
      "llama.cpp's slots share one context, and the requests that ran together outgrew it. Each may fit alone.",
      ...quotesOf(failures),
    ],
    fix: `raise the server's ${serverFlag('llama.cpp', 'context')}, or lower --max-concurrency.`,
  };
}

/** llama.cpp pools an input in one step, so its batch size bounds an input more tightly than its context does. */
const OVER_BATCH = /input (?:\((\d{1,9}) tokens\) )?is too large to process\. increase the physical batch size/;

function explainOverBatch(failures: Failure[]): Explanation {
  const needed = failures.reduce(
    (most, { words, request }) =>
      Math.max(most, Number(OVER_BATCH.exec(words)?.[1] ?? 0), request.longestInputTokens ?? request.promptTokens ?? 0),
    0,
  );
  const size = needed > 0 ? String(needed) : 'N';
  return {
    failures,
    confidence: 'confirmed',
    evidence: ['llama.cpp must fit each input into one physical batch, at any load.', ...quotesOf(failures)],
    ruledOut: ['server-error'],
    fix: `serve with --ubatch-size ${size} --batch-size ${size} or more, or shorten the inputs.`,
  };
}

export const contextLengthExceeded: FailureRule = {
  cause: 'context-length-exceeded',
  title: 'prompt too long',
  signal:
    "An error, also inside a 200, in any server's wording for a full context; or bare 400s on the longest prompts alone. In a summary or a command, lengths that leave little room under the limit.",
  infer: inferOverflow,
  explain(open, evidence) {
    const overBatch = open.filter(({ words }) => OVER_BATCH.test(words));
    if (overBatch.length > 0) return explainOverBatch(overBatch);
    const byLength = new Set(refusedByLength(open, evidence));
    const refusals = open.flatMap((failure) => {
      const stated = statedBy(failure);
      return stated !== undefined || byLength.has(failure) ? [refusalOf(failure, stated, evidence)] : [];
    });
    const own = refusals.filter((refusal) => !refusal.stated?.shared);
    if (own.length > 0) return explainOwnLength(own, evidence);
    return refusals.length > 0 ? explainSharedContext(refusals.map((refusal) => refusal.failure)) : undefined;
  },
};
