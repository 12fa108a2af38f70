import { actionOf } from '../../dialects/actions.js';
import { contextTokensOf } from '../model/traffic.js';
import { middleOf, type Range, rangeOf } from '../sorted.js';
import { aloneOf, type SlowRule } from './incident.js';

export interface SlowDecodeFacts {
  /** `pace`: neither this run's load nor the context explains it. */
  variant: 'crowd' | 'context' | 'pace';
  paceMs: Range;
  usualPaceMs: number;
  sequences: number;
  lightSequences: number;
  contextTokens: number;
  usualContextTokens: number;
}

export const slowDecode: SlowRule<SlowDecodeFacts> = ({ struck, entries, loss, book: { model, traffic, server } }) => {
  const variant = struck[0]?.holder as SlowDecodeFacts['variant'];
  const sequences = middleOf(entries, ({ request }) => model.workOf(request).sequences) ?? 1;
  const alone = aloneOf(loss);
  const isProven = variant !== 'pace' && alone === (variant === 'crowd' ? 'fast' : 'slow');
  const isDoubted = variant === 'pace' || alone !== undefined || loss.starvedLagMs;
  const fewer = variant === 'crowd' ? actionOf(server, 'running', Math.ceil(sequences / 2)) : undefined;
  return {
    confidence: isProven ? 'confirmed' : isDoubted ? 'possible' : 'likely',
    facts: {
      variant,
      paceMs: rangeOf(entries, ({ paceMs }) => paceMs),
      usualPaceMs: middleOf(entries, ({ peers }) => peers.paceMs) ?? 0,
      sequences,
      lightSequences: model.lightSequences,
      contextTokens: middleOf(entries, ({ request }) => contextTokensOf(request)) ?? 0,
      usualContextTokens: middleOf(traffic.streams, contextTokensOf) ?? 0,
    },
    ruledOut: ['stream-stall', 'long-output'],
    actions: fewer && [fewer],
  };
};
