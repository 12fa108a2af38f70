import { type Analysis, analyseInOrder } from '../analysis/analyse.js';
import { InputError } from '../errors/errors.js';
import type { FileContents } from '../importers/read.js';
import { type Evidence, type ReadingHooks, readEvidence } from './files/evidence.js';
import { checkOutputOf, identityOf } from './files/output-file.js';
import type { OutputFiles } from './files/outputs.js';

export interface DiagnoseHooks extends ReadingHooks {
  /** What one piece of the evidence turned out to hold. */
  onRead?(file: FileContents): void;
}

/** Explains the evidence of one incident. The files that will be written from it are checked first. */
export async function diagnose(
  evidence: readonly Evidence[],
  { htmlPath, csvPath }: OutputFiles,
  hooks: DiagnoseHooks,
): Promise<Analysis[]> {
  const paths = evidence.filter((one) => typeof one === 'string');
  if (htmlPath) checkOutputOf(paths, htmlPath, '--html');
  if (csvPath) checkOutputOf(paths, csvPath, '--csv');
  if (csvPath && htmlPath && identityOf(csvPath) && identityOf(csvPath) === identityOf(htmlPath)) {
    throw new InputError(`--csv and --html name the same file, ${csvPath}. Give each its own.`);
  }
  const { files, runs, notes, warnings } = await readEvidence([...new Set(evidence)], hooks);
  for (const file of files) hooks.onRead?.(file);
  for (const line of [...notes, ...warnings]) hooks.say(line);
  return analyseInOrder(runs);
}
