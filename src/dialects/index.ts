import type { ServerFacts } from '../record/run.js';
import type { Dialect, ServerKind } from './dialect.js';
import { LLAMA_CPP } from './llama-cpp.js';
import { OLLAMA } from './ollama.js';
import { SGLANG } from './sglang.js';
import { TENSORRT_LLM } from './tensorrt-llm.js';
import { TGI } from './tgi.js';
import { VLLM } from './vllm.js';

const BY_KIND: Record<ServerKind, Dialect> = {
  vllm: VLLM,
  sglang: SGLANG,
  'llama.cpp': LLAMA_CPP,
  tgi: TGI,
  ollama: OLLAMA,
  'tensorrt-llm': TENSORRT_LLM,
};

export const DIALECTS: readonly Dialect[] = Object.values(BY_KIND);

/** Most servers that hide their kind are vLLM behind a gateway, which may hold the headers back. */
const UNKNOWN: Dialect = { ...VLLM, kind: undefined, name: 'the server', sendsHeadersBeforeQueue: false };

export function dialectOf({ kind }: Pick<ServerFacts, 'kind'>): Dialect {
  return (kind && BY_KIND[kind]) ?? UNKNOWN;
}
