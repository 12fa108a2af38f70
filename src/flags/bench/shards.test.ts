import { expect, test } from 'vitest';
import { readBenchFlags } from './read.js';

const read = (line, env = {}, say = () => {}) => readBenchFlags(line.split(' '), env, say);
const ARRAY = { SLURM_ARRAY_TASK_MIN: '1', SLURM_ARRAY_TASK_COUNT: '3', SLURM_PROCID: '0', SLURM_NTASKS: '1' };

test.each([
  ['1/3', {}],
  ['auto', { JOB_COMPLETION_INDEX: '1', JOB_COMPLETIONS: '3' }],
  ['auto/3', { JOB_COMPLETION_INDEX: '1' }],
  ['auto', { SLURM_PROCID: '1', SLURM_NTASKS: '3' }],
  ['auto', { SLURM_PROCID: '1', SLURM_STEP_NUM_TASKS: '3', SLURM_NTASKS: '8' }],
  ['auto', { ...ARRAY, SLURM_ARRAY_TASK_ID: '2' }],
  ['auto', { OMPI_COMM_WORLD_RANK: '1', OMPI_COMM_WORLD_SIZE: '3', SLURM_PROCID: '0', SLURM_NTASKS: '1' }],
  ['auto', { PMI_RANK: '1', PMI_SIZE: '3' }],
])('--shard %s with %o is shard 1 of 3', (word, env) => {
  expect(read(`--shard ${word}`, env).options.shard).toEqual({ index: 1, count: 3 });
});

test.each([
  ['--shard 2/2', /I from 0/],
  ['--shard 0/0', /I from 0/],
  ['--shard 1', /I from 0/],
  ['--shard auto', /found no rank/],
  ['--shard auto', /Set JOB_COMPLETIONS/, { JOB_COMPLETION_INDEX: '0' }],
  ['--shard auto', /PMI_RANK="4"/, { PMI_RANK: '4', PMI_SIZE: '4' }],
  ['--shard 0/4 --max-concurrency 3', /too few/],
  ['--shard 0/2 --num-runs 2', /--num-runs/],
  ['--start-at 2030-01-31T14:05:00', /zone/],
  ['--start-at 2030-02-30T14:05:00Z', /zone/],
])('%s is refused: %s', (line, message, env = {}) => {
  expect(() => read(line, env)).toThrow(message);
});

test('shards agree on a start and a prefix, and each names its own files', () => {
  const [one, two] = ['0/2 --start-at 2030-01-31T14:05:00Z', '1/2 --start-at 2030-01-31T15:05+01:00'].map((rest) =>
    read(`--record run-{shard}.jsonl --shard ${rest}`),
  );
  expect([one.options.startAtMs, two.options.startAtMs]).toEqual([1896098700000, 1896098700000]);
  expect(one.options.requestIdPrefix).toBe(two.options.requestIdPrefix);
  expect([one.output.recordPath, two.output.recordPath]).toEqual(['run-0.jsonl', 'run-1.jsonl']);
  const said = [];
  read('--shard auto --record run.jsonl', { PMI_RANK: '0', PMI_SIZE: '2' }, (line) => said.push(line));
  expect(said.join()).toContain('{shard}');
});
