// What a watch knows of its server, and when that became another one.
import type { Entry } from '../record/entry.js';
import { type Servers, withFacts } from '../record/restarts.js';
import type { ServerFacts } from '../record/run.js';

const SETTINGS = ['kind', 'version', 'models', 'maxModelLen', 'maxNumSeqs', 'kvCacheTokens', 'prefixCaching'] as const;

/** Never rejects. */
export type Probe = () => Promise<ServerFacts>;

interface Facts {
  servers(): Servers;
  /** The server was not there at this moment, or had just started anew. */
  onBreak(atMs: number): void;
  /** What its metrics say. `isBack` when it has just begun to answer, and may have other limits. */
  onAnswer(scraped: ServerFacts, isBack: boolean): void;
}

function contradict(a: ServerFacts, b: ServerFacts): boolean {
  return SETTINGS.some((name) => a[name] !== undefined && b[name] !== undefined && `${a[name]}` !== `${b[name]}`);
}

export function createFacts(probe: Probe | undefined, onEntry: (entry: Entry) => void): Facts {
  let servers: Servers = { server: {} };
  let latest: ServerFacts = {};
  let brokeAtMs: number | undefined;
  let probes = 0;

  /** Without a break, facts that differ are only better ones. */
  function learn(facts: ServerFacts): void {
    const sinceMs = contradict(servers.server, facts) ? brokeAtMs : undefined;
    const next = withFacts(servers, facts, sinceMs);
    if (JSON.stringify(next.server) === JSON.stringify(servers.server)) return;
    if (sinceMs !== undefined) brokeAtMs = undefined;
    servers = next;
    onEntry({ type: 'server', server: facts, sinceMs });
  }

  return {
    servers: () => servers,
    onBreak(atMs) {
      brokeAtMs = atMs;
    },
    onAnswer(scraped, isBack) {
      latest = scraped;
      if (isBack && probe) {
        probes++;
        void probe().then((facts) => {
          probes--;
          learn({ ...facts, ...latest });
        });
      } else if (probes === 0) learn(scraped);
    },
  };
}
