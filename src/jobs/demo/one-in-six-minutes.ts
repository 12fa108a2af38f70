import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { drawPng } from './png.js';
import type { Story } from './story.js';

const MODEL = 'Qwen/Qwen3-VL-8B-Instruct';
const SPEED = 30;

/** A sun over the sea. */
function colourAt(x: number, y: number): number {
  if (y > 320) return 0x1f4e79;
  return Math.hypot(x - 440, y - 180) < 70 ? 0xffc83d : 0x9fd3f0;
}

export const ONE_IN_SIX_MINUTES: Story = {
  title: 'Four in 40 seconds, one in 6 minutes',
  setting: [
    'A vision model gets five identical image requests. The last is still running long after the others have ended.',
    'Why? Is it queued, preempted or hung?',
    `The server is simulated, and runs at ${SPEED} times the speed of an 8B model: a second here is ${SPEED} there.`,
  ],
  server: {
    model: MODEL,
    maxModelLen: 17_408,
    speed: SPEED,
    answerTokens: 1735,
    costs: { stepMs: 20.5 },
    faults: { plant: ['loop:nth=5,start=1240,period=38'] },
  },
  prepare(folder) {
    const url = `data:image/png;base64,${drawPng(640, 480, colourAt).toString('base64')}`;
    const content = [
      { type: 'image_url', image_url: { url } },
      { type: 'text', text: 'Describe this image in detail.' },
    ];
    const path = join(folder, 'request.json');
    writeFileSync(path, JSON.stringify({ model: MODEL, messages: [{ role: 'user', content }] }, null, 2));
    return ['--request', path, '--num-prompts', '5'];
  },
};
