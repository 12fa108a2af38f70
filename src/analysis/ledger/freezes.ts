// The stretches in which an engine with work to do gave no token to anyone.
import { dialectOf } from '../../dialects/index.js';
import { digestOf } from '../../record/digest.js';
import type { RequestRecord } from '../../record/request.js';
import type { Span } from '../finding.js';
import { hasGap, isSilence } from '../model/model.js';
import { firstMsOf, gapOf, lastMsOf, NOISE_MS, PREFILL_SLACK, type Traffic } from '../model/traffic.js';
import { isStill } from '../sampled/queues.js';
import { countUntil, sortedOf } from '../sorted.js';
import type { Point } from '../timeline.js';
import { lengthMsOf, overlapMs } from './entry.js';
import { MAX_HOLDERS, type Prompts } from './prompts.js';
import type { Replica } from './replica.js';

/** A shorter silence is a garbage collection, or a busy machine. */
const MIN_FREEZE_MS = 750;

export interface Freeze extends Span {
  resumed: boolean;
  /** The streams that stopped as it began. */
  streams: number;
  /** The readings in which the server itself showed running requests and no progress. */
  still: Point[];
}

/** A stream's long silence. One with no token after it ends when the stream was given up, or now. */
interface Gap extends Span {
  stream: RequestRecord;
  resumed: boolean;
}

function gapsOf(stream: RequestRecord, { endMsOf }: Traffic): Gap[] {
  const { pauses, usualMs, lastMs } = digestOf(stream);
  const gaps = pauses
    .filter((pause) => pause.gapMs >= MIN_FREEZE_MS && isSilence(pause, usualMs))
    .map((pause): Gap => ({ stream, ...gapOf(stream, pause), resumed: true }));
  const gapMs = endMsOf(stream) - lastMsOf(stream);
  // A server may slow down as it runs, so the latest step is the measure.
  if (gapMs >= MIN_FREEZE_MS && hasGap({ gapMs }, Math.max(usualMs, lastMs)))
    gaps.push({ stream, fromMs: lastMsOf(stream), toMs: endMsOf(stream), resumed: false });
  return gaps;
}

/** When no stream was getting tokens, from the first token on. The last lasts for ever. */
function silencesOf({ streams, firstsMs, endsMs }: Traffic, gaps: Gap[]): Span[] {
  const merged = (own: Float64Array, more: Float64Array): Float64Array => {
    const all = new Float64Array(own.length + more.length);
    all.set(own);
    all.set(more, own.length);
    return all.sort();
  };
  const [resumes, stops] = [sortedOf(gaps, ({ toMs }) => toMs), sortedOf(gaps, ({ fromMs }) => fromMs)];
  const [begins, ends] = [merged(firstsMs, resumes), merged(endsMs, stops)];
  // A stream that is given up "resumes" and ends in one moment, which must not cut a silence in two.
  const givenUp = new Set(gaps.flatMap(({ resumed, toMs }) => (resumed ? [] : toMs)));
  const silences: Span[] = [];
  for (let i = 0; i < ends.length && streams.length > 0; i++) {
    const [fromMs, toMs = Infinity] = [ends[i] as number, begins[i + 1]];
    const last = silences.at(-1);
    if (last?.toMs === fromMs && givenUp.has(fromMs)) last.toMs = toMs;
    else if (toMs - fromMs >= MIN_FREEZE_MS || givenUp.has(toMs)) silences.push({ fromMs, toMs });
  }
  return silences;
}

/** Streams that began together also stall together if each stalls at one point of its own answer, as later ones then do. */
function recursByItself(gap: Gap, gaps: Gap[]): boolean {
  const offsetMsOf = ({ stream, fromMs }: Gap): number => fromMs - firstMsOf(stream);
  const isAlike = (other: Gap): boolean =>
    Math.abs(offsetMsOf(other) - offsetMsOf(gap)) + Math.abs(lengthMsOf(other) - lengthMsOf(gap)) < NOISE_MS;
  const [before, after] = [
    countUntil(gaps, ({ fromMs }) => fromMs > gap.fromMs - NOISE_MS),
    countUntil(gaps, ({ fromMs }) => fromMs > gap.fromMs + NOISE_MS),
  ];
  const others = [...gaps.slice(Math.max(0, before - MAX_HOLDERS), before), ...gaps.slice(after, after + MAX_HOLDERS)];
  return gap.resumed && others.filter(isAlike).length > 1;
}

/** In order of time. */
export function freezesOf({ traffic, model, witnesses, server }: Replica, prompts: Prompts): Freeze[] {
  const gaps = traffic.streams.flatMap((stream) => gapsOf(stream, traffic)).sort((a, b) => a.fromMs - b.fromMs);
  if (gaps.length === 0) return [];
  return silencesOf(traffic, gaps).flatMap(({ fromMs, toMs: nextTokenMs }): Freeze[] => {
    // A stream that fell silent well before the others was not stopped by the engine.
    const stopped = gaps
      .slice(
        countUntil(gaps, (gap) => gap.fromMs >= fromMs - MIN_FREEZE_MS),
        countUntil(gaps, (gap) => gap.fromMs > fromMs),
      )
      .filter((gap) => fromMs - gap.fromMs <= Math.max(NOISE_MS / 2, 2 * digestOf(gap.stream).usualMs));
    const resumed = stopped.some((gap) => gap.resumed);
    const toMs = Math.min(nextTokenMs, Math.max(fromMs, ...stopped.map((gap) => gap.toMs)));
    const span = { fromMs, toMs };
    if (lengthMsOf(span) < MIN_FREEZE_MS || witnesses.clientPausedMs(span) > lengthMsOf(span) / 2) return [];
    if (
      resumed &&
      (prompts.longOver(span).length > 0 || prompts.couldFill(span, toMs + PREFILL_SLACK * model.usualPaceMs))
    )
      return [];
    const held = { fromMs, toMs: Math.min(toMs, ...stopped.map((gap) => gap.toMs)) };
    const inside = witnesses.inside(held);
    const spanned = inside.filter(({ sinceMs = -Infinity }) => sinceMs >= fromMs);
    // The engine went on, so the tokens were held up on their way, or for other clients' sake.
    const wentOn =
      inside.some(({ running }) => running === 0) ||
      spanned.filter((one) => one.generationTokensPerSecond).length > spanned.length / 2;
    const still = dialectOf(server).countsEveryStep ? spanned.filter((point) => point.running && isStill(point)) : [];
    // One stream alone may have stalled by itself, unless those that came after it got no token either.
    const hasCompany =
      stopped.length > 1 || (!resumed && traffic.inFlightAt(toMs - NOISE_MS) > traffic.openAt(toMs - NOISE_MS));
    const isShown = still.length > 0 || (hasCompany && !stopped.every((gap) => recursByItself(gap, gaps)));
    return !wentOn && isShown ? [{ ...span, resumed, streams: stopped.length, still }] : [];
  });
}

/** The freezes' share of a stretch. */
export function frozenDuring(freezes: readonly Freeze[], span: Span): Span | undefined {
  const from = countUntil(freezes, ({ toMs }) => toMs > span.fromMs);
  const to = countUntil(freezes, ({ fromMs }) => fromMs >= span.toMs);
  const [longest] = freezes.slice(from, to).sort((a, b) => overlapMs(b, span) - overlapMs(a, span));
  return longest && { fromMs: Math.max(longest.fromMs, span.fromMs), toMs: Math.min(longest.toMs, span.toMs) };
}
