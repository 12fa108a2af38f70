// All that we know of one kind of server. Every field is required, and is `null` where the server has no such thing.
import type { ServerFacts } from '../record/run.js';

export type ServerKind = NonNullable<ServerFacts['kind']>;

/** A change of one setting, as its owner spells it. A switch has the value `true`; with none, the words give the direction. */
export interface Action {
  on: 'server' | 'gateway' | 'client' | 'request';
  setting: string;
  value?: number | string | boolean;
}

/** A setting that takes a number. */
export interface Setting {
  /** A flag or an environment variable. */
  name: string;
  /** The server refuses a higher value. */
  most?: number;
  /** The server refuses a value below the number of requests that run at once. */
  coversRunning?: true;
}

interface Settings {
  /** The most tokens of one request, or of all slots together where `contextIsShared`. */
  context: Setting;
  /** The most requests that run at once. */
  running: Setting;
  /** The most prompt tokens in one step, which every open stream waits for. */
  stepTokens: Setting | null;
  /** The most tokens in one pass through the model, which sizes its working memory. */
  batchTokens: Setting | null;
  /** How much of the GPU's memory it takes. */
  memoryShare: Setting | null;
  /** The processes that parse and tokenize requests. */
  apiProcesses: Setting | null;
  /** The seconds for which it keeps an idle connection. */
  keepAlive: Setting | null;
}

export type SettingName = keyof Settings;

/** Changes that need no number from the evidence. The actions of one list go together. */
interface Remedies {
  /** Ways to a larger KV cache, of which any one helps. An action with no value means a higher one. */
  moreCache: Action[][];
  /** Shortens the pause that a long prompt gives the open streams. */
  smallerSteps: Action[] | null;
  /** What to lower after it ran out of memory, of which any one helps. */
  lessMemory: SettingName[] | null;
  /** Runs kernels one by one, so that a failure names its own. */
  noGraphs: Action[] | null;
  noPrefixCache: Action[] | null;
  embed: Action[] | null;
  rerank: Action[] | null;
}

interface Behaviours {
  /** Its token counters move at each step. Others add a request's tokens when it ends, so theirs stand still while it runs. */
  countsEveryStep: boolean;
  /** It takes a running request off a full KV cache, and resumes it later. */
  preempts: boolean;
  /** A stream's headers leave before the request joins the queue, so late headers were held up elsewhere. */
  sendsHeadersBeforeQueue: boolean;
  /** Waiting requests start in the order in which they came. */
  servesInOrder: boolean;
  /** `settings.context` is divided among the slots. */
  contextIsShared: boolean;
  /** More GPUs give it a larger KV cache with no other change. */
  cacheGrowsWithGpus: boolean;
  /** It honours `ignore_eos` or `min_tokens`. */
  canForceLength: boolean;
  /** What it does with a prompt and output that outgrow the context. `halves` cuts the prompt, at worst to half the limit. */
  onOverflow: 'refuses' | 'ends-early' | 'halves';
}

export interface Dialect extends Behaviours {
  /** Absent only for a server that was not recognised. */
  kind: ServerKind | undefined;
  /** As its makers write it. */
  name: string;
  defaultPort: number;
  settings: Settings;
  remedies: Remedies;
}

/** A server's flag or environment variable. */
export const serve = (setting: string, value?: Action['value']): Action =>
  value === undefined ? { on: 'server', setting } : { on: 'server', setting, value };
