// A run's requests as columns, within budgets that keep a page of 100,000 of them small.
import type { Analysis } from '../analysis/analyse.js';
import { e2elMsOf, lastTokenMsOf, tpotMsOf, ttftMsOf } from '../analysis/latency.js';
import { PARTS } from '../analysis/ledger/entry.js';
import { recheckOf } from '../analysis/recheck.js';
import type { SlowRequest } from '../analysis/slow/slow-request.js';
import { digestOf } from '../record/digest.js';
import { gapCountOf, inputTokensOf, outputTokensOf } from '../record/outcome.js';
import type { RequestRecord } from '../record/request.js';
import { curveOf, stepCapOf } from './page-curve.js';
import type { Standing } from './page-states.js';
import { type PageRun, type RequestColumns, type RequestExtra, STATES } from './page-types.js';
import { errorOf } from './words/failure/frame.js';
import { plural, whole } from './words/phrases.js';

type Rows = Map<RequestRecord, number>;

const MAX_TEXT_CHARS = 2000;
const ALL_TEXT_CHARS = 600_000;
const MAX_EXTRAS = 5000;
const MAX_LISTED = 20;
const MAX_STEPS = 20_000;
/** Steps are left to the other requests however many the slow and failed ones would take. */
const NOTABLE_SHARE = 0.6;

/** About four digits, and never coarser than a millisecond. */
function short(ms: number): number {
  const ticks = Math.abs(ms) < 100 ? 100 : Math.abs(ms) < 1000 ? 10 : 1;
  return Math.round(ms * ticks) / ticks || 0;
}

const cut = (text: string, chars: number): string => (text.length > chars ? `${text.slice(0, chars)}...` : text);
const shortOrNull = (ms: number | undefined): number | null => (ms === undefined ? null : short(ms));

function idsOf(measured: RequestRecord[]): Pick<RequestColumns, 'idPrefix' | 'id'> {
  let idPrefix = measured[0]?.id.replace(/\d+$/, '') ?? '';
  for (const { id } of measured) {
    while (idPrefix && (!id.startsWith(idPrefix) || id === idPrefix)) idPrefix = idPrefix.slice(0, -1);
  }
  return { idPrefix, id: measured.map(({ id, index }) => (id === idPrefix + index ? '' : id.slice(idPrefix.length))) };
}

/** Each text is stored once. Errors give way to `fallback` when there are too many different ones. */
function textTable() {
  const places = new Map([['', 0]]);
  let chars = 0;
  function placeOf(full = '', fallback?: string): number {
    const text = cut(full, MAX_TEXT_CHARS);
    if (!places.has(text)) {
      if (fallback && chars > ALL_TEXT_CHARS) return placeOf(fallback);
      places.set(text, places.size);
      chars += Buffer.byteLength(text);
    }
    return places.get(text) as number;
  }
  return { placeOf, all: () => [...places.keys()] };
}

function tookMsOf(request: RequestRecord): number | undefined {
  const { startMs, imported } = request;
  const endMs = request.endMs ?? (imported && lastTokenMsOf(request));
  return e2elMsOf(request) ?? (startMs === undefined || endMs === undefined ? undefined : endMs - startMs);
}

function columnsOf({ measured, failures }: Analysis, standings: Standing[]): Pick<PageRun, 'requests' | 'texts'> {
  const errors = new Map(failures.map((failure) => [failure.request, errorOf(failure)]));
  const texts = textTable();
  const requests: RequestColumns = {
    ...idsOf(measured),
    index: measured.map(({ index }) => index),
    line: measured.some(({ line }) => line !== undefined) ? measured.map(({ line }) => line ?? null) : [],
    state: standings.map(({ state }) => STATES.indexOf(state)),
    cause: standings.map(({ cause }) => texts.placeOf(cause)),
    finishReason: measured.map(({ finishReason }) => texts.placeOf(finishReason)),
    error: measured.map((one) => texts.placeOf(errors.get(one), '(Left out to keep this file small. --json has it.)')),
    status: measured.map(({ status }) => status ?? null),
    ttftMs: measured.map((one) => shortOrNull(ttftMsOf(one))),
    tookMs: measured.map((one) => shortOrNull(tookMsOf(one))),
    tpotMs: measured.map((one) => shortOrNull(tpotMsOf(one))),
    inputTokens: measured.map((one) => inputTokensOf(one) ?? null),
    outputTokens: measured.map((one) => (one.startMs === undefined && !one.imported ? null : outputTokensOf(one))),
  };
  return { requests, texts: texts.all() };
}

function extraOf({ request, cause, excessMs, peers, delayedBy }: SlowRequest, rows: Rows): RequestExtra {
  const runaway = cause === 'runaway-generation' && digestOf(request).loop;
  const holders = delayedBy.slice(0, MAX_LISTED).flatMap((one) => rows.get(one) ?? []);
  return {
    excessMs: Object.fromEntries(
      PARTS.flatMap((part) => (short(excessMs[part]) ? [[part, short(excessMs[part])]] : [])),
    ),
    peers: { ...peers, ttftMs: short(peers.ttftMs), paceMs: short(peers.paceMs), tookMs: short(peers.tookMs) },
    ...(holders.length > 0 && { delayedBy: holders }),
    ...(runaway && {
      loop: {
        startToken: runaway.startToken,
        passageTokens: runaway.passageTokens,
        repeats: runaway.repeats,
        passage: cut(runaway.passage ?? '', 300),
      },
    }),
  };
}

function extrasOf(analysis: Analysis, rows: Rows, omitted: string[]): PageRun['extras'] {
  const extras: PageRun['extras'] = {};
  const worst = analysis.slow.toSorted((a, b) => b.extraMs - a.extraMs).slice(0, MAX_EXTRAS);
  for (const slow of worst) extras[rows.get(slow.request) as number] = extraOf(slow, rows);
  if (worst.length < analysis.slow.length) {
    omitted.push(`Only the ${whole(MAX_EXTRAS)} slowest requests have their extra time broken down. --json has all.`);
  }
  for (const [request, row] of rows) {
    const recheck = recheckOf(analysis, request);
    if (recheck) extras[row] = { ...extras[row], recheck };
  }
  return extras;
}

/** The curves of ordinary requests are thinned first. */
function curvesOf({ measured }: Analysis, { state }: RequestColumns, budget: number, omitted: string[]) {
  const lengths = measured.map(({ gapsMs }) => gapsMs?.length ?? 0);
  const isOrdinary = (row: number): boolean => (state[row] as number) <= STATES.indexOf('slowed');
  const notable = lengths.filter((_, row) => !isOrdinary(row));
  const ordinary = lengths.filter((_, row) => isOrdinary(row));
  const stepsOf = (all: number[], cap: number) => all.reduce((steps, length) => steps + Math.min(length, cap), 0);
  const notableCap = stepCapOf(
    notable,
    Math.max(NOTABLE_SHARE * budget, budget - stepsOf(ordinary, MAX_STEPS)),
    MAX_STEPS,
  );
  const ordinaryCap = stepCapOf(ordinary, budget - stepsOf(notable, notableCap), notableCap);
  for (const [all, cap, noun] of [
    [ordinary, ordinaryCap, 'ordinary request'],
    [notable, notableCap, 'slow or failed request'],
  ] as const) {
    const count = all.filter((length) => length > cap).length;
    if (count > 0)
      omitted.push(`The token curves of ${plural(count, noun)} are thinned to ${plural(cap, 'step')} each.`);
  }
  if (measured.some((request) => gapCountOf(request) > 0 && !request.gapsMs))
    omitted.push('The run is too long to hold every token time, so a curve shows only its pauses and its mean pace.');
  return measured.map((request, row) => curveOf(request, isOrdinary(row) ? ordinaryCap : notableCap));
}

export function pageRequestsOf(analysis: Analysis, standings: Standing[], rows: Rows, curveSteps: number) {
  const omitted: string[] = [];
  const { requests, texts } = columnsOf(analysis, standings);
  const curves = curvesOf(analysis, requests, curveSteps, omitted);
  return { requests, texts, curves, extras: extrasOf(analysis, rows, omitted), omitted };
}
