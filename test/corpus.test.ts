// Runs recorded on real servers, each with a fault that was provoked or with none. What is expected of a case
// follows from how it was made and from the server's own log and metrics, never from an earlier report.
import { readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { diagnose } from '../src/library/index.js';

interface Case {
  name: string;
  files: string[];
  server: string;
  provoked: string;
  /** Must be named. */
  causes: string[];
  /** Also true of the run, so they may be named. */
  allowed: string[];
  /** By cause, requests that its findings must list, by their place in the plan. */
  requests?: Record<string, number[]>;
  /** Figures that must be invalid. */
  invalid?: ('ttft' | 'tpot' | 'itl' | 'e2el' | 'throughput')[];
  /** The analysis is known to get this case wrong. */
  pending?: boolean;
}

const FOLDER = 'test/corpus';
const cases: Case[] = JSON.parse(readFileSync(`${FOLDER}/expected.json`, 'utf8'));

async function check({ files, causes, allowed, requests = {}, invalid = [] }: Case): Promise<void> {
  const { runs } = await diagnose(files.map((file) => `${FOLDER}/${file}`));
  expect(runs).toHaveLength(1);
  const [run] = runs;
  const named: string[] = run.findings.map(({ cause }) => cause);
  // Every run here is small.
  const permitted = [...causes, ...allowed, 'too-few-samples'];
  expect({
    missed: causes.filter((cause) => !named.includes(cause)),
    wrong: named.filter((cause) => !permitted.includes(cause)),
  }).toEqual({ missed: [], wrong: [] });

  for (const [cause, victims] of Object.entries(requests)) {
    const listed = run.findings.filter((finding) => finding.cause === cause).flatMap((finding) => finding.requests);
    const unlisted = victims.filter((index) => !listed.includes(run.requests[index].id));
    expect(unlisted, `victims that ${cause} does not list`).toEqual([]);
  }
  for (const figure of invalid) expect(run.trust[figure].verdict, figure).toBe('invalid');
}

for (const one of cases) (one.pending ? test.fails : test)(one.name, () => check(one));

test('every file belongs to a case, and every case has its files', () => {
  const used = new Set(cases.flatMap(({ files }) => files));
  expect([...used, 'expected.json'].sort()).toEqual(readdirSync(FOLDER).sort());
});
