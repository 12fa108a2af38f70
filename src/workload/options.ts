import type { RampUp } from '../record/run.js';
import type { BodyMedia, MediaKind } from './media/source.js';
import type { StandardDataset } from './standard/options.js';

/** One request body, as a user's app sent it. */
export interface SavedRequest {
  path: string;
  body: Record<string, unknown>;
}

export interface Bucket {
  height: number;
  width: number;
  /** 1 is an image. */
  frames: number;
  weight: number;
}

/** The media that `random-mm` adds to each random prompt. */
export interface RandomMedia {
  /** Both ends included. */
  items: [min: number, max: number];
  limits: Record<MediaKind, number>;
  buckets: Bucket[];
  fps: number;
}

export type DatasetOptions =
  | {
      name: 'random';
      inputLen: number;
      outputLen: number;
      prefixLen: number;
      rangeRatio: { input: number; output: number };
      /** Makes it `random-mm`. */
      media?: RandomMedia;
    }
  /** An `outputLen` of -1 reads each row's `output_tokens`. */
  | {
      name: 'custom';
      path: string;
      outputLen: number;
      /** The name that it was given, when its rows must be in a vision layout. */
      vision?: string;
      /** Which of these the flags gave. Where they did not, a row that is a whole request has its say. */
      given?: { outputLen: boolean; model: boolean; backend: boolean };
    }
  /** With no `outputLen`, each row asks for as many tokens as its own answer has. */
  | { name: 'sharegpt'; path: string; outputLen?: number }
  /** With `keepModels`, each request goes to the model that it names. */
  | { name: 'recorded'; path: string; outputLen?: number; keepModels: boolean }
  | StandardDataset
  | ({ name: 'request'; outputLen?: number } & SavedRequest);

export interface MultiTurnOptions {
  minTurns: number;
  /** Absent: as many as a row has. */
  maxTurns?: number;
  /** Tokens in each random turn after the first. */
  inputLen?: number;
  thinkMs: number;
}

/** A user's later turn. `tokens` counts its own words alone. */
export interface FollowUp {
  text: string;
  tokens: number;
  maxTokens: number;
}

/** What to send. */
export interface WorkloadOptions {
  dataset: DatasetOptions;
  /** For a file, 0 or less takes every row. */
  numPrompts: number;
  seed: number;
  shuffle: boolean;
  oversample: boolean;
  /** The run goes round its prompts as long as it lasts, so a short file is not padded. */
  cycled?: boolean;
  /** Each prompt opens a conversation. */
  multiTurn?: MultiTurnOptions;
  /** Each prompt is sent at its own `dueMs`, and the `ArrivalOptions` are not used. */
  ownTiming?: boolean;
  /** The prompts go to a chat route, so the server applies the chat template. */
  chat: boolean;
  skipChatTemplate: boolean;
  chatTemplateKwargs?: Record<string, unknown>;
  /** What will be merged over each body, since some of it changes the count of input tokens. */
  extraBody?: Record<string, unknown>;
}

/** When to send it. */
export interface ArrivalOptions {
  /** Requests a second; Infinity sends all at once. */
  requestRate: number;
  /** The shape of the gamma distribution of gaps; Infinity gives even gaps. */
  burstiness: number;
  rampUp?: RampUp;
}

/** One request's input, before it is put into any API's shape. */
export interface Prompt {
  text: string;
  /** What the server should count, with its special tokens and, on a chat route, its template. */
  promptTokens: number;
  /** 0 when the request sets no limit. */
  maxTokens: number;
  /**
   * A whole OpenAI request: `messages` with any media, or `prompt`, and its own parameters. `text` and `promptTokens`
   * then cover only its words, unless `count` says who counted the whole.
   * `hash` covers the media too. Repeats of a prompt share one object.
   */
  body?: { fields: Record<string, unknown>; hash: number; media?: BodyMedia; count?: 'server' | 'estimate' };
  /** When it arrived, in a dataset that is a trace. Such a dataset gives its prompts in this order. */
  dueMs?: number;
  /** The inputs of a pooling request that has several, a rerank's query first. `promptTokens` covers them all. */
  batch?: { texts: string[]; longestTokens: number };
  /** Replaces the run's model for this request. */
  model?: string;
  /** Line of the dataset file, from 1. */
  line?: number;
  /** Its place in a JSON array, from 1, since a whole array may be on one line. */
  item?: number;
  /** The row's own words, when `text` holds them inside a chat template. */
  untemplated?: string;
  /** The rest of the conversation that this prompt opens. */
  conversation?: { system?: string; followUps: FollowUp[] };
}
