import type { Analysis } from '../../analysis/analyse.js';
import { printable } from '../../terminal/text.js';
import { writeOutputFile } from './output-file.js';

export async function saveHtml(analyses: Analysis[], path: string, titles: string[] = []): Promise<void> {
  // Loaded only when it is needed, to keep start-up short.
  const [{ pageOf }, { renderHtml }] = await Promise.all([
    import('../../report/page.js'),
    import('../../report/html.js'),
  ]);
  const page = pageOf(analyses);
  const runs = page.runs.map((run, i) => ({ ...run, title: titles[i] ?? run.title }));
  writeOutputFile(path, renderHtml({ ...page, runs }));
  process.stderr.write(`Report: ${printable(path)}\n`);
}
