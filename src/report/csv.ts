// The table that `--csv` writes. Scripts read its column names: add to them, and never rename one.
import type { Analysis } from '../analysis/analyse.js';
import { tpotMsOf } from '../analysis/latency.js';
import { PARTS } from '../analysis/ledger/entry.js';
import { roundMs } from '../record/precision.js';
import type { RequestRecord } from '../record/request.js';
import { printable } from '../terminal/text.js';
import { type RequestReport, requestReporter } from './json.js';

type Cell = string | number | boolean | null | undefined;

interface Row {
  /** From 1. */
  run: number;
  epochMs?: number;
  request: RequestRecord;
  report: RequestReport;
}

function dateOf({ epochMs, request: { startMs } }: Row): string | undefined {
  // An invalid date gives null.
  return epochMs === undefined || startMs === undefined ? undefined : new Date(epochMs + startMs).toJSON();
}

const COLUMNS: Record<string, (row: Row) => Cell> = {
  run: ({ run }) => run,
  id: ({ report }) => report.id,
  line: ({ report }) => report.line,
  outcome: ({ report }) => report.outcome,
  slow: ({ report }) => report.slow,
  cause: ({ report }) => report.cause,
  status: ({ report }) => report.status,
  finish_reason: ({ report }) => report.finish_reason,
  started_at: dateOf,
  due_ms: ({ request }) => request.dueMs,
  start_ms: ({ request }) => request.startMs,
  ttft_ms: ({ report }) => report.ttft_ms,
  tpot_ms: ({ request, report }) => (report.outcome === 'succeeded' ? tpotMsOf(request) : undefined),
  e2el_ms: ({ report }) => report.e2el_ms,
  input_tokens: ({ report }) => report.input_tokens,
  output_tokens: ({ report }) => report.output_tokens,
  max_tokens: ({ request }) => request.maxTokens,
  ...Object.fromEntries(PARTS.map((part) => [`excess_${part}_ms`, ({ report }: Row) => report.excess_ms?.[part]])),
  delayed_by: ({ report }) => report.delayed_by.join(' '),
  recheck: ({ report }) => report.recheck,
  error: ({ report }) => report.error,
};

/** Without it, Excel reads the file in the system's code page. */
const BOM = '\ufeff';
/** Excel's cells hold 32,767 characters, and the rest spills into the next row. */
const MAX_CELL_LENGTH = 32_000;
/** Where a formula could begin. In locales whose separator is a semicolon, a cell also begins after each of those. */
const FORMULA_START = /(^|;)(?=[\s"]*[=+\-@＝＋－＠])/g;

function encode(cell: Cell): string {
  if (typeof cell === 'number') return Number.isFinite(cell) ? String(roundMs(cell)) : '';
  if (typeof cell !== 'string') return String(cell ?? '');
  const text = printable(cell).replace(FORMULA_START, "$1'").slice(0, MAX_CELL_LENGTH);
  return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A header, then one line for each measured request, in plan order. */
export function* csvLines(analyses: Analysis[]): Generator<string> {
  const cells = Object.values(COLUMNS);
  yield `${BOM}${Object.keys(COLUMNS).join(',')}\r\n`;
  for (const [index, analysis] of analyses.entries()) {
    const reportOf = requestReporter(analysis);
    for (const request of analysis.measured) {
      const row = { run: index + 1, epochMs: analysis.run.setup.epochMs, request, report: reportOf(request) };
      yield `${cells.map((cellOf) => encode(cellOf(row))).join(',')}\r\n`;
    }
  }
}
