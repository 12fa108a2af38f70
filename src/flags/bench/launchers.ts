// A shard's rank, from the variables that its launcher sets.
import { InputError } from '../../errors/errors.js';
import { MAX_SHARDS, type Share } from '../../record/share.js';
import { quoted } from '../values.js';

/** The variables of a rank and of the number of ranks. MPI comes first, since `mpirun` may run inside the others. */
const LAUNCHERS = [
  ['OMPI_COMM_WORLD_RANK', 'OMPI_COMM_WORLD_SIZE'],
  ['PMI_RANK', 'PMI_SIZE'],
  // Kubernetes gives a pod its index alone. The manifest sets the count.
  ['JOB_COMPLETION_INDEX', 'JOB_COMPLETIONS'],
  ['SLURM_PROCID', 'SLURM_STEP_NUM_TASKS'],
  ['SLURM_PROCID', 'SLURM_NTASKS'],
] as const;

/** Nothing unless both are whole numbers, and the index is one of the count. */
export function shareOf(index = '', count = ''): Share | undefined {
  const isSound = /^\d+$/.test(index) && /^\d+$/.test(count) && +index < +count && +count <= MAX_SHARDS;
  return isSound ? { index: +index, count: +count } : undefined;
}

export function launchedShare(env: NodeJS.ProcessEnv, count: number | undefined): Share {
  const set = LAUNCHERS.filter(([rank]) => env[rank]);
  const [rank, size] = set.find(([, name]) => env[name]) ?? set.at(-1) ?? [];
  // Each task of a job array is rank 0 of a job of its own.
  if (env.SLURM_ARRAY_TASK_ID && !(size && Number(env[size]) > 1) && (!rank || rank === 'SLURM_PROCID')) {
    const { SLURM_ARRAY_TASK_ID: id, SLURM_ARRAY_TASK_MIN: min = 0, SLURM_ARRAY_TASK_STEP: step = 1 } = env;
    const share = shareOf(`${(Number(id) - Number(min)) / Number(step)}`, `${count ?? env.SLURM_ARRAY_TASK_COUNT}`);
    if (share) return share;
    throw new InputError(`--shard auto: SLURM_ARRAY_TASK_ID=${quoted(id)} is not in an even range. Use --array=0-N.`);
  }
  if (!rank || !size) {
    const names = [...new Set(LAUNCHERS.map(([name]) => name))].join(', ');
    throw new InputError(`--shard auto found no rank: none of ${names} is set. Pass --shard I/N.`);
  }
  const total = count?.toString() ?? env[size];
  if (!total) throw new InputError(`--shard auto found ${rank} but no count. Set ${size}, or pass --shard auto/N.`);
  const share = shareOf(env[rank], total);
  if (share) return share;
  throw new InputError(`--shard auto: ${rank}=${quoted(env[rank] ?? '')} is not a rank from 0 among ${quoted(total)}.`);
}
