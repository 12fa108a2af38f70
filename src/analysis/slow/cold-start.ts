import { inputTokensOf } from '../../record/outcome.js';
import { firstOutputMsOf } from '../latency.js';
import { lengthMsOf } from '../ledger/entry.js';
import { type Logged, loggedCompilationsOf } from '../sampled/logged.js';
import { middleOf, type Range, rangeOf } from '../sorted.js';
import { aloneOf, type SlowRule } from './incident.js';

/** Smaller prompts cost too little for a cache miss to pass for a cold start. */
const CACHED_PROMPT_TOKENS = 500;

export interface ColdStartFacts {
  silentMs: number;
  ttftMs: Range;
  usualTtftMs: number;
  /** The prompts are identical, and the server does not say what its prefix cache served. */
  mayBeCache: boolean;
  compilations?: Logged;
}

export const coldStart: SlowRule<ColdStartFacts> = (incident, { run }) => {
  const { entries, loss, book } = incident;
  const mayBeCache = entries.some(
    ({ request }) =>
      book.traffic.twinsOf(request).length > book.traffic.requests.length / 2 &&
      request.usage?.cachedTokens === undefined &&
      book.server.prefixCaching !== false &&
      (inputTokensOf(request) ?? 0) >= CACHED_PROMPT_TOKENS,
  );
  return {
    confidence: mayBeCache || loss.starvedLagMs || aloneOf(loss) === 'slow' ? 'possible' : 'likely',
    facts: {
      silentMs: lengthMsOf(incident),
      ttftMs: rangeOf(entries, ({ request }) => firstOutputMsOf(request)),
      usualTtftMs: middleOf(entries, ({ request }) => book.model.promptMsOf(request)) ?? 0,
      mayBeCache,
      compilations: loggedCompilationsOf(run, incident),
    },
    ruledOut: ['burst-ttft', 'long-prompt'],
    actions: run.setup.watched
      ? []
      : [{ on: 'client', setting: '--num-warmups', value: Math.max(2, run.setup.maxConcurrency ?? loss.requests) }],
  };
};
