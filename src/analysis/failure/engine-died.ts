import { actionOf } from '../../dialects/actions.js';
import { dialectOf } from '../../dialects/index.js';
import { episodesOf } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import { type Effect, FIGURES } from '../finding.js';
import { type CrashFacts, loggedDeathOf } from '../log/crash-facts.js';
import { type Crash, deathsOf, FATAL_REACH_MS, onsetOf, REACH_MS } from '../log/crashes.js';
import { duringRun, eventsOf, type LogLine, lineOf } from '../log/events.js';
import { counterOf, countUntil, rangeOf } from '../sorted.js';
import { codeOf, countOf, type Failure, isLogged, isTraced, spanOfAll, timeOf, tokensOf, wasCut } from './failure.js';
import { absencesOf, outagesOf } from './outages.js';
import type { Explanation, FailureRule } from './rule.js';

export interface TimedCourse {
  by: 'time';
  diedMs: number;
  /** Those that were open at that moment. */
  open: number;
  later: number;
  cameBack: boolean;
  /** What else found it gone. */
  missed?: 'health-check' | 'metrics';
}

/** Where failures have no times. `lastGood` is the index of the last success, -1 with none, and absent with no order. */
export interface OrderedCourse {
  by: 'order';
  cut: number;
  begun: number;
  refused: number;
  lastGood?: number;
}

export interface DeathFacts {
  isStated: boolean;
  crash?: CrashFacts;
  /** The line in which it was told to stop. */
  stop?: LogLine;
  course?: TimedCourse | OrderedCourse;
}

const DEAD_ENGINE =
  /EngineCore encountered an issue|Engine(Core)?Dead|engine (loop )?(is not running|has died|is dead)|Background loop (has errored|is stopped)|llama runner process (has terminated|no longer running)/i;
/** Fewer failures at the end of a run are chance. */
const MIN_TAIL = 3;
/** About one step of an engine. */
const INSTANT_MS = 20;
const VOID: Effect[] = [{ figures: FIGURES, verdict: 'invalid' }];

const isStated = ({ words }: Failure): boolean => DEAD_ENGINE.test(words);

function wasRefused(failure: Failure): boolean {
  return failure.request.transportError?.kind === 'connect' && /^ECONN(REFUSED|RESET)$/.test(codeOf(failure));
}

function couldFollowDeath(failure: Failure): boolean {
  const { request, status = 0, inStream } = failure;
  // Another client calls a stream that a death left empty a success, or a failure with no words.
  return (
    wasCut(failure) || wasRefused(failure) || inStream || status >= 500 || request.transportError?.kind === 'unknown'
  );
}

/** Failures that show the server gone after it had been there. */
function signsOfAbsence(candidates: Failure[], { run }: Evidence): Failure[] {
  const answered = run.requests.some((request) => request.status === 200 || request.firstTokenMs !== undefined);
  if (!answered && !candidates.some((failure) => wasCut(failure) && failure.request.phase === 'measured')) return [];
  const firstContactMs = run.requests.reduce(
    (first, request) => Math.min(first, request.connectedMs ?? Infinity),
    Infinity,
  );
  const refused = candidates.filter(
    (failure) =>
      wasRefused(failure) && (firstContactMs === Infinity || (failure.request.endMs ?? Infinity) >= firstContactMs),
  );
  if (run.end?.serverAlive !== false || candidates.length === 0) return refused;
  const last = candidates.reduce((a, b) => ((b.request.endMs ?? 0) > (a.request.endMs ?? 0) ? b : a));
  const answeredLater = run.requests.some(
    (request) => request.done && (request.startMs ?? 0) > (last.request.endMs ?? 0),
  );
  return answeredLater ? refused : [...refused, last];
}

/**
 * Every open stream ended at one instant, each at its own token and with its HTTP intact: the front of the server
 * lives, and what generates behind it is gone. A timer cuts by age, and a fault of one stream spares the others.
 */
function droppedTogether(candidates: Failure[], { succeeded }: Evidence): Failure[] {
  const tidy = candidates.filter((one) => wasCut(one) && one.request.transportError === undefined);
  if (tidy.length < 2) return [];
  const streamingAt = counterOf(
    succeeded.filter(({ firstTokenMs = 0, endMs = 0 }) => endMs - INSTANT_MS > firstTokenMs),
    ({ firstTokenMs = 0 }) => firstTokenMs,
    ({ endMs = 0 }) => endMs - INSTANT_MS,
  );
  const groups: Failure[][] = [];
  let lastMs = -Infinity;
  for (const one of tidy.sort((a, b) => timeOf(a).toMs - timeOf(b).toMs)) {
    if (timeOf(one).toMs - lastMs > INSTANT_MS) groups.push([]);
    groups.at(-1)?.push(one);
    lastMs = timeOf(one).toMs;
  }
  return groups.flatMap((group) => {
    const [firstMs, endMs] = rangeOf(group, (one) => timeOf(one).toMs);
    const [youngestMs, oldestMs] = rangeOf(group, ({ tookMs }) => tookMs);
    const [fewest, most] = rangeOf(group, tokensOf);
    if (endMs - firstMs > INSTANT_MS || oldestMs - youngestMs <= INSTANT_MS || fewest === most) return [];
    return streamingAt(endMs) > 0 ? [] : group;
  });
}

/** The failures that came while the server gave no metrics. */
function whileAbsent(failures: Failure[], evidence: Evidence): Failure[] {
  const absences = absencesOf(evidence);
  const isAbsent = (atMs: number): boolean =>
    (absences[countUntil(absences, ({ toMs }) => toMs > atMs)]?.fromMs ?? Infinity) < atMs;
  return failures.filter((one) => isAbsent(timeOf(one).toMs));
}

function courseByTime(failures: Failure[], evidence: Evidence): TimedCourse {
  const diedMs = failures.reduce((first, one) => Math.min(first, timeOf(one).toMs), Infinity);
  const cameBack =
    evidence.succeeded.some(({ startMs = 0 }) => startMs > diedMs) ||
    absencesOf(evidence).some(({ toMs }) => toMs > diedMs && toMs < Infinity);
  const isDown = evidence.run.end?.serverAlive === false && !cameBack;
  const open = failures.filter((one) => !wasRefused(one) && timeOf(one).fromMs < diedMs).length;
  const missed = isDown ? 'health-check' : whileAbsent(failures, evidence).length > 0 ? 'metrics' : undefined;
  return { by: 'time', diedMs, open, later: failures.length - open, cameBack, missed };
}

/** Nothing when the order of the client's failures does not look like one death. */
function courseByOrder(failures: Failure[], { succeeded, counts }: Evidence): OrderedCourse | undefined {
  const candidates = failures.filter((one) => !isLogged(one));
  const refused = candidates.filter(wasRefused);
  const cut = candidates.filter((failure) => wasCut(failure) && failure.request.status === 200);
  const begun = cut.filter(({ request }) => request.firstTokenMs !== undefined).length;
  const course = { by: 'order', cut: countOf(cut), begun, refused: countOf(refused) } as const;
  if (cut.length === 0 && (refused.length === 0 || counts.succeeded === 0)) return undefined;
  if (candidates.some(({ loose }) => loose)) return refused.length > 0 ? course : undefined;
  const lastGood = succeeded.at(-1)?.index ?? -1;
  const isLater = ({ request }: Failure): boolean => request.index > lastGood;
  // Requests in flight at the death lie among the last successes. Many more than that is steady loss.
  if (candidates.filter(isLater).length < Math.max(MIN_TAIL, candidates.length / 4)) return undefined;
  return cut.length < 2 && !refused.some(isLater) ? undefined : { ...course, lastGood };
}

function explanationOf(
  failures: Failure[],
  deaths: Crash[],
  course: DeathFacts['course'],
  { run }: Evidence,
): Explanation<DeathFacts> {
  const logged = loggedDeathOf(deaths, run);
  const isNear = ({ atMs }: LogLine): boolean =>
    course?.by === 'time' && Math.abs((atMs ?? Infinity) - course.diedMs) < FATAL_REACH_MS;
  const stop = logged || run.log?.unaligned ? undefined : duringRun(eventsOf(run, 'shutdown'), run).find(isNear);
  const facts = { isStated: failures.some(isStated), crash: logged?.facts, stop: stop && lineOf(stop), course };
  const lessMemory = stop ? [] : (dialectOf(run.server).remedies.lessMemory ?? []);
  return {
    failures,
    confidence: facts.isStated || stop ? 'confirmed' : 'likely',
    ruledOut: ['server-unreachable', 'stale-keepalive', 'stream-cut'],
    actions: lessMemory.flatMap((name) => actionOf(run.server, name) ?? []),
    effects: VOID,
    ...logged,
    span: undefined,
    facts,
  };
}

export const engineDied: FailureRule<DeathFacts> = {
  cause: 'engine-died',
  explain(open, evidence) {
    const deaths = deathsOf(evidence.run);
    const candidates = open.filter((one) => couldFollowDeath(one) && (!isLogged(one) || isStated(one)));
    const stated = candidates.filter(isStated);
    if (!candidates.some(isTraced)) {
      const course = courseByOrder(candidates, evidence);
      const isShown = candidates.length > 0 && (course !== undefined || deaths.length + stated.length > 0);
      return isShown ? [explanationOf(candidates, deaths, course, evidence)] : [];
    }
    const anchors = [
      ...stated,
      ...signsOfAbsence(candidates, evidence),
      ...whileAbsent(candidates, evidence),
      ...droppedTogether(candidates, evidence),
    ];
    // A logged death also shows which failures came with it: those that ended about then.
    const deathsMs = deaths.map((crash) => (evidence.run.log?.unaligned ? undefined : onsetOf(crash).atMs));
    const isAtDeath = (one: Failure): boolean =>
      deathsMs.some(
        (ms) => ms === undefined || (timeOf(one).toMs > ms - REACH_MS && timeOf(one).toMs < ms + FATAL_REACH_MS),
      );
    const shown = anchors.length > 0 ? anchors : candidates.filter(isAtDeath).slice(-1);
    const outages = outagesOf(candidates, shown, evidence);
    return outages.map((failures) => {
      const { fromMs, toMs } = spanOfAll(failures);
      const isOwn = ({ atMs = toMs }: LogLine): boolean => atMs > fromMs - FATAL_REACH_MS && atMs < toMs + REACH_MS;
      const own = outages.length === 1 ? deaths : deaths.filter((crash) => isOwn(onsetOf(crash))).slice(-1);
      return explanationOf(failures, own, courseByTime(failures, evidence), evidence);
    });
  },
  infer({ count }, { run, known }) {
    const deaths = deathsOf(run);
    const momentOf = (crash: Crash) => ({ fromMs: onsetOf(crash).atMs ?? 0, toMs: onsetOf(crash).atMs ?? 0 });
    // Deaths close together are a crash loop. A count of losses cannot be shared out.
    const episodes = count === null ? episodesOf(deaths, momentOf, { quietMs: FATAL_REACH_MS }) : [deaths];
    const effects: Effect[] = known.failed === 0 ? [{ figures: FIGURES, verdict: 'caution' }] : VOID;
    return episodes.flatMap((episode) => {
      const logged = loggedDeathOf(episode, run);
      return logged ? { ...logged, facts: { isStated: true, crash: logged.facts }, effects } : [];
    });
  },
};
