import { asString, type JsonObject } from '../../json/values.js';
import type { ServerFacts } from '../../record/run.js';
import { GAP, modelsOf, type ServeCommand, sizeOf } from '../command.js';

function factsOf(flags: JsonObject): ServerFacts {
  return {
    version: asString(flags.version) || undefined,
    models: modelsOf(flags.served_model_name, flags.model_path ?? flags.model),
    maxModelLen: sizeOf(flags.context_length),
    maxNumSeqs: sizeOf(flags.max_running_requests),
    kvCacheTokens: sizeOf(flags.max_total_num_tokens),
    prefixCaching: typeof flags.disable_radix_cache === 'boolean' ? !flags.disable_radix_cache : undefined,
  };
}

export const SGLANG_COMMAND: ServeCommand = {
  start: new RegExp(`sglang(?:\\.launch_server|${GAP}serve)`),
  about: 'an SGLang serve command',
  names: 'model_path served_model_name context_length max_running_requests disable_radix_cache api_key'.split(' '),
  aliases: { tp: 'tp_size', dp: 'dp_size' },
  ownFlags: null,
  takesBareModel: false,
  factsOf,
};
