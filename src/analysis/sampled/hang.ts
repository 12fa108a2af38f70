// An engine with work in hand and no progress, as its samples and its log show it.
import { dialectOf } from '../../dialects/index.js';
import type { ServerEvent } from '../../record/event.js';
import { serverAt } from '../../record/restarts.js';
import type { Run } from '../../record/run.js';
import { episodesOf, spanOver } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import { type Case, causesIf, type Span } from '../finding.js';
import { crashesOf, onsetOf } from '../log/crashes.js';
import { countOf, eventsOf } from '../log/events.js';
import { type Point, pointIndexAt } from '../timeline.js';
import {
  alarmsOf,
  hangInAlarms,
  isWatchdog,
  LOG_INTERVAL_MS,
  type LoggedHang,
  loggedHangOf,
  spanOfLine,
  within,
} from './logged.js';
import { highest, isStill, runsOf, type Still, stillOf } from './queues.js';
import { MIN_SERIES } from './waiting.js';

/** With no request in view, a shorter standstill is as likely one long step. One that ended must be twice as long. */
const STANDSTILL_MS = 9000;
/** No single prefill step or compilation is expected to take longer. */
const SURELY_STUCK_MS = 60_000;
/** Even a CPU prefills this many tokens a second. */
const SLOWEST_PREFILL = 50;
/** A long prompt is prefilled at no less than this share of the best rate that the server showed. */
const PREFILL_SHARE = 0.25;
/** Warnings of one hang come a minute apart, and its watchdog fires within ten. */
const ALARMS_APART_MS = 600_000;

export type HangFacts =
  | (Still & {
      variant: 'standstill';
      /** Of the longest in the episode. */
      fromMs: number;
      lastedMs: number;
      resumed: boolean;
      engine?: string;

      standstills: number;
      /** How long the log goes on with no more stats lines, where that is long. */
      silentMs?: number;
      logged?: LoggedHang;
    })
  | { variant: 'alarms'; logged: LoggedHang; wasKilled: boolean }
  | { variant: 'frozen-dumps'; running: number };

interface Standstill extends Span {
  engine?: string;
  still: Point[];
  next?: Point;
  resumed: boolean;
}

/** A standstill that ends in a burst of prompt tokens, at a rate that prefill could have, was one long prefill. */
function endsInPrefill({ fromMs, toMs }: Span, next: Point, peakRate: number): boolean {
  const coveredMs = next.atMs - (next.afterGap ? toMs : (next.sinceMs ?? next.atMs));
  const rate = ((next.promptTokensPerSecond ?? 0) * coveredMs) / (toMs - fromMs);
  return rate >= Math.max(SLOWEST_PREFILL, PREFILL_SHARE * peakRate);
}

/** The gauges keep their last values when the engine takes no more steps: after a crash, a stop or the last abort. */
function isExplainedByLog({ fromMs, still, resumed }: Standstill, run: Run): boolean {
  const { atMs: stillMs, running = 1 } = still[0] as Point;
  const sinceMs = Math.min(fromMs, stillMs - LOG_INTERVAL_MS) - LOG_INTERVAL_MS;
  const isAtOnset = ({ atMs }: ServerEvent) => atMs !== undefined && atMs >= sinceMs && atMs <= stillMs;
  if (crashesOf(run).some((crash) => isAtOnset(onsetOf(crash)) && !isWatchdog(onsetOf(crash)))) return true;
  if (eventsOf(run, 'shutdown').some(isAtOnset)) return true;
  if (resumed && eventsOf(run, 'compiling').some(isAtOnset)) return true;
  return countOf(eventsOf(run, 'aborted').filter(isAtOnset)) >= running && !still.some(({ waiting }) => waiting);
}

function standstillsOf(points: Point[], engine: string | undefined, { run, timeline }: Evidence): Standstill[] {
  const firstTokenMs = points.find((point) => point.generationTokensPerSecond)?.atMs ?? Infinity;
  const isStuck = (point?: Point) => Boolean(point && (point.running || point.waiting) && isStill(point));
  // A prompt is counted when its prefill ends, so the line after any standstill overstates the rate.
  const peakRate = points.reduce(
    (most, point, i) => Math.max(most, isStuck(points[i - 1]) ? 0 : (point.promptTokensPerSecond ?? 0)),
    0,
  );
  return runsOf(points, isStuck).flatMap((still) => {
    const [first, last] = [still[0], still.at(-1)] as [Point, Point];
    const start = points.indexOf(first, pointIndexAt(points, first.atMs));
    const [before, after] = [points[start - 1], points[start + still.length]];
    const next = after?.missed === undefined ? after : undefined;
    const { countsEveryStep } = dialectOf(serverAt(run, first.atMs));
    // A cache that keeps growing is a prompt being prefilled in chunks, or tokens that are counted only at the end.
    const previous = still.at(-2) ?? (countsEveryStep ? last : before);
    if (first.kvUsage !== last.kvUsage || previous?.kvUsage !== last.kvUsage) return [];
    if (!countsEveryStep && (last.kvUsage === undefined || !last.running)) return [];
    const fromMs = before?.running && !first.afterGap ? before.atMs : first.atMs;
    // vLLM stops logging its statistics while they stay at zero.
    const toMs = next?.afterGap ? next.atMs - (timeline.intervalMs ?? 0) : last.atMs;
    const resumed = next !== undefined && !next.reset && !isStill(next);
    const endsLog = countsEveryStep && after === undefined && timeline.change.counters.generationTokens === undefined;
    if (!endsLog && (!highest(still, 'running') || toMs - fromMs < (resumed ? 2 : 1) * STANDSTILL_MS)) return [];
    const standstill = { fromMs, toMs, engine, still, next, resumed };
    if (resumed && (firstTokenMs > fromMs || endsInPrefill(standstill, next, peakRate))) return [];
    return isExplainedByLog(standstill, run) ? [] : standstill;
  });
}

/** vLLM stops printing its stats while no token moves, so a hang can show only as a log that goes on without them. */
function silenceAfter({ toMs, next }: Standstill, run: Run): number {
  if (next) return 0;
  const ends = [...eventsOf(run, 'shutdown'), ...eventsOf(run, 'starting'), ...crashesOf(run).map(onsetOf)];
  const later = ends.flatMap(({ atMs = -Infinity }) => (atMs >= toMs ? atMs : []));
  return later.reduce((a, b) => Math.min(a, b), run.log?.lastMs ?? toMs) - toMs;
}

/** As far as nothing shows the engine at work. */
const reachOf = (episode: Standstill[]): Span =>
  spanOver(episode.map(({ fromMs, next }) => ({ fromMs, toMs: next?.atMs ?? Infinity })));

function standstillCase(episode: Standstill[], run: Run): Case<HangFacts> {
  const longest = episode.reduce((a, b) => (b.toMs - b.fromMs > a.toMs - a.fromMs ? b : a));
  const { fromMs, toMs, resumed, engine, still } = longest;
  const gauges = { ...stillOf(still), standstills: episode.length };
  const silentMs = silenceAfter(longest, run);
  const logged = loggedHangOf(reachOf(episode), run);
  const isLong = Math.max(toMs - fromMs, silentMs) >= SURELY_STUCK_MS;
  const isLikely = isLong || (!resumed && gauges.running > 0 && still.length >= MIN_SERIES);

  const log = { logged, silentMs: silentMs >= SURELY_STUCK_MS ? silentMs : undefined };
  return {
    cause: 'engine-hang',
    confidence: logged?.bearsOut ? 'confirmed' : isLikely ? 'likely' : 'possible',
    facts: { variant: 'standstill', fromMs, lastedMs: toMs - fromMs, resumed, engine, ...gauges, ...log },
    span: spanOver(episode),
    ruledOut: ['runaway-generation', 'queue-overload', ...causesIf(resumed, 'prefill-interference')],
  };
}

function alarmCase(alarms: ServerEvent[], run: Run): Case<HangFacts> {
  const logged = hangInAlarms(alarms, run) as LoggedHang;
  // The death is the finding then, and already names the step that never finished.
  const wasKilled = crashesOf(run).some(({ root, notice }) => notice && root && alarms.includes(root));
  return {
    cause: 'engine-hang',
    confidence: logged.bearsOut && !wasKilled ? 'likely' : 'possible',
    facts: { variant: 'alarms', logged, wasKilled },
    span: logged.first.atMs === undefined ? undefined : spanOver(alarms.map(spanOfLine)),
  };
}

/** Dumps have no times, so the standstill has no length. */
function inDumps({ run, timeline: { points, change, intervalMs } }: Evidence): Case<HangFacts>[] {
  const { generationTokens, promptTokens } = change.counters;
  const isFrozen = generationTokens === 0 && !promptTokens && !change.sinceStart && change.restarts === 0;
  if (intervalMs !== undefined || !isFrozen || !dialectOf(run.server).countsEveryStep) return [];
  if (!points.every(({ running, kvUsage }) => running && kvUsage === points[0]?.kvUsage)) return [];
  const facts = { variant: 'frozen-dumps', running: highest(points, 'running') } as const;
  return [{ cause: 'engine-hang', confidence: 'possible', facts, ruledOut: ['runaway-generation'] }];
}

export function hangs(evidence: Evidence): Case<HangFacts>[] {
  const { run, timeline } = evidence;
  const standstills = timeline.engines.flatMap(({ engine, points }) =>
    standstillsOf(points, timeline.engines.length > 1 ? engine : undefined, evidence),
  );
  const episodes = episodesOf(standstills, (standstill) => standstill);
  const alarms = alarmsOf(run);
  const told = new Set(episodes.flatMap((episode) => within(reachOf(episode), alarms, run)));
  const others = alarms.filter((alarm) => !told.has(alarm));
  return [
    ...episodes.map((episode) => standstillCase(episode, run)),
    ...episodesOf(others, spanOfLine, { quietMs: ALARMS_APART_MS }).map((own) => alarmCase(own, run)),
    ...inDumps(evidence),
  ];
}
