// What a log's other lines add to a standstill: a watchdog that bears it out, or an event that explains it away.
import type { ServerEvent } from '../../../record/event.js';
import type { Run } from '../../../record/run.js';
import type { Claim } from '../../bridge.js';
import type { Evidence } from '../../evidence.js';
import { crashesOf, onsetOf } from '../../log/crashes.js';
import { cite, countOf, duringRun, eventsOf, generatedAfter, momentOf } from '../../log/events.js';
import { WATCHDOG } from '../../log/exceptions.js';
import { duration, plural } from '../../phrases.js';
import { countsEveryStep, isStill } from '../load/episodes.js';
import type { Freeze } from '../load/freezes.js';

type Case = Omit<Claim, 'requests'>;
type Standstill = Pick<Freeze, 'streams' | 'fromMs' | 'still' | 'resumed'>;

const INTERVAL_MS = 10_000;

const isWatchdog = ({ text = '' }: ServerEvent): boolean => WATCHDOG.test(text);

/** The gauges keep their last values when the engine takes no more steps: after a crash, a stop or the last abort. */
export function isExplainedByLog({ streams, fromMs, still, resumed }: Standstill, run: Run): boolean {
  if (streams > 0) return false;
  const stillMs = still[0]?.atMs ?? fromMs;
  const isAtOnset = ({ atMs }: ServerEvent) => atMs !== undefined && atMs >= fromMs - INTERVAL_MS && atMs <= stillMs;
  if (crashesOf(run).some((crash) => isAtOnset(onsetOf(crash)) && !isWatchdog(onsetOf(crash)))) return true;
  if (eventsOf(run, 'shutdown').some(isAtOnset)) return true;
  if (resumed && eventsOf(run, 'compiling').some(isAtOnset)) return true;
  const aborts = countOf(eventsOf(run, 'aborted').filter(isAtOnset));
  return aborts >= (still[0]?.running ?? 1) && !still.some(({ waiting }) => waiting);
}

/** Waits during start-up are compilation, and those after a crash are its echoes. */
function alarmsOf(run: Run): ServerEvent[] {
  const echoes = new Set(
    crashesOf(run).flatMap((crash) => (crash.root && !isWatchdog(crash.root) ? crash.echoes : [])),
  );
  const events = run.events ?? [];
  const lastReady = events.findLastIndex(({ kind }) => kind === 'ready');
  let isStarting = false;
  const alarms = events.filter((event, i) => {
    if (event.kind === 'starting' || event.kind === 'ready') isStarting = event.kind === 'starting';
    if (isStarting && i < lastReady) return false;
    return (event.kind === 'stalled' || isWatchdog(event)) && !echoes.has(event);
  });
  return duringRun(alarms, run);
}

function fromAlarms(run: Run, fix: string): Case | undefined {
  const alarms = alarmsOf(run);
  const [first, last] = [alarms[0], alarms.at(-1)];
  if (first === undefined || last === undefined) return undefined;
  const gaveUp = alarms.find(isWatchdog);
  const resumed = gaveUp === undefined && generatedAfter(last.atMs, run);
  const wasServing =
    (run.samples ?? []).some(({ atMs }) => atMs <= (first.atMs ?? atMs)) ||
    (run.events ?? []).some(({ kind }) => kind === 'ready' || kind === 'response' || kind === 'received');
  const count = countOf(alarms);
  const evidence = [cite(count > 1 ? `The first of ${plural(count, 'warning')}` : 'The server said', first, run)];
  if (gaveUp && gaveUp !== first) evidence.push(cite('Then it gave up', gaveUp, run));
  if (resumed) evidence.push('Tokens came again later, as they do after a compilation or one very long prefill.');
  else if (gaveUp === undefined)
    evidence.push(
      wasServing ? 'No token came afterwards.' : 'It may have been starting, and compiling looks the same.',
    );
  return {
    summary: 'The server timed out waiting for its own engine: the engine hung',
    confidence: gaveUp || (wasServing && !resumed) ? 'likely' : 'possible',
    evidence,
    fix,
  };
}

/** Dumps have no times, so the standstill has no length. */
function fromDumps({ run, timeline: { points, change, intervalMs } }: Evidence, fix: string): Case | undefined {
  const { generationTokens, promptTokens } = change.counters;
  const isFrozen = generationTokens === 0 && !promptTokens && !change.sinceStart && change.restarts === 0;
  if (intervalMs !== undefined || !isFrozen || !countsEveryStep(run.server)) return undefined;
  if (!points.every(({ running, kvUsage }) => running && kvUsage === points[0]?.kvUsage)) return undefined;
  return {
    summary: 'No token was counted between the dumps, with requests running: the engine hung',
    confidence: 'possible',
    evidence: [
      `Each shows ${plural(points[0]?.running ?? 0, 'request')} running and the same token counts.`,
      'The dumps have no times: if they were taken a minute or more apart, that settles it.',
    ],
    ruledOut: ['runaway-generation'],
    fix,
  };
}

/** Stats lines that end with work in hand and no token: too few to time, or with every request left waiting. */
function fromLastLines({ run, timeline: { points } }: Evidence, fix: string): Case | undefined {
  const last = points.at(-1);
  if (last === undefined || !run.log || run.requests.length > 0 || !countsEveryStep(run.server)) return undefined;
  const { running = 0, waiting = 0 } = last;
  const still = points.slice(points.findLastIndex((point) => !isStill(point) || !(point.running || point.waiting)) + 1);
  const fromMs = still[0]?.atMs;
  if (fromMs === undefined || still.some(({ kvUsage }) => kvUsage !== last.kvUsage)) return undefined;
  if (isExplainedByLog({ streams: 0, fromMs: fromMs - INTERVAL_MS, still, resumed: false }, run)) return undefined;
  return {
    summary: 'The stats lines end with requests in hand and no token: the engine hung',
    confidence: last.atMs - fromMs >= 60_000 ? 'likely' : 'possible',
    evidence: [
      `The last ${plural(still.length, 'line')}, beginning ${momentOf(fromMs, run)}, had ${running} running, ${waiting} waiting and both throughputs at 0.`,
      'One very long prefill or a compilation would end by itself: later lines would tell.',
    ],
    ruledOut: ['runaway-generation'],
    fix,
  };
}

/** vLLM stops printing its stats while no token moves, so a hang can show only as a log that goes on without them. */
function silenceOf({ run, timeline: { points } }: Evidence): number {
  const last = points.at(-1);
  if (!last?.running || last.generationTokensPerSecond !== 0) return 0;
  const ends = [...eventsOf(run, 'shutdown'), ...eventsOf(run, 'starting'), ...crashesOf(run).map(onsetOf)];
  const untilMs = ends.reduce(
    (soonest, { atMs = -Infinity }) => (atMs >= last.atMs ? Math.min(soonest, atMs) : soonest),
    run.log?.lastMs ?? last.atMs,
  );
  return untilMs - last.atMs;
}

/** The case from the samples or the streams, if there is one, with what the log's other lines add to it. */
export function withLoggedHang(found: Claim | undefined, evidence: Evidence, fix: string): Claim | undefined {
  const logged = fromAlarms(evidence.run, fix) ?? fromDumps(evidence, fix);
  if (found === undefined) {
    const only = logged ?? fromLastLines(evidence, fix);
    if (only === undefined) return undefined;
    // The death is the finding then, and already names the step that never finished.
    const wasKilled = crashesOf(evidence.run).some(({ root, notice }) => notice && root && isWatchdog(root));
    if (!wasKilled) return { ...only, requests: [] };
    const doubt = 'One very long step also trips a watchdog: stats lines from before it would tell.';
    return { ...only, confidence: 'possible', evidence: [...only.evidence, doubt], requests: [] };
  }
  const silentMs = silenceOf(evidence);
  const isSilent = silentMs >= 60_000;
  const silence = `The log goes on for ${duration(silentMs)} with no more stats lines, which stop while no token moves.`;
  const isBorneOut = logged?.confidence === 'likely';
  const doubted = isSilent && found.confidence === 'possible' ? 'likely' : found.confidence;
  return {
    ...found,
    confidence: isBorneOut ? 'confirmed' : doubted,
    evidence: [...found.evidence, ...(isSilent ? [silence] : []), ...(logged?.evidence ?? [])],
  };
}
