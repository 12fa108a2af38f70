import { resolve } from 'node:path';
import type { BenchOptions } from '../../bench/options.js';
import { InputError } from '../../errors/errors.js';
import { identityOf } from '../../jobs/files/output-file.js';
import { MAX_REQUESTS } from '../../record/shape.js';
import { type ParsedFlags, parseFlags, sayOnStderr } from '../parse.js';
import { quoted } from '../values.js';
import { BENCH_COMMAND } from './command.js';
import { impliedByMultiTurn, withMultiTurn } from './conversations.js';
import { impliedByRequest, readWorkload } from './dataset.js';
import { readEvidence } from './evidence.js';
import { readDuration, readLoad } from './load.js';
import { type BenchOutput, readFigures, readOutput } from './output.js';
import { readLora, readPooling } from './pooling.js';
import { readingOf } from './reading.js';
import { readSampling } from './sampling.js';
import { readServer } from './server.js';
import { readShard, shardPaths } from './shards.js';
import { impliedByVision } from './vision.js';

export type { BenchOutput };

/** Checks every flag of `inquest bench`, with no network. Returns nothing when it has printed `--help`. */
export function readBenchFlags(
  argv: string[],
  env: NodeJS.ProcessEnv,
  say: (line: string) => void = sayOnStderr,
): { options: BenchOptions; output: BenchOutput } | undefined {
  // Notices wait until every check has passed, so that an error stands alone.
  const notices: string[] = [];
  const note = (line: string): void => void notices.push(line);
  const parsed = parseFlags(BENCH_COMMAND, argv, note);
  if (!parsed) return undefined;
  const [mode = 'serve'] = parsed.positionals;
  if (mode !== 'serve') {
    throw new InputError(`unexpected argument ${quoted(mode)}. Of vllm bench's modes, only serve is supported.`);
  }
  const flags = readParsedFlags(parsed, env, note);
  for (const line of notices) say(line);
  return flags;
}

/** For any command that has bench's flags among its own. */
export function readParsedFlags(
  parsed: ParsedFlags<typeof BENCH_COMMAND.flags>,
  env: NodeJS.ProcessEnv,
  note: (line: string) => void,
): { options: BenchOptions; output: BenchOutput } {
  const given = readingOf(parsed, note);
  const reading = {
    ...given,
    values: {
      ...given.values,
      ...impliedByRequest(given),
      ...impliedByMultiTurn(given),
      ...impliedByVision(given.values, given.given),
    },
  };
  const server = readServer(reading, env);
  const workload = withMultiTurn(readWorkload(reading, server.backend.endsWith('-chat')), reading);
  const options = {
    ...server,
    workload,
    ...readLoad(reading, workload.ownTiming),
    ...readDuration(reading, workload.numPrompts),
    ...readEvidence(reading, server.address, env),
    ...readSampling(reading, workload),
    ...readFigures(reading),
    ...readLora(reading),
  };
  Object.assign(options, readPooling(reading, options));
  const sharding = readShard(reading, options, env);
  Object.assign(options, sharding);
  const { numPrompts, multiTurn } = options.workload;
  if (numPrompts * (multiTurn?.maxTurns ?? 1) > MAX_REQUESTS * (sharding.shard?.count ?? 1))
    throw new InputError(`--num-prompts gives one process over ${MAX_REQUESTS} requests. Lower it, or pass --shard.`);
  const output = readOutput({ ...reading, values: { ...reading.values, ...shardPaths(reading, sharding.shard) } });
  checkFilesDiffer(reading.values['dataset-path'], reading.values.request?.path, output);
  return { options, output };
}

/** An output that is also the dataset, or the other output, would destroy it. */
function checkFilesDiffer(
  datasetPath: string | undefined,
  requestPath: string | undefined,
  { recordPath, serverLogPath, htmlPath, csvPath, result }: BenchOutput,
): void {
  const paths = {
    '--dataset-path': datasetPath,
    '--request': requestPath,
    '--server-log': serverLogPath,
    '--record': recordPath,
    '--html': htmlPath,
    '--csv': csvPath,
    '--result-filename': result?.filename && resolve(result.dir ?? '', result.filename),
  };
  const flagsByFile = new Map<string, string>();
  for (const [flag, path] of Object.entries(paths)) {
    const file = path && identityOf(path);
    if (!file) continue;
    const other = flagsByFile.get(file);
    if (other) throw new InputError(`${flag} and ${other} name the same file, ${path}. Give each its own.`);
    flagsByFile.set(file, flag);
  }
}
