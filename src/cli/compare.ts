import { InputError } from '../errors/errors.js';
import { parseFlags, sayOnStderr } from '../flags/parse.js';
import { grouped } from '../flags/table.js';
import { number, SWITCH, text } from '../flags/values.js';
import { compare } from '../jobs/compare.js';
import { writeOutputFile } from '../jobs/files/output-file.js';
import { renderComparisonHtml } from '../report/comparison-html.js';
import { comparisonReportOf } from '../report/comparison-json.js';
import { renderComparison, renderComparisonMarkdown } from '../report/comparison-text.js';
import { gateSummaryOf } from '../report/words/comparison.js';
import { printable } from '../terminal/text.js';
import { READING_HOOKS } from './reading.js';
import { jsonText, screenOf } from './show.js';
import { keepHeapSmall } from './small-heap.js';

const COMPARE = {
  name: 'compare',
  usage: 'BASE NEW [flags]',
  summary:
    'Say what changed beyond run-to-run noise. Each side is a record, a result file of vllm bench serve with one ' +
    'or more runs, or a folder of them.',
  flags: {
    ...grouped('Gate', {
      'max-regression': {
        type: number({ min: 0 }, 'PERCENT'),
        help: 'Exit 3 if a metric or the failure rate got worse by more than both this and the noise.',
      },
    }),
    ...grouped('Report', {
      json: { type: SWITCH, help: 'Print the report as JSON, alone, on standard output.' },
      markdown: { type: SWITCH, help: 'Print Markdown, for a pull request.' },
      html: { type: text('FILE'), help: 'Write the comparison as one offline page.' },
    }),
  },
  maxPositionals: 2,
  examples: [
    { about: 'Two records of inquest bench --num-runs 5', command: 'inquest compare base.jsonl new.jsonl' },
    { about: 'Gate a release', command: 'inquest compare base.jsonl new.jsonl --max-regression 5 --markdown' },
  ],
  footer:
    'Exit codes: 0 it ran, and any gate passed; 1 --max-regression could not be judged; 2 bad flags or input; ' +
    '3 a regression.',
};

const EXIT_CODES = { passed: 0, 'not-judged': 1, failed: 3 };

export async function run(argv: string[]): Promise<number> {
  const parsed = parseFlags(COMPARE, argv);
  if (!parsed) return 0;
  keepHeapSmall(process.env, 'reporting');
  const [baseName, nextName] = parsed.positionals;
  const { json, markdown, html, 'max-regression': maxRegression } = parsed.values;
  if (!baseName || !nextName) throw new InputError(`name both sides. Usage: inquest compare ${COMPARE.usage}`);
  if (json && markdown) throw new InputError('--json and --markdown both take standard output. Give one of them.');
  const compared = await compare({ baseName, nextName, maxRegression, htmlPath: html }, READING_HOOKS);
  const { gate } = compared;

  if (json) process.stdout.write(`${jsonText(comparisonReportOf(compared))}\n`);
  else if (markdown) process.stdout.write(renderComparisonMarkdown(compared));
  else process.stdout.write(renderComparison(compared, screenOf(process.stdout, process.env)));
  // A CI log must show the outcome even when standard output goes to a file.
  if (gate && (json || markdown || !process.stdout.isTTY)) sayOnStderr(`--max-regression: ${gateSummaryOf(gate)}`);
  if (html) {
    writeOutputFile(html, renderComparisonHtml(compared));
    sayOnStderr(`Report: ${printable(html)}`);
  }
  return gate ? EXIT_CODES[gate.outcome] : 0;
}
