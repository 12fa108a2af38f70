// A server that was not as the test took it to be: warm, or shared.
import { MIN_SHARE, type OtherTrafficFacts } from '../../../analysis/bias/other-traffic.js';
import { FAST_TOKENS_A_STEP, type PrefixCacheFacts } from '../../../analysis/bias/prefix-cache-inflation.js';
import type { Action } from '../../../analysis/finding.js';
import { spell } from '../../../dialects/actions.js';
import { duration, fromTo, percent, plural, whole } from '../phrases.js';
import type { Words } from '../voice.js';

function coldFixOf(actions: Action[]): string {
  const seed = actions.find(({ on }) => on === 'client');
  const off = actions.filter((action) => action !== seed);
  const fresh = seed ? `pass a new seed, such as ${spell(seed)}` : 'restart the server before each run';
  return off[0] ? `${fresh}, or ${off[0].on === 'server' ? 'serve with' : 'pass'} ${spell(...off)}.` : `${fresh}.`;
}

export const prefixCacheInflation: Words<PrefixCacheFacts> = {
  title: 'a warm prefix cache did part of the work',
  signal: `Cached tokens or cache counters show over 10% hits beyond what the workload shares on purpose. With neither, a prefill of over ${FAST_TOKENS_A_STEP} tokens a decode step makes it possible.`,
  say({ facts, actions = [] }) {
    const fix = coldFixOf(actions);
    if (facts.variant === 'measured') {
      const { cachedTokens, promptTokens, isCounter, repeatedRows, ofFirstTurns } = facts;
      return {
        summary: `The prefix cache spared the server ${percent(cachedTokens / promptTokens)} of the prompt tokens${ofFirstTurns ? ' of first turns' : ''}`,
        evidence: [
          repeatedRows
            ? `The dataset was too short, so ${plural(repeatedRows, 'request')} repeated an earlier prompt.`
            : 'Prompts that were new to this run were already cached, as after an earlier run of the same prompts.',
          `By the server's ${isCounter ? 'counters over this run' : 'usage'}, ${whole(cachedTokens)} of ${whole(promptTokens)} tokens a prompt were hits.`,
        ],
        fix: repeatedRows ? 'use a dataset with more prompts, or pass --no-oversample.' : fix,
      };
    }
    if (facts.variant === 'fast-prefill') {
      return {
        summary: 'Prefill was so fast that the prompts may have been cached',
        evidence: [
          `${whole(facts.promptTokens)} tokens took ${duration(facts.ttftMs)}, the time of ${facts.decodeSteps.toFixed(1)} decode steps.`,
          "The server's cached-token counts, or its counters of prefix hits, would settle it.",
        ],
        fix,
      };
    }
    if (facts.variant === 'logged') {
      return {
        summary: `The log shows ${percent(facts.hitRate)} prefix cache hits, on prompts that should be random`,
        evidence: [
          'An earlier run with the same seed sends the same prompts. The logged rate also covers earlier runs.',
        ],
        fix,
      };
    }
    const { earlierRun, medianTtftMs, meanTpotMs, inputTokens } = facts;

    return {
      summary: `First tokens came ${(medianTtftMs[0] / medianTtftMs[1]).toFixed(1)} times sooner than in run ${earlierRun}, which may have left its prompts in the prefix cache`,
      evidence: [
        `The median TTFT fell ${fromTo(medianTtftMs, duration)}, while TPOT went ${fromTo(meanTpotMs, duration)}.`,
        `Both sent ${whole(inputTokens)} prompt tokens at the same load, and nothing shows a new seed. A restart in between would rule it out.`,
      ],
      fix,
    };
  },
  reason({ facts }, { verdict }) {
    if (facts.variant === 'measured')
      return `${percent(facts.cachedTokens / facts.promptTokens)} of the prompt tokens were cached`;
    return verdict === 'trusted' ? 'unless the prompts were cached' : 'prompts may have been cached';
  },
};

export const otherTraffic: Words<OtherTrafficFacts> = {
  title: 'the server also worked on requests that we did not send',
  signal: `Its counters show ${percent(MIN_SHARE)} more requests or output tokens than ours can account for, with warm-ups, rechecks and failures counted in full.`,
  say({ facts: { requests, outputTokens, mostAtOnce } }, { isApp }) {
    const ours = isApp ? 'went through the proxy' : "were this test's, warm-ups and rechecks included";
    return {
      summary: `The server also worked on requests that ${isApp ? 'did not go through the proxy' : 'this test did not send'}`,
      evidence: [
        requests && `It finished ${plural(requests.server, 'request')}, and at most ${whole(requests.ours)} ${ours}.`,
        outputTokens &&
          `It generated ${whole(outputTokens.server)} tokens, and ${whole(outputTokens.ours)} ${isApp ? 'went through the proxy' : 'reached this test'}.`,
        mostAtOnce !== undefined && `At one moment it held at least ${plural(mostAtOnce, 'other request')}.`,
        "They are another client's, or the retries of a gateway.",
      ],
      fix: isApp
        ? 'send every client through the proxy, so that each request gets its cause.'
        : 'stop the other clients, or test a replica that takes no other traffic.',
    };
  },
  reason: (_, { reads }, it) =>
    reads === 'high' ? 'the server was shared with other requests' : `${it('omit')} the server's other requests`,
};
