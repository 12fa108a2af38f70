// The last step of an import, once a run has all its pieces: what another benchmark kept, put in the record's terms.
import { outcomeOf } from '../../record/outcome.js';
import type { RequestRecord } from '../../record/request.js';
import type { Run, Setup } from '../../record/run.js';
import { readClientError } from './client-errors.js';

function withErrorRead(request: RequestRecord): RequestRecord {
  const { imported, firstTokenMs, status } = request;
  if (!imported || status !== undefined || outcomeOf(request) !== 'failed') return request;
  if (imported.succeeded)
    return {
      ...request,
      transportError: { kind: 'unknown', code: 'UNNOTICED', message: 'the response held no token' },
    };
  return { ...request, ...(firstTokenMs !== undefined && { status: 200 }), ...readClientError(imported.error) };
}

function startingAt(request: RequestRecord, startMs: number): RequestRecord {
  const moved = { ...request };
  for (const key of ['startMs', 'firstTokenMs', 'endMs'] as const) {
    const atMs = request[key];
    if (atMs !== undefined) moved[key] = atMs - (request.startMs ?? 0) + startMs;
  }
  return moved;
}

function lastSeenMsOf({ endMs, firstTokenMs, gapsMs, digest }: RequestRecord): number | undefined {
  if (endMs !== undefined || firstTokenMs === undefined) return endMs;
  return firstTokenMs + (digest?.decodeMs ?? gapsMs?.reduce((sum, ms) => sum + ms, 0) ?? 0);
}

/** At an infinite rate each request takes the first free slot. Any other run is laid out one request at a time. */
function laidOut(requests: RequestRecord[], setup: Setup): RequestRecord[] {
  const slots = setup.requestRate === null && !setup.rampUp ? (setup.maxConcurrency ?? Infinity) : 1;
  if (slots >= requests.length) return requests;
  const freeMs = new Float64Array(Math.max(1, Math.floor(slots)));
  return requests
    .toSorted((a, b) => a.index - b.index)
    .map((request) => {
      let slot = 0;
      for (let i = 1; i < freeMs.length; i++) if ((freeMs[i] as number) < (freeMs[slot] as number)) slot = i;
      const moved = startingAt(request, freeMs[slot] as number);
      freeMs[slot] = (lastSeenMsOf(moved) ?? (freeMs[slot] as number)) + 1;
      return moved;
    });
}

/** Reads each error's text into a status or a transport error, and gives start times to requests that had none. */
export function finishImport(run: Run): Run {
  const { reported, setup } = run;
  if (reported === undefined) return run;
  const requests = run.requests.map(withErrorRead);
  const errors = reported.errors?.map((error) => ({ ...error, ...readClientError(error.text) }));
  return {
    ...run,
    requests: requests.some(({ imported }) => imported?.unplaced) ? laidOut(requests, setup) : requests,
    reported: errors ? { ...reported, errors } : reported,
  };
}
