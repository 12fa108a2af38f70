// Streams whose events do not show when each token was made.
import { MIN_BLOCK } from '../../../analysis/bias/buffered.js';
import { type ChunkFacts, COUNTED_RATIO, INFERRED_RATIO } from '../../../analysis/bias/multi-token-chunks.js';
import { type BufferingFacts, MIN_SHARE } from '../../../analysis/bias/proxy-buffering.js';
import type { ReasoningFacts } from '../../../analysis/bias/reasoning-tokens-missed.js';
import { duration, percent, plural, whole } from '../phrases.js';
import type { Words } from '../voice.js';

export const proxyBuffering: Words<BufferingFacts> = {
  title: 'something on the way held the stream back, so its times are not those of the tokens',
  signal: `In ${percent(MIN_SHARE)} of the streams or more, separate events come all at once, or in like blocks of ${MIN_BLOCK} or more from the first on, while the client was reading. In a summary, ITL and TPOT are both near 0.`,
  say({ facts, requests }, { isApp }) {
    const fix = `turn buffering and compression off for this route in the proxy (nginx: proxy_buffering off;)${isApp ? '' : ", or measure at the server's own port"}.`;
    if (facts.variant === 'totals') {
      return {
        summary: 'The events of each answer came all at once, as when a proxy buffers the stream',
        evidence: [
          `After a wait of ${duration(facts.waitMs)}, ${whole(facts.meanTokens)} tokens came ${facts.itlMs.toFixed(2)} ms apart, far faster than that wait allows.`,
        ],
        fix,
      };
    }
    const some = `${whole(requests.length)} of ${plural(facts.streams, 'stream')}`;
    return {
      summary: `${some} came ${facts.variant === 'whole' ? 'all at once' : 'in blocks'}: a proxy or gateway buffers them`,
      evidence: [
        facts.variant === 'whole'
          ? `Typically nothing came for ${duration(facts.waitMs)}, and then ${whole(facts.events)} separate events in one instant.`
          : `Separate events came about ${whole(facts.blockEvents)} at a time, ${duration(facts.apartMs)} apart.`,
        'Even the first token came with others, which speculative decoding does not do.',
        isApp && "The app's users wait that long to see any text.",
      ],
      fix,
    };
  },
  reason: ({ facts }, { figures: [figure] }, it) =>
    figure === 'ttft'
      ? `${it('include')} the wait for ${facts.variant === 'blocks' ? 'a whole block' : 'the whole answer'}`
      : `${it('time')} the buffer, not the tokens`,
};

export const multiTokenChunks: Words<ChunkFacts> = {
  title: 'a chunk holds several tokens, so ITL is not the time a token takes',
  signal: `${COUNTED_RATIO} or more tokens for each streamed event, or most events come in small bursts; in a summary, ITL ${INFERRED_RATIO} or more times TPOT.`,
  say({ facts, requests }) {
    if (facts.variant === 'one-piece') {
      return {
        summary: `${whole(requests.length)} of ${plural(facts.succeeded, 'answer')} came in one piece`,
        evidence: ['Their first token arrived with their last, so they show no pace.'],
        fix: 'turn streaming on in the server, and buffering off in any proxy (nginx: proxy_buffering off).',
      };
    }
    const causes = 'Speculative decoding, a stream interval or a buffering proxy does this.';
    if (facts.variant === 'bursts') {
      return {
        summary: `Tokens came about ${facts.eventsPerBurst.toFixed(1)} at a time`,
        evidence: [`Bursts came ${duration(facts.apartMs)} apart, with no time between the events of one.`, causes],
        fix: 'compare servers by TPOT.',
      };
    }
    return {
      summary: `Each streamed chunk holds about ${facts.tokensPerChunk.toFixed(1)} tokens`,
      evidence: [
        `Chunks came ${duration(facts.itlMs)} apart, and a token took ${duration(facts.tpotMs)}. A stall would raise both.`,
        causes,
      ],
      fix: 'compare servers by TPOT, and read ITL as the gap between chunks.',
    };
  },
  reason({ facts }, _, it) {
    if (facts.variant === 'bursts') return 'most gaps lie inside a burst, and take no time';
    return `${it('time')} ${facts.variant === 'chunks' ? `chunks of ${facts.tokensPerChunk.toFixed(1)} tokens` : 'the whole answer'}`;
  },
};

function unseenSentenceOf(facts: ReasoningFacts): string {
  if (facts.variant === 'unseen')
    return `In ${plural(facts.answers, 'answer')}, under a quarter of the server's tokens showed as text.`;
  const tokens = `${whole(facts.meanTokens)} tokens`;
  if (facts.variant === 'no-first-token') return `Answers average ${tokens}, yet none had a first token.`;
  if (facts.variant === 'little-text')
    return `Answers average ${tokens}, and the text that the client saw only ${whole(facts.seenTokens)}.`;
  return `The first token took ${duration(facts.ttftMs)}, and then ${tokens} seemed to take under 1 ms each.`;
}

export const reasoningTokensMissed: Words<ReasoningFacts> = {
  title: 'reasoning tokens were counted but not timed',
  signal:
    'Usage shows far more tokens than the text that arrived; in a summary, TTFT is 0 or nearly the whole latency.',
  say: ({ facts }) => ({
    summary: 'Most tokens were never timed, as when reasoning is hidden or not read',
    evidence: [unseenSentenceOf(facts)],
    fix: 'have the server stream its reasoning, and measure with a client that reads it, as inquest bench does.',
  }),
  reason: (_, { reads }, it) =>
    reads ? `${it('miss')} the first reasoning token` : `${it('divide')} by tokens that it did not time`,
};
