// Runs `inquest bench` for one scenario at a time, and writes its record.
import { rmSync, writeFileSync } from 'node:fs';
import { parentPort } from 'node:worker_threads';
import { runBench } from '../../dist/bench/run.js';
import { readBenchFlags } from '../../dist/flags/bench/read.js';
import { seededRandom } from '../../dist/random/random.js';
import { encodeEntry, HEADER_LINE } from '../../dist/record/format.js';
import { createDetokenizer } from '../../dist/server/simulated/tokenizer.js';
import { writeTokens } from '../../dist/server/simulated/writer.js';

const RUN_LIMIT_MS = 90_000;

function rowLine({ text, tokens, mark = '', maxTokens }, seed) {
  const writer = writeTokens(seededRandom(seed, `row ${text}`));
  const detokenizer = createDetokenizer(true);
  const prose = Array.from({ length: tokens }, () => detokenizer.push(writer.next().value)).join('');
  return `${JSON.stringify({ prompt: `${text}. ${prose} ${mark}`, output_tokens: maxTokens })}\n`;
}

/** Keeps this thread from its sockets nearly all the time, without taking a core from the other scenarios. */
function blockThread(ms) {
  const cell = new Int32Array(new SharedArrayBuffer(4));
  return setInterval(() => Atomics.wait(cell, 0, 0, ms), 5);
}

async function bench(scenario, flags) {
  const argv = Object.entries(flags).map(([flag, value]) => (value === true ? `--${flag}` : `--${flag}=${value}`));
  const say = () => {};
  const lines = [HEADER_LINE];
  let blocker;
  try {
    await runBench(readBenchFlags(argv, {}, say).options, {
      say,
      signal: AbortSignal.timeout(RUN_LIMIT_MS),
      onEntry: (entry) => lines.push(encodeEntry(entry)),
      onMeasuring() {
        if (scenario.clientBlockMs) blocker = blockThread(scenario.clientBlockMs);
      },
    });
  } finally {
    clearInterval(blocker);
  }
  return `${lines.join('\n')}\n`;
}

parentPort.on('message', async ({ scenario, url, stem }) => {
  const flags = { 'base-url': url, model: 'simulated', 'skip-tokenizer-init': true, ...scenario.flags };
  const dataset = `${stem}.prompts.jsonl`;
  if (scenario.rows) {
    writeFileSync(dataset, scenario.rows.map((row) => rowLine(row, scenario.server.seed)).join(''));
    const custom = { 'dataset-name': 'custom', 'dataset-path': dataset, 'custom-output-len': -1 };
    Object.assign(flags, custom, { 'disable-shuffle': true });
  }
  for (let run = 1; run < (scenario.runs ?? 1); run++)
    await bench(scenario, { ...flags, 'request-id-prefix': 'early' });
  writeFileSync(`${stem}.jsonl`, await bench(scenario, { ...flags, 'request-id-prefix': 'r' }));
  rmSync(dataset, { force: true });
  parentPort.postMessage(null);
});
