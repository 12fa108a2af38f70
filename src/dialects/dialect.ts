// All that we know of one kind of server. Every field is required, and is `null` where the server has no such thing.
import type { JsonObject } from '../json/values.js';
import type { ServerFacts } from '../record/run.js';
import type { ServeCommand } from './command.js';
import type { LogFormat } from './log.js';
import type { Metrics } from './metrics.js';
import type { Post, TokenizeRoutes } from './tokenize.js';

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
  /** The server refuses a value above its context limit. */
  withinContext?: true;
}

interface Settings {
  /** The most tokens of one request, or of all slots together where `contextIsShared`. */
  context: Setting;
  /** The most requests that run at once. */
  running: Setting;
  /** The most tokens of a prompt in one step, which every open stream waits for. Only a setting that is safe to lower. */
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
  /** Shortens the pause that a long prompt gives the open streams: a value for `stepTokens`, and what must go with it. */
  smallerSteps: { tokens: number; also: Action[] } | null;
  /** What to lower after it ran out of memory, of which any one helps. */
  lessMemory: SettingName[] | null;
  /** Runs kernels one by one, so that a failure names its own. */
  noGraphs: Action[] | null;
  noPrefixCache: Action[] | null;
  /** Logs each request by its id. */
  logRequests: Action[] | null;
  /** Adds the cached tokens to each answer's usage. */
  reportCachedTokens: Action[] | null;
  /** Gives a chat template to a model that has none. */
  chatTemplate: Action[] | null;
  embed: Action[] | null;
  rerank: Action[] | null;
}

interface Behaviours {
  /** Its token counters move at each step. Others add a request's tokens when it ends, so theirs stand still while it runs. */
  countsEveryStep: boolean;
  /** By default, it takes a running request off a full KV cache, and resumes it later. */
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
  /** A connection may be opened ahead of its request, and kept for the next. */
  reusesConnections: boolean;
  /** It ignores `max_completion_tokens`. Others do not get both names, since some APIs refuse the pair. */
  needsMaxTokens: boolean;
}

/** What tells this server from all others. */
interface Signs {
  /** `owned_by` in its list of models. Some put the model's author there. */
  owner: string | null;
  /** How its `Server` header begins. */
  serverHeader: string | null;
  /** Its `readFacts` can prove its kind, so a server with no other sign is asked in that way too. */
  ownRoute: boolean;
}

/** The JSON of a 200. */
export type Get = (path: string) => Promise<JsonObject | undefined>;
/** Asks for the version and limits. Gives a `kind` only when the reply could come from no other server. */
export type ReadFacts = (get: Get, model: string | undefined) => Promise<ServerFacts>;

/** The ways to keep a prompt from finding an earlier one in the prefix cache. */
interface PrefixCache {
  /** A POST that empties it. `isDone` reads the body of a 200, after which `also` are posted. */
  reset: { route: string; isDone(text: string): boolean; also: string[] } | null;
  /** Requests share the cache only where this field of the body is equal. */
  saltField: string | null;
  /** A request reuses nothing when this field is false. */
  reuseField: string | null;
}

interface Models {
  /** A model's name is its name on the Hugging Face hub. */
  hubNames: boolean;
  /** A model that was named with no tag is listed with this one, and answers to both. */
  defaultTag: string | null;
  /** A request chooses a LoRA adapter by giving its name as the model. */
  adaptersByName: boolean;
  /** The POST that loads a model, where the server does so on first use and only then tells its limit. */
  load: ((model: string, isPooling: boolean) => { route: string; body: JsonObject }) | null;
}

/**
 * An error for a full context. {L} is the limit, {P} the prompt, {O} the output, {n} any other number, and "..." a short
 * stretch of anything. Servers append to their messages, so nothing is anchored. `Overflow` explains the traits.
 */
export type Wording = [text: string, traits?: { atLeast?: true; promptOnly?: true; shared?: true }];

/** An error that only this server gives, and the flags that lift it. A first group is the input's length in tokens. */
export interface Objection {
  /** It reads no such `media`; a prompt has too many `items`; an input does not fit one `batch`. */
  to: 'media' | 'items' | 'batch';
  words: RegExp;
  flags: string[];
}

export interface Dialect extends Behaviours {
  /** Absent only for a server that was not recognised. */
  kind: ServerKind | undefined;
  /** As its makers write it. */
  name: string;
  article: 'a' | 'an';
  defaultPort: number;
  signs: Signs;
  readFacts: ReadFacts;
  tokenize: ((post: Post, model: string) => TokenizeRoutes) | null;
  prefixCache: PrefixCache;
  models: Models;
  command: ServeCommand | null;
  log: LogFormat | null;
  settings: Settings;
  remedies: Remedies;
  metrics: Metrics | null;
  /** Those that no other server uses. The first match wins. */
  overflows: Wording[];
  objections: Objection[];
}

/** A server's flag or environment variable. */
export const serve = (setting: string, value?: Action['value']): Action =>
  value === undefined ? { on: 'server', setting } : { on: 'server', setting, value };
