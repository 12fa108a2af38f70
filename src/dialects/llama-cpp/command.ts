import type { JsonObject } from '../../json/values.js';
import type { ServerFacts } from '../../record/run.js';
import { modelsOf, type ServeCommand, sizeOf } from '../command.js';

/** The slots split the context between them, unless the cache is unified. */
function factsOf(flags: JsonObject): ServerFacts {
  const [context, slots] = [sizeOf(flags.ctx_size), sizeOf(flags.parallel)];
  const shares = flags.kv_unified || flags.parallel === undefined || flags.parallel === -1 ? 1 : slots;
  return {
    models: modelsOf(flags.alias, undefined),
    maxModelLen: context && shares && (Math.floor(context / shares) || undefined),
    maxNumSeqs: slots,
    kvCacheTokens: context,
  };
}

export const LLAMA_CPP_COMMAND: ServeCommand = {
  start: /llama-server(?:\.exe)?|llama\.cpp:server[\w.-]{0,40}/,
  about: 'a llama-server command',
  names: [],
  aliases: {
    m: 'model',
    a: 'alias',
    c: 'ctx_size',
    np: 'parallel',
    n: 'n_predict',
    kvu: 'kv_unified',
    hft: 'hf_token',
  },
  ownFlags: null,
  takesBareModel: false,
  factsOf,
};
