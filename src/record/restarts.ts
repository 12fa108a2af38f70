// A watched server may come back with other settings. What happened before is judged by those that it had then.
import type { Run, ServerFacts } from './run.js';

export type Servers = Pick<Run, 'server' | 'earlierServers'>;

export function serverAt({ server, earlierServers }: Servers, atMs: number): ServerFacts {
  return earlierServers?.find(({ untilMs }) => atMs < untilMs)?.server ?? server;
}

/** `sinceMs` is given when the facts are of another server than the old ones, and says when that one took over. */
export function withFacts({ server, earlierServers }: Servers, facts: ServerFacts, sinceMs?: number): Servers {
  if (sinceMs === undefined) return { server: { ...server, ...facts }, ...(earlierServers && { earlierServers }) };
  return { server: facts, earlierServers: [...(earlierServers ?? []), { untilMs: sinceMs, server }] };
}
