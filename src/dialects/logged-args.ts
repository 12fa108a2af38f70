// The settings that vLLM and SGLang print at start-up, as a Python dict or as keyword arguments.
import { type Log, learn, own } from './log.js';

/** Only these are read, so no key can be among them. */
const FLAGS = `max_model_len max_num_seqs max_num_batched_tokens gpu_memory_utilization enable_prefix_caching
  enable_chunked_prefill enforce_eager tensor_parallel_size pipeline_parallel_size data_parallel_size kv_cache_dtype
  num_gpu_blocks_override block_size generation_config stream_interval port uvicorn_log_level
  disable_uvicorn_access_log disable_log_stats disable_log_requests enable_log_requests log_error_stack context_length
  max_running_requests max_queued_requests max_total_tokens mem_fraction_static chunked_prefill_size
  disable_radix_cache allow_auto_truncate tp_size dp_size attn_dp_size enable_dp_attention log_level log_level_http`.split(
  /\s+/,
);

const FLAG = new RegExp(String.raw`[({ ]'?(${FLAGS.join('|')})(?:': |=)'?([\w.-]{1,40})`, 'g');
const SERVED = /[({ ]'?served_model_name(?:': |=)\[?'([^']{1,200})'/;
const TAG = /[({ ]'?(?:model_tag|model_path)(?:': |=)'([^']{1,200})'/;
const MODEL = /[({ ]'?model(?:': |=)'([^']{1,200})'/;

export function readArgs(log: Log, text: string): void {
  const flags: Record<string, string> = {};
  for (const [, name = '', value = ''] of text.matchAll(FLAG)) {
    if (value !== 'None') flags[name.replaceAll('_', '-')] ??= own(value.toLowerCase());
  }
  log.flags = flags;
  const count = (name: string) => (/^\d{1,12}$/.test(flags[name] ?? '') ? Number(flags[name]) : undefined);
  const is = (name: string, value: string) => (flags[name] ? flags[name] === value : undefined);
  const model = (SERVED.exec(text) ?? TAG.exec(text) ?? MODEL.exec(text))?.[1];
  // What an earlier start-up was given no longer holds.
  delete log.server.maxNumSeqs;
  learn(log, {
    maxModelLen: count('max-model-len') ?? count('context-length'),
    maxNumSeqs: count('max-num-seqs') ?? count('max-running-requests'),
    prefixCaching: is('enable-prefix-caching', 'true') ?? is('disable-radix-cache', 'false'),
    models: model ? [own(model)] : undefined,
  });
}
