import { digestOf } from '../../record/digest.js';
import { outcomeOf, outputTokensOf } from '../../record/outcome.js';
import type { Loop, RequestRecord } from '../../record/request.js';
import { type Action, causesIf } from '../finding.js';
import type { Entry } from '../ledger/entry.js';
import { highest } from '../sampled/queues.js';
import { type Range, rangeOf } from '../sorted.js';
import { type Incident, type Lengths, lengthsOf, ruledOutBy, type SlowRule } from './incident.js';

export type RunawayFacts =
  | (Lengths & {
      /** `unread`: only its limit ended a long answer, whose text nobody saw. */
      variant: 'loop' | 'unread';
      /** That of the request that lost most. */
      loop?: Omit<Loop, 'fromMs'> & { request: number };

      ended: { byProxy: number; byServer: number; byTimeout: number; notYet: number };
    })
  | { variant: 'writing'; running: Range; tokensPerSecond: Range };

/** Twice the usual answer, up to a round number. What comes before a loop is the answer, which must stay whole. */
function limitOf(entries: Entry[]): number | undefined {
  const [, usual] = rangeOf(entries, ({ peers }) => (peers.count > 0 ? peers.uncutTokens : undefined));
  const [, loopStart] = rangeOf(entries, ({ request }) => digestOf(request).loop?.startToken);
  const limit = 100 * Math.ceil(Math.max(2 * usual, loopStart) / 100);
  return usual > 0 && entries.every(({ request }) => limit < outputTokensOf(request)) ? limit : undefined;
}

function stillWriting(incident: Incident): ReturnType<SlowRule<RunawayFacts>> {
  const points = incident.book.witnesses.inside(incident);
  const tokensPerSecond = rangeOf(points, (point) => point.generationTokensPerSecond);
  return {
    confidence: highest(points, 'running') === 1 ? 'likely' : 'possible',
    facts: { variant: 'writing', running: rangeOf(points, ({ running }) => running), tokensPerSecond },
    ruledOut: ['queue-overload', 'engine-hang'],
    actions: [{ on: 'request', setting: 'max_tokens' }],
  };
}

export const runawayGeneration: SlowRule<RunawayFacts> = (incident) => {
  const { struck, entries } = incident;
  const holder = struck[0]?.holder;
  if (holder === 'writing') return stillWriting(incident);
  const lengths = lengthsOf(incident);
  const loops = struck
    .toSorted((a, b) => b.lostMs - a.lostMs)
    .flatMap(({ request }) => {
      const { fromMs: _fromMs, ...loop } = digestOf(request).loop ?? { fromMs: 0 };
      return 'repeats' in loop ? [{ ...loop, request: request.index }] : [];
    });
  const count = (test: (request: RequestRecord) => unknown): number => struck.filter((one) => test(one.request)).length;
  const isBlank = loops.length === struck.length && loops.every(({ passage }) => passage?.trim() === '');
  const hasLimit = count(({ maxTokens }) => maxTokens === undefined) === 0;
  const limit = limitOf(entries);
  const actions: Action[] = [
    ...(limit || !hasLimit ? [{ on: 'request', setting: 'max_tokens', value: limit } as const] : []),
    ...(isBlank ? [] : [{ on: 'request', setting: 'presence_penalty', value: 1.5 } as const]),
  ];
  const ended = {
    byProxy: count(({ loop }) => loop?.stopped),
    byServer: count(({ finishReason, loop }) => finishReason === 'repetition' && !loop?.stopped),
    byTimeout: count(({ transportError }) => transportError?.kind === 'timeout'),
    notYet: count((request) => outcomeOf(request) === 'unfinished'),
  };
  const isSeen = holder === 'loop';
  return {
    confidence: isSeen ? 'confirmed' : entries.every(({ peers }) => peers.identical) ? 'likely' : 'possible',
    facts: { variant: isSeen ? 'loop' : 'unread', ...lengths, loop: loops[0], ended },
    ruledOut: [...ruledOutBy(lengths), ...causesIf(isSeen, 'long-output')],
    actions,
  };
};
