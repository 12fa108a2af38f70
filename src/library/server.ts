import { InputError } from '../errors/errors.js';
import { readFaultFlags } from '../flags/serve/faults.js';
import { parseServe } from '../flags/serve/read.js';
import { startSimulatedServer as start } from '../server/start.js';
import { argvOf } from './flags.js';

export interface SimulatedServerOptions {
  /** The name that it serves. Default: `simulated`. */
  model?: string;
  /** On 127.0.0.1. Default: a free one. */
  port?: number;
  maxModelLen?: number;
  maxNumSeqs?: number;
  /** Divides every cost: 10 runs ten times as fast. */
  simSpeed?: number;
  seed?: number;
  /** Each as `--fault` takes it: `['http-500:nth=3']`. */
  faults?: readonly string[];
}

export interface SimulatedServer {
  /** Such as `http://127.0.0.1:41234`. */
  url: string;
  /** Stops listening and cuts every connection. */
  close(): Promise<void>;
}

const FLAGS = {
  port: '--port',
  maxModelLen: '--max-model-len',
  maxNumSeqs: '--max-num-seqs',
  simSpeed: '--sim-speed',
  seed: '--seed',
  faults: '--fault',
};

/** Starts the server of `inquest serve --simulate` in this thread. It keeps the process alive until it is closed. */
export async function startSimulatedServer(options: SimulatedServerOptions = {}): Promise<SimulatedServer> {
  const { model = 'simulated', port = 0, ...named } = options;
  const parsed = parseServe(['--simulate', `--model=${model}`, ...argvOf({ ...named, port }, FLAGS)], () => {});
  if (!parsed) throw new InputError('the options could not be read.');
  const { values } = parsed;
  const { url, close } = await start({
    model: parsed.model,
    port: values.port,
    maxModelLen: values['max-model-len'],
    maxNumSeqs: values['max-num-seqs'],
    speed: values['sim-speed'],
    seed: values.seed,
    faults: readFaultFlags(values),
  });
  return { url, close };
}
