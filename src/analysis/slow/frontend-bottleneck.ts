import { actionOf } from '../../dialects/actions.js';
import { causesIf } from '../finding.js';
import { isSourced, type SlowRule } from './incident.js';

export interface FrontendFacts {
  isTimed: boolean;
  /** The server's own mean TTFT, and the part of it that was neither queue nor prefill. */
  server?: { meanTtftMs: number; frontMs: number };
  wasOvertaken: boolean;
}

export const frontendBottleneck: SlowRule<FrontendFacts> = (incident) => {
  const { struck, loss, book } = incident;
  const { count = 0, meanMs = 0, frontMs = 0 } = book.witnesses.ttft ?? {};
  const isTimed = isSourced(incident, 'timings');
  // Time that the server's own TTFT does not hold was lost on the way to it.
  const isInside = count * frontMs >= (loss.requests * loss.medianLostMs) / 2;
  const isShown = isSourced(incident, 'metrics') && (isInside || !book.witnesses.ttft);
  return {
    confidence: isInside && (isTimed || frontMs > meanMs / 2) ? 'confirmed' : isShown ? 'likely' : 'possible',
    facts: {
      isTimed,
      server: frontMs > 0 ? { meanTtftMs: meanMs, frontMs } : undefined,
      wasOvertaken: struck.some(({ request }) => book.traffic.wasOvertaken(request)),
    },
    ruledOut: causesIf(isTimed || isShown, 'queue-overload'),
    actions: [actionOf(book.server, 'apiProcesses', 4) ?? []].flat(),
  };
};
