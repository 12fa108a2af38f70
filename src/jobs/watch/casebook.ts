// Keeps what the analysis has said of a watch. A request's verdict and an incident's numbers are settled once, with the
// traffic around them in view, and every later or narrower view selects from them.
import { type Analysis, analyse } from '../../analysis/analyse.js';
import { QUIET_MS } from '../../analysis/episodes.js';
import { wasCancelled } from '../../analysis/failure/client-timeout.js';
import { type Finding, type Span, spanOf } from '../../analysis/finding.js';
import { lanesOf, queueWaitsOf } from '../../analysis/lanes.js';
import { restartsOf } from '../../analysis/sampled/queues.js';
import { type SlowRequest, settled } from '../../analysis/slow/slow-request.js';
import { trustOf } from '../../analysis/trust.js';
import type { RequestRecord } from '../../record/request.js';
import { voiceOf } from '../../report/words/voice.js';
import { wordedFinding } from '../../report/words/worded.js';
import type { Watch } from '../../watch/start.js';
import type { Mark } from '../../web/live-state.js';

/** Verdicts are reached with this much of the past in view. */
export const JUDGED_MS = 15 * 60_000;
const MAX_INCIDENTS = 500;
const MAX_NAMED = 20;

interface Verdict {
  slow?: SlowRequest;
  lane: { startMs: number | null; spans: number[]; flags: number };
  endMs?: number;
  isSettled: boolean;
}

interface Incident {
  mark: Mark;
  /** Dropped with the last of its requests that is in memory. The mark outlives it. */
  finding?: Finding;
  /** By index, since a request in flight is a new object at each look. */
  requests: Map<number, RequestRecord>;
  /** When its span or its last request ended. */
  activeMs: number;
  /** `withdrawn`: later evidence told it another way before it was settled. */
  state: 'open' | 'withdrawn' | 'settled';
  /** It has been announced. */
  isTold: boolean;
  foundMs: number;
}

export interface Casebook {
  /** Takes in an analysis of all recent traffic, and gives the marks that are new. */
  update(analysis: Analysis, nowMs: number, requestsFromMs?: number): Mark[];
  /** The oldest first. */
  marksBetween(range: Span): Mark[];
  /** Those of which only the mark is left. */
  forgotten(): Mark[];
  /** The analysis of a slice, with the book's verdicts and incidents in place of its own. */
  selected(slice: Analysis, range: Span): Analysis;
  /** Absent for a request that has begun or ended since the last look. */
  laneOf(request: RequestRecord): Verdict['lane'] | undefined;
}

/** Users stop answers all day. The page and the report still account for those requests. */
const isAlarm = ({ cause, requests }: Finding): boolean => cause !== 'client-timeout' || !requests.every(wasCancelled);

const overlaps = ({ atMs, untilMs }: Mark, { fromMs, toMs }: Span): boolean => atMs <= toMs && untilMs >= fromMs;

export function createCasebook(): Casebook {
  const verdicts = new Map<number, Verdict>();
  let incidents: Incident[] = [];
  let nextId = 0;
  /** What ended before this is settled. It trails the last look by the quiet that ends an episode. */
  let settledMs = -Infinity;
  /** The same on the clock of the samples, which Prometheus gives late. */
  let sampledMs = -Infinity;
  let lookedMs = -Infinity;

  const isOpen = ({ index }: RequestRecord): boolean => !verdicts.get(index)?.isSettled;

  function judge(analysis: Analysis, nowMs: number): void {
    const measured = analysis.measured.filter(isOpen);
    const slow = new Map(analysis.slow.map((one) => [one.request, one]));
    const { startMs, spans, flags } = lanesOf({ ...analysis, measured }, nowMs, queueWaitsOf(analysis));
    measured.forEach((request, i) => {
      const lane = { startMs: startMs[i] ?? null, spans: spans[i] ?? [], flags: flags[i] ?? 0 };
      const { index, endMs } = request;
      const one = slow.get(request);
      verdicts.set(index, { slow: one && settled(one), lane, endMs, isSettled: (endMs ?? nowMs) < settledMs });
    });
  }

  /** The incident that a finding tells of: one that shares a request with it, or else its time. */
  function incidentOf({ cause, kind, requests }: Finding, span: Span | undefined, nowMs: number): Incident | undefined {
    const alike = incidents.filter(
      ({ mark, foundMs }) => mark.cause === cause && mark.kind === kind && foundMs < nowMs,
    );
    // Totals have no time of their own, and are one incident for as long as every look finds them.
    if (!span) return alike.findLast(({ foundMs }) => foundMs === lookedMs);
    // A settled one goes on if the analysis joins new requests to it, as when nothing succeeded in between.
    return (
      alike.findLast((one) => requests.some(({ index }) => one.requests.has(index))) ??
      alike.findLast(({ mark }) => overlaps(mark, span))
    );
  }

  function file(finding: Finding, { run }: Analysis, nowMs: number, viewFromMs: number): Incident | undefined {
    const fresh = finding.requests.filter(isOpen);
    const endsMs = finding.requests.reduce((last, { endMs = nowMs }) => Math.max(last, endMs), -Infinity);
    const own = spanOf(finding);
    const span = own && (finding.span ? own : { fromMs: own.fromMs, toMs: endsMs });
    const known = incidentOf(finding, span, nowMs);
    if (known) known.foundMs = nowMs;
    const isNews = finding.requests.length > 0 ? fresh.length > 0 : (span?.toMs ?? nowMs) >= sampledMs;
    if ((!known || known.state === 'settled') && !(isNews && (span || !known))) return undefined;
    const activeMs = Math.max(span?.toMs ?? known?.activeMs ?? nowMs, endsMs);
    // The window has cut its beginning off, and nothing has been added.
    if (known && known.mark.atMs < viewFromMs && activeMs <= known.activeMs) return known;

    const { cause, kind, confidence, summary, evidence, fix } = wordedFinding(finding, voiceOf(run));
    const requests = known?.requests ?? new Map<number, RequestRecord>();
    // A request that has left the memory has no verdict any more, and goes with the open ones.
    for (const [index, one] of requests) if (isOpen(one)) requests.delete(index);
    for (const request of fresh) requests.set(request.index, request);
    const earlier = incidents.findLast((one) => one !== known && one.mark.cause === cause && one.state === 'settled');
    const firstMs = spanOf({ requests: fresh })?.fromMs ?? nowMs;
    // An episode that reaches into a settled one begins with its own requests.
    const fromMs = span && span.fromMs > (earlier?.mark.untilMs ?? -Infinity) ? span.fromMs : undefined;
    const atMs =
      known && (known.mark.atMs < viewFromMs || fromMs === undefined) ? known.mark.atMs : (fromMs ?? firstMs);
    const mark: Mark = {
      ...{ id: known?.mark.id ?? -1, atMs, untilMs: Math.max(atMs, Math.min(nowMs, span?.toMs ?? atMs)) },
      ...{ cause, kind, confidence, summary, evidence, fix },
      requestIds: [...requests.values()].slice(0, MAX_NAMED).map(({ id }) => id),
    };
    const filed = { mark, finding, requests, activeMs, state: 'open', foundMs: nowMs } as const;
    if (known) return Object.assign(known, filed);
    const incident = { ...filed, isTold: false };
    incidents.push(incident);
    // A guess from a few requests often lasts one look.
    return confidence === 'confirmed' ? incident : undefined;
  }

  /** An incident that is no longer found is withdrawn only if it began after `wholeFromMs`, with all its evidence in view. */
  function settle(nowMs: number, wholeFromMs: number, requestsFromMs: number): void {
    for (const incident of incidents) {
      const { state, foundMs, mark, requests, activeMs } = incident;
      if (state === 'open' && foundMs < nowMs && mark.atMs >= wholeFromMs) {
        for (const [index, request] of requests) if (isOpen(request)) requests.delete(index);
        if (requests.size === 0) incident.state = 'withdrawn';
      }
      const isOver = activeMs < (requests.size > 0 ? settledMs : sampledMs);
      if (incident.state === 'open' && isOver && (incident.isTold || foundMs < nowMs || requests.size > 0))
        incident.state = 'settled';
      if (incident.state === 'settled' && requests.size > 0 && activeMs < requestsFromMs) {
        incident.finding = undefined;
        requests.clear();
      }
    }
    incidents = incidents
      .filter(({ state, isTold, activeMs }) => state !== 'withdrawn' || (isTold && activeMs >= settledMs))
      .slice(-MAX_INCIDENTS);
    for (const [index, { endMs = nowMs }] of verdicts) if (endMs < requestsFromMs) verdicts.delete(index);
  }

  const standing = (): Incident[] => incidents.filter(({ state }) => state !== 'withdrawn');

  return {
    update(analysis, nowMs, requestsFromMs = -Infinity) {
      const { findings, timeline, run } = analysis;
      const viewFromMs = Math.max(requestsFromMs, run.end?.startMs || -Infinity);
      const told = findings.flatMap((finding) => {
        const incident = file(finding, analysis, nowMs, viewFromMs);
        if (!incident || incident.isTold || !isAlarm(finding)) return [];
        incident.isTold = true;
        incident.mark.id = nextId++;
        return incident.mark;
      });
      // Nothing that a new server does bears on the old one's requests.
      const restartMs = restartsOf(timeline, run).at(-1) ?? -Infinity;
      lookedMs = nowMs;
      settledMs = Math.max(restartMs, nowMs - QUIET_MS);
      sampledMs = (timeline.points.at(-1)?.atMs ?? -Infinity) - QUIET_MS;
      settle(nowMs, Math.max(viewFromMs, restartMs), requestsFromMs);
      judge(analysis, nowMs);
      return told;
    },
    marksBetween: (range) =>
      standing()
        .flatMap(({ mark, isTold, activeMs }) =>
          isTold && overlaps({ ...mark, untilMs: activeMs }, range) ? mark : [],
        )
        .sort((a, b) => a.id - b.id),
    forgotten: () => incidents.flatMap(({ mark, finding, isTold }) => (isTold && !finding ? mark : [])),
    selected(slice, range) {
      const inView = new Map(slice.measured.map((request) => [request.index, request]));
      const current = (request: RequestRecord): RequestRecord => inView.get(request.index) ?? request;
      const slow = slice.measured.flatMap((request) => {
        const one = verdicts.get(request.index)?.slow;
        return one ? { ...one, request, delayedBy: one.delayedBy.map(current) } : [];
      });
      const findings = standing().flatMap(({ finding, requests, mark }) => {
        const isInView = overlaps(mark, range) || [...requests.keys()].some((index) => inView.has(index));
        return finding && isInView ? { ...finding, requests: [...requests.values()].map(current) } : [];
      });
      return { ...slice, slow, findings, trust: trustOf(slice, findings) };
    },
    laneOf({ index, endMs }) {
      const verdict = verdicts.get(index);
      return verdict?.endMs === endMs ? verdict?.lane : undefined;
    },
  };
}

/** Judges the recent traffic of a watch, and gives the marks that are new. */
export function look(watch: Watch, casebook: Casebook, running: RequestRecord[], nowMs: number): Mark[] {
  const analysis = analyse(watch.runOf(nowMs - JUDGED_MS, nowMs, running));
  return casebook.update(analysis, nowMs, watch.window.requestsFromMs());
}
