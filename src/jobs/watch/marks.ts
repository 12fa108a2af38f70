// The same finding comes out of every analysis for as long as its evidence is in the window. This makes it one event.
import { type Analysis, analyse } from '../../analysis/analyse.js';
import { wasCancelled } from '../../analysis/failure/app-hung-up.js';
import type { Finding } from '../../analysis/finding.js';
import type { Point } from '../../analysis/timeline.js';
import { voiceOf } from '../../report/words/voice.js';
import { wordedFinding } from '../../report/words/worded.js';
import type { Mark } from '../../web/live-state.js';

const MAX_MARKS = 500;
const MAX_NAMED = 20;
/** A cause that strikes again after this long is a new event. */
const QUIET_MS = 30_000;

/** Whether a cause that only the server's samples show is still at work. */
function goesOn(cause: string, { running = 0, waiting = 0, preemptions = 0, ...rates }: Point): boolean {
  if (cause === 'queue-overload') return waiting > 0;
  if (cause === 'kv-cache-pressure') return waiting > 0 || preemptions > 0;
  if (cause === 'engine-hang') return running > 0 && !rates.generationTokensPerSecond;
  return running > 0 && !rates.promptTokensPerSecond;
}

/** Users stop answers all day. The page and the report still account for those requests. */
const isAlarm = ({ cause, requests }: Finding): boolean => cause !== 'client-timeout' || !requests.every(wasCancelled);

export interface Marks {
  all(): readonly Mark[];
  /** Gives the marks that are new. */
  update(analysis: Analysis, nowMs: number): Mark[];
}

export function createMarks(): Marks {
  const marks: Mark[] = [];
  /** The requests that each cause has been marked for. */
  const claimed = new Map<string, Set<string>>();
  let pending = new Set<string>();
  let nextId = 0;

  /** The earlier episode is still in the window, so only what came after it can show another. */
  function recurrenceOf({ cause }: Finding, { run }: Analysis, { untilMs }: Mark): Finding | undefined {
    const samples = run.samples?.filter(({ atMs }) => atMs > untilMs);
    return analyse({ ...run, requests: [], samples }).findings.find((finding) => finding.cause === cause);
  }

  function update(analysis: Analysis, nowMs: number): Mark[] {
    const added: Mark[] = [];
    const wasPending = pending;
    pending = new Set();
    const point = analysis.timeline.points.at(-1);
    for (const found of analysis.findings.filter(isAlarm)) {
      const { cause, kind, requests } = found;
      const key = `${kind} ${cause}`;
      const seen = claimed.get(key) ?? new Set<string>();
      claimed.set(key, seen);
      const fresh = requests.filter(({ id }) => !seen.has(id));
      const last = marks.findLast((mark) => mark.cause === cause && mark.kind === kind);
      const isOpen = last !== undefined && nowMs - last.untilMs < QUIET_MS;
      const isActive =
        requests.length > 0
          ? fresh.length > 0 || requests.some(({ endMs = nowMs }) => endMs > (last?.untilMs ?? 0))
          : point !== undefined && goesOn(cause, point);
      let mark = isOpen || (requests.length > 0 && fresh.length === 0) ? last : undefined;
      const finding = !mark && last && requests.length === 0 ? recurrenceOf(found, analysis, last) : found;
      if (finding === undefined) continue;
      const { confidence, summary, evidence, fix } = wordedFinding(finding, voiceOf(analysis.run));
      if (!mark) {
        // A guess from a few requests often lasts one look.
        if (confidence !== 'confirmed' && !wasPending.has(key)) {
          pending.add(key);
          continue;
        }
        const words = { confidence, summary, evidence, fix };
        mark = { id: nextId++, atMs: nowMs, untilMs: nowMs, cause, kind, ...words, requestIds: [] };
        if (marks.push(mark) > MAX_MARKS) marks.shift();
        added.push(mark);
      } else if (isActive) Object.assign(mark, { untilMs: nowMs, confidence, summary, evidence, fix });
      mark.requestIds.push(...fresh.slice(0, MAX_NAMED - mark.requestIds.length).map(({ id }) => id));
      for (const { id } of requests) seen.add(id);
    }
    const inView = new Set(analysis.measured.map(({ id }) => id));
    for (const seen of claimed.values()) for (const id of seen) if (!inView.has(id)) seen.delete(id);
    return added;
  }

  return { all: () => marks, update };
}
