// The result files of vLLM's benchmark, of SGLang's, and of Inquest's --save-result.

import { SGLANG_COMMAND } from '../../dialects/sglang/command.js';
import { SGLANG } from '../../dialects/sglang/index.js';
import { isObject } from '../../json/values.js';
import type { Reported } from '../../record/reported.js';
import type { Run } from '../../record/run.js';
import { MAX_PLANNED } from '../../record/shape.js';
import type { Piece } from '../piece.js';
import { errorsOf, tally } from './errors.js';
import { arrayOf, requestsOf, ttftFiguresOf } from './result-requests.js';
import { setupOf } from './setup.js';
import { amountOf, anyKnown, countOf, type Fields, known, textOf } from './values.js';

export { parsePythonJson } from './python-json.js';

const FIGURE =
  /^(?:duration|completed|failed|concurrency|accept_length|rtfx|max_output_tokens_per_s|max_concurrent_requests|request_goodput|total_(?:in|out)put_\w+|\w+_throughput|spec_decode_\w+|(?:mean|median|std|max|p[\d.]+)_\w+_ms)$/;
const SGLANG_KEYS = ['total_output_tokens_retokenized', 'mean_e2e_latency_ms', 'median_e2e_latency_ms', 'server_info'];

function vllmKeyOf(key: string): string {
  if (key === 'total_throughput') return 'total_token_throughput';
  // Until July 2025 "request_goodput:" had a colon.
  return key.replace('_e2e_latency_', '_e2el_').replace(/:$/, '');
}

function metricsOf(result: Fields): Record<string, number> {
  const metrics: Record<string, number> = {};
  for (const [key, value] of Object.entries(result)) {
    const amount = amountOf(value);
    if (amount !== undefined && key.length < 80 && FIGURE.test(vllmKeyOf(key))) metrics[vllmKeyOf(key)] = amount;
  }
  return metrics;
}

function isResult(value: Fields): boolean {
  const has = (key: string) => amountOf(value[key]) !== undefined;
  if (has('completed')) return ['total_input_tokens', 'request_throughput', 'mean_ttft_ms'].some(has) || isSetup(value);
  return (has('mean_ttft_ms') && (has('request_throughput') || has('output_throughput'))) || isSetup(value);
}

/** The head of a file, which may be all that is left of it. */
function isSetup(value: Fields): boolean {
  if ('model_id' in value && 'tokenizer_id' in value && 'num_prompts' in value) return true;
  return 'sharegpt_output_len' in value && 'random_range_ratio' in value && 'request_rate' in value;
}

/** Scripts often strip the bulky arrays from a file and leave its errors. */
function looseErrorsOf(result: Fields): Reported['errors'] {
  const counts = new Map<string, number>();
  for (const error of arrayOf(result, 'errors')) if (textOf(error)) tally(counts, error as string);
  return errorsOf(counts);
}

/** `date` is the local time just after the end. It has no zone, nor have servers' logs, so both are read as UTC. */
function epochMsOf({ date, duration }: Fields): number | undefined {
  const [, year, month, day, hour, minute, second] =
    /^(\d{4})(\d\d)(\d\d)-(\d\d)(\d\d)(\d\d)$/.exec(textOf(date) ?? '') ?? [];
  const endMs = Date.parse(`${year}-${month}-${day}T${hour}:${minute}:${second}Z`);
  return amountOf(Math.round(endMs - (amountOf(duration) ?? Number.NaN) * 1000));
}

function pieceOf(result: Fields): Piece {
  const isSglang = SGLANG_KEYS.some((key) => key in result) || 'sharegpt_output_len' in result;
  const setup = setupOf(result, isSglang ? 'sglang' : 'endpoint_type' in result ? 'vllm' : 'script');
  const requests = requestsOf(result);
  const [succeeded, failed] = [countOf(result.completed), countOf(result.failed)];
  const listed = arrayOf(result, 'input_lens').length;
  // A dataset can give fewer prompts than num_prompts asks for. Only Inquest's files leave requests unfinished.
  const ended = succeeded !== undefined && failed !== undefined && succeeded + failed;
  const planned = listed || arrayOf(result, 'latencies').length || ended || setup.planned;
  if (planned !== undefined && planned >= (succeeded ?? 0) && planned <= MAX_PLANNED) setup.planned = planned;
  else delete setup.planned;

  const metrics = { ...(!requests && ttftFiguresOf(result)), ...metricsOf(result) };
  const info = result.server_info;
  const run: Partial<Run> = known({
    setup: known({ ...setup, epochMs: epochMsOf(result) }),
    server: isObject(info) ? known({ kind: SGLANG.kind, ...SGLANG_COMMAND.factsOf(info) }) : undefined,
    requests,
    reported: known<Reported>({
      tool: isSglang ? 'sglang' : 'vllm',
      succeeded,
      failed,
      metrics: anyKnown(metrics),
      errors: requests ? undefined : looseErrorsOf(result),
    }),
    end: requests && metrics.duration ? { startMs: 0, endMs: metrics.duration * 1000 } : undefined,
  });
  const isPartial = !requests && 'ttfts' in result;
  const warnings = isPartial ? ['its per-request arrays are incomplete, so no request is judged alone.'] : undefined;
  const detail = requests ? `with ${requests.length.toLocaleString('en-US')} requests in detail` : 'with totals only';
  const about = `${isSglang ? 'an SGLang' : 'a vLLM'} benchmark result ${detail}`;
  return known({ kind: 'result', about, run, warnings });
}

/** `undefined` when the value is not a result. */
export function piecesOfResult(value: unknown): Piece[] | undefined {
  return isObject(value) && isResult(value) ? [pieceOf(value)] : undefined;
}
