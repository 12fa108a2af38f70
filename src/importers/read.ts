// Works out what one file holds, by its content alone.
import { InputError } from '../errors/errors.js';
import { isRecordHeader } from '../record/format.js';
import { createKeeper } from '../record/keeper.js';
import { linesIn } from '../record/lines.js';
import { readEntries } from '../record/read.js';
import type { Run } from '../record/run.js';
import { blocksOf, type Faults } from '../text-file/decode.js';
import { commandReader } from './bench/commands.js';
import { consoleReader } from './bench/console.js';
import { isRoutineLogLine } from './bench/routine.js';
import { resultsOf } from './found-results.js';
import { type FoundObject, objectFinder } from './json-objects.js';
import { MAX_PIECES, MAX_QUOTE_DEPTH, READ_LINE_CHARS } from './limits.js';
import { type Push, pushLines } from './lines.js';
import { logReader } from './log/reader.js';
import { maskAll, noteSecrets } from './mask.js';
import { metricsReader } from './metrics-dump.js';
import type { Piece } from './piece.js';
import { quotedIn } from './quoted.js';

const ACCEPTED =
  "Inquest reads its own records; result files, console output and commands of vLLM's and SGLang's benchmarks; " +
  'serve commands; logs of vLLM, SGLang, llama.cpp and Ollama; and /metrics dumps. Each may be gzipped.';

export interface Source {
  /** Stands for it in messages. */
  name: string;
  open(): AsyncIterable<Buffer>;
}

export interface FileContents {
  name: string;
  /** In the order of their lines. */
  pieces: Piece[];
  warnings: string[];
}

/** Takes results out of the lines, unwraps quoted text, and shows the rest to every reader. */
function evidenceReader(name: string) {
  const [log, printed, commands, metrics] = [logReader(), consoleReader(), commandReader(), metricsReader()];
  const results: Piece[] = [];
  let wasRoutine = false;
  const tooMany = () => new InputError(`${name} holds over 10,000 results, commands and dumps, the limit.`);

  function take(found: FoundObject): boolean {
    const before = results.length;
    for (const piece of resultsOf(found)) results.push(piece);
    if (results.length > MAX_PIECES) throw tooMany();
    return results.length > before;
  }

  function show(whole: string, line: number): void {
    const text = whole.length > READ_LINE_CHARS ? whole.slice(0, READ_LINE_CHARS) : whole;
    log.push(text, line);
    // The others have no use for a routine line. The first of a stretch only ends what they have open.
    const isRoutine = isRoutineLogLine(text);
    if (isRoutine && wasRoutine) return;
    wasRoutine = isRoutine;
    printed.push(text, line);
    commands.push(text, line);
    metrics.push(text, line);
  }

  function layer(depth: number): { push: Push; end(): void } {
    const inner = depth < MAX_QUOTE_DEPTH ? layer(depth + 1) : undefined;
    const finder = objectFinder(name, take, (text, line) => {
      const quoted = inner && quotedIn(text);
      if (quoted === undefined) show(text, line);
      else pushLines(quoted, line, (part) => inner?.push(part, line));
    });
    function end(): void {
      finder.end();
      inner?.end();
    }
    return { push: finder.push, end };
  }

  const outer = layer(0);
  function end(): Piece[] {
    outer.end();
    const pieces = [...commands.end(), ...printed.end(), ...results, ...metrics.end(), ...log.end()];
    if (pieces.length > MAX_PIECES) throw tooMany();
    return pieces.sort((a, b) => (a.line ?? 0) - (b.line ?? 0));
  }
  return { push: outer.push, end };
}

async function readAsRecord(first: string, rest: AsyncIterable<string>, name: string): Promise<FileContents> {
  async function* blocks(): AsyncGenerator<string> {
    yield first;
    yield* rest;
  }
  const runs: Run[] = [];
  const warnings = await readEntries(linesIn(blocks()), name, createKeeper(runs));
  if (runs.length === 0) throw new InputError(`${name} holds no run: it was stopped before the run began.`);
  return { name, pieces: runs.map((run) => ({ kind: 'record', about: 'a recorded run', run })), warnings };
}

/** Finding nothing is no error here. `secrets` gains those that the file names; the pieces are not yet masked. */
export async function readSource(
  { name, open }: Source,
  secrets: Set<string>,
): Promise<FileContents & { blank: boolean; foreign?: string }> {
  const faults: Faults = { warnings: [] };
  const blocks = blocksOf(open(), name, faults);
  const reader = evidenceReader(name);
  let line = 1;
  let blank = true;
  const named = (warnings: string[]) => [...new Set(warnings)].map((warning) => `${name}: ${warning}`);
  for await (const block of blocks) {
    if (blank && isRecordHeader(/^\s*(.{0,200})/.exec(block)?.[1] ?? '')) {
      const record = await readAsRecord(block.trimStart(), blocks, name);
      return { ...record, warnings: [...named(faults.warnings), ...record.warnings], blank: false };
    }
    blank &&= !/\S/.test(block);
    noteSecrets(block, secrets);
    line = pushLines(block, line, reader.push);
  }
  const pieces = reader.end();
  for (const { run } of pieces) if (run.log) run.log.name = name;
  const warnings = named([...faults.warnings, ...pieces.flatMap((piece) => piece.warnings ?? [])]);
  return { name, pieces, warnings, blank: blank && !faults.foreign, foreign: faults.foreign };
}

/**
 * Reads files that belong to one incident. A key that one of them names is masked in all.
 * A file with no evidence is refused, since a diagnosis without it could pass for one with it.
 */
export async function readSources(sources: Source[]): Promise<FileContents[]> {
  const secrets = new Set<string>();
  const files: FileContents[] = [];
  const unread: string[] = [];
  for (const source of sources) {
    const { blank, foreign, ...file } = await readSource(source, secrets);
    const fault = foreign ? `is ${foreign}` : blank ? 'is empty' : 'holds nothing that Inquest recognises';
    if (file.pieces.length > 0) files.push(file);
    else unread.push(`${source.name} ${fault}.`);
  }
  if (unread.length > 0) throw new InputError([...unread, ACCEPTED].join(' '));
  for (const { pieces, warnings } of files) {
    // A record was masked as it was written, and must give the report that its run gave.
    maskAll([warnings, pieces.filter(({ kind }) => kind !== 'record')], secrets);
  }
  return files;
}
