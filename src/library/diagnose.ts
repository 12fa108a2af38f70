import { InputError } from '../errors/errors.js';
import { diagnose as explain } from '../jobs/diagnose.js';
import type { Evidence } from '../jobs/files/evidence.js';
import { type Report, reportOf } from '../report/json.js';
import { printable } from '../terminal/text.js';

export interface DiagnoseOptions {
  /** Takes each warning, and each remark on how the evidence was joined. */
  onMessage?: (line: string) => void;
}

/** Explains the evidence of one incident, and gives the report of `inquest diagnose --json`. */
export async function diagnose(
  evidence: Evidence | readonly Evidence[],
  { onMessage }: DiagnoseOptions = {},
): Promise<Report> {
  const items = [evidence].flat();
  if (items.length === 0) throw new InputError('give at least one path or { text }.');
  return reportOf(await explain(items, {}, { say: (line) => onMessage?.(printable(line)) }));
}
