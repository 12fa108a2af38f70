// A watched server may come back with other settings. What happened before is judged by those that it had then.
import type { Run, ServerFacts } from './run.js';

export type Servers = Pick<Run, 'server' | 'earlierServers'>;

const SETTINGS = ['kind', 'version', 'models', 'maxModelLen', 'maxNumSeqs', 'kvCacheTokens', 'prefixCaching'] as const;

export function serverAt({ server, earlierServers }: Servers, atMs: number): ServerFacts {
  return earlierServers?.find(({ untilMs }) => atMs < untilMs)?.server ?? server;
}

/** Facts are read a moment after a restart, so they date from the last outage or fall of the counters. */
function changedAtMs({ samples = [], earlierServers }: Pick<Run, 'samples' | 'earlierServers'>): number {
  const sinceMs = earlierServers?.at(-1)?.untilMs ?? -Infinity;
  const later = new Map<string | undefined, { atMs: number; tokens: number }>();
  for (let i = samples.length - 1; i >= 0; i--) {
    const { atMs = sinceMs, missed, engine, counters } = samples[i] ?? {};
    if (atMs <= sinceMs) break;
    if (missed !== undefined) return atMs;
    const [tokens = 0, next] = [counters?.generationTokens, later.get(engine)];
    if (next && next.tokens < tokens) return next.atMs;
    if (counters) later.set(engine, { atMs, tokens });
  }
  return samples.at(-1)?.atMs ?? 0;
}

/** Takes in all that a watch knew of the server at its latest sample. Facts that contradict the old ones end them. */
export function withFacts(run: Servers & Pick<Run, 'samples'>, facts: ServerFacts): Servers {
  const { server, earlierServers } = run;
  const isOther = SETTINGS.some(
    (name) => server[name] !== undefined && facts[name] !== undefined && `${server[name]}` !== `${facts[name]}`,
  );
  if (!isOther) return { server: { ...server, ...facts }, ...(earlierServers && { earlierServers }) };
  return { server: facts, earlierServers: [...(earlierServers ?? []), { untilMs: changedAtMs(run), server }] };
}
