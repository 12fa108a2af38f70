// What held a sweep's capacity where it is.
import { type Limiter, missesOf } from '../../analysis/sweep/limiter.js';
import type { Point } from '../../analysis/sweep/point.js';
import { dialectOf } from '../../dialects/index.js';
import { duration, fromTo, plural, whole } from './phrases.js';
import { gaugeSentences, moreCacheOf } from './sampled-gauges.js';
import { voiceOf } from './voice.js';
import { wordedFinding } from './worded.js';

const TITLES: Record<Limiter['resource'], string> = {
  'running-cap': 'the cap on running requests',
  'kv-cache': 'the KV cache',
  prefill: 'prefill',
  decode: 'decode, which slows as the batch grows',
  client: 'the client, not the server',
  failures: 'failed requests',
  undetermined: 'undetermined',
};

/** "12 of 40 requests broke ttft:200". */
export function missPhrasesOf(point: Point): string[] {
  const { counts, run } = point.analysis;
  const ended = plural(counts.succeeded + counts.failed, 'request');
  return missesOf(point).map(
    ({ way, count }) =>
      `${whole(count)} of ${ended} ${way === 'failed' ? way : `broke ${way}:${run.setup.goodputMs?.[way]}`}`,
  );
}

function caseOf({ resource, facts, point }: Limiter): { evidence: string[]; fix: string } {
  const { run, timeline } = point.analysis;
  const voice = voiceOf(run);
  const { running, batchTokens } = dialectOf(run.server).settings;
  const prefillFix = `shorten the prompts or share their prefixes, tune ${batchTokens?.name ?? 'the tokens of one step'} (higher favours TTFT, lower TPOT), or add replicas.`;
  switch (facts.variant) {
    case 'finding': {
      const { cause, summary, evidence, fix } = wordedFinding(facts.finding, voice);
      return {
        evidence: [`${summary}.`, ...evidence],
        fix: resource === 'prefill' && cause === 'queue-overload' ? prefillFix : fix,
      };
    }
    case 'gauges':
      return {
        evidence: gaugeSentences(facts.gauges, voice),
        fix: `${resource === 'kv-cache' ? `enlarge the cache (${moreCacheOf(voice)})` : `raise ${running.name}`}, or add replicas.`,
      };
    case 'prefill':
      return {
        evidence: [
          `In the ${duration(facts.tookMs)} that a typical miss took, the server prefilled ${whole(facts.tokens)} prompt tokens.`,
          `At its best pace, ${whole(1000 / facts.tokenMs)} tokens a second, they take ${duration(facts.tokens * facts.tokenMs)}.`,
        ],
        fix: prefillFix,
      };
    case 'decode':
      return {
        evidence: [
          `Only TPOT broke its limit. The median gap between tokens rose ${fromTo(facts.medianGapMs, duration)} as the batch grew ${fromTo(facts.batch, whole)}.`,
          ...(facts.tokensPerSecond
            ? [`Throughput still rose, ${fromTo(facts.tokensPerSecond, whole)} tokens a second.`]
            : []),
        ],
        fix: 'allow a higher tpot in --goodput, decode faster (a smaller or quantised model, faster hardware), or add replicas.',
      };
    case 'undetermined':
      return {
        evidence: [
          ...missPhrasesOf(point).map((text) => `${text}.`),
          ...(facts.risenTpotMs ? [`TPOT rose ${fromTo(facts.risenTpotMs, duration)}.`] : []),
          ...(facts.streaming ? [`At most ${whole(facts.streaming)} streamed at once.`] : []),
        ],
        fix:
          timeline.points.length === 0
            ? "the server's metrics would settle it: pass --server-metrics or --server-log."
            : `sweep again with another ${running.name}, or with shorter prompts, and see which moves the capacity.`,
      };
  }
}

export function wordedLimiter(limiter: Limiter): { title: string; evidence: string[]; fix: string } {
  return { title: TITLES[limiter.resource], ...caseOf(limiter) };
}
