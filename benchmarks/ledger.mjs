// Sets the ledger's queue, prefill and decode times against a real vLLM's own, request by request:
//   node benchmarks/ledger.mjs FOLDER [--write DIR]
// FOLDER is a checkout of IsseiHasegawa/vLLM-experiment at bc304c6. --write saves the rebuilt records and scores nothing.
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { analyse } from '../dist/analysis/analyse.js';
import { mean, percentile } from '../dist/analysis/statistics.js';
import { addEntry } from '../dist/record/entry.js';
import { encodeEntry, HEADER_LINE } from '../dist/record/format.js';
import { rebuiltRuns } from './ledger-runs.mjs';

/** Runs fall far to either side: with no backlog, nearly every request leaves the queue within 0.1 ms. */
const QUEUED_MEAN_MS = 10;

/** Ours, and the server's. vLLM's queue begins only once the step that was running at the arrival has ended. */
const PARTS = {
  queue: [(ours) => ours.queueMs, (truth) => truth.queueMs],
  'queue, against queue + intake': [(ours) => ours.queueMs, (truth) => truth.queueMs + truth.intakeMs],
  prefill: [(ours) => ours.prefillMs, (truth) => truth.prefillMs],
  decode: [(ours) => ours.decodeMs, (truth) => truth.decodeMs],
};

function write({ name, entries, truth, hasSteps }, folder) {
  const dir = hasSteps ? folder : join(folder, 'even-gaps');
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, `${name}.jsonl`), `${[HEADER_LINE, ...entries.map(encodeEntry)].join('\n')}\n`);
  writeFileSync(join(dir, `${name}.truth.json`), JSON.stringify(truth));
}

function score({ entries, truth, hasSteps, unseenMs }) {
  const runs = [];
  for (const entry of entries) addEntry(runs, entry);
  const { ledger } = analyse(runs[0]);
  const all = runs[0].requests.map((request) => ({ ours: ledger.timeOf(request), truth: truth[request.id] }));
  const isQueued = mean(all.map((pair) => pair.truth.queueMs)) >= QUEUED_MEAN_MS;
  return { all, hasSteps, isQueued, unseenMs };
}

const ms = (value) => value.toFixed(1);
const percent = (share) => `${(100 * share).toFixed(1)}%`;

function rowOf(runs, [oursOf, truthOf]) {
  const scored = runs
    .map(({ all }) => all.filter(({ ours }) => ours && Number.isFinite(oursOf(ours))))
    .filter((pairs) => pairs.length > 0);
  const pairs = scored.flat();
  if (pairs.length === 0) return [0, '', '', '', '', '', ''];
  const meansOf = (some) => [mean(some.map(({ ours }) => oursOf(ours))), mean(some.map(({ truth }) => truthOf(truth)))];
  const errorsMs = pairs.map(({ ours, truth }) => Math.abs(oursOf(ours) - truthOf(truth)));
  // A share of a mean of under a millisecond says nothing.
  const shares = scored.map(meansOf).flatMap(([ours, truth]) => (truth >= 1 ? Math.abs(ours / truth - 1) : []));
  const relative = shares.length > 0 ? `${percent(percentile(shares, 50))} (${shares.length} runs)` : '';
  return [
    pairs.length,
    ...meansOf(pairs).map(ms),
    ms(percentile(errorsMs, 50)),
    ms(percentile(errorsMs, 90)),
    relative,
    shares.length > 0 ? percent(percentile(shares, 90)) : '',
  ];
}

function print(title, runs) {
  if (runs.length === 0) return;
  const requests = runs.reduce((count, { all }) => count + all.length, 0);
  const unseenMs = percentile(
    runs.map((run) => run.unseenMs),
    50,
  );
  console.log(
    `\n${title}: ${runs.length} runs, ${requests} requests. The real client's mean TTFT was ${ms(unseenMs)} ms longer (median run).\n`,
  );
  const head = [
    'Part',
    'Requests',
    'Our mean, ms',
    "Server's mean, ms",
    'Median error, ms',
    'P90 error, ms',
    'Error of run means: median',
    'P90',
  ];
  const rows = Object.entries(PARTS).map(([name, part]) => [name, ...rowOf(runs, part)]);
  for (const row of [head, head.map(() => '---'), ...rows]) console.log(`| ${row.join(' | ')} |`);
}

const {
  positionals: [folder],
  values,
} = parseArgs({ allowPositionals: true, options: { write: { type: 'string' } } });
if (!folder || !existsSync(join(folder, 'results', 'raw'))) {
  console.error('Name a checkout of IsseiHasegawa/vLLM-experiment: node benchmarks/ledger.mjs FOLDER [--write DIR]');
  process.exit(2);
}

const scored = [];
for (const run of rebuiltRuns(folder, (line) => console.error(line))) {
  if (values.write) write(run, values.write);
  else scored.push(score(run));
}
for (const [title, hasSteps] of [
  ["Gaps from the server's steps", true],
  ['Even gaps, for want of a step log', false],
]) {
  const runs = scored.filter((run) => run.hasSteps === hasSteps);
  print(`${title}, all`, runs);
  print(
    `${title}, with a queue`,
    runs.filter((run) => run.isQueued),
  );
  print(
    `${title}, with no queue`,
    runs.filter((run) => !run.isQueued),
  );
}
