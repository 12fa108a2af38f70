// The report at the end of a watch. Its totals cover the whole run, however little of it is still in memory.
import { statSync } from 'node:fs';
import { type Analysis, analyse } from '../../analysis/analyse.js';
import type { Counts } from '../../analysis/counts.js';
import { plural, whole } from '../../report/words/phrases.js';
import type { Watch } from '../../watch/start.js';
import { readEvidence } from '../files/evidence.js';
import { type Casebook, JUDGED_MS, look } from './casebook.js';

/** A larger record takes too long to read for someone who has pressed Ctrl-C. */
const MAX_READ_BYTES = 256 * 2 ** 20;

interface Parts {
  watch: Watch;
  casebook: Casebook;
  /** Absent when the record lacks a part. */
  recordPath?: string;
  nowMs: number;
}

async function fromRecord(path: string): Promise<Analysis | undefined> {
  const stats = statSync(path);
  if (!stats.isFile() || stats.size > MAX_READ_BYTES) return undefined;
  const [run] = (await readEvidence([path], { say: () => {} })).runs;
  return run && analyse(run);
}

function fromMemory({ watch, casebook, nowMs }: Parts): { analysis: Analysis; remarks: string[] } {
  look(watch, casebook, [], nowMs);
  const all = { fromMs: -Infinity, toMs: nowMs };
  const run = { ...watch.runOf(-Infinity, nowMs, []), samples: watch.window.samplesBetween(nowMs - JUDGED_MS, nowMs) };
  const recent = casebook.selected(analyse(run), all);
  const { inputTokens, outputTokens, ...outcomes } = watch.window.totals();
  const counts: Counts = { planned: outcomes.succeeded + outcomes.failed + outcomes.unfinished, ...outcomes };
  const known = (value: number): number | null => (Number.isFinite(value) ? value : null);
  const perSecond = (total: number) => known((1000 * total) / nowMs);
  const metrics = {
    ...recent.metrics,
    ...{ duration: nowMs / 1000, completed: counts.succeeded, failed: counts.failed },
    ...{ total_input_tokens: known(inputTokens), total_output_tokens: known(outputTokens) },
    ...{ request_throughput: perSecond(counts.succeeded), output_throughput: perSecond(outputTokens) },
    total_token_throughput: perSecond(inputTokens + outputTokens),
  };
  const held = `Its totals cover all ${plural(counts.planned, 'request')}, and its latencies the last ${whole(run.requests.length)}.`;
  const remarks = [
    `This report comes from memory, not from the record.${run.requests.length < counts.planned ? ` ${held}` : ''}`,
    ...casebook.forgotten().map(({ summary }) => `Earlier: ${summary}`),
  ];
  return { analysis: counts.planned === 0 ? recent : { ...recent, counts, known: counts, metrics }, remarks };
}

/** What `inquest diagnose` says of the record, unless that is cut short or very large. */
export async function lastReportOf(parts: Parts): Promise<{ analysis: Analysis; remarks: string[] }> {
  const analysis = parts.recordPath && (await fromRecord(parts.recordPath).catch(() => undefined));
  return analysis ? { analysis, remarks: [] } : fromMemory(parts);
}
