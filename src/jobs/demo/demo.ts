import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Analysis } from '../../analysis/analyse.js';
import { startSimulatedServer } from '../../server/start.js';
import { checkWritable } from '../files/output-file.js';
import { saveHtml } from '../files/outputs.js';
import { ONE_IN_SIX_MINUTES } from './one-in-six-minutes.js';
import type { Story } from './story.js';
import { THIRTY_SIX_OF_FIFTY } from './thirty-six-of-fifty.js';

const STORIES = [THIRTY_SIX_OF_FIFTY, ONE_IN_SIX_MINUTES];

export interface DemoHooks {
  say(line: string): void;
  /** Runs `inquest bench` with the flags that a user would type, and the demo's own. Nothing ends the demo. */
  play(story: Story, typed: string[], own: string[]): Promise<Analysis[] | undefined>;
}

const newFolder = (): string => mkdtempSync(join(tmpdir(), 'inquest-demo-'));

/** Plays each story against a simulated server of its own, and writes one page of them all. */
export async function demo(htmlPath: string | undefined, { say, play }: DemoHooks): Promise<void> {
  const path = htmlPath ?? join(newFolder(), 'report.html');
  checkWritable(path, '--html');
  const analyses: Analysis[] = [];
  for (const story of STORIES) {
    const folder = newFolder();
    const server = await startSimulatedServer({ ...story.server, port: 0 });
    try {
      // A real tokenizer of this name in the user's cache would not be the simulated one.
      const own = ['--skip-tokenizer-init', '--record', join(folder, 'record.jsonl')];
      const played = await play(story, ['--base-url', server.url, ...story.prepare(folder)], own);
      if (!played) return;
      analyses.push(...played);
    } finally {
      await server.close();
    }
  }
  const titles = STORIES.map(({ title }) => title);
  await saveHtml(analyses, path, say, titles);
}
