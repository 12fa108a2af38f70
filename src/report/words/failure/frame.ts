// What all failures' words share: the count, the errors as they were given, the place, and what rechecks showed.
import type { ErrorText } from '../../../analysis/failure/failure.js';
import type { SharedFacts } from '../../../analysis/failure/shared-facts.js';
import type { Action, Finding } from '../../../analysis/finding.js';
import { hasBenchmark } from '../../../record/holds.js';
import { list, placeOf, plural, quote, whole } from '../phrases.js';
import { momentOf, whereOf } from '../places.js';
import { capitalised, type Sentences, type Voice, type Words } from '../voice.js';

export type Failed<Facts = object> = Finding<Facts & SharedFacts>;

export interface Said extends Omit<Sentences, 'summary'> {
  /** The evidence already says which requests these are. */
  isPlaced?: boolean;
  /** With no count, the title is the whole summary. */
  standsAlone?: boolean;
}

/** A failure's error as reports list it. */
export function errorOf({ words, lacks, status }: ErrorText): string {
  if (lacks === undefined) return words;
  return {
    body: `HTTP ${status} with an empty body`,
    message: 'an error with no message',
    'good-finish': `finish reason "${words}"`,
    token: 'the response held no token',
    end: 'the stream ended with no finish reason and no [DONE]',
    reason: 'no reason',
  }[lacks];
}

export function quotesOf({ errors, wordings }: SharedFacts): string[] {
  const quotes = errors.map((error) => {
    const { from, line, status, count } = error;
    const lead = {
      log: `${line ? `Line ${line} of the log` : 'The log'} has HTTP ${status}:`,
      client: 'The client saw:',
      stream: 'Inside a 200, the server said:',
      reply: `HTTP ${status}:`,
    }[from];
    const said = from === 'client' || error.lacks ? `${errorOf(error)}.` : quote(error.words);
    return `${lead} ${said}${wordings > 1 ? ` (${plural(count, 'request')})` : ''}`;
  });
  return wordings > errors.length
    ? [...quotes, `--json has ${plural(wordings - errors.length, 'more wording')}.`]
    : quotes;
}

export const quoted = (names: string[], limit = 10): string =>
  list(
    names.map((name) => quote(name, 120)),
    limit,
  );

export const actionFor = ({ actions = [] }: Finding, setting: string): Action | undefined =>
  actions.find((action) => action.setting === setting);

export const serverActions = ({ actions = [] }: Finding): Action[] => actions.filter(({ on }) => on === 'server');

export const either = (ways: (string | false | undefined)[]): string => ways.filter(Boolean).join(', or ');

export const fewerAtOnce = (finding: Finding): string =>
  actionFor(finding, '--max-concurrency') ? 'lower --max-concurrency' : 'send fewer requests at once';

/** What to search a log for. */
export function landmarkOf({ facts, span }: Failed, { run, isApp }: Voice): string {
  if (isApp && span) return `what happened ${momentOf(span.toMs, run)}`;
  const line = facts.errors[0]?.line;
  return facts.firstId ? `request ${facts.firstId}` : line ? `line ${line}` : 'the first error';
}

/** The fix where the server's log is the next step: `ask`, unless the evidence has that log. */
export function logStep({ facts: { log, errors } }: Failed, { run }: Voice, ask: string): string {
  if (log === undefined || errors[0]?.from === 'log') return `${ask}.`;
  if (log.exception) return `start from the exception in ${whereOf(log.exception, run)}.`;
  return "raise the server's log level and check any gateway, since its log has no exception for these.";
}

function subjectOf({ facts: { scope, failed, outOf }, span }: Failed, { run }: Voice): string {
  if (scope === 'start') return 'The run could not start';
  if (scope === 'all') return 'Every request failed';
  if (failed === null) return 'Requests may fail';
  if (scope === 'log') return `The log shows ${plural(failed, 'failed request')}`;
  const counted = outOf === null ? plural(failed, 'request') : `${whole(failed)} of ${plural(outOf, 'request')}`;
  const when = scope === 'episode' && span ? ` (${momentOf(span.fromMs, run).replace(/^at /, 'from ')})` : '';
  return `${scope === 'part' ? 'At least ' : ''}${counted} failed${when}`;
}

/** The sentence for its rechecks, and what they add to its fix. */
function recheckWords(finding: Failed, { run }: Voice): [evidence?: string, fix?: string] {
  const { rechecks } = finding.facts;
  if (rechecks === undefined) return [];
  const { verdict, resent, failedAgain } = rechecks;
  const indexes = new Set(failedAgain);
  const again = finding.requests.filter(({ index }) => indexes.has(index));
  const lead = `Resent alone, ${whole(again.length || resent)} of ${plural(resent, 'request')}`;
  if (verdict === 'passes' && run.setup.maxConcurrency === 1)
    return [`${lead} succeeded, so it takes chance, not just the input.`];
  if (verdict === 'passes')
    return [
      `${lead} succeeded, so it takes load or chance, not just the input.`,
      'If a lower --max-concurrency ends it, load is the trigger.',
    ];
  if (verdict === 'mixed') return [`${lead} failed again (${placeOf(again, run)}), and the rest succeeded.`];
  if (verdict === 'broken')
    return [`${lead} failed again, so load is not the cause. No other request has succeeded since.`];
  if (verdict === 'chance')
    return [
      `${lead} failed again, so load is not needed. Identical requests succeeded, so it takes chance, as in sampling, and not just the input.`,
    ];
  const first = placeOf(again.slice(0, 1), run);
  // Only a line of a file can be sent by itself.
  const how = again[0]?.line === undefined ? `run again with the same --seed and watch ${first}` : `send only ${first}`;
  return [`${lead} failed again, so the input triggers it, not the load.`, `To reproduce it, ${how}.`];
}

/** `isBench`: the fix may name a benchmark's flags. */
export function failureWords<Facts = object>(
  title: string,
  signal: string,
  sayOwn: (finding: Failed<Facts>, voice: Voice, isBench: boolean) => Said,
): Words<Facts & SharedFacts> {
  function say(finding: Failed<Facts>, voice: Voice): Sentences {
    const { run } = voice;
    const { facts, requests } = finding;
    const { isPlaced, standsAlone, ...said } = sayOwn(finding, voice, hasBenchmark(run));
    const [resent, advice] = recheckWords(finding, voice);
    const own = said.title ?? title;
    const foreign = run.log?.unaligned
      ? 'The benchmark counted no failure, and nothing places it in the log: it missed these, or this part of the log does not cover the run.'
      : 'The benchmark counted no failure, so it missed these or they are not its own.';
    const isAlone = standsAlone && facts.scope === 'uncounted';
    return {
      ...said,
      title: own,
      summary: isAlone ? capitalised(own) : `${subjectOf(finding, voice)}: ${own}`,
      evidence: [
        ...said.evidence,
        requests.length > 0 &&
          requests.length < (facts.scope === 'episode' ? Infinity : (facts.sent ?? 0)) &&
          !isPlaced &&
          `Affected: ${placeOf(requests, run)}.`,
        facts.isForeign && foreign,
        facts.printed &&
          `The client printed ${whole(facts.printed.shown)} of its ${plural(facts.printed.lost, 'error')}.`,
        resent,
      ],
      fix: advice ? `${said.fix} ${advice}` : said.fix,
    };
  }
  return { title, signal, say };
}
