import { existsSync } from 'node:fs';
import { isAbsolute, join } from 'node:path';
import type { Metrics } from '../../analysis/metrics.js';
import type { Run } from '../../record/run.js';
import { defaultResultName, type ResultFileOptions, renderResultFile } from '../../report/result-file.js';
import { appendOutputFile, checkWritable, writeOutputFile } from './output-file.js';

/** As in Python's os.path.join, an absolute name wins over the folder. */
function inFolder(dir: string | undefined, name: string): string {
  return dir && !isAbsolute(name) ? join(dir, name) : name;
}

/** Throws an InputError if the result could not be saved. A default name is not known yet, so a like one is tried. */
export function checkResultFile({ dir, filename, label }: ResultFileOptions): void {
  const flags = [dir && '--result-dir', filename && '--result-filename'].filter(Boolean).join(' and ');
  checkWritable(
    inFolder(dir, filename || defaultResultName({ backend: 'openai' }, label, new Date())),
    flags || '--save-result',
  );
}

/** A later run of one command gets `result-run2.json`, so that it does not replace the first. */
export function resultOfRun(options: ResultFileOptions, number: number): ResultFileOptions {
  const { filename, append } = options;
  if (number === 1 || !filename || append || filename.startsWith('/dev/')) return options;
  return { ...options, filename: filename.replace(/(\.\w+)?$/, `-run${number}$1`) };
}

/** Gives the path of the file. */
export function saveResultFile(run: Run, metrics: Metrics, options: ResultFileOptions, date = new Date()): string {
  const { dir, filename, label, append } = options;
  const { shard } = run.setup;
  const usual = defaultResultName(run.setup, label, date);
  const wanted = inFolder(dir, filename || (shard ? usual.replace(/\.json$/, `-shard${shard.index}.json`) : usual));
  let path = wanted;
  // Two runs that end in one second have the same default name.
  for (let copy = 2; !filename && !append && existsSync(path); copy++)
    path = wanted.replace(/\.json$/, `-${copy}.json`);
  (append ? appendOutputFile : writeOutputFile)(path, renderResultFile(run, metrics, options, date));
  return path;
}
