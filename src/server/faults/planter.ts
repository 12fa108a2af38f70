import { InputError } from '../../errors/errors.js';
import { hashText, type Random, seededRandom } from '../../random/random.js';
import { type Fault, type FaultKind, type FaultOptions, parseFault } from './options.js';

/** The faults of one request, by kind. Whatever acts on one calls `strike`. */
export type Planted = { [Kind in FaultKind]?: Extract<Fault, { kind: Kind }> & { strike(): void } };

interface Arrival {
  id: string;
  /** The prompt's text and the hashes of its media. Asked for only when a fault depends on it. */
  content(): string;
  /** The faults that the request itself names. They override the server's of the same kind. */
  asked: readonly Fault[];
  /** What its other fields imply, such as reasoning. The server's of the same kind override these. */
  implied: readonly Fault[];
}

export interface Planter {
  plant(arrival: Arrival): Planted;
  /** Books `ms` of a front end that does one request at a time, and says how long from now it ends. */
  queueFrontendMs(ms: number): number;
}

const NEED_SIMULATION: FaultKind[] = [
  'loop',
  'long',
  'empty',
  'reasoning',
  'cold-start',
  'hang',
  'die',
  'jitter',
  'degrade',
];

/** A cold start that names no request is the first one's. */
function aimed(fault: Fault): Fault {
  const { nth, from, to, every, chance, prompts, match } = fault;
  const isAimed = [nth, from, to, every, chance, prompts, match].some((condition) => condition !== undefined);
  return fault.kind === 'cold-start' && !isAimed ? { ...fault, nth: [1] } : fault;
}

/** A degradation as the `nth` request meets it: it rises evenly from 1 to `times`, over `over` requests. */
function risen(fault: Fault, nth: number): Fault {
  if (fault.kind !== 'degrade') return fault;
  const { from = 1, over, times } = fault;
  return { ...fault, times: 1 + (times - 1) * Math.min(1, (nth - from + 1) / over) };
}

export function createPlanter(options: FaultOptions, simulated: boolean, now: () => number): Planter {
  const { seed = 0, onStrike } = options;
  const standing = (options.plant ?? []).map((spec, index) => ({
    fault: aimed(parseFault(spec)),
    random: seededRandom(seed, `fault ${index}`),
  }));
  const unfit = standing.find(({ fault }) => !simulated && NEED_SIMULATION.includes(fault.kind));
  if (unfit) throw new InputError(`--fault ${unfit.fault.kind} needs --simulate.`);
  const askedRandom = seededRandom(seed, 'asked faults');
  let arrivals = 0;
  let frontendFreeMs = 0;

  function hits(fault: Fault, random: Random, { content }: Arrival): boolean {
    const { nth, from = 1, to = arrivals, every = 1, chance = 1, prompts, match } = fault;
    // The draw comes first, so that the other conditions do not move it.
    if (random() >= chance || arrivals < from || arrivals > to || arrivals % every !== 0) return false;
    if (nth && !nth.includes(arrivals)) return false;
    if (match !== undefined && !content().includes(match)) return false;
    return prompts === undefined || seededRandom(seed, `${fault.kind} ${hashText(content())}`)() < prompts;
  }

  return {
    plant(arrival) {
      arrivals++;
      const planted: Planted = {};
      const own = (fault: Fault) => ({ fault, random: askedRandom });
      for (const { fault, random } of [...arrival.implied.map(own), ...standing, ...arrival.asked.map(own)]) {
        if (!hits(fault, random, arrival)) continue;
        const met = risen(fault, arrivals);
        let struck = false;
        const strike = (): void => {
          if (!struck) onStrike?.({ id: arrival.id, fault: met });
          struck = true;
        };
        Object.assign(planted, { [fault.kind]: { ...met, strike } });
      }
      return planted;
    },
    queueFrontendMs(ms) {
      frontendFreeMs = Math.max(frontendFreeMs, now()) + ms;
      return frontendFreeMs - now();
    },
  };
}
