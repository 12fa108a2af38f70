// Where each request's time went, and how that is known. Causes are queries over this.
import { hasStartTimes } from '../../record/holds.js';
import type { RequestRecord } from '../../record/request.js';
import { serverAt } from '../../record/restarts.js';
import type { Run } from '../../record/run.js';
import { isBuffered } from '../bias/buffered.js';
import { modelOf } from '../model/model.js';
import { sentMsOf, trafficOf } from '../model/traffic.js';
import { restartsOf } from '../sampled/queues.js';
import { countUpTo, groupBy } from '../sorted.js';
import type { Timeline } from '../timeline.js';
import { type Book, bookOf } from './book.js';
import type { Entry } from './entry.js';
import { witnessesOf } from './witnesses.js';

export interface Ledger {
  /** One for each replica. */
  books: Book[];
  timeOf(request: RequestRecord): Entry | undefined;
}

export function ledgerOf(run: Run, measured: readonly RequestRecord[], timeline: Timeline): Ledger {
  const { setup, samples, end } = run;
  const witnesses = witnessesOf(timeline, run);
  const restartsMs = Float64Array.from(restartsOf(timeline, run));
  // Each model behind a proxy has a pace of its own, and so has a server after a restart.
  const keyOf = (request: RequestRecord): string => `${countUpTo(restartsMs, sentMsOf(request))} ${request.modelHash}`;
  const sent = measured.filter(({ startMs }) => startMs !== undefined);
  const books = new Map<string, Book>();
  for (const [key, requests] of groupBy(sent, keyOf)) {
    const server = serverAt(run, sentMsOf(requests[0] as RequestRecord));
    const answered = requests.filter(({ firstTokenMs, unstreamed }) => firstTokenMs !== undefined && !unstreamed);
    const traffic = trafficOf(requests, end?.endMs, answered.filter(isBuffered).length > answered.length / 2);
    // An app's first request in view is the server's first only if nothing was generated before.
    const isFresh = !setup.watched || samples?.[0]?.counters?.generationTokens === 0;
    const model = modelOf(traffic, hasStartTimes(run), server.maxNumSeqs);
    books.set(key, bookOf({ setup, server, traffic, model, witnesses, isFresh }));
  }
  return {
    books: [...books.values()],
    timeOf: (request) => (request.startMs === undefined ? undefined : books.get(keyOf(request))?.entryOf(request)),
  };
}
