import { createRequire } from 'node:module';
import { getRequestListener } from '@hono/node-server';
import { InputError } from '../errors/errors.js';
import { createApp } from './api/app.js';
import type { ApiOptions } from './api/service.js';
import type { Engine } from './engine.js';
import { PlantedDeath } from './faults/engine-faults.js';
import type { FaultOptions } from './faults/options.js';
import { createPlanter } from './faults/planter.js';
import { listen, type RunningServer } from './listen.js';
import { createLoop, type LoopEvent } from './loop.js';
import { CONTENT_TYPE } from './observe/exposition.js';
import { createObserver, type ObserveOptions } from './observe/observer.js';
import type { SchedulerConfig } from './scheduler/scheduler.js';
import { createSimulatedEngine, type Simulation } from './simulated/engine.js';
import { systemClock } from './simulated/pace.js';

export interface ServerOptions extends ApiOptions, ObserveOptions, Partial<SchedulerConfig> {
  host?: string;
  port?: number;
  faults?: FaultOptions;
  maxModelLen?: number;
  onEvent?: (event: LoopEvent) => void;
}

export const DEFAULTS = {
  host: '127.0.0.1',
  port: 8000,
  maxNumSeqs: 256,
  maxNumBatchedTokens: 2048,
  blockSize: 16,
  // Llama 3.1 8B's window, and about the KV cache that it leaves on an 80 GB GPU.
  maxModelLen: 131_072,
  kvCacheTokens: 432_000,
} as const;

function sizesOf(options: ServerOptions): SchedulerConfig & { maxModelLen: number } {
  const blockSize = options.blockSize ?? DEFAULTS.blockSize;
  const numBlocks =
    options.numBlocks ?? Math.ceil(Math.max(DEFAULTS.kvCacheTokens, options.maxModelLen ?? 0) / blockSize);
  const maxModelLen = options.maxModelLen ?? Math.min(DEFAULTS.maxModelLen, numBlocks * blockSize);
  if (numBlocks * blockSize < maxModelLen) {
    throw new InputError(
      `--num-gpu-blocks-override ${numBlocks} holds ${numBlocks * blockSize} tokens, fewer than --max-model-len ` +
        `${maxModelLen}. Give at least ${Math.ceil(maxModelLen / blockSize)} blocks, or a shorter length.`,
    );
  }
  const { longPrefillTokenThreshold = 0 } = options;
  if (longPrefillTokenThreshold > maxModelLen) {
    throw new InputError(
      `--long-prefill-token-threshold ${longPrefillTokenThreshold} is more than --max-model-len ${maxModelLen}.`,
    );
  }
  return {
    maxModelLen,
    longPrefillTokenThreshold,
    blockSize,
    numBlocks,
    maxNumSeqs: options.maxNumSeqs ?? DEFAULTS.maxNumSeqs,
    maxNumBatchedTokens: options.maxNumBatchedTokens ?? DEFAULTS.maxNumBatchedTokens,
    enablePrefixCaching: options.enablePrefixCaching ?? true,
  };
}

/** Serves an engine in vLLM's dialect. */
export async function startServer(engine: Engine, options: ServerOptions): Promise<RunningServer> {
  const { onEvent } = options;
  const { maxModelLen, ...config } = sizesOf(options);
  const loop = createLoop(engine, config, systemClock.now, (event) => {
    observer.onEvent(event);
    if (event.type === 'died' && event.error instanceof PlantedDeath) {
      setTimeout(() => server.close(), event.error.exitMs).unref();
    }
    onEvent?.(event);
  });
  const [name = options.model, ...aliases] = options.servedModelNames ?? [];
  const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };
  const observer = createObserver(options, {
    name,
    version: `${version}+inquest`,
    simulated: engine.simulated,
    maxModelLen,
    config,
    load: loop.load,
  });
  const app = createApp({
    options,
    names: [name, ...aliases],
    maxModelLen,
    version: `${version}+inquest`,
    engine,
    loop,
    planter: createPlanter(options.faults ?? {}, engine.simulated, systemClock.now),
    warn: observer.warn,
  });
  app.get('/metrics', (context) => context.body(observer.metrics(), 200, { 'content-type': CONTENT_TYPE }));
  const routes = app.routes.filter(({ method }) => method !== 'ALL');
  // The demo and the tests share their process with the server, so the globals stay Node's own.
  const listener = getRequestListener(app.fetch, { overrideGlobalObjects: false });
  const server = await listen(
    observer.watch(listener, routes),
    options.host ?? DEFAULTS.host,
    options.port ?? DEFAULTS.port,
  );
  observer.start(server.url, routes);
  return {
    ...server,
    close() {
      observer.stop();
      return server.close();
    },
  };
}

export function startSimulatedServer(options: ServerOptions & Simulation): Promise<RunningServer> {
  return startServer(createSimulatedEngine(options, systemClock), options);
}
