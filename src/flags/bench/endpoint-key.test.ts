import { createServer } from 'node:http';
import { expect, test } from 'vitest';
import { listen } from '../../../test/support/wire.js';
import { runBench } from '../../bench/run.js';
import { readBenchFlags } from './read.js';

test('a key in the query of --endpoint reaches neither the record nor the log', async () => {
  const port = await listen(createServer(({ url }, response) => response.writeHead(401).end(`refused ${url}`)));
  const line = `--base-url http://127.0.0.1:${port} --model m --endpoint /v1/completions?api_key=sk-hidden`;
  const flags = readBenchFlags(line.split(' '), {});
  if (!flags) throw new Error('help was printed');
  const output: unknown[] = [];
  await runBench(flags.options, { onEntry: (entry) => output.push(entry), say: (said) => output.push(said) });
  expect(JSON.stringify(output)).toContain('api_key=***');
  expect(JSON.stringify(output)).not.toContain('sk-hidden');
});
