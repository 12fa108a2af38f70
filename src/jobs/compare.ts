import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { analyseInOrder } from '../analysis/analyse.js';
import { compare as compareAnalyses } from '../analysis/compare/compare.js';
import { gateOf } from '../analysis/compare/gate.js';
import { InputError, reasonOf } from '../errors/errors.js';
import type { Run } from '../record/run.js';
import type { Compared } from '../report/comparison.js';
import { type ReadingHooks, readEvidence } from './files/evidence.js';
import { checkOutputOf, identityOf } from './files/output-file.js';

export interface CompareOptions {
  /** Each side is a file, or a folder of them. */
  baseName: string;
  nextName: string;
  /** In percent. Absent: no gate. */
  maxRegression?: number;
  /** Checked before any evidence is read. */
  htmlPath?: string;
}

function filesOf(path: string): string[] {
  let names: string[];
  try {
    if (path === '-' || !statSync(path).isDirectory()) return [path];
    names = readdirSync(path).filter((name) => /^[^.].*\.jsonl?(\.gz)?$/.test(name));
  } catch (error) {
    throw new InputError(`Cannot read ${path}: ${reasonOf(error)}.`);
  }
  if (names.length === 0) throw new InputError(`${path} holds no .json or .jsonl file.`);
  return names.sort().map((name) => join(path, name));
}

async function runsIn(name: string, paths: string[], hooks: ReadingHooks): Promise<Run[]> {
  const { runs, warnings } = await readEvidence(paths, hooks);
  for (const line of warnings) hooks.say(line);
  const measured = runs.filter(({ requests, reported, end }) => requests.length > 0 || reported?.metrics || end);
  if (measured.length === 0) throw new InputError(`${name} holds no benchmark run. Give a record or a result file.`);
  return measured;
}

export async function compare(
  { baseName, nextName, maxRegression, htmlPath }: CompareOptions,
  hooks: ReadingHooks,
): Promise<Compared> {
  if (baseName === '-' && nextName === '-') throw new InputError('standard input can be only one of the two sides.');
  const [basePaths, nextPaths] = [filesOf(baseName), filesOf(nextName)];
  if (htmlPath) checkOutputOf([...basePaths, ...nextPaths], htmlPath, '--html');

  const base = await runsIn(baseName, basePaths, hooks);
  // As one series, so that NEW is checked for a cache that BASE left warm.
  const analyses = analyseInOrder([...base, ...(await runsIn(nextName, nextPaths, hooks))]);
  const comparison = compareAnalyses(analyses.slice(0, base.length), analyses.slice(base.length));
  const baseFiles = new Set(basePaths.map(identityOf).filter(Boolean));
  const sharesFile = nextPaths.some((path) => baseFiles.has(identityOf(path)));
  const gate = maxRegression === undefined ? undefined : gateOf(comparison, maxRegression);
  return { ...comparison, baseName, nextName, sharesFile, gate };
}
