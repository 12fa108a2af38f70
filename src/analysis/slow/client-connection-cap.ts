import type { Confidence } from '../bridge.js';
import type { Evidence } from '../evidence.js';
import { plural, span, whole } from '../phrases.js';
import type { Point } from '../timeline.js';
import { delayRule, spreadOf } from './load/delays.js';
import { handoversOf } from './load/handovers.js';
import { NOISE_MS, streamsOf } from './load/streams.js';
import { ttftOf, type Wait, waitsOf } from './load/waits.js';
import type { SlowRule } from './rule.js';
import { coverOf } from './sorted.js';

/** The default size of aiohttp's pool, and of httpx's. */
const USUAL_POOL = 100;
const FIX =
  'raise the connection limit of the client and of any proxy or router before the server, or connect directly.';

function titleOf(count: number): string {
  return `only ${plural(count, 'request')} at a time reached the server`;
}

/** The level at which running and waiting together stayed, within `tolerance` of it, for half of the busy samples. */
function plateauOf({ timeline }: Evidence, tolerance: number) {
  const busy = timeline.points.filter((point) => heldAt(point) > 0);
  const top = busy.reduce((most, point) => Math.max(most, heldAt(point)), 0);
  const flat = busy.filter((point) => heldAt(point) >= (1 - tolerance) * top);
  return flat.length < Math.max(3, busy.length / 2) ? undefined : { top, flat, busy };
}

function heldAt({ running = 0, waiting = 0 }: Point): number {
  return running + waiting;
}

/** A plateau that stayed well under the requests in flight. Some of a pool's connections are always between requests. */
function shortfallOf(evidence: Evidence) {
  const plateau = plateauOf(evidence, 0.1);
  if (plateau === undefined) return undefined;
  const inFlightAt = coverOf(
    streamsOf(evidence).all,
    ({ startMs }) => startMs,
    ({ endMs }) => endMs,
  );
  const inFlight = plateau.flat.map(({ atMs }) => inFlightAt(atMs)).filter((count) => count > 1.2 * plateau.top);
  return inFlight.length >= plateau.flat.length / 2 ? { top: plateau.top, inFlight } : undefined;
}

/** The server's own TTFT covers its front end, so a wait that shows there was inside the server. */
function delaysOf(evidence: Evidence): Wait[] {
  const { histograms, sinceStart } = evidence.timeline.change;
  const { all } = streamsOf(evidence);
  const inside = sinceStart || !histograms.ttftMs?.count ? undefined : histograms.ttftMs;
  const seenMs = all.reduce((total, stream) => total + ttftOf(stream), 0);
  if (inside && inside.sum > seenMs / 2) return [];
  // A pool that is full makes every newcomer wait. A few that began as another ended are chance.
  const waits = waitsOf(evidence).filter(({ limit }) => limit === 'connections');
  if (waits.length >= 3 && waits.reduce((total, { waitMs }) => total + waitMs, 0) >= seenMs / 2) return waits;
  if (!inside || !shortfallOf(evidence)) return [];
  return all.flatMap((stream): Wait[] => {
    const waitMs = ttftOf(stream) - inside.sum / inside.count;
    return waitMs >= NOISE_MS ? [{ stream, waitMs, limit: 'connections', source: 'gauges' }] : [];
  });
}

function argue(waits: Wait[], evidence: Evidence) {
  const shortfall = shortfallOf(evidence);
  const handed = waits.filter(({ freedBy }) => freedBy).length;
  const isShown = waits.some(({ source }) => source !== 'client');
  const confidence: Confidence = isShown ? 'likely' : 'possible';
  const sentences = [`The wait was ${spreadOf(waits)}.`];
  if (handed > 0) sentences.push(`${whole(handed)} began just as another request ended.`);
  if (shortfall) {
    sentences.push(
      `The server held at most ${whole(shortfall.top)}, running or waiting, while ${span(shortfall.inFlight)} were in flight.`,
    );
  }
  sentences.push(
    isShown
      ? "The server's own queue did not hold them."
      : "Their headers came only then, though the server sends headers before it queues a request. The server's /metrics would settle it.",
  );
  return {
    title: titleOf(shortfall?.top ?? handoversOf(evidence)?.slots ?? 0),
    confidence,
    evidence: sentences,
    ruledOut: isShown ? ['queue-overload', 'kv-cache-pressure'] : [],
    fix: FIX,
  };
}

function findWithoutRequests(evidence: Evidence) {
  const plateau = plateauOf(evidence, 0.03);
  if (plateau === undefined) return undefined;
  const { top, flat, busy } = plateau;
  const { counts } = evidence;
  const { setup, server } = evidence.run;
  const intended =
    setup.maxConcurrency ?? (setup.requestRate === null && counts.planned > 0 ? counts.planned : undefined);
  const isCapped = intended === undefined ? top === USUAL_POOL && top !== server.maxNumSeqs : top < 0.8 * intended;
  // At a finite rate, the number in flight may simply never reach the limit.
  if (!isCapped || (setup.requestRate && top !== USUAL_POOL)) return undefined;
  const confidence: Confidence = intended === undefined ? 'possible' : 'likely';
  return {
    summary: `Running and waiting stayed flat: ${titleOf(top)}`,
    confidence,
    evidence: [
      `Together they stood at ${whole(top)} in ${whole(flat.length)} of ${plural(busy.length, 'busy sample')}, and never above.`,
      intended === undefined
        ? `${USUAL_POOL} is the default pool size of aiohttp and httpx. If you meant to send ${USUAL_POOL} at a time, nothing is wrong.`
        : `The test meant to keep ${whole(intended)} in flight. A limit inside the server would show the rest as waiting.`,
    ],
    fix: FIX,
  };
}

export const clientConnectionCap: SlowRule = {
  cause: 'client-connection-cap',
  title: 'a connection limit before the server',
  signal:
    'First tokens come as other requests end, yet the server has no queue: running and waiting stay flat below the load sent.',
  ...delayRule({ delaysOf, argue, hasHolders: true, findWithoutRequests }),
};
