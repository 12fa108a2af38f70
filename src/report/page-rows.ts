// Which requests a page lists, when it cannot list them all.
import type { RequestRecord } from '../record/request.js';
import type { Standing } from './page-states.js';

/** Rows are left to the ordinary requests however many the others would take. */
const NOTABLE_SHARE = 0.6;

/** `count` of `total` things, evenly spaced: whether the one at `place` is among them. */
const isPicked = (place: number, count: number, total: number): boolean =>
  Math.floor(((place + 1) * count) / total) > Math.floor((place * count) / total);

/**
 * At most `maxRows` requests, in plan order. Each state and cause gets an equal share of the notable rows, or all that
 * it has, so that a rare cause is not drowned by a common one. `slowest` are listed whatever their share.
 */
export function chooseRows(
  measured: readonly RequestRecord[],
  standings: readonly Standing[],
  maxRows: number,
  slowest: ReadonlySet<RequestRecord>,
): number[] {
  if (measured.length <= maxRows) return measured.map((_, place) => place);
  const groups = new Map<Standing, { total: number; count: number; seen: number }>();
  for (const standing of standings) {
    const group = groups.get(standing) ?? { total: 0, count: 0, seen: 0 };
    groups.set(standing, group);
    group.total++;
  }
  const ordinary = [...groups].find(([{ state, cause }]) => state === 'succeeded' && cause === undefined)?.[1];
  const notable = [...groups.values()].filter((group) => group !== ordinary).sort((a, b) => a.total - b.total);
  const room = maxRows - slowest.size;
  let left = Math.floor(Math.max(NOTABLE_SHARE * room, room - (ordinary?.total ?? 0)));
  let taken = 0;
  for (const [i, group] of notable.entries()) {
    group.count = Math.min(group.total, Math.floor(left / (notable.length - i)));
    left -= group.count;
    taken += group.count;
  }
  if (ordinary) ordinary.count = Math.min(ordinary.total, room - taken);

  const places: number[] = [];
  for (const [place, standing] of standings.entries()) {
    const group = groups.get(standing);
    const isShown = group !== undefined && isPicked(group.seen++, group.count, group.total);
    if (isShown || slowest.has(measured[place] as RequestRecord)) places.push(place);
  }
  return places;
}
