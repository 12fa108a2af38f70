import type { JsonObject } from '../../json/values.js';
import type { ServerFacts } from '../../record/run.js';
import { GAP, modelsOf, type ServeCommand, sizeOf } from '../command.js';

function factsOf(flags: JsonObject): ServerFacts {
  const caching = flags.enable_prefix_caching;
  return {
    models: modelsOf(flags.served_model_name, flags.model),
    maxModelLen: sizeOf(flags.max_model_len),
    maxNumSeqs: sizeOf(flags.max_num_seqs),
    prefixCaching: flags.no_enable_prefix_caching ? false : typeof caching === 'boolean' ? caching : undefined,
  };
}

export const VLLM_COMMAND: ServeCommand = {
  start: new RegExp(
    String.raw`(?:vllm|cli\.main)${GAP}serve|vllm[./]entrypoints[./](?:openai[./])?api_server(?:\.py)?|/vllm-openai[\w:.@\${}-]{0,120}`,
  ),
  about: 'a vLLM serve command',
  names: `model served_model_name max_model_len max_num_seqs max_num_batched_tokens gpu_memory_utilization
    tensor_parallel_size enable_prefix_caching uvicorn_log_level api_key`.split(/\s+/),
  aliases: { tp: 'tensor_parallel_size', pp: 'pipeline_parallel_size', dp: 'data_parallel_size', q: 'quantization' },
  ownFlags: /^--(?:max-model-len|max-num-seqs)(?:=|$)/,
  takesBareModel: true,
  factsOf,
};
