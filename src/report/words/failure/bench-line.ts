// The `inquest bench` command that repeats another tool's run.
import type { Run } from '../../../record/run.js';
import { shellWord } from '../../../terminal/text.js';

const DATASETS = ['random', 'custom', 'sharegpt'];
const PASSED_ON = ['tokenizer', 'temperature', 'top_p', 'top_k', 'min_p', 'repetition_penalty', 'num_warmups'];

type Value = string | number | boolean | null | undefined;

function addressOf({ setup, reported, log, server }: Run): Record<string, Value> {
  const served = [log?.flags?.port, server.flags?.port].find((port) => /^\d+$/.test(String(port)));
  const { base_url: base, host, port = served } = reported?.flags ?? {};
  const fromFlags = host || port ? `http://${host || '127.0.0.1'}:${port || 8000}` : undefined;
  return { 'base-url': base || /^https?:\/\/[^/]+/.exec(setup.url ?? '')?.[0] || fromFlags };
}

function datasetOf({ setup: { workload = {} }, reported }: Run): Record<string, Value> {
  const flags = reported?.flags ?? {};
  const path = workload.path ?? flags.dataset_path ?? flags.dataset;
  const name = workload.dataset ?? (/sharegpt/i.test(String(path)) ? 'sharegpt' : undefined);
  if (name !== undefined && name !== 'random' && DATASETS.includes(name)) {
    return {
      'dataset-name': name,
      'dataset-path': path ?? 'FILE',
      [`${name}-output-len`]: flags[`${name}_output_len`],
      'skip-chat-template': flags.skip_chat_template || flags.custom_skip_chat_template,
    };
  }
  // Any other workload is imitated by random prompts of its mean lengths.
  const meanOf = (side: string): number | undefined =>
    Math.round((reported?.metrics?.[`total_${side}_tokens`] ?? 0) / (reported?.succeeded || Infinity)) || undefined;
  const { inputLen, outputLen, prefixLen, rangeRatio = 0 } = name === 'random' ? workload : ({} as typeof workload);
  return {
    'random-input-len': inputLen ?? meanOf('input'),
    'random-output-len': outputLen ?? meanOf('output'),
    'random-prefix-len': prefixLen || undefined,
    'random-range-ratio':
      rangeRatio > 0 && rangeRatio < 1 && workload.rangeFloor === undefined ? rangeRatio : undefined,
  };
}

export function benchLineOf(run: Run): string {
  const { setup, reported } = run;
  const flags: Record<string, Value> = {
    ...addressOf(run),
    backend: /chat/.test(setup.backend ?? '') ? 'openai-chat' : undefined,
    model: setup.model ?? run.server.models?.[0],
    ...datasetOf(run),
    'num-prompts': setup.planned,
    'request-rate': Number.isFinite(setup.requestRate) ? setup.requestRate : undefined,
    burstiness: setup.burstiness === 1 ? undefined : setup.burstiness,
    'max-concurrency': setup.maxConcurrency,
    seed: setup.seed || undefined,
    'ignore-eos': setup.ignoreEos,
    ...Object.fromEntries(PASSED_ON.map((name) => [name.replaceAll('_', '-'), reported?.flags?.[name] || undefined])),
  };
  const words = Object.entries(flags).flatMap(([name, value]) => {
    if (value === undefined || value === null || value === false) return [];
    return value === true ? `--${name}` : `--${name} ${shellWord(String(value))}`;
  });
  return ['inquest bench', ...words].join(' ');
}
