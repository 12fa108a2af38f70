import { hasFullAccount } from '../../record/holds.js';
import { type Effect, FIGURES } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { loggedDeathOf } from '../log/crash-argument.js';
import { duration, plural } from '../phrases.js';
import { type Failure, wasCut } from './failure.js';
import { deathByOrder } from './last-success.js';
import { inOutage } from './outage.js';
import { type FailureRule, quotesOf } from './rule.js';

const DEAD_ENGINE =
  /EngineCore encountered an issue|Engine(Core)?Dead|engine (loop )?(is not running|has died|is dead)|Background loop (has errored|is stopped)|llama runner process (has terminated|no longer running)/i;

function wasRefused({ request }: Failure): boolean {
  return request.transportError?.kind === 'connect' && /^ECONN(REFUSED|RESET)$/.test(request.transportError.code ?? '');
}

function couldFollowDeath(failure: Failure): boolean {
  return wasCut(failure) || wasRefused(failure) || failure.inStream || (failure.status ?? 0) >= 500;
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

function courseOf(failures: Failure[], { run, succeeded }: Evidence): string[] {
  const diedMs = failures.reduce((first, { request }) => Math.min(first, request.endMs ?? Infinity), Infinity);
  if (diedMs === Infinity) return [];
  const open = failures.filter((failure) => !wasRefused(failure) && (failure.request.startMs ?? 0) < diedMs).length;
  const cameBack = succeeded.some((request) => (request.startMs ?? 0) > diedMs);
  const broke = [
    ...(open > 0 ? [`${plural(open, 'open request')} broke`] : []),
    ...(failures.length > open ? [`${plural(failures.length - open, 'later request')} failed`] : []),
  ];
  return [
    `${duration(Math.max(0, diedMs - (run.end?.startMs ?? 0)))} into the run, ${broke.join(' and ')}.`,
    ...(cameBack ? ['Requests succeeded again later, so the server was restarted.'] : []),
    ...(run.end?.serverAlive === false ? ['After the run it no longer answered its health check.'] : []),
  ];
}

const MEMORY_FLAGS: Record<string, string> = {
  vllm: '--gpu-memory-utilization or --max-num-seqs',
  sglang: '--mem-fraction-static or --max-running-requests',
  'llama.cpp': '--ctx-size or --parallel',
};

/** Another tool calls a stream that a death left empty a success, or a failure with no words. */
function leftEmpty({ request, status, inStream }: Failure): boolean {
  return status === undefined && !inStream && request.transportError?.kind === 'unknown';
}

function ownOutage(candidates: Failure[], stated: Failure[], isLogged: boolean, evidence: Evidence) {
  const anchors = [...stated, ...signsOfAbsence(candidates, evidence)];
  const failures = inOutage(
    candidates,
    anchors.length === 0 && isLogged ? candidates.slice(-1) : anchors,
    evidence.succeeded,
  );
  return { failures, course: courseOf(failures, evidence) };
}

function importedOutage(open: Failure[], stated: Failure[], isLogged: boolean, evidence: Evidence) {
  const seen = open.filter(({ loose }) => loose?.from !== 'log');
  const candidates = seen.filter((failure) => couldFollowDeath(failure) || leftEmpty(failure));
  const course = deathByOrder(candidates, candidates.filter(wasRefused), evidence);
  const isShown = course !== undefined || isLogged || stated.length > 0;
  return { failures: isShown ? [...new Set([...candidates, ...stated])] : [], course: course ?? [] };
}

const VOID: Effect[] = [{ figures: FIGURES, verdict: 'invalid', reason: 'the server died during the run' }];

export const engineDied: FailureRule = {
  cause: 'engine-died',
  title: 'the server died',
  signal:
    'The server or its log says that the engine is dead, with no stop signal before; or it had answered, and then streams break, connections are refused and nothing later works.',
  explain(open, evidence) {
    const candidates = open.filter(couldFollowDeath);
    const stated = candidates.filter(({ words }) => DEAD_ENGINE.test(words));
    const logged = loggedDeathOf(evidence.run);
    const { failures, course } = hasFullAccount(evidence.run)
      ? ownOutage(candidates, stated, logged !== undefined, evidence)
      : importedOutage(open, stated, logged !== undefined, evidence);
    if (failures.length === 0) return undefined;
    return {
      failures,
      placed: true,
      title: stated.length > 0 ? 'the engine died' : 'the server died or was stopped',
      confidence: stated.length > 0 ? 'confirmed' : 'likely',
      ruledOut: ['server-unreachable', 'stale-keepalive', 'stream-cut'],
      fix: `find the first exception in the server's log. If it ran out of memory, lower ${MEMORY_FLAGS[evidence.run.server.kind ?? 'vllm'] ?? 'its memory use'}. Then run again.`,
      effects: VOID,
      ...logged,
      evidence: [...(logged?.evidence ?? []), ...course, ...quotesOf(failures)],
    };
  },
  infer(_losses, { run, known }) {
    const logged = loggedDeathOf(run);
    const doubt: Effect = { figures: FIGURES, verdict: 'caution', reason: 'the server died, perhaps during the run' };
    return logged && { ...logged, effects: known.failed === 0 ? [doubt] : VOID };
  },
};
