// Makes runs of the pieces of one incident. A piece that does not fit a run never explains it.
import type { Run } from '../record/run.js';
import { agreed, filled, modelConflict, runConflict, sameDuration, serverConflict } from './agreement.js';
import { align, type Log } from './align.js';
import { finishImport } from './bench/finish.js';
import { withDumps } from './join-dumps.js';
import { attached, cutTo, shifted, withLog } from './join-log.js';
import { mergeShards } from './merge-shards.js';
import type { Piece } from './piece.js';
import type { FileContents } from './read.js';

interface Found extends Piece {
  file: FileContents;
}

/** A run and the pieces that it was made of. */
interface Group {
  run: Run;
  parts: [Found, ...Found[]];
}

export interface Incident {
  runs: Run[];
  /** How the pieces were joined. */
  notes: string[];
  warnings: string[];
}

const runOf = (part: Partial<Run>): Run => filled<Run>({ setup: {}, server: {}, requests: [] }, part);

function nameOf({ file, line }: Found): string {
  return file.pieces.length > 1 && line !== undefined ? `${file.name} line ${line}` : file.name;
}

function apart(one: Found, other: Found, why: string | undefined, outcome: string): string {
  return `${nameOf(one)} and ${nameOf(other)} do not seem to belong together: ${why}. ${outcome}`;
}

/** A record, a result file and a console may each tell of the same run. The fuller account wins where they differ. */
function groupsOf(found: Found[], { warnings }: Incident): Group[] {
  const groups: Group[] = [];
  for (const kind of ['record', 'result', 'console']) {
    const earlier = [...groups];
    const pieces = found.filter((piece) => piece.kind === kind);
    for (const piece of pieces) {
      const open = earlier.filter(({ parts, run }) => parts.at(-1)?.kind !== kind && !runConflict(run, piece.run));
      const group = open.find(({ run }) => sameDuration(run, piece.run)) ?? (open.length === 1 ? open[0] : undefined);
      if (group) {
        if (group.parts[0].kind !== 'record') group.run = filled(group.run, piece.run);
        group.parts.push(piece);
        continue;
      }
      const [only] = earlier;
      if (only && earlier.length === 1 && pieces.length === 1) {
        warnings.push(apart(only.parts[0], piece, runConflict(only.run, piece.run), 'Each is reported as a run.'));
      }
      groups.push({ run: runOf(piece.run), parts: [piece] });
    }
  }
  const places = new Map(found.map((piece, i) => [piece, i]));
  return groups.sort((a, b) => (places.get(a.parts[0]) ?? 0) - (places.get(b.parts[0]) ?? 0));
}

/** A run's own command: the last one above it in its file, or its match in a list that stands above all the output. */
function commandOf(group: Group, groups: Group[], commands: Found[]): Found | undefined {
  for (const { file, line = 0 } of group.parts) {
    const own = commands.filter((command) => command.file === file);
    const above = own.filter((command) => (command.line ?? 0) <= line);
    if (above.length === 0) continue;
    const runs = groups.filter(({ parts }) => parts[0].file === file);
    const isListed = own.length === runs.length && (own.at(-1)?.line ?? 0) <= (runs[0]?.parts[0].line ?? 0);
    return isListed ? own[runs.indexOf(group)] : above.at(-1);
  }
  return undefined;
}

/** A command above a series of runs, one of which outgrew its count, gives that count to the first run alone. */
function commandsOf(groups: Group[], commands: Found[]): (Found | undefined)[] {
  const owners = groups.map((group) => commandOf(group, groups, commands));
  const outgrown = new Set(
    owners.filter((own, i) => (groups[i]?.run.reported?.succeeded ?? 0) > (own?.run.setup?.planned ?? Infinity)),
  );
  return owners.map((own, i) =>
    own && outgrown.has(own) && owners[i - 1] === own
      ? { ...own, run: { ...own.run, setup: { ...own.run.setup, planned: undefined } } }
      : own,
  );
}

function addCommands(groups: Group[], found: Found[], kind: Piece['kind'], { warnings }: Incident): void {
  const commands = found.filter((piece) => piece.kind === kind);
  const conflictOf = kind === 'bench-command' ? runConflict : serverConflict;
  const owners = commandsOf(groups, commands);
  // A server may serve many runs, but a benchmark's command that has its own output made no other.
  const spare = kind === 'bench-command' ? commands.filter((command) => !owners.includes(command)) : commands;
  for (const [i, group] of groups.entries()) {
    const fits = ({ run }: Found) => !conflictOf(group.run, run);
    const own = owners[i];
    const chosen = own && fits(own) ? [own] : spare.filter(fits);
    const first = own ?? spare.find((command) => groups.every(({ run }) => conflictOf(run, command.run)));
    if (first && chosen.length === 0 && (own || i === 0)) {
      warnings.push(apart(group.parts[0], first, conflictOf(group.run, first.run), 'The command is not used for it.'));
    }
    if (chosen.length === 0) continue;
    const runs = chosen.map(({ run }) => run);
    const isOwnRun = group.parts[0].kind === 'record';
    const reported = runs.flatMap((run) => run.reported ?? []);
    group.run = filled(group.run, {
      ...agreed(runs),
      setup: isOwnRun ? undefined : agreed(runs.map(({ setup }) => setup ?? {})),
      server: agreed(runs.map(({ server }) => server ?? {})),
      reported: isOwnRun || reported.length === 0 ? undefined : agreed(reported),
    });
  }
}

/** Logs of one server become one. Those of different models or kinds of server stay apart. */
function logsOf(found: Found[]): { log: Log; first: Found }[] {
  const logs: { log: Log; first: Found }[] = [];
  for (const piece of found.filter(({ kind }) => kind === 'log')) {
    const same = logs.find(({ log }) => !serverConflict(log, piece.run));
    if (same) same.log = withLog(same.log, piece.run);
    else logs.push({ log: piece.run, first: piece });
  }
  return logs;
}

/** Gives the logs that fit no run, each as a run of its own. */
function addLogs(groups: Group[], found: Found[], { notes, warnings }: Incident): Run[] {
  return logsOf(found).flatMap(({ log, first }) => {
    let conflict: string | undefined;
    let isUsed = false;
    for (const group of groups) {
      const place = align(group.run, log);
      const isPasted = group.parts.some(({ file }) => file === first.file);
      const moved = place && 'shiftMs' in place ? shifted(log, place.shiftMs) : undefined;
      const part = moved && place && 'shiftMs' in place && !place.keepsAll ? cutTo(group.run, moved) : moved;
      const isOwn = groups.length === 1 || (isPasted && group === nearestTo(first, groups));
      const clash =
        (group.run.log && 'the run already has a log') ??
        serverConflict(group.run, part ?? log) ??
        (place && 'conflict' in place ? place.conflict : undefined) ??
        (part || isOwn ? undefined : 'nothing tells which of the runs it covers');
      conflict ??= clash;
      if (clash !== undefined) continue;
      isUsed = true;
      group.run = attached(group.run, part ?? { ...log, log: { ...log.log, unaligned: hasRun(group) } });
      const name = log.log?.name;
      if (place && 'by' in place) notes.push(`Placed the run of ${nameOf(group.parts[0])} in ${name} by ${place.by}.`);
      else if (hasRun(group) && !isPasted) notes.push(`Nothing places the run in ${name}, so all of it is used.`);
    }
    if (isUsed) return [];
    warnings.push(apart((groups[0] as Group).parts[0], first, conflict, 'The log is reported on its own.'));
    return [runOf(log)];
  });
}

const hasRun = ({ parts }: Group): boolean => ['record', 'result', 'console'].includes(parts[0].kind);

function nearestTo({ file, line = 0 }: Found, groups: Group[]): Group | undefined {
  const distance = ({ parts }: Group) =>
    Math.min(...parts.map((part) => (part.file === file ? Math.abs((part.line ?? 0) - line) : Number.MAX_VALUE)));
  return groups.toSorted((a, b) => distance(a) - distance(b))[0];
}

/** Gives the dumps that fit no run, as runs of their own. Totals cannot be shared out among several runs. */
function addDumps(groups: Group[], found: Found[], { warnings }: Incident): Run[] {
  const [group] = groups as [Group];
  const strays: Run[] = [];
  for (let rest = found.filter(({ kind }) => kind === 'metrics'), isTaken = false; rest.length > 0; ) {
    const [first] = rest as [Found];
    const isAlike = ({ run }: Found) => run.server?.kind === first.run.server?.kind && !modelConflict(run, first.run);
    const dumps = rest.filter(isAlike);
    rest = rest.filter((dump) => !isAlike(dump));
    const conflict =
      serverConflict(group.run, first.run) ??
      (isTaken ? 'they are of different servers' : undefined) ??
      (groups.length > 1 ? 'nothing tells which of the runs it covers' : undefined);
    if (conflict === undefined) {
      group.run = withDumps(group.run, dumps);
      isTaken = true;
    } else {
      warnings.push(apart(group.parts[0], first, conflict, 'The dump is reported on its own.'));
      strays.push(withDumps(runOf({}), dumps));
    }
  }
  return strays;
}

/** The records of shards become one piece, in the place of the first. */
function withShardsMerged(found: Found[], { notes }: Incident): Found[] {
  const shards = found.filter(({ run }) => run.setup?.shard);
  const [first] = shards;
  if (!first) return found;
  const run = mergeShards(shards.map((piece) => ({ name: nameOf(piece), run: piece.run as Run })));
  notes.push(`Merged ${shards.length} of ${run.setup.shards?.length} shards into one run.`);
  return found.flatMap((piece) => (piece === first ? { ...first, run } : piece.run.setup?.shard ? [] : piece));
}

export function join(files: FileContents[]): Incident {
  const incident: Incident = { runs: [], notes: [], warnings: [] };
  const pieces = files.flatMap((file) => file.pieces.map((piece): Found => ({ ...piece, file })));
  const found = withShardsMerged(pieces, incident);
  const groups = groupsOf(found, incident);
  const [first] = found;
  if (!first) return incident;
  if (groups.length === 0) {
    const command = found.find(({ kind }) => kind === 'bench-command');
    groups.push({ run: runOf(command?.run ?? {}), parts: [command ?? first] });
  }
  addCommands(groups, found, 'bench-command', incident);
  // What a server says of itself outweighs the command that is said to have started it.
  const strays = [...addLogs(groups, found, incident), ...addDumps(groups, found, incident)];
  addCommands(groups, found, 'serve-command', incident);
  return { ...incident, runs: [...groups.map(({ run }) => finishImport(run)), ...strays] };
}
