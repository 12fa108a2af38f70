import { sayOnStderr } from '../flags/parse.js';
import { readFaultFlags } from '../flags/serve/faults.js';
import { logOptions } from '../flags/serve/log.js';
import { parseServe } from '../flags/serve/read.js';
import { loadServer, type ServeOptions } from '../jobs/serve.js';

export async function run(argv: string[]): Promise<number> {
  const parsed = parseServe(argv, sayOnStderr);
  if (!parsed) return 0;
  const { values, model } = parsed;

  const envKey = process.env.VLLM_API_KEY;
  const options: ServeOptions = {
    model,
    simulate: values.simulate,
    threads: values.threads,
    host: values.host,
    port: values.port,
    faults: readFaultFlags(values),
    servedModelNames: values['served-model-name'],
    loraModules: values['lora-modules'],
    apiKeys: values['api-key'] ?? (envKey ? [envKey] : []),
    enablePerRequestMetrics: values['enable-per-request-metrics'],
    enablePromptTokensDetails: values['enable-prompt-tokens-details'],
    enableForceIncludeUsage: values['enable-force-include-usage'],
    enableRequestIdHeaders: values['enable-request-id-headers'],
    maxModelLen: values['max-model-len'],
    maxNumSeqs: values['max-num-seqs'],
    maxNumBatchedTokens: values['max-num-batched-tokens'],
    longPrefillTokenThreshold: values['long-prefill-token-threshold'],
    blockSize: values['block-size'],
    numBlocks: values['num-gpu-blocks-override'],
    enablePrefixCaching: values['enable-prefix-caching'],
    seed: values.seed,
    speed: values['sim-speed'],
    answerTokens: values['sim-answer-tokens'],
    costs: {
      stepMs: values['sim-step-ms'],
      prefillTokenMs: values['sim-prefill-token-ms'],
      sequenceMs: values['sim-sequence-ms'],
      contextMsPer1k: values['sim-context-ms'],
      encoderTokenMs: values['sim-encoder-token-ms'],
    },
    ...logOptions(parsed, model),
  };
  // Until the model is loaded, Ctrl-C keeps its usual effect, so that it can end a download.
  const start = await loadServer(options, sayOnStderr);
  // Asking to stop is how a server ends, so it is no failure. Listen before saying that the server is up.
  const stopped = new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
  const server = await start();
  sayOnStderr(`Serving ${values['served-model-name']?.[0] ?? model} at ${server.url}`);
  // A server whose engine died closes its own port, which leaves the process with nothing to do.
  const died = new Promise<number>((resolve) => process.once('beforeExit', () => resolve(1)));
  const exitCode = await Promise.race([stopped.then(() => 0), died]);
  await server.close();
  return exitCode;
}
