// Usage: node benchmarks/datasets.mjs random TOKENIZER | jsonl | json | LARGE | hf FILE   (after npm run build)
// LARGE is one of burstgpt, timed_trace, sonnet and parquet.
import { execFileSync } from 'node:child_process';
import { closeSync, mkdtempSync, openSync, rmSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { chooseTokenizer } from '../dist/bench/choose-tokenizer.js';
import { readBenchFlags } from '../dist/flags/bench/read.js';
import { estimateTokenizer } from '../dist/tokenizer/estimate.js';
import { loadPrompts } from '../dist/workload/prompts.js';

const load = (dataset, numPrompts, tokenizer) =>
  loadPrompts({ dataset, numPrompts, seed: 0, shuffle: true, skipChatTemplate: true }, tokenizer, console.error);

/** Making 10,000 prompts, against encoding them once, which is timed on every 20th. */
async function random(name) {
  const tokenizer = await chooseTokenizer({ tokenizer: name }, console.error);
  const dataset = { name: 'random', inputLen: 1024, outputLen: 1, prefixLen: 0, rangeRatio: { input: 0, output: 0 } };
  const startMs = performance.now();
  const { prompts } = await load(dataset, 10_000, tokenizer);
  const madeMs = performance.now();
  let exact = 0;
  for (let i = 0; i < 10_000; i += 20) if ((await tokenizer.encode(prompts[i].text, true)).length === 1024) exact++;
  const ratio = (20 * (performance.now() - madeMs)) / (madeMs - startMs);
  console.log(
    `${Math.round(madeMs - startMs)} ms, ${Math.round(ratio)} times faster than encoding; ${exact}/500 exact`,
  );
}

/** Peak memory while drawing 1,000 prompts from 1 GB of JSON Lines, or of a JSON array on one line. */
async function largeFile(format) {
  const folder = mkdtempSync(join(tmpdir(), 'inquest-datasets-'));
  try {
    const path = join(folder, `prompts.${format}`);
    const row = JSON.stringify({ prompt: 'some words here é '.repeat(55) });
    const block = Buffer.from((row + (format === 'json' ? ',' : '\n')).repeat(1000));
    const file = openSync(path, 'w');
    if (format === 'json') writeSync(file, '[');
    for (let bytes = 0; bytes < 1e9; bytes += block.length) writeSync(file, block);
    if (format === 'json') writeSync(file, `${row}]`);
    closeSync(file);
    await load({ name: 'custom', path, outputLen: 1 }, 1000, estimateTokenizer());
    console.log(`${Math.round(process.resourceUsage().maxRSS / 1024)} MB at the peak`);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const hashIds = (i) => Array.from({ length: 24 }, (_, block) => (block < 12 ? block : 24 * i + block));
const LINES = {
  burstgpt: (i) =>
    i === 0
      ? 'Timestamp,Model,Request tokens,Response tokens,Total tokens,Log Type'
      : `${i},GPT-4,${400 + (i % 400)},${i % 300},${400 + (i % 400) + (i % 300)},Conversation log`,
  timed_trace: (i) => JSON.stringify({ timestamp: i, input_length: 12_288, output_length: 300, hash_ids: hashIds(i) }),
  sonnet: (i) => `Line ${i} of a poem that goes on for much too long`,
};

function writeLines(path, lineOf, size) {
  const file = openSync(path, 'w');
  for (let bytes = 0, first = 0; bytes < size; first += 1000) {
    bytes += writeSync(file, `${Array.from({ length: 1000 }, (_, i) => lineOf(first + i)).join('\n')}\n`);
  }
  closeSync(file);
}

/** One row group, as pyarrow writes up to a million rows: the worst case for a reader. */
async function writeParquet(path, size) {
  const { parquetWriteFile } = await import('hyparquet-writer');
  const data = Array.from({ length: size / 1000 }, (_, i) => `${i} ${'some words here é '.repeat(52)}`);
  const columnData = [{ name: 'prompt', type: 'STRING', encoding: 'PLAIN', data }];
  parquetWriteFile({ filename: path, columnData, rowGroupSize: data.length, codec: 'UNCOMPRESSED' });
}

async function peakOf(name, path) {
  const mooncake =
    name === 'timed_trace' ? ['--timed-trace-chunk-hash-size=512', '--timed-trace-sec-multiplier=0.001'] : [];
  const { options } = readBenchFlags(['--dataset-name', name, '--dataset-path', path, ...mooncake], {});
  const { prompts } = await loadPrompts(options.workload, estimateTokenizer(), console.error);
  console.log(`${prompts.length} prompts, ${Math.round(process.resourceUsage().maxRSS / 1024)} MB at the peak`);
}

/** Reads in a process of its own, so that writing does not count. MEGABYTES=N makes a smaller file than 1 GB. */
function largeDataset(kind) {
  const folder = mkdtempSync(join(tmpdir(), 'inquest-datasets-'));
  const path = join(folder, kind === 'burstgpt' ? 'trace.csv' : 'data');
  const size = 1e6 * Number(process.env.MEGABYTES ?? 1000);
  const run = (...args) =>
    execFileSync(process.execPath, ['--max-old-space-size=4096', process.argv[1], ...args], { stdio: 'inherit' });
  try {
    if (kind === 'parquet') run('write-parquet', path, String(size));
    else writeLines(path, LINES[kind], size);
    execFileSync(process.execPath, [process.argv[1], kind === 'parquet' ? 'hf' : kind, path], { stdio: 'inherit' });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const [mode, name, size] = process.argv.slice(2);
if (mode === 'random' && name) await random(name);
else if (mode === 'jsonl' || mode === 'json') await largeFile(mode);
else if (mode === 'write-parquet') await writeParquet(name, Number(size));
else if (name && (mode === 'hf' || mode in LINES)) await peakOf(mode, name);
else if (mode === 'parquet' || mode in LINES) largeDataset(mode);
else
  console.error(
    'Usage: node benchmarks/datasets.mjs random TOKENIZER | jsonl | json | burstgpt | timed_trace | sonnet | parquet | hf FILE',
  );
