// The demo's second story, shortened: five identical image requests, of which the last loops.
import { expect, onTestFinished, test } from 'vitest';
import { ONE_IN_SIX_MINUTES as story } from '../src/jobs/demo/one-in-six-minutes.js';
import { startSimulatedServer } from '../src/server/start.js';
import { runCli, tempDir } from './support/cli.js';
import { reportOf } from './support/report.js';

test('the request that loops is named a runaway, and its four peers are not', async () => {
  const faults = { plant: ['loop:nth=5,start=60,period=38'] };
  const short = { maxModelLen: 3400, answerTokens: 100, faults };
  const server = await startSimulatedServer({ ...story.server, ...short, port: 0 });
  onTestFinished(() => server.close());
  const cwd = tempDir();
  const report = reportOf(await runCli(['bench', '--base-url', server.url, ...story.prepare(cwd), '--json'], { cwd }));

  expect(report.counts).toEqual({ planned: 5, succeeded: 5, failed: 0, unfinished: 0 });
  // 640 x 480 pixels are 300 tokens.
  for (const request of report.requests) expect(request.input_tokens).toBeGreaterThan(300);
  const looping = report.requests.filter((request) => request.input_tokens + request.output_tokens === 3400);
  expect(looping).toMatchObject([{ slow: true, cause: 'runaway-generation' }]);
  expect(report.findings.filter(({ cause }) => cause === 'runaway-generation')).toMatchObject([
    { confidence: 'confirmed', requests: [looping[0].id], fix: expect.stringContaining('max_tokens') },
  ]);
});
