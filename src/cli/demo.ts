import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Analysis } from '../analysis/analyse.js';
import { parseFlags } from '../flags/parse.js';
import { grouped } from '../flags/table.js';
import { text } from '../flags/values.js';
import { saveHtml } from '../jobs/files/html-file.js';
import { checkWritable } from '../jobs/files/output-file.js';
import { startSimulatedServer } from '../server/start.js';
import { shellWord, wrap } from '../terminal/text.js';
import { run as bench } from './bench.js';
import { ONE_IN_SIX_MINUTES } from './demo/one-in-six-minutes.js';
import type { Story } from './demo/story.js';
import { THIRTY_SIX_OF_FIFTY } from './demo/thirty-six-of-fifty.js';
import { screenOf } from './show.js';

const DEMO = {
  name: 'demo',
  usage: '[flags]',
  summary:
    'Plant two problems in the simulated server, and find them with inquest bench. Needs no GPU and no download.',
  flags: grouped('Report', {
    html: { type: text('FILE'), help: 'Where to write the report of both. By default, a temporary folder.' },
  }),
  examples: [
    { about: 'Play both', command: 'inquest demo' },
    { about: 'Keep the report here', command: 'inquest demo --html demo.html' },
  ],
};

async function play(story: Story, folder: string, analyses: Analysis[]): Promise<number> {
  const server = await startSimulatedServer({ ...story.server, port: 0 });
  try {
    const flags = ['--base-url', server.url, ...story.prepare(folder)];
    const command = `$ inquest bench serve ${flags.map(shellWord).join(' ')}`;
    const { columns } = screenOf(process.stdout, process.env);
    const setting = [`== ${story.title} ==`, ...story.setting].flatMap((line) => wrap(line, columns));
    process.stdout.write(`${[...setting, '', command].join('\n')}\n\n`);
    // A real tokenizer of this name in the user's cache would not be the simulated one, and a proxy has no way here.
    const own = ['--skip-tokenizer-init', '--record', join(folder, 'record.jsonl')];
    return await bench([...flags, ...own], {}, (played) => analyses.push(...played));
  } finally {
    await server.close();
  }
}

export async function run(argv: string[]): Promise<number> {
  const parsed = parseFlags(DEMO, argv);
  if (!parsed) return 0;
  const newFolder = (): string => mkdtempSync(join(tmpdir(), 'inquest-demo-'));
  const htmlPath = parsed.values.html ?? join(newFolder(), 'report.html');
  checkWritable(htmlPath, '--html');
  const stories = [THIRTY_SIX_OF_FIFTY, ONE_IN_SIX_MINUTES];
  const analyses: Analysis[] = [];
  for (const story of stories) {
    const code = await play(story, newFolder(), analyses);
    if (code !== 0) return code;
    process.stdout.write('\n');
  }
  await saveHtml(
    analyses,
    htmlPath,
    stories.map(({ title }) => title),
  );
  return 0;
}
