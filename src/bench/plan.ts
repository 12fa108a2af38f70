import type { Entry } from '../record/entry.js';
import type { RequestRecord } from '../record/request.js';
import type { ServerFacts, Setup, StopReason } from '../record/run.js';
import type { Prompt } from '../workload/options.js';
import type { Clock } from './clock.js';
import type { BenchOptions } from './options.js';
import type { Timed } from './timed.js';

/** What to send and when, as plain data. */
export interface Plan {
  setup: Setup;
  server: ServerFacts;
  /** The `model` of each request body. */
  servedModel: string;
  /** A conversation is one prompt here, and one request for each turn in the record. */
  prompts: Prompt[];
  /** When each prompt is due, counted from the start of the measured part. */
  offsetsMs: Float64Array;
  timed?: Timed;
  warmups: Prompt[];
  /** The last attempt of the ready check, where one was made. */
  readyCheck?: RequestRecord;
}

/** What every step of a run is given. */
export interface RunContext {
  clock: Clock;
  signal: AbortSignal;
  onEntry(entry: Entry): void;
  /** A line for the user. It may quote a server, so it is not yet safe for a terminal. */
  say(line: string): void;
  /** Asked once the server has been probed, for a run whose load depends on what the server is. */
  fitTo?(server: ServerFacts, options: BenchOptions): BenchOptions;
  /** Asked as each measured request ends. A reason stops the run, and goes into its record. */
  reasonToStop?(request: RequestRecord): StopReason | undefined;
  /** The warm-ups are over, and the first measured request is about to be due. */
  onMeasuring?(): void;
  /** Asked after the `end` entry: which measured requests to send again, alone. */
  chooseRechecks?(): RequestRecord[] | Promise<RequestRecord[]>;
}
