// What happened to one request. Facts only: outcomes, latencies and causes are derived from them.
// An absent field means that the evidence does not give it. Times are milliseconds on the run's clock.
import type { Gaps } from './gaps.js';

/** Only `measured` requests count in the figures. */
export type Phase = 'measured' | 'ready-check' | 'warmup' | 'recheck';

/** Why the exchange broke below the level of the API. */
export interface TransportError {
  /**
   * - `connect`: no connection was made (refused, unknown host, no descriptor left)
   * - `tls`: the handshake or the certificate failed
   * - `proxy`: the proxy from the environment could not be reached, or refused the tunnel
   * - `closed`: the peer closed or reset the connection before the response was complete
   * - `timeout`: the client gave up; with the code `APP_HUNG_UP`, the app behind the proxy did
   * - `malformed`: the bytes were not valid HTTP or a valid event, or went past a size limit
   * - `stopped`: the run was stopped while the request was in flight
   * - `unknown`: another client failed it, and its words do not say how
   */
  kind: 'connect' | 'tls' | 'proxy' | 'closed' | 'timeout' | 'malformed' | 'stopped' | 'unknown';
  /**
   * The system's code, such as `ECONNRESET`. Of another client: `CLIENT_LIMIT` and `CLIENT_JSON` (its parser gave up),
   * `NO_TOKEN` (it saw none), `UNNOTICED` (none came, and it counted a success), `LOST_EVENT` (it dropped an error event).
   */
  code?: string;
  message: string;
}

/** Token counts as the server reported them. */
export interface Usage {
  promptTokens?: number;
  completionTokens?: number;
  cachedTokens?: number;
}

/** The server's own account of where the time went. */
export interface ServerTimings {
  queueMs?: number;
  prefillMs?: number;
  decodeMs?: number;
}

/** What the client saw on the wire. */
export interface Exchange {
  /** The client began: it had a concurrency slot, and had not yet connected. Latencies count from here. */
  startMs?: number;
  /** A connection was ready, with TLS and any tunnel. Equal to `startMs` on a reused one. */
  connectedMs?: number;
  /** The last byte of the request was handed to the system. */
  sentMs?: number;
  headersMs?: number;
  /** The first event with text, reasoning or a tool call. A role-only opener is not one. */
  firstTokenMs?: number;
  /** The time from each token event to the next, to the microsecond. */
  gapsMs?: Float32Array;
  /** The response was complete, or the exchange broke. */
  endMs?: number;
  /** How long the connection had been idle. Absent on a new connection. */
  idleMs?: number;

  status?: number;
  /** The `Content-Type`, `Server`, `Via`, `Location` and `Retry-After` headers of a failed response, in lower case. */
  headers?: Record<string, string>;
  /** The start of a body that was not a completion, or the data of an error event inside a 200. */
  errorBody?: string;
  transportError?: TransportError;
  finishReason?: string;
  /** `[DONE]` arrived. */
  done?: boolean;
  /** The server ignored `stream` and sent the whole answer as one JSON body. */
  unstreamed?: boolean;
  /** A pooling answer held sound results for this many inputs. It has no tokens, and came at `firstTokenMs`. */
  pooledInputs?: number;
  usage?: Usage;
  serverTimings?: ServerTimings;
  /** The answer, with the arguments of any tool calls. */
  text?: string;
  reasoning?: string;
  /** Stands for `gapsMs`, `text` and `reasoning` where those were dropped to save memory. It is never stored. */
  digest?: Digest;
}

/** The repetition that an answer ended in. Tokens are placed by their share of the characters, so they are estimates. */
export interface Loop extends Omit<SeenLoop, 'atMs' | 'stopped'> {
  /** When it began, from the first token. */
  fromMs: number;
}

/** All that the analysis needs of a request's token times and text, in a size that does not grow with the answer. */
export interface Digest extends Gaps {
  /** Absent where the text was not kept. */
  textChars?: number;
  reasoningChars?: number;
  loop?: Loop;
}

/** A repetition that the proxy saw the answer end in. Tokens are counted as token events, reasoning included. */
export interface SeenLoop {
  inReasoning: boolean;
  startToken: number;
  passageTokens: number;
  repeats: number;
  /** False when the turns differ, as by a counter. */
  exact: boolean;
  /** When it was first seen. */
  atMs: number;
  /** The proxy ended the answer. */
  stopped: boolean;
  /** Its first turn. Only with `--record-text`. */
  passage?: string;
}

/** Another benchmark's verdict on one request. */
export interface ImportedRequest {
  succeeded: boolean;
  /** Its error text as it stands, often a Python traceback or a bare status phrase. */
  error?: string;
  /** Its own count of the answer's tokens. */
  outputTokens?: number;
  /** The file gave durations but no start time, so this request's start is laid out, not measured. */
  unplaced?: boolean;
}

export interface RequestRecord extends Exchange {
  id: string;
  phase: Phase;
  /** Position in the plan, from 0. A recheck has the index of the request that it repeats. */
  index: number;
  /** In a multi-turn run: its conversation's place in the plan, from 0, and its own place in that, from 1. */
  conversation?: number;
  turn?: number;
  /** Line of the dataset file, from 1. */
  line?: number;
  /** Place in the dataset's JSON array, from 1. */
  item?: number;
  /** Equal for identical prompts. */
  promptHash?: number;
  /** Equal for the proxy's requests that name the same model. */
  modelHash?: number;
  /** The prompt's length by the client's count; `Workload.tokenSource` says how exact that is. */
  promptTokens?: number;
  /** The longest input of a batch, which is what the context limit bounds. */
  longestInputTokens?: number;
  /** The LoRA adapter that it named as its model. */
  adapter?: string;
  /** The output limit that was sent. */
  maxTokens?: number;
  /** The answer's length by the client's tokenizer, taken only when the server reported no usage. */
  countedOutputTokens?: number;
  /** When the plan wanted it sent. */
  dueMs?: number;
  imported?: ImportedRequest;
  loop?: SeenLoop;
  /** The JSON that the app sent through the proxy. Only with `--record-text`. */
  body?: Record<string, unknown>;
  /** The request asked for `ignore_eos`, so its length and any repetition are intended. Only for a whole body. */
  ignoreEos?: boolean;
}
