import type { Analysis } from '../analysis/analyse.js';
import { parseFlags } from '../flags/parse.js';
import { grouped } from '../flags/table.js';
import { text } from '../flags/values.js';
import { demo } from '../jobs/demo/demo.js';
import { shellWord, wrap } from '../terminal/text.js';
import { run as bench } from './bench.js';
import { say } from './say.js';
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

export async function run(argv: string[]): Promise<number> {
  const parsed = parseFlags(DEMO, argv);
  if (!parsed) return 0;
  let exitCode = 0;
  await demo(parsed.values.html, {
    say,
    async play({ title, setting }, typed, own) {
      const { columns } = screenOf(process.stdout, process.env);
      const opening = [`== ${title} ==`, ...setting].flatMap((line) => wrap(line, columns));
      process.stdout.write(`${opening.join('\n')}\n\n$ inquest bench serve ${typed.map(shellWord).join(' ')}\n\n`);
      const analyses: Analysis[] = [];
      // An empty environment, since a proxy named in the user's has no way here.
      exitCode = await bench([...typed, ...own], {}, (played) => analyses.push(...played));
      if (exitCode !== 0) return undefined;
      process.stdout.write('\n');
      return analyses;
    },
  });
  return exitCode;
}
