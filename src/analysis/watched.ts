// An app's own traffic has no plan and no flags of ours, so some rules do not apply and some fixes need other words.

import type { Finding } from './bridge.js';
import type { Evidence } from './evidence.js';

/** The proxy times a request from its arrival, so a wait inside the app is never in view. */
const BENCH_CAUSES = new Set(['client-connection-cap']);

/** The first request in view is the server's first only if nothing was generated before, and only a stream shows its wait. */
export function appliesToWatched(cause: string, { run, measured }: Evidence): boolean {
  if (cause === 'cold-start') return run.samples?.[0]?.counters?.generationTokens === 0 && !measured[0]?.unstreamed;
  return !BENCH_CAUSES.has(cause);
}

const REWORDINGS: [bench: RegExp, app: string][] = [
  [/ \(--(max-concurrency|request-rate|presence-penalty) [\d.]+\)/, ''],
  [/ --recheck all .*/, ''],
  [
    /inquest bench --request FILE resends one request and checks its text/,
    'With --proxy-port, watch checks each answer',
  ],
  [/ If the server is still starting, pass .*/, ''],
  [/^pass --ready-check.*/, 'wait for it, and have the app retry.'],
  [/, or --host and --port| or --host(?=\.)/, ''],
  [/, or pass --header .*/, '.'],
  [/pass --on-overflow truncate/, 'shorten the prompts'],
  [/lower (--request-rate or )?--max-concurrency/, 'send fewer requests at once'],
  [/: --num-warmups \d+/, ' before the server takes traffic'],
  [/^give the key that .*/, 'have the app send the key that the server expects.'],
  [/^pass --model /, 'have the app ask for the model '],
  [/use --backend openai,/, 'use /v1/completions,'],
  [/(match|pass) --backend .*/, 'send "prompt" to /v1/completions and "messages" to /v1/chat/completions.'],
  [/the dataset, the sampling flags or --extra-body/, "the app's request"],
  [/^apply the chat template.*/, 'use the chat route, which applies the chat template, or set min_tokens.'],
];

export function wordedForApp(finding: Finding): Finding {
  const fix = REWORDINGS.reduce((text, [bench, app]) => text.replace(bench, app), finding.fix);
  const canStop = finding.cause === 'runaway-generation' && finding.requests.some(({ loop }) => loop && !loop.stopped);
  return { ...finding, fix: canStop ? `${fix} inquest watch --stop-loops ends such answers early.` : fix };
}
