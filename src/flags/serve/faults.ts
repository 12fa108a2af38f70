import { FAULT_KINDS, type FaultOptions, parseFault } from '../../server/faults/options.js';
import { type FlagValues, grouped } from '../table.js';
import { integer, many, one } from '../values.js';

const SPEC = one('KIND[:OPTION=VALUE,...]', (word) => {
  parseFault(word);
  return word;
});

export const FAULT_FLAGS = grouped('Planted faults', {
  fault: {
    type: many(SPEC),
    addsUp: true,
    origin: 'ours',
    help: `Plant faults, as in "loop:nth=4 stall:chance=0.1,ms=3000". Kinds: ${FAULT_KINDS.join(', ')}.`,
  },
  'fault-seed': { type: integer(), origin: 'ours', help: 'Seeds which requests get a fault. Default: --seed.' },
} as const);

export function readFaultFlags(values: FlagValues<typeof FAULT_FLAGS> & { seed?: number }): FaultOptions {
  return { plant: values.fault, seed: values['fault-seed'] ?? values.seed };
}
