// What every finding about slow requests says: who lost how much, where they are, and what a recheck showed.
import type { Finding } from '../../../analysis/finding.js';
import type { Lengths, Loss } from '../../../analysis/slow/incident.js';
import type { SlowFacts } from '../../../analysis/slow/rules.js';
import { dialectOf } from '../../../dialects/index.js';
import type { Run } from '../../../record/run.js';
import { duration, placeOf, plural, span, whole } from '../phrases.js';
import type { Sentences, Voice, Words } from '../voice.js';

export type Slow<Facts> = Finding<Facts & SlowFacts>;
export type Said = Omit<Sentences, 'summary'>;

const LACKS: Record<NonNullable<SlowFacts['lacks']>, string> = {
  'output-limits': 'The file does not keep the output length that each request asked for, which may explain it.',
  'start-times': 'The file has no start times, so which requests ran together is a guess.',
  timings: 'The file keeps no finish reasons and no timings of the client or the server, which would settle it.',
};

function leadOf({ requests, lostMs, tookMs, first, among }: Loss): string {
  if (requests > 1) {
    const some = `${whole(requests)} of ${plural(among, 'request')}`;
    return first.peers > 0 ? `${some} lost ${span(lostMs, duration)}` : `${some} took ${span(tookMs, duration)}`;
  }
  const lead = `Request ${first.index} ${first.isRunning ? 'has run for' : 'took'} ${duration(tookMs[0])}`;
  if (first.peers === 0 || first.peersTookMs <= 0) return lead;
  const who = first.identicalPeers ? `its ${plural(first.peers, 'identical peer')}` : 'a comparable request';
  const ratio = tookMs[0] / first.peersTookMs;
  return `${lead}, ${ratio < 1.5 ? `${duration(tookMs[0] - first.peersTookMs)} more than` : `${ratio.toFixed(1)} times`} ${who}`;
}

function recheckSentence({ slowAlone, passedAlone }: Loss): string | undefined {
  const resent = slowAlone + passedAlone;
  if (resent === 0) return undefined;
  const who = resent === 1 ? 'it was' : `all ${whole(resent)} were`;
  if (passedAlone === 0) return `Resent alone, ${who} slow again, so the load is not to blame.`;
  if (slowAlone === 0) return `Resent alone, ${who} not slow, so the input alone does not cause it.`;
  return `Resent alone, ${whole(slowAlone)} of ${whole(resent)} were slow again.`;
}

export function slowWords<Facts>(
  title: string,
  signal: string,
  say: (finding: Slow<Facts>, voice: Voice) => Said,
): Words<Facts & SlowFacts> {
  return {
    title,
    signal,
    say(finding, voice) {
      const { requests, facts, confidence, cause } = finding;
      const { loss, lacks } = facts;
      const said = say(finding, voice);
      const isPlaced = loss.requests === loss.among || (loss.requests === 1 && requests[0]?.line === undefined);
      const lagMs = confidence === 'possible' && loss.starvedLagMs;
      // A resent prompt meets the prefix cache, so a quick recheck of a long one says nothing.
      const isRechecked = cause !== 'long-prompt' || loss.passedAlone === 0;
      return {
        ...said,
        title: said.title ?? title,
        summary: `${leadOf(loss)}: ${said.title ?? title}`,
        evidence: [
          ...said.evidence,
          lagMs
            ? `The client itself ran up to ${duration(lagMs)} late (P99), so a busy machine may be the cause.`
            : false,
          isRechecked && recheckSentence(loss),
          lacks && LACKS[lacks],
          !isPlaced && `Affected: ${placeOf(requests, voice.run)}.`,
        ],
      };
    },
  };
}

export const subjectOf = ({ requests }: Loss): string => (requests === 1 ? 'It' : 'They');

/** "320 s of the extra 321 s", summed over the requests. */
export function shareOf({ causeMs, extraMs }: Loss): string {
  const isAll = causeMs >= extraMs || duration(causeMs) === duration(extraMs);
  return isAll
    ? `all of the extra ${duration(extraMs > 0 ? extraMs : causeMs)}`
    : `${duration(causeMs)} of the extra ${duration(extraMs)}`;
}

/** The summary gives the range. */
export function typicalOf({ medianLostMs, requests }: Loss): string {
  return `${duration(medianLostMs)}${requests > 1 ? ' at the median' : ''}`;
}

/** That the wait and the pace were normal, as far as they were. */
export function normalOtherwise({ neverWaited, paceMs, peersTokens, loss }: Lengths & SlowFacts): string | undefined {
  const whose = loss.requests === 1 ? 'Its' : 'Their';
  const pace = paceMs && `pace was ${peersTokens ? 'normal' : 'steady'} (${span(paceMs, duration)} a token)`;
  if (neverWaited) return `${subjectOf(loss)} never waited${pace ? `, and ${whose.toLowerCase()} ${pace}` : ''}.`;
  return pace && `${whose} ${pace}.`;
}

/** Words that send the reader to the server's /metrics, unless the evidence has them or this server offers none. */
export function askingMetrics({ samples = [], server }: Run, words: string): string {
  return samples.some(({ missed }) => missed === undefined) || dialectOf(server).metrics === null ? '' : words;
}

/** Only a test's own dataset is known to be text. */
export const mayHaveMedia = ({ run: { setup } }: Voice): boolean =>
  !setup.workload || Boolean(setup.workload.mediaItems);
