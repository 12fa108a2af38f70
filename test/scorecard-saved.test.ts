// One saved run of each family, held against its scenario and the server's ledger. A busy machine cannot change these,
// so nothing is excused. benchmarks/scorecard/keep.mjs chooses them, without a look at any report.
import { readdirSync, readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { judgePlayed } from '../benchmarks/scorecard/judge.mjs';
import { analyse } from '../src/analysis/analyse.js';
import { readRecord } from '../src/record/read.js';
import { reportOf } from '../src/report/json.js';

const FOLDER = 'test/scorecard';

const families = readdirSync(FOLDER).flatMap((file) => /^(.*)\.json\.gz$/.exec(file)?.[1] ?? []);
const isHealthy = (family: string) => family.startsWith('healthy.');

async function score(family: string) {
  const played = JSON.parse(gunzipSync(readFileSync(`${FOLDER}/${family}.json.gz`)).toString());
  const { runs } = await readRecord(`${FOLDER}/${family}.jsonl.gz`);
  return judgePlayed(played, reportOf([analyse(runs[0])]).runs[0]);
}

test.each(families.filter(isHealthy))('%s raises no alarm', async (family) => {
  expect((await score(family)).alarms).toEqual([]);
});

test.each(families.filter((one) => !isHealthy(one)))('%s is named, on the right requests', async (family) => {
  const { scenario, outcomes, wrong } = await score(family);
  expect(outcomes).toEqual(scenario.plants.map(({ cause }) => ({ cause, tell: true, namedAs: cause })));
  expect(wrong.map(({ cause, summary }) => `${cause}: ${summary}`)).toEqual([]);
});
