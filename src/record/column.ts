// A column of numbers in the fewest bytes that give every value back exactly. NaN stands for an absent one.

export interface Column {
  /** Absent when every value is `base`. */
  cells: Uint16Array | Uint32Array | Float32Array | Float64Array | undefined;
  base: number;
  /** 0 when the cells are the values. Otherwise a value is (base + cell) / scale, and a cell of 0 is an absent one. */
  scale: number;
}

/** Whole numbers, and milliseconds that are whole microseconds. */
const SCALES = [1, 1000];

/** It reads `values` as they are from then on. */
export const plainColumn = (values: Float32Array | Float64Array): Column => ({
  cells: values,
  base: Number.NaN,
  scale: 0,
});

export function valueAt({ cells, base, scale }: Column, row: number): number | undefined {
  const cell = cells === undefined ? base : (cells[row] as number);
  if (scale === 0) return Number.isNaN(cell) ? undefined : cell;
  return cell === 0 ? undefined : (base + cell) / scale;
}

function scaledColumn(values: Float64Array, scale: number): Column | undefined {
  let [least, most] = [Infinity, -Infinity];
  for (let i = 0; i < values.length; i++) {
    const value = values[i] as number;
    if (Number.isNaN(value)) continue;
    const units = Math.round(value * scale);
    if (!Object.is((units + 0) / scale, value) || Math.abs(units) >= Number.MAX_SAFE_INTEGER) return undefined;
    if (units < least) least = units;
    if (units > most) most = units;
  }
  const base = least - 1;
  if (most - base >= 2 ** 32) return undefined;
  const cells = most - base < 2 ** 16 ? new Uint16Array(values.length) : new Uint32Array(values.length);
  for (let i = 0; i < values.length; i++) cells[i] = Math.round((values[i] as number) * scale) - base || 0;
  return { cells, base, scale };
}

/** A copy of `values`. */
export function smallestColumn(values: Float64Array): Column {
  let [isConstant, isNarrow] = [true, true];
  for (let i = 0; i < values.length && (isConstant || isNarrow); i++) {
    const value = values[i] as number;
    isConstant &&= Object.is(value, values[0]);
    isNarrow &&= Object.is(Math.fround(value), value);
  }
  if (isConstant) return { cells: undefined, base: values[0] ?? Number.NaN, scale: 0 };
  for (const scale of SCALES) {
    const scaled = scaledColumn(values, scale);
    if (scaled) return scaled;
  }
  return plainColumn(isNarrow ? new Float32Array(values) : values.slice());
}
