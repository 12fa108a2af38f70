import type { Analysis } from '../../analysis/analyse.js';
import { csvLines } from '../../report/csv.js';
import { printable } from '../../terminal/text.js';
import { writeOutputFile } from './output-file.js';

export function saveCsv(analyses: Analysis[], path: string): void {
  writeOutputFile(path, csvLines(analyses));
  const isEmpty = analyses.every(({ measured }) => measured.length === 0);
  const remark = isEmpty ? ' (only a header, since the evidence lists no request)' : '';
  process.stderr.write(`Requests: ${printable(path)}${remark}\n`);
}
