import { actionOf } from '../../dialects/actions.js';
import { type Objection, serve } from '../../dialects/dialect.js';
import { dialectOf, objectionIn } from '../../dialects/index.js';
import { type Overflow, readOverflow } from '../../dialects/overflow.js';
import { inputTokensOf } from '../../record/outcome.js';
import { serverAt } from '../../record/restarts.js';
import type { Evidence } from '../evidence.js';
import type { Action } from '../finding.js';
import { type Range, rangeOf, rangeOver } from '../sorted.js';
import { inferOverflow, type RoomFacts } from './context-room.js';
import { type Failure, isBare, isTraced, timeOf } from './failure.js';
import { type Argument, benchFlag, byEpisode, type FailureRule, standing } from './rule.js';

/** How far a prompt's length can be relied on. */
type Precision = 'exact' | 'about' | 'at-least';

export interface TooLongFacts {
  variant: 'too-long';
  maxModelLen?: number;
  /** The limit bounds the prompt alone. */
  promptOnly: boolean;
  promptTokens?: Range;
  precision: Precision;
  outputTokens: Range;
  /** False when only the lengths point here. */
  isStated: boolean;
  /** Of those past a conversation's first turn. */
  laterTurns: number;
  turns?: Range;
  /** The slots among which the server divides its context. */
  slots: number;
  /** The server took a prompt over this limit, so its replicas differ. */
  longerPassed: boolean;
  /** The fix's limit is only a lower bound. */
  mayNeedMore: boolean;
}

export type ContextFacts = TooLongFacts | RoomFacts | { variant: 'shared' | 'over-batch' };

interface Refusal {
  /** Absent when only the lengths point here. */
  stated?: Overflow;
  promptTokens?: number;
  precision: Precision;
  outputTokens: number;
}

function statedBy({ request, body, words, status, inStream }: Failure): Overflow | undefined {
  if (status === undefined && !inStream && request.transportError?.kind !== 'unknown') return undefined;
  // vLLM computes a missing output limit as the room left, and then rejects its own result.
  const noRoom = /max_tokens must be at least 1, got (0|-\d)/.test(words) && (request.maxTokens ?? 1) > 0;
  const stated = body.form === 'empty' ? readOverflow(words) : body.overflow;
  return stated ?? (noRoom ? readOverflow('prompt is too long') : undefined);
}

/** The longest input of a request, as the client counted it. */
const lengthOf = ({ request }: Failure): number | undefined => request.longestInputTokens ?? request.promptTokens;
const serverOf = (failure: Failure, run: Evidence['run']) => serverAt(run, timeOf(failure).fromMs);

function refusalOf(failure: Failure, { run }: Evidence): Refusal {
  const stated = statedBy(failure);
  // A limit on the prompt alone that is under the served one is that less the output.
  const leftOut =
    stated?.promptOnly && !stated.kind ? (serverOf(failure, run).maxModelLen ?? 0) - (stated.limit ?? Infinity) : 0;
  const implied = isTraced(failure) ? 0 : leftOut > 0 ? leftOut : (run.setup.workload?.outputLen ?? 0);
  const outputTokens = failure.request.maxTokens ?? stated?.outputTokens ?? implied;
  const counted = lengthOf(failure);
  const as = (precision: Precision, promptTokens?: number): Refusal => ({
    stated,
    outputTokens,
    promptTokens,
    precision,
  });
  if (stated?.promptTokens !== undefined) {
    const stoppedEarly =
      stated.atLeast && stated.promptTokens + (stated.promptOnly ? 0 : outputTokens) <= (stated.limit ?? 0) + 1;
    if (!stoppedEarly) return as('exact', stated.promptTokens);
    if ((counted ?? 0) < stated.promptTokens) return as('at-least', stated.promptTokens);
  }
  const isEstimate = run.setup.workload?.tokenSource === 'estimate' || (failure.request.turn ?? 1) > 1;
  return as(isEstimate ? 'about' : 'exact', counted);
}

/** Refusals with no reason given, which length alone separates from the successes. */
function refusedByLength(open: Failure[], { run, succeeded }: Evidence): Failure[] {
  const silent = open.filter((one) => (one.status === 400 || one.status === 422) && isBare(one));
  const limit = run.server.maxModelLen;
  if (limit !== undefined) {
    const output = silent.some(isTraced) ? 0 : (run.setup.workload?.outputLen ?? 0);
    const over = silent.filter((one) => !one.loose && (lengthOf(one) ?? 0) + (one.request.maxTokens ?? output) > limit);
    if (over.length > 0) return over;
  }
  // k failures are the k longest of n by chance once in C(n, k); ask for less than 1 in 100.
  const longest = succeeded.reduce((most, request) => Math.max(most, inputTokensOf(request) ?? Infinity), 0);
  const orders = silent.reduce((product, _, i) => (product * (succeeded.length + i + 1)) / (i + 1), 1);
  return orders >= 100 && silent.every(({ request }) => (request.promptTokens ?? 0) > longest) ? silent : [];
}

/** What a benchmark that sends the prompts itself can do about them. It never cuts a whole request body. */
function fewerTokensOf(turn: number | undefined, canCut: boolean, evidence: Evidence): Action[] {
  const { dataset = '', mediaItems, overflow } = evidence.run.setup.workload ?? {};
  if (turn) return benchFlag(evidence, '--multi-turn-max-turns', turn - 1);
  if (!canCut || overflow || dataset === 'request') return [];
  if (dataset === 'random-mm') return benchFlag(evidence, '--random-input-len');
  return benchFlag(evidence, '--on-overflow', dataset === 'recorded' || mediaItems !== undefined ? 'skip' : 'truncate');
}

function argueOwnLength(failures: Failure[], evidence: Evidence): Argument<TooLongFacts> {
  const refusals = failures.map((failure) => refusalOf(failure, evidence));
  const first = failures[0] as Failure;
  const known = serverOf(first, evidence.run);
  const server = { ...known, kind: known.kind ?? refusals[0]?.stated?.kind };
  const stated = refusals.find((refusal) => refusal.stated?.limit !== undefined)?.stated;
  const served = server.maxModelLen;
  // A quoted limit may be the served one less the output.
  const quotesRoom = refusals.some(
    (one) => one.stated?.promptOnly && one.stated.limit === (served ?? 0) - one.outputTokens,
  );
  const limit = quotesRoom ? served : (stated?.limit ?? served);
  const precision = refusals.find((refusal) => refusal.precision !== 'exact')?.precision ?? 'exact';
  const turns = failures.map(({ request }) => request.turn ?? 1).filter((turn) => turn > 1);
  const isHistory = turns.length === refusals.length;
  const needed = refusals.reduce((most, one) => Math.max(most, (one.promptTokens ?? 0) + one.outputTokens), 0);
  const facts: TooLongFacts = {
    variant: 'too-long',
    maxModelLen: limit,
    promptOnly: stated?.promptOnly === true && !quotesRoom && (stated.kind !== undefined || limit !== served),
    promptTokens: rangeOver(refusals, (one) => one.promptTokens),
    precision,
    outputTokens: rangeOf(refusals, (one) => one.outputTokens),
    isStated: refusals.every((refusal) => refusal.stated !== undefined),
    laterTurns: turns.length,
    turns: rangeOver(turns, Number),
    slots: dialectOf(server).contextIsShared ? (server.maxNumSeqs ?? 1) : 1,
    longerPassed: evidence.succeeded.some(
      ({ usage, modelHash, startMs = 0, longestInputTokens }) =>
        (usage?.promptTokens ?? 0) > (limit ?? Infinity) &&
        longestInputTokens === undefined &&
        modelHash === first.request.modelHash &&
        serverAt(evidence.run, startMs) === known,
    ),
    mayNeedMore: isHistory || precision !== 'exact' || refusals.some((one) => one.promptTokens === undefined),
  };
  const canCut = isTraced(first) && facts.outputTokens[1] < (limit ?? 0);
  return {
    confidence: facts.isStated ? 'confirmed' : 'likely',
    facts,
    ruledOut: ['admission-rejected', 'client-timeout', 'invalid-request'],
    actions: [
      actionOf(server, 'context', needed > (limit ?? 0) ? needed * facts.slots : undefined),
      ...fewerTokensOf(isHistory ? facts.turns?.[0] : undefined, canCut, evidence),
    ],
  };
}

/** A server that pools an input in one step bounds it by its batch size. */
function argueOverBatch(failures: Failure[]): Argument<ContextFacts> {
  const { words, flags } = objectionIn((failures[0] as Failure).words) as Objection;
  const [, needed] = rangeOf(failures, (one) => Math.max(Number(words.exec(one.words)?.[1] ?? 0), lengthOf(one) ?? 0));
  const actions = flags.map((flag) => serve(flag, needed || undefined));
  return { confidence: 'confirmed', facts: { variant: 'over-batch' }, ruledOut: ['server-error'], actions };
}

export const contextLengthExceeded: FailureRule<ContextFacts> = {
  cause: 'context-length-exceeded',
  infer: inferOverflow,
  explain(open, evidence) {
    const overBatch = open.filter(({ words }) => objectionIn(words)?.to === 'batch');
    if (overBatch.length > 0) return standing(overBatch, evidence, argueOverBatch);
    const byLength = new Set(refusedByLength(open, evidence));
    const refused = open.filter((one) => statedBy(one) !== undefined || byLength.has(one));
    const own = refused.filter((one) => !statedBy(one)?.shared);
    // After a restart with other settings, another limit stands.
    const server = own[0] && serverOf(own[0], evidence.run);
    const alike = own.filter((one) => serverOf(one, evidence.run) === server);
    if (alike.length > 0) return standing(alike, evidence, argueOwnLength);
    return byEpisode(refused, evidence, ([first]) => ({
      confidence: 'confirmed',
      facts: { variant: 'shared' },
      actions: [
        actionOf({ kind: first && statedBy(first)?.kind }, 'context'),
        ...benchFlag(evidence, '--max-concurrency'),
      ],
    }));
  },
};
