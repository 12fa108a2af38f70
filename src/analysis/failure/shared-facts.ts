// What every failure finding holds, whatever its cause: how many failed, in which words, and what rechecks showed.
import type { RequestRecord } from '../../record/request.js';
import type { Evidence } from '../evidence.js';
import type { Span } from '../finding.js';
import { duringRun, eventsOf, type LogLine, lineOf } from '../log/events.js';
import { recheckOf } from '../recheck.js';
import { countOf, type ErrorText, type Failure, isLogged, isTraced } from './failure.js';

interface Quote extends ErrorText {
  from: 'log' | 'client' | 'stream' | 'reply';
  line?: number;
  count: number;
}

interface Tally {
  /**
   * `outOf` counts the whole `run`, or the requests of the `episode`. Otherwise: the run failed to `start`; the `log`
   * shows more than any run had; `all` of an unknown number failed; these are `part` of the losses; nothing is counted.
   */
  scope: 'run' | 'episode' | 'start' | 'log' | 'all' | 'part' | 'uncounted';
  failed: number | null;
  outOf: number | null;
  /** Those of `outOf` that have ended, where the failures are requests on record. */
  sent?: number;
}

interface Rechecks {
  /** `chance`: it failed again, but identical requests succeeded. `broken`: nothing has succeeded since. */
  verdict: 'passes' | 'mixed' | 'chance' | 'broken' | 'input';
  resent: number;
  /** Indexes in the plan. */
  failedAgain: number[];
}

export interface SharedFacts extends Tally {
  /** The commonest errors. Those that differ only in their numbers count as one wording. */
  errors: Quote[];
  wordings: number;
  /** The id of the first, where the server was told it. */
  firstId?: string;
  /** Present when the evidence has the server's log. */
  log?: { exception?: LogLine };
  /** The client printed only some of its errors. */
  printed?: { shown: number; lost: number };
  /** They stand in a log beside a run that counted no failure. */
  isForeign?: true;
  rechecks?: Rechecks;
}

const MAX_QUOTES = 3;
/** A log's stamps are whole seconds, and its clock is only roughly placed. */
const LOG_SLACK_MS = 10_000;

function quotesOf(failures: Failure[]): Quote[] {
  const quotes = new Map<string, Quote>();
  for (const failure of failures) {
    const { status, words, lacks, loose, body, inStream } = failure;
    const key = `${status} ${lacks} ${words.slice(0, 200).replace(/\d[\da-f-]*/g, '0')}`;
    const from = isLogged(failure) ? 'log' : body.form === 'empty' ? 'client' : inStream ? 'stream' : 'reply';
    const quote = quotes.get(key) ?? { from, status, words, lacks, line: loose?.line, count: 0 };
    quote.count += loose?.count ?? 1;
    quotes.set(key, quote);
  }
  return [...quotes.values()].sort((a, b) => b.count - a.count);
}

export function areForeign(failures: Failure[], { known, run }: Evidence): boolean {
  return failures.some(isLogged) && known.failed === 0 && !run.reported?.initialTestFailed;
}

function looseTallyOf(failed: number | null, failures: Failure[], { known, run }: Evidence): Tally {
  const tally = (scope: Tally['scope']): Tally => ({ scope, failed, outOf: known.planned });
  if (run.reported?.initialTestFailed && !known.succeeded) return tally('start');
  if (failed === null) return tally('uncounted');
  if (failures.some(isLogged) && failed > (known.failed ?? 0)) return { scope: 'log', failed, outOf: null };
  if (known.planned === null && known.succeeded === 0 && failures.length === 0)
    return { ...tally('all'), failed: null };
  const isSample = failures.some(({ loose }) => loose) && countOf(failures) === failed;
  return tally(known.failed === null || (isSample && failed < known.failed) ? 'part' : 'run');
}

export function sharedFactsOf(tally: Tally, failures: Failure[], { run }: Evidence, span?: Span): SharedFacts {
  const quotes = quotesOf(failures);
  const [first] = failures;
  const isNear = ({ atMs }: LogLine): boolean =>
    !span ||
    atMs === undefined ||
    run.log?.unaligned ||
    (atMs > span.fromMs - LOG_SLACK_MS && atMs < span.toMs + LOG_SLACK_MS);
  const exception = duringRun(eventsOf(run, 'exception'), run).find(isNear);
  return {
    ...tally,
    errors: quotes.slice(0, MAX_QUOTES),
    wordings: quotes.length,
    // The proxy names requests for itself alone.
    firstId: first && isTraced(first) && first.request.modelHash === undefined ? first.request.id : undefined,
    log: (run.log ?? run.events) && { exception: exception && lineOf(exception) },
  };
}

/** For failures that no request on record owns. `failed` is `null` when their number is unknown. */
export function looseFactsOf(failed: number | null, failures: Failure[], evidence: Evidence, span?: Span): SharedFacts {
  return sharedFactsOf(looseTallyOf(failed, failures, evidence), failures, evidence, span);
}

export function rechecksOf(requests: readonly RequestRecord[], evidence: Evidence): Rechecks | undefined {
  const failed = requests.filter((request) => recheckOf(evidence, request) === 'fails-alone');
  const passed = requests.filter((request) => recheckOf(evidence, request) === 'passes-alone').length;
  const as = (verdict: Rechecks['verdict']): Rechecks => ({
    verdict,
    resent: failed.length + passed,
    failedAgain: failed.map(({ index }) => index),
  });
  if (failed.length === 0) return passed === 0 ? undefined : as('passes');
  if (passed > 0) return as('mixed');
  // A server that broke for good also fails every recheck, so the input is blamed only if it served others later.
  const firstMs = failed.reduce((least, { endMs = Infinity }) => Math.min(least, endMs), Infinity);
  const servedSince =
    evidence.succeeded.some(({ endMs = -Infinity }) => endMs > firstMs) ||
    evidence.failures.some(({ request }) => recheckOf(evidence, request) === 'passes-alone');
  if (!servedSince) return as('broken');
  const inputOf = ({ promptHash, maxTokens, adapter }: RequestRecord): string =>
    `${promptHash} ${maxTokens} ${adapter}`;
  const inputs = new Set(failed.map(inputOf));
  const hasGoodTwin = evidence.succeeded.some((one) => one.promptHash !== undefined && inputs.has(inputOf(one)));
  return as(hasGoodTwin ? 'chance' : 'input');
}
