import { resolveAddress } from '../client/address.js';
import type { Address } from '../client/api.js';
import { fetchText } from '../client/fetch-text.js';
import { serverTokenizer } from '../client/server-tokenizer.js';
import { dialectOf } from '../dialects/index.js';
import { InputError, reasonOf } from '../errors/errors.js';
import type { ServerFacts } from '../record/run.js';
import { estimateTokenizer } from '../tokenizer/estimate.js';
import { downloadTokenizer, findTokenizerFile, type Get } from '../tokenizer/hub.js';
import { loadTokenizer } from '../tokenizer/local.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';

interface TokenizerChoice {
  address: Address;
  facts: ServerFacts;
  /** The name that goes in requests. */
  servedModel: string;
  /** The model's hub name or folder. */
  modelId: string;
  tokenizer?: string;
  skipTokenizerInit: boolean;
}

/** Reaches the hub through the environment's proxy, with none of the server's headers or keys. */
function hubGetter(env: NodeJS.ProcessEnv): Get {
  return async (url, headers, timeoutMs) => {
    const { proxyUrl } = resolveAddress({ baseUrl: url.origin, headers: {}, insecure: false }, env);
    const address = { baseUrl: url.origin, headers, insecure: false, proxyUrl };
    const reply = await fetchText(address, url.pathname + url.search, { timeoutMs });
    if ('error' in reply) throw new Error(`the hub cannot be reached (${reply.error.message})`);
    return reply;
  };
}

async function fromDisk(name: string, env: NodeJS.ProcessEnv): Promise<Tokenizer | undefined> {
  const file = findTokenizerFile(name, env);
  return file === undefined ? undefined : loadTokenizer(file, name, 'local');
}

async function fromHub(name: string, env: NodeJS.ProcessEnv): Promise<Tokenizer> {
  return loadTokenizer(await downloadTokenizer(name, env, hubGetter(env)), name, 'hub');
}

async function localTokenizer(
  choice: TokenizerChoice,
  say: (line: string) => void,
  env: NodeJS.ProcessEnv,
): Promise<Tokenizer | undefined> {
  const { facts, modelId, tokenizer } = choice;
  if (tokenizer !== undefined) {
    try {
      return (await fromDisk(tokenizer, env)) ?? (await fromHub(tokenizer, env));
    } catch (error) {
      throw new InputError(`--tokenizer ${tokenizer} cannot be loaded: ${reasonOf(error)}.`);
    }
  }
  // A simulated server only borrows the model's name, and counts in its own way.
  if (facts.simulated) return undefined;
  try {
    return await fromDisk(modelId, env);
  } catch (error) {
    say(`The tokenizer of ${modelId} on this machine cannot be loaded: ${reasonOf(error)}.`);
    return undefined;
  }
}

/** Rare words, digits, code and Chinese, which no two vocabularies split alike. */
const SAMPLE = 'Photosynthesis outperformed 1234567 unremarkable quokkas: parseFloat(x_1) => 模型服务很慢, naïvely.';

/** `--tokenizer` or one on this machine, unless the server counts otherwise; else the server's, the hub's, an estimate. */
export async function chooseTokenizer(
  choice: TokenizerChoice,
  say: (line: string) => void,
  env: NodeJS.ProcessEnv = process.env,
): Promise<Tokenizer> {
  const { address, facts, servedModel, modelId, skipTokenizerInit } = choice;
  const local = skipTokenizerInit ? undefined : await localTokenizer(choice, say, env);
  const served = await serverTokenizer(address, servedModel, facts.kind);
  if (local && served) {
    const [ours, theirs] = await Promise.all([local.encode(SAMPLE, false), served.encode(SAMPLE, false)]);
    // Some servers put BOS in front whatever they are asked.
    if (ours.length === theirs.length || theirs.slice(1).join() === ours.join()) {
      return { ...local, countMessages: served.countMessages };
    }
    say(
      `Warning: the tokenizer ${local.name} is not the server's: it counts ${ours.length} tokens in a sample where ` +
        `the server counts ${theirs.length}. The server's /tokenize is used in its place.`,
    );
  }
  const found = served ?? local;
  if (found) return found;
  const { name, models } = dialectOf(facts);
  let reason = skipTokenizerInit ? '--skip-tokenizer-init is set' : `${name}'s model names are not the hub's`;
  if (!skipTokenizerInit && models.hubNames) {
    try {
      return await fromHub(modelId, env);
    } catch (error) {
      reason = `the tokenizer of ${modelId} cannot be loaded: ${reasonOf(error)}`;
    }
  }
  say(
    `Token counts are an estimate. The server's /tokenize gave no count, and ${reason}. Pass --tokenizer for exact counts.`,
  );
  return estimateTokenizer();
}
