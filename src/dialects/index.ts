import type { ServerFacts } from '../record/run.js';
import type { Dialect, Objection, ServerKind } from './dialect.js';
import { LLAMA_CPP } from './llama-cpp/index.js';
import { OLLAMA } from './ollama/index.js';
import { SGLANG } from './sglang/index.js';
import { TENSORRT_LLM } from './tensorrt-llm/index.js';
import { TGI } from './tgi/index.js';
import { SUCCESS, VLLM } from './vllm/index.js';

const BY_KIND: Record<ServerKind, Dialect> = {
  vllm: VLLM,
  sglang: SGLANG,
  'llama.cpp': LLAMA_CPP,
  tgi: TGI,
  ollama: OLLAMA,
  'tensorrt-llm': TENSORRT_LLM,
};

export const DIALECTS: readonly Dialect[] = Object.values(BY_KIND);

/** Most servers that hide their kind are vLLM behind a gateway, so it gets vLLM's spellings, and no more trust. */
const UNKNOWN: Dialect = {
  ...VLLM,
  kind: undefined,
  name: 'the server',
  sendsHeadersBeforeQueue: false,
  remedies: { ...VLLM.remedies, logRequests: null, reportCachedTokens: null },
  prefixCache: {
    // A gateway may answer 200 to any path, and drop a field that it does not know.
    reset: { route: '/reset_prefix_cache', isDone: (text) => SUCCESS.test(text), also: [] },
    saltField: null,
    reuseField: null,
  },
};

export function dialectOf({ kind }: Pick<ServerFacts, 'kind'>): Dialect {
  return (kind && BY_KIND[kind]) ?? UNKNOWN;
}

const OBJECTIONS = DIALECTS.flatMap(({ objections }) => objections);

/** The words tell whose error it is, also behind a gateway that hides the server's kind. */
export const objectionIn = (text: string): Objection | undefined => OBJECTIONS.find(({ words }) => words.test(text));
