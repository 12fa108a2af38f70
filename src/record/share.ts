// Which places of a plan fall to which shard. The sender, the reader of a record and the merge must all agree on it.

/**
 * Places are dealt out in turn. Under a concurrency cap it is the slots that are dealt, and a place goes with slot
 * `place % cap`, so that a shard with one slot more also gets that much more to send.
 */
export interface Share {
  /** From 0. */
  index: number;
  count: number;
  /** The whole run's cap, which is at least `count`. */
  maxConcurrency?: number | null;
}

export const MAX_SHARDS = 10_000;

const roundOf = ({ count, maxConcurrency }: Omit<Share, 'index'>): number => maxConcurrency ?? count;
const dealtOf = ({ index, count }: Share, cards: number): number => Math.max(0, Math.ceil((cards - index) / count));

/** Its places in each round, which under a cap are its slots. */
export const slotsOf = (share: Share): number => dealtOf(share, roundOf(share));

export const fractionOf = (share: Share): number => slotsOf(share) / roundOf(share);

export const shardAt = (split: Omit<Share, 'index'>, place: number): number => (place % roundOf(split)) % split.count;

/** The place in the whole plan of the share's own place `at`. No share is the whole plan. */
export function placeAt(share: Share | undefined, at: number): number {
  if (!share) return at;
  const slots = slotsOf(share);
  return Math.floor(at / slots) * roundOf(share) + share.index + (at % slots) * share.count;
}

/** How many of the whole plan's first `places` are the share's. It undoes `placeAt`. */
export function countAmong(share: Share | undefined, places: number): number {
  if (!share) return places;
  const round = roundOf(share);
  return Math.floor(places / round) * slotsOf(share) + dealtOf(share, places % round);
}

/** How many requests of a plan of `planned` are the share's. With `turns`, it is conversations that are dealt. */
export function plannedOf(share: Share, planned: number, turns?: readonly number[]): number {
  if (!turns) return countAmong(share, planned);
  return turns.reduce((sum, count, place) => (shardAt(share, place) === share.index ? sum + count : sum), 0);
}

interface Planned {
  planned?: number;
  shard?: Share;
  workload?: { turns?: readonly number[] };
}

/** The index of each request that a run plans, in rising order. */
export function* plannedIndexes({ planned = 0, shard, workload }: Planned): Generator<number> {
  if (!shard || !workload?.turns) {
    for (let at = 0; at < planned; at++) yield placeAt(shard, at);
    return;
  }
  let first = 0;
  let left = planned;
  for (const [place, count] of workload.turns.entries()) {
    if (shardAt(shard, place) === shard.index)
      for (let turn = 0; turn < count && left-- > 0; turn++) yield first + turn;
    first += count;
  }
}
