import { setTimeout as sleep } from 'node:timers/promises';
import { expect, onTestFinished, test } from 'vitest';
import { startSimulatedServer } from '../../src/server/start.js';
import { detailOf, eventually, MARKUP, textOf, useBrowser } from '../support/browser.js';
import { tempDir } from '../support/cli.js';
import { begin, DONE, MODEL, startScriptedServer, status, token } from '../support/scripted-server.js';
import { startWatch } from '../support/start-watch.js';

const visit = useBrowser();

const CHAT = '/v1/chat/completions';
const BODY = { model: MODEL, stream: true, messages: [{ role: 'user', content: 'Describe this image in detail.' }] };
const tokensOf = (text) => text.split(/(?= )/);
const OPENING = tokensOf('A low sun hangs over a calm sea, and two boats lie at anchor near the old stone pier.');
const PASSAGE = tokensOf(` The image shows ${MARKUP} above the water.`);

async function watching(reply, flags) {
  const server = await startScriptedServer(reply);
  onTestFinished(server.close);
  const watch = await startWatch(server.url, tempDir(), flags);
  return { watch, ...(await visit(watch.pageUrl)) };
}

test('of five identical requests, the one that loops is flagged while it still runs', async () => {
  let arrived = 0;
  let isReleased = false;
  const { watch, page, requests, errors } = await watching(async (turn) => {
    const loops = ++arrived === 5;
    const write = (pieces) => turn.response.write(pieces.map((piece) => token(turn, piece)).join(''));
    await begin(turn, []);
    for (const piece of OPENING) await sleep(2, write([piece]));
    // The answer goes on until the test has seen the flag, however slow the machine is.
    while (loops && !isReleased && !turn.response.destroyed) await sleep(5, write(PASSAGE));
    turn.response.end(token(turn, '', loops ? 'length' : 'stop') + DONE);
  }, '--record-text');
  await textOf(page.getByRole('main')).toContain(`${watch.proxyUrl}/v1`);

  await Promise.all([0, 1, 2, 3].map(() => watch.post(CHAT, BODY)));
  const lanes = page
    .getByRole('figure')
    .filter({ has: page.getByRole('application', { name: /Timeline of requests/ }) });
  await textOf(lanes).toContain('4 requests in view');
  expect(await lanes.getByRole('button', { name: /loop/ }).count()).toBe(0);

  let hasEnded = false;
  const fifth = watch.post(CHAT, BODY).finally(() => {
    hasEnded = true;
  });
  await lanes.getByRole('button', { name: 'Request 4 looping' }).click();
  await textOf(lanes).toContain('5 requests in view, 1 running');
  await textOf(detailOf(page, 4)).toMatch(/Running.*So far.*runaway generation/s);
  expect(await lanes.getByRole('button', { name: /loop/ }).count()).toBe(1);
  expect(hasEnded).toBe(false);

  isReleased = true;
  expect(await fifth).toContain(DONE);
  await lanes.getByRole('button', { name: 'Request 4 looped' }).waitFor();
  // The passage may be quoted from any of its words on, so one word is looked for.
  await textOf(detailOf(page, 4)).toContain('<b>你好</b>');
  expect(await page.locator('#planted').count()).toBe(0);
  expect(requests.filter((url) => !url.startsWith(watch.pageUrl))).toEqual([]);
  expect(errors).toEqual([]);
});

test('an unstreamed request that outlasts its peers is flagged before it is answered', async () => {
  const answer = status(200, { choices: [{ message: { content: 'A sunset.' }, finish_reason: 'stop' }] });
  const turns = [];
  const { watch, page } = await watching((turn) => turns.push(turn) < 5 && answer(turn), '');
  const post = () => watch.post(CHAT, { ...BODY, stream: false });
  await Promise.all([0, 1, 2, 3].map(post));
  const fifth = post();
  await textOf(page.getByRole('region', { name: 'Findings' })).toMatch(
    /Request 4 has run for .* its 4 identical peers/,
  );
  await page.getByRole('button', { name: 'Request 4 slow' }).waitFor();
  await textOf(page.getByRole('main')).toMatch(/No token seen\s+Answered whole/);
  answer(turns[4]);
  expect(await fifth).toContain('A sunset.');
});

test('a failure opens from the keyboard, and its error body stays text', async () => {
  const { watch, page, errors } = await watching(status(400, { error: { message: MARKUP } }), '--record-text');
  await watch.post(CHAT, BODY);
  await page.getByRole('button', { name: 'Request 0 failed' }).press('Enter');
  await textOf(detailOf(page, 0)).toContain(MARKUP);
  await page.keyboard.press('Escape');
  await eventually(() => detailOf(page, 0).count()).toBe(0);
  expect(await page.locator('#planted').count()).toBe(0);
  expect(errors).toEqual([]);
});

test("the server's panels are drawn, and the page says when the server or the watch goes away", async () => {
  const server = await startSimulatedServer({ model: MODEL, speed: 50, port: 0 });
  onTestFinished(() => server.close());
  const watch = await startWatch(server.url, tempDir(), '--interval 0.1');
  const { page, errors } = await visit(watch.pageUrl);
  await textOf(page.getByRole('status')).toContain('Live');
  await watch.post(CHAT, { ...BODY, max_tokens: 20 });
  for (const name of [/End-to-end/i, /Token throughput/i, /Time per output token/i, /Scheduler/i]) {
    await page
      .getByRole('figure')
      .filter({ has: page.getByRole('heading', { name }) })
      .locator('canvas')
      .waitFor();
  }
  await server.close();
  await page.getByRole('alert').filter({ hasText: 'The server does not answer' }).waitFor();
  expect(errors).toEqual([]);
  await watch.stop();
  await page.getByRole('alert').filter({ hasText: 'inquest watch has stopped' }).waitFor();
});
