import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { analyse } from '../../dist/analysis/analyse.js';
import { readRecord } from '../../dist/record/read.js';
import { reportOf } from '../../dist/report/json.js';
import { judgePlayed } from './judge.mjs';

/** Analyses a saved record with the present rules, and judges the report. */
export async function scoreSaved(folder, name) {
  const played = JSON.parse(readFileSync(join(folder, `${name}.json`), 'utf8'));
  const { runs } = await readRecord(join(folder, `${name}.jsonl`));
  return judgePlayed(played, reportOf([analyse(runs[0])]).runs[0]);
}
