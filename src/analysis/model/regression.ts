// Costs as a sum of terms, fitted to observed times. No cost is negative, and a term must earn its place.

/** An observation that is off by this share of its prediction has half the weight. Timing noise is smaller. */
const OUTLIER_SHARE = 0.25;

export interface Observation {
  terms: readonly number[];
  ms: number;
}

export function predictMs(costs: readonly number[], terms: readonly number[]): number {
  return costs.reduce((ms, cost, i) => ms + cost * (terms[i] as number), 0);
}

/** Gauss-Jordan on the normal equations, whose last column is their right side. They need no pivoting. */
function solve(rows: number[][]): number[] {
  rows.forEach((pivot, i) => {
    for (const row of rows) {
      const times = row === pivot ? 0 : (row[i] as number) / (pivot[i] as number);
      for (let j = 0; j < row.length; j++) row[j] = (row[j] as number) - times * (pivot[j] as number);
    }
  });
  return rows.map((row, i) => (row.at(-1) as number) / (row[i] as number));
}

/**
 * Weighted least squares over every choice of terms that has the first. The Bayesian information criterion,
 * n ln(error) + k ln(n), picks among them, so a term that the data cannot tell from the first stays at 0.
 */
function bestCosts(observations: readonly Observation[], weights: readonly number[]): number[] {
  const size = observations[0]?.terms.length ?? 0;
  const sums = Array.from({ length: size + 1 }, () => new Array<number>(size + 1).fill(0));
  observations.forEach(({ terms, ms }, at) => {
    sums.forEach((row, i) => {
      const weighted = (weights[at] as number) * (terms[i] ?? ms);
      for (let j = 0; j <= size; j++) row[j] = (row[j] as number) + weighted * (terms[j] ?? ms);
    });
  });
  const sumAt = (i: number, j: number): number => sums[i]?.[j] as number;
  let best = { score: Infinity, costs: new Array<number>(size).fill(0) };
  for (let choice = 1; choice < 2 ** size; choice += 2) {
    const used = best.costs.flatMap((_, i) => ((choice >> i) & 1 ? i : []));
    const solved = solve(used.map((i) => [...used, size].map((j) => sumAt(i, j))));
    if (!solved.every((cost) => cost >= 0 && cost < Infinity)) continue;
    const error = solved.reduce((left, cost, k) => left - cost * sumAt(used[k] as number, size), sumAt(size, size));
    // Rounding must not decide between fits that are both exact.
    const floor = Math.sqrt(Number.EPSILON) * sumAt(size, size);
    const score = observations.length * Math.log(Math.max(error, floor)) + used.length * Math.log(observations.length);
    if (score < best.score) best = { score, costs: best.costs.map((_, i) => solved[used.indexOf(i)] ?? 0) };
  }
  return best.costs;
}

/** One round of a robust fit by relative error, with Cauchy weights from the last round's costs. */
export function refit(observations: readonly Observation[], costs?: readonly number[]): number[] {
  const weights = observations.map(({ terms, ms }) => {
    const expectedMs = (costs && predictMs(costs, terms)) || ms;
    return 1 / (expectedMs ** 2 + ((ms - expectedMs) / OUTLIER_SHARE) ** 2);
  });
  return bestCosts(observations, weights);
}
