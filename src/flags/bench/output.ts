import type { BenchOptions } from '../../bench/options.js';
import { reasonOf } from '../../errors/errors.js';
import type { RunFiles } from '../../jobs/series.js';
import type { ResultFileOptions } from '../../report/result-file.js';
import { grouped } from '../table.js';
import { choice, commaList, KEY_VALUES, many, number, one, quoted, SWITCH, text } from '../values.js';
import type { Reading } from './reading.js';

export interface BenchOutput extends RunFiles {
  json: boolean;
  verbose: boolean;
  progress: boolean;
  failOn?: 'failure' | 'untrusted';
}

const GOODPUT_LIMIT = one('KEY:MS', (word) => {
  const [key = '', limit, ...rest] = word.split(':');
  if (limit === undefined || rest.length > 0) {
    throw new Error(`takes pairs between spaces, such as ttft:500 tpot:50, not ${quoted(word)}`);
  }
  const metric = choice(['ttft', 'tpot', 'e2el']).read([key]);
  try {
    return [metric, number({ min: 0 }).read([limit])] as const;
  } catch (error) {
    throw new Error(`${metric}, in milliseconds, ${reasonOf(error)}`);
  }
});

/** Keys that the result file writes after the metadata, and so over it. */
const FIGURE_KEY = new RegExp(
  '^(request_rate|burstiness|max_concurrency|duration|completed|failed|total_(in|out)put_tokens|rtfx|' +
    '(request|output|total_token)_throughput|request_goodput|max_output_tokens_per_s|max_concurrent_requests|' +
    '(mean|median|std|p[0-9.]+)_(ttft|tpot|itl|e2el)_ms)$',
);

export const OUTPUT_FLAGS = {
  ...grouped('Report', {
    'percentile-metrics': {
      type: commaList(choice(['ttft', 'tpot', 'itl', 'e2el'])),
      default: ['ttft', 'tpot', 'itl'],
      help: 'The latencies to report, of ttft, tpot, itl and e2el.',
    },
    'metric-percentiles': {
      type: commaList(number({ min: 0, max: 100 })),
      default: [99],
      help: 'The percentiles to report, such as 50,90,99.9.',
    },
    goodput: { type: many(GOODPUT_LIMIT), help: 'Count the requests within these limits on ttft, tpot and e2el.' },
    json: { type: SWITCH, origin: 'ours', help: 'Print the report as JSON, alone, on standard output.' },
    verbose: { type: SWITCH, origin: 'ours', help: 'Print every finding in full, and every interval.' },
    'fail-on': {
      type: choice(['failure', 'untrusted']),
      origin: 'ours',
      help: 'Exit 3 when a request failed, or when a figure cannot be trusted.',
    },
    'disable-tqdm': { type: SWITCH, help: 'Show no progress bar.' },
  }),
  ...grouped('Files', {
    record: { type: text('FILE'), origin: 'ours', help: 'Where to write the record that inquest diagnose reads.' },
    html: { type: text('FILE'), origin: 'ours', help: 'Write the report as one offline page, with charts.' },
    csv: { type: text('FILE'), origin: 'ours', help: 'Write one row for each request, for a spreadsheet.' },
    'server-log': {
      type: text('FILE'),
      origin: 'ours',
      help: "The server's log. What it gains during the run joins the evidence and the record.",
    },
    'save-result': { type: SWITCH, help: "Write vLLM's result file. Each of the next four flags implies it." },
    'result-dir': { type: text('DIR'), help: "The result file's folder." },
    'result-filename': { type: text('FILE'), help: "The result file's name." },
    'save-detailed': { type: SWITCH, help: "Add each request's timings, text and error." },
    'append-result': { type: SWITCH, help: 'Add a line to the result file instead of replacing it.' },
    label: { type: text('TEXT', { allowEmpty: true }), help: "Starts the result file's default name." },
    metadata: { type: KEY_VALUES, help: 'Extra keys for the result file.' },
  }),
};

export function readFigures({
  values,
}: Reading<typeof OUTPUT_FLAGS>): Pick<BenchOptions, 'goodputMs' | 'percentileMetrics' | 'percentiles'> {
  return {
    goodputMs: values.goodput && Object.fromEntries(values.goodput),
    percentileMetrics: values['percentile-metrics'],
    percentiles: values['metric-percentiles'],
  };
}

export function readOutput({ values, say, noEffect }: Reading<typeof OUTPUT_FLAGS>): BenchOutput {
  const result: ResultFileOptions = {
    dir: values['result-dir'],
    filename: values['result-filename'],
    label: values.label || undefined,
    append: values['append-result'],
    detailed: values['save-detailed'],
    metadata: values.metadata ?? {},
  };
  const wanted = values['save-result'] || result.append || result.detailed || result.dir || result.filename;
  if (!wanted) noEffect(['label', 'metadata'], 'no result file is written without --save-result');
  const taken = Object.keys(result.metadata).filter((key) => FIGURE_KEY.test(key));
  if (wanted && taken.length > 0) {
    say(`Note: the result file's own figures replace --metadata ${taken.join(', ')}.`);
  }
  return {
    recordPath: values.record,
    serverLogPath: values['server-log'],
    htmlPath: values.html,
    csvPath: values.csv,
    json: values.json,
    verbose: values.verbose,
    progress: !values['disable-tqdm'],
    failOn: values['fail-on'],
    result: wanted ? result : undefined,
  };
}
