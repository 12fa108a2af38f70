// Settings that silently lose evidence or change what a benchmark does. Each is a note, never a finding.
import { spell } from '../dialects/actions.js';
import { dialectOf } from '../dialects/index.js';
import { hasFullAccount } from '../record/holds.js';
import type { Reported } from '../record/reported.js';
import type { Evidence } from './evidence.js';

export type Trap =
  | { id: 'result-not-saved'; flags: string[] }
  | { id: 'access-log-hidden'; flag: string }
  /** `flag` is to be dropped where `isOff`, and else added. */
  | { id: 'requests-not-logged'; flag: string; isOff: boolean }
  | { id: 'slots-below-load'; maxConcurrency: number; slots: number }
  | { id: 'errors-not-saved' | 'stats-disabled' | 'doubled-path' | 'template-applied-twice' | 'one-token-answers' };

type Flags = NonNullable<Reported['flags']>;
type Traps = (Trap | false)[];

const flagOf = (name: string): string => `--${name.replaceAll('_', '-')}`;
const isOn = (value: Flags[string] | undefined): boolean => Boolean(value) && !/^(false|none)$/i.test(`${value}`);

function loggingTraps({ run }: Evidence, mayHaveFailed: boolean): Traps {
  const logged = Object.entries(run.log?.flags ?? {}).map(([name, value]) => [name.replaceAll('-', '_'), value]);
  const serve: Flags = { ...Object.fromEntries(logged), ...run.server.flags };
  const level = ['uvicorn_log_level', 'log_level_http'].find((key) => /^(warn|error|critical)/i.test(`${serve[key]}`));
  const flag = level ? `${flagOf(level)} ${serve[level]}` : '--disable-uvicorn-access-log';
  const isHidden = level !== undefined || isOn(serve.disable_uvicorn_access_log);
  const isOff = isOn(serve.disable_log_requests);
  const isLogged = isOn(serve.enable_log_requests) || run.events?.some(({ kind }) => kind === 'received');
  const enable = run.log && !isLogged ? dialectOf(run.server).remedies.logRequests : null;
  const cure = isOff ? '--disable-log-requests' : spell(...(enable ?? []));
  return [
    isHidden && (mayHaveFailed || run.requests.length === 0) && { id: 'access-log-hidden', flag },
    isOn(serve.disable_log_stats) && { id: 'stats-disabled' },
    mayHaveFailed && cure !== '' && { id: 'requests-not-logged', flag: cure, isOff },
  ];
}

export function trapsOf(evidence: Evidence): Trap[] {
  const { run, known, failures } = evidence;
  const bench = run.reported?.flags ?? {};
  // SGLang's benchmark has flags of the same names, with other defaults.
  const vllm = run.reported?.tool === 'sglang' ? {} : bench;
  const mayHaveFailed = failures.length > 0 || (known.failed ?? (run.log && !run.reported ? 0 : 1)) > 0;
  const unsaved = ['result_filename', 'result_dir', 'save_detailed'].filter((name) => isOn(vllm[name])).map(flagOf);
  const isSaved = isOn(vllm.save_result);
  const isTemplated = !isOn(vllm.skip_chat_template) && !isOn(vllm.custom_skip_chat_template);
  const isChat = [vllm.backend, vllm.endpoint_type].includes('openai-chat');
  const [maxConcurrency, slots] = [run.setup.maxConcurrency ?? 0, run.server.maxNumSeqs ?? Infinity];
  const traps: Traps = [
    unsaved.length > 0 && !isSaved && !isOn(vllm.append_result) && { id: 'result-not-saved', flags: unsaved },
    isSaved && vllm.save_detailed !== true && mayHaveFailed && run.requests.length === 0 && { id: 'errors-not-saved' },
    ...loggingTraps(evidence, mayHaveFailed),
    /\/v1\/?$/.test(`${bench.base_url}`) && `${bench.endpoint ?? '/v1/'}`.startsWith('/v1/') && { id: 'doubled-path' },
    vllm.dataset_name === 'custom' && isChat && isTemplated && { id: 'template-applied-twice' },
    bench.dataset_name === 'custom' && isOn(bench.skip_tokenizer_init) && { id: 'one-token-answers' },
    // With every request on record, the wait itself is found.
    maxConcurrency > slots && !hasFullAccount(run) && { id: 'slots-below-load', maxConcurrency, slots },
  ];
  return traps.flatMap((trap) => trap || []);
}
