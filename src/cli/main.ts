#!/usr/bin/env node
import { fstatSync, readFileSync, writeFileSync } from 'node:fs';
import { codeOf, InputError, RunError, reasonOf } from '../errors/errors.js';
import { helpWidth, joinSections, renderExamples, renderRows, wrap } from '../flags/help.js';
import { nearest } from '../flags/names.js';
import { quoted } from '../flags/values.js';

interface Entry {
  name: string;
  summary: string;
  /** Only the command that runs is loaded, to keep start-up short. */
  load(): Promise<{ run(argv: string[]): Promise<number> }>;
}

const COMMANDS: Entry[] = [
  {
    name: 'bench',
    summary: 'Load-test a server. Takes the flags of vllm bench serve.',
    load: () => import('./bench.js'),
  },
  { name: 'sweep', summary: 'Find capacity, and what limits it.', load: () => import('./sweep.js') },
  {
    name: 'diagnose',
    summary: 'Explain records, result files, pasted output, logs and metrics.',
    load: () => import('./diagnose.js'),
  },
  { name: 'compare', summary: 'Say what changed between two sets of runs.', load: () => import('./compare.js') },
  { name: 'watch', summary: "Watch a live server, and an app's requests.", load: () => import('./watch.js') },
  { name: 'serve', summary: 'Run a vLLM-compatible server.', load: () => import('./serve.js') },
  { name: 'demo', summary: 'Play an example against the simulated server.', load: () => import('./demo.js') },
];

const EXAMPLES = [
  { about: 'See what it does, with no GPU', command: 'inquest demo' },
  { about: 'Load-test a server', command: 'inquest bench --base-url http://127.0.0.1:8000 --num-prompts 50' },
  { about: 'Explain an earlier benchmark', command: 'inquest diagnose result.json server.log' },
];

function overview(): string {
  const width = helpWidth(process.stdout.columns);
  const rows = COMMANDS.map(({ name, summary }): [string, string] => [name, summary]);
  return joinSections([
    ['Usage: inquest COMMAND [flags]'],
    wrap('Load-test LLM servers, with a cause and a fix for every failed or slow request.', width),
    ['Commands:', ...renderRows(rows, width, 12)],
    renderExamples(EXAMPLES, width),
    wrap("inquest COMMAND --help lists a command's flags, and inquest --version prints the version.", width),
  ]);
}

function version(): string {
  const manifest = readFileSync(new URL('../../package.json', import.meta.url), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}

async function dispatch([name, ...argv]: string[]): Promise<number> {
  if (name === 'help' && argv[0] !== undefined) return dispatch([argv[0], '--help']);
  if (name === undefined || ['help', '--help', '-h'].includes(name)) {
    process.stdout.write(overview());
    return 0;
  }
  if (['--version', '-v', '-V'].includes(name) || argv[0] === '--version') {
    process.stdout.write(`${version()}\n`);
    return 0;
  }
  const command = COMMANDS.find((each) => each.name === name);
  if (command) return (await command.load()).run(argv);

  const names = COMMANDS.map((each) => each.name);
  const near = nearest(name, names) ?? names.find((each) => name.startsWith(each));
  const advice = near ? `Did you mean ${near}?` : `Start with one of ${names.join(', ')}.`;
  // What follows `=` in a misplaced flag may be a key.
  throw new InputError(`unknown command ${quoted(name.replace(/=.*/s, ''))}. ${advice}`);
}

/** Prints an error as one line and gives its exit code. */
function report(error: unknown): number {
  const expected = error instanceof InputError || error instanceof RunError;
  const message = expected ? error.message : `unexpected error: ${reasonOf(error)}. INQUEST_DEBUG=1 shows where.`;
  // A message may quote a file or a server, whose control characters must not reach the terminal.
  process.stderr.write(`inquest: ${message.replace(/(?!\n)\p{Cc}/gu, ' ')}\n`);
  if (process.env.INQUEST_DEBUG && error instanceof Error) process.stderr.write(`${error.stack}\n`);
  return error instanceof InputError ? 2 : 1;
}

let outputLost = false;

/** Waits for the output, because `process.exit` drops what a pipe has not taken yet. */
async function exit(code: number): Promise<never> {
  for (const stream of [process.stdout, process.stderr]) {
    await new Promise((resolve) => stream.write('', resolve));
    // A failed write raises its `error` event only after its callback.
    await new Promise(setImmediate);
  }
  process.exit(code === 0 && outputLost ? 1 : code);
}

// Node gives a file one write for each piece, and ignores a short one: a full disk would cut the report in silence.
if (fstatSync(1).isFile()) {
  process.stdout._write = (chunk: Buffer, _encoding, done) => {
    try {
      writeFileSync(1, chunk);
    } catch (error) {
      return done(error as Error);
    }
    done();
  };
}
// A reader that left, as in `| head`, is no error, and the run goes on to save its files.
process.stdout.on('error', (error) => {
  if (codeOf(error) === 'EPIPE' || outputLost) return;
  outputLost = true;
  report(new RunError(`cannot write to standard output: ${reasonOf(error)}.`));
});
process.stderr.on('error', () => {});
process.on('uncaughtException', (error) => void exit(report(error)));

await exit(await dispatch(process.argv.slice(2)).catch(report));
