// The files that a command writes from its analyses. The code that renders them is loaded only when it is needed.
import type { Analysis } from '../../analysis/analyse.js';
import { RunError } from '../../errors/errors.js';
import type { ResultFileOptions } from '../../report/result-file.js';
import { checkWritable, writeOutputFile } from './output-file.js';
import { checkResultFile, resultOfRun, saveResultFile } from './result-file.js';

export interface OutputFiles {
  htmlPath?: string;
  csvPath?: string;
  /** Absent when no result file is wanted. */
  result?: ResultFileOptions;
}

type Say = (line: string) => void;

/** Throws an InputError now for a file that could not be written afterwards. */
export function checkOutputs({ result, htmlPath, csvPath }: OutputFiles): void {
  if (result) checkResultFile(result);
  if (htmlPath) checkWritable(htmlPath, '--html');
  if (csvPath) checkWritable(csvPath, '--csv');
}

async function saveCsv(analyses: Analysis[], path: string, say: Say): Promise<void> {
  const { csvLines } = await import('../../report/csv.js');
  writeOutputFile(path, csvLines(analyses));
  const isEmpty = analyses.every(({ measured }) => measured.length === 0);
  say(`Requests: ${path}${isEmpty ? ' (only a header, since the evidence lists no request)' : ''}`);
}

export async function saveHtml(analyses: Analysis[], path: string, say: Say, titles: string[] = []): Promise<void> {
  const [{ pageOf }, { renderHtml }] = await Promise.all([
    import('../../report/page.js'),
    import('../../report/html.js'),
  ]);
  const page = pageOf(analyses);
  const runs = page.runs.map((run, i) => ({ ...run, title: titles[i] ?? run.title }));
  writeOutputFile(path, renderHtml({ ...page, runs }));
  say(`Report: ${path}`);
}

/** Tries every file, since one that cannot be written must not cost the others. Then throws a RunError for those. */
export async function saveOutputs(
  analyses: Analysis[],
  { result, csvPath, htmlPath }: OutputFiles,
  say: Say,
  /** A run that measured nothing must not replace the result of one that did. */
  hasResult: (analysis: Analysis) => boolean = () => true,
): Promise<void> {
  const faults: string[] = [];
  async function attempt(save: () => unknown): Promise<void> {
    try {
      await save();
    } catch (error) {
      if (!(error instanceof RunError)) throw error;
      faults.push(error.message);
    }
  }

  for (const [i, analysis] of analyses.entries()) {
    if (!result || !hasResult(analysis)) continue;
    await attempt(() => {
      const path = saveResultFile(analysis.run, analysis.metrics, resultOfRun(result, i + 1));
      say(`Result: ${path}`);
    });
  }
  if (csvPath) await attempt(() => saveCsv(analyses, csvPath, say));
  if (htmlPath) await attempt(() => saveHtml(analyses, htmlPath, say));
  if (faults.length > 0) throw new RunError([...new Set(faults)].join(' '));
}
