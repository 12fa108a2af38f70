import type { Analysis } from '../../analysis/analyse.js';
import { RunError } from '../../errors/errors.js';
import type { ResultFileOptions } from '../../report/result-file.js';
import { printable } from '../../terminal/text.js';
import { saveCsv } from './csv-file.js';
import { saveHtml } from './html-file.js';
import { resultOfRun, saveResultFile } from './result-file.js';

/** Tries every file, since one that cannot be written must not cost the others. Then throws a RunError for those. */
export async function saveOutputs(
  analyses: Analysis[],
  { result, csvPath, htmlPath }: { result?: ResultFileOptions; csvPath?: string; htmlPath?: string },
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
      process.stderr.write(`Result: ${printable(path)}\n`);
    });
  }
  if (csvPath) await attempt(() => saveCsv(analyses, csvPath));
  if (htmlPath) await attempt(() => saveHtml(analyses, htmlPath));
  if (faults.length > 0) throw new RunError([...new Set(faults)].join(' '));
}
