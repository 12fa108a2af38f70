import { BIAS } from './bias.mjs';
import { diceOf, draft, plant, useOrdinary } from './draft.mjs';
import { FAILURE_PLANTS, FAILURES } from './failures.mjs';
import { HEALTHY } from './healthy.mjs';
import { MOST } from './most.mjs';
import { SLOW, SLOW_PLANTS } from './slow.mjs';

const anyOf = (dice, plants) => dice.pick(...Object.values(plants));

function twoOf(plants) {
  return (s, dice) => {
    useOrdinary(s, dice);
    const first = anyOf(dice, plants);
    first(s, dice);
    // `http-500` is never second, and `stream-error` never follows it: they share a cause.
    const others = Object.entries(plants).filter(
      ([name, add]) => add !== first && name !== (first === plants['http-500'] ? 'stream-error' : 'http-500'),
    );
    dice.pick(...others)[1](s, dice);
  };
}

const PAIRS = {
  'two-failures': twoOf(FAILURE_PLANTS),
  'two-slow': twoOf(SLOW_PLANTS),
  'failure-and-slow'(s, dice) {
    useOrdinary(s, dice);
    anyOf(dice, FAILURE_PLANTS)(s, dice);
    anyOf(dice, SLOW_PLANTS)(s, dice);
  },
  'chunks-and-slow'(s, dice) {
    useOrdinary(s, dice);
    anyOf(dice, SLOW_PLANTS)(s, dice);
    s.faults.push(`chunks:tokens=${dice.int(2, 5)}`);
    plant(s, 'multi-token-chunks');
  },
  'queue-and-failure'(s, dice) {
    SLOW['queue-open'](s, dice);
    const [fault, cause] = dice.pick(['http-500', 'server-error'], ['cut', 'stream-cut']);
    s.faults.push(`${fault}:every=${dice.int(9, 15)}`);
    plant(s, cause);
  },
};

/** Each group's families, and how many scenarios each family gives. */
const GROUPS = [
  ['failure', FAILURES, 5],
  ['slow', SLOW, 7],
  ['most', MOST, 4],
  ['bias', BIAS, 5],
  ['pair', PAIRS, 9],
  ['healthy', HEALTHY, 7],
];

/** A scenario depends only on the seed and its name. Every family's first comes before any family's second. */
export function scenariosOf(seed) {
  const all = GROUPS.flatMap(([group, families, count]) =>
    Object.entries(families).flatMap(([family, build]) =>
      Array.from({ length: count }, (_, index) => {
        const name = `${group}.${family}.${index + 1}`;
        const dice = diceOf(seed, name);
        const scenario = { name, seed, round: index, ...draft(dice) };
        build(scenario, dice);
        return scenario;
      }),
    ),
  );
  return all.sort((a, b) => a.round - b.round);
}
