import { outcomeOf } from '../../record/outcome.js';
import { spanOver } from '../episodes.js';
import type { Evidence } from '../evidence.js';
import { type Claim, type Confidence, causesIf } from '../finding.js';
import type { Book } from '../ledger/book.js';
import { lengthMsOf, overlapMs } from '../ledger/entry.js';
import type { Freeze } from '../ledger/freezes.js';
import { sentMsOf } from '../model/traffic.js';
import { type LoggedHang, loggedHangOf } from '../sampled/logged.js';
import { type Still, stillOf } from '../sampled/queues.js';
import type { Struck } from './verdicts.js';

/** A shorter silence that Ctrl-C ended may have been a prefill, or about to end. */
const INTERRUPTED_MS = 3000;
/** A silence this long is told even where the requests that met it lost far more in other ways. */
const GRAVE_MS = 10_000;
/** Two streams can stall together by chance. */
const SURE_STREAMS = 3;

export interface HangFacts {
  /** Of the longest silence. */
  beganMs: number;
  lastedMs: number;
  resumed: boolean;
  streams: number;
  silences: number;
  frozenMs: number;
  failed: number;
  /** What the server showed meanwhile, with no token processed. */
  still?: Still;
  logged?: LoggedHang;
}

function confidenceOf(freeze: Freeze, count: number, { run }: Evidence): Confidence {
  if (freeze.still.length > 0) return 'confirmed';
  if (!freeze.resumed)
    return run.end?.stopped === 'interrupted' && lengthMsOf(freeze) < INTERRUPTED_MS ? 'possible' : 'likely';
  // A silence that comes again and again is more like a batch of work that no one here sent.
  return freeze.streams >= SURE_STREAMS && count <= 2 ? 'likely' : 'possible';
}

/** A hang is an incident even where every request that met it failed, so it starts from the freezes of one episode. */
export function engineHang(
  freezes: Freeze[],
  book: Book,
  struck: Struck[],
  evidence: Evidence,
): Claim<HangFacts> | undefined {
  const longest = freezes.reduce((a, b) => (lengthMsOf(b) > lengthMsOf(a) ? b : a));
  const { still, resumed, streams } = longest;
  const span = spanOver(freezes);
  const met = struck.filter((one) => overlapMs(one, span) > 0);
  const isMinor = resumed && still.length === 0 && lengthMsOf(longest) < GRAVE_MS;
  if (isMinor && !met.some(({ isMinded }) => isMinded)) return undefined;
  const logged = loggedHangOf(resumed ? span : { ...span, toMs: Infinity }, evidence.run);
  const failed = book.traffic.requests.filter(
    (one) =>
      outcomeOf(one) === 'failed' && overlapMs(span, { fromMs: sentMsOf(one), toMs: book.traffic.endMsOf(one) }) > 0,
  );
  return {
    confidence: logged?.bearsOut ? 'confirmed' : confidenceOf(longest, freezes.length, evidence),
    span,
    requests: [...new Set(met.map(({ request }) => request))],
    facts: {
      beganMs: longest.fromMs,
      lastedMs: lengthMsOf(longest),
      resumed,
      streams,
      silences: freezes.length,
      frozenMs: freezes.reduce((totalMs, freeze) => totalMs + lengthMsOf(freeze), 0),
      failed: failed.length,
      still: still[0] && stillOf(still),
      logged,
    },
    ruledOut: ['runaway-generation', 'queue-overload', ...causesIf(resumed, 'prefill-interference')],
  };
}
