// The lines of a record file. docs/record.md describes them.

import { isObject, parseJson } from '../json/values.js';
import type { Entry, LogEntry } from './entry.js';
import { microsOf, roundTimes } from './precision.js';
import type { RequestRecord } from './request.js';
import type { RunEnd, ServerFacts, Setup } from './run.js';
import type { ServerSample } from './sample.js';
import { endFault, logFault, MAX_TIME_MS, newsFault, requestFault, runFault, sampleFault } from './shape.js';

/** Goes up only when an older reader would misread a file. New keys and entry types do not need it. */
export const FORMAT = 1;

export const HEADER_LINE = JSON.stringify({ type: 'inquest-record', format: FORMAT });

/** `undefined` when the line is not JSON. */
export function parseLine(line: string): unknown {
  return parseJson(line.charCodeAt(0) === 0xfeff ? line.slice(1) : line);
}

/** The format version, if this is a header. */
export function formatOf(value: unknown): number | undefined {
  if (!isObject(value) || value.type !== 'inquest-record') return undefined;
  return Number.isInteger(value.format) && (value.format as number) > 0 ? (value.format as number) : undefined;
}

/** Whether a file's first line is that of a record, of any format version. */
export function isRecordHeader(line: string): boolean {
  return formatOf(parseLine(line)) !== undefined;
}

export function encodeEntry(entry: Entry): string {
  if (entry.type === 'run') return JSON.stringify({ type: 'run', setup: entry.setup, server: entry.server });
  if (entry.type === 'log' || entry.type === 'server') return JSON.stringify(entry);
  if (entry.type === 'end') return JSON.stringify({ type: 'end', ...entry.end });
  if (entry.type === 'sample') return JSON.stringify({ type: 'sample', ...entry.sample, server: entry.server });
  const { gapsMs, digest: _derived, ...facts } = roundTimes(entry.request);
  const head = `{"type":"request",${JSON.stringify(facts).slice(1, -1)}`;
  if (!gapsMs) return `${head}}`;
  const gapsUs: number[] = [];
  for (let i = 0; i < gapsMs.length; i++) gapsUs.push(microsOf(gapsMs[i] as number));
  return `${head},"gapsUs":${JSON.stringify(gapsUs)}}`;
}

function gapsMsOf(gapsUs: unknown): Float32Array | undefined {
  if (!Array.isArray(gapsUs)) return undefined;
  const gapsMs = new Float32Array(gapsUs.length);
  for (let i = 0; i < gapsUs.length; i++) {
    const gapUs: unknown = gapsUs[i];
    if (typeof gapUs !== 'number' || Math.abs(gapUs) > MAX_TIME_MS) return undefined;
    gapsMs[i] = gapUs / 1000;
  }
  return gapsMs;
}

const FAULTS = new Map(
  Object.entries({
    request: requestFault,
    run: runFault,
    sample: sampleFault,
    server: newsFault,
    log: logFault,
    end: endFault,
  }),
);

/** The entry on a parsed line; or what is wrong with it, in words; or `undefined` for a type from a later version. */
export function decodeEntry(value: unknown): Entry | string | undefined {
  if (!isObject(value) || typeof value.type !== 'string') return 'it is not an entry with a "type"';
  // Only `gapsUs` gives gaps: a stored `gapsMs` or `digest` is one more unknown key.
  const { type, gapsUs, gapsMs: _unknown, digest: _derived, ...facts } = value;
  const faultOf = FAULTS.get(type);
  if (!faultOf) return undefined;
  const fault = faultOf(facts);
  if (fault !== undefined) return `the ${type}'s "${fault.slice(1)}" is missing or not valid`;
  if (type === 'run') return { type, setup: facts.setup as Setup, server: facts.server as ServerFacts };
  if (type === 'server')
    return { type, server: facts.server as ServerFacts, sinceMs: (facts.sinceMs ?? undefined) as number };
  if (type === 'log') return { type, ...facts } as LogEntry;
  if (type === 'end') return { type, end: facts as unknown as RunEnd };
  if (type === 'sample') {
    const { server, ...sample } = facts;
    return { type, sample: sample as unknown as ServerSample, server: server as ServerFacts | undefined };
  }
  const request = facts as unknown as RequestRecord;
  if (gapsUs !== undefined && gapsUs !== null) {
    request.gapsMs = gapsMsOf(gapsUs);
    if (!request.gapsMs) return `the request's "gapsUs" is not a list of microseconds`;
  }
  return { type: 'request', request };
}
