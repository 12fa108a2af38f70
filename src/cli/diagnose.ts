import { InputError } from '../errors/errors.js';
import { parseFlags } from '../flags/parse.js';
import { grouped } from '../flags/table.js';
import { SWITCH, text } from '../flags/values.js';
import type { FileContents } from '../importers/read.js';
import { diagnose } from '../jobs/diagnose.js';
import { saveOutputs } from '../jobs/files/outputs.js';
import { plural } from '../report/words/phrases.js';
import { READING_HOOKS } from './reading.js';
import { say } from './say.js';
import { showReport } from './show.js';
import { keepHeapSmall } from './small-heap.js';

const DIAGNOSE = {
  name: 'diagnose',
  usage: 'FILE... [flags]',
  summary:
    'Explain the evidence of one incident: records, result files, console output, commands, server logs and ' +
    '/metrics dumps, plain or gzipped. - is standard input.',
  flags: grouped('Report', {
    json: { type: SWITCH, help: 'Print the report as JSON, alone, on standard output.' },
    html: { type: text('FILE'), help: 'Write the report as one offline page, with charts.' },
    csv: { type: text('FILE'), help: 'Write one row for each request, for a spreadsheet.' },
    verbose: { type: SWITCH, help: 'Print every finding in full, and every interval.' },
  }),
  maxPositionals: Infinity,
  examples: [
    {
      about: "A result file of vllm bench serve, with the server's log",
      command: 'inquest diagnose result.json server.log',
    },
    { about: 'Whatever you paste', command: 'inquest diagnose -' },
    { about: 'The report of an earlier run', command: 'inquest diagnose run.jsonl' },
  ],
  footer: 'Exit codes: 0 it ran, whatever it found; 1 an output could not be written; 2 bad flags or input.',
};

const MAX_LISTED = 6;

function contentsOf({ name, pieces }: FileContents): string {
  const counts = new Map<string, number>();
  const points = new Map<string, number>();
  for (const { about, run } of pieces) {
    const sweep = run.setup?.sweep;
    if (sweep) points.set(sweep.id, (points.get(sweep.id) ?? 0) + 1);
    else counts.set(about, (counts.get(about) ?? 0) + 1);
  }
  const all = [
    ...[...points.values()].map((count) => `a sweep of ${plural(count, 'point')}`),
    ...[...counts].map(([about, count]) => (count > 1 ? `${about} (${count} times)` : about)),
  ];
  const more = all.length > MAX_LISTED ? `; and ${all.length - MAX_LISTED} more` : '';
  return `Read ${name}: ${all.slice(0, MAX_LISTED).join('; ')}${more}.`;
}

export async function run(argv: string[]): Promise<number> {
  const parsed = parseFlags(DIAGNOSE, argv);
  if (!parsed) return 0;
  keepHeapSmall(process.env, 'reporting');
  const paths = [...new Set(parsed.positionals)];
  if (paths.length === 0) {
    throw new InputError(`name a file, or - for standard input. Usage: inquest diagnose ${DIAGNOSE.usage}`);
  }
  const files = { htmlPath: parsed.values.html, csvPath: parsed.values.csv };
  const analyses = await diagnose(paths, files, { ...READING_HOOKS, onRead: (file) => say(contentsOf(file)) });
  await showReport(analyses, parsed.values, paths);
  await saveOutputs(analyses, files, say);
  return 0;
}
