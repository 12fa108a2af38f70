import { createPlanter } from '../server/faults/planter.js';
import type { Simulation } from '../server/simulated/engine.js';
import { type ServerOptions, startServer, startSimulatedServer } from '../server/start.js';

export type ServeOptions = ServerOptions & Simulation & { simulate: boolean; threads?: number };

interface Serving {
  url: string;
  close(): Promise<void>;
}

/** Loads the model, which may mean a download, and gives a function that starts to listen. */
export async function loadServer(options: ServeOptions, say: (line: string) => void): Promise<() => Promise<Serving>> {
  if (options.simulate) return () => startSimulatedServer(options);
  // A fault that needs --simulate is refused before a download, not after it.
  createPlanter(options.faults ?? {}, false, Date.now);
  const { loadGgufEngine } = await import('../server/gguf/load.js');
  const real = await loadGgufEngine(options.model, { ...options, say });
  return async () => {
    const server = await startServer(real.engine, { ...options, ...real.sizes });
    return { url: server.url, close: () => server.close().then(() => real.close()) };
  };
}
