// JSON text in pieces, for values too large to be one string.

/** A list whose items are made only as they are written. */
export interface LazyList<Item> {
  readonly items: Iterable<Item>;
}

const lists = new WeakSet<object>();

export function lazyList<From, Item>(from: readonly From[], itemOf: (one: From) => Item): LazyList<Item> {
  const items = {
    *[Symbol.iterator]() {
      for (const one of from) yield itemOf(one);
    },
  };
  const list = { items };
  lists.add(list);
  return list;
}

/** Items are written this many at a time, which is several times faster than one by one. */
const BATCH_ITEMS = 64;

const textOf = (value: unknown, indent: string): string =>
  (JSON.stringify(value, null, 2) ?? 'null').replaceAll('\n', `\n${indent}`);

const isLazy = (value: unknown): value is LazyList<unknown> => lists.has(value as object);

function holdsLazy(value: unknown): value is object {
  return typeof value === 'object' && value !== null && (isLazy(value) || Object.values(value).some(holdsLazy));
}

function* listPieces({ items }: LazyList<unknown>, indent: string): Generator<string> {
  let opening = '[';
  let batch: unknown[] = [];
  function flush(): string {
    const text = opening + textOf(batch, indent).slice(1, -indent.length - 2);
    [opening, batch] = [',', []];
    return text;
  }
  for (const item of items) if (batch.push(item) === BATCH_ITEMS) yield flush();
  if (batch.length > 0) yield flush();
  yield opening === '[' ? '[]' : `\n${indent}]`;
}

/** Together they are `JSON.stringify(value, null, 2)`, with an array for each lazy list. */
export function* jsonPieces(value: unknown, indent = ''): Generator<string> {
  if (isLazy(value)) return yield* listPieces(value, indent);
  if (!holdsLazy(value)) return yield textOf(value, indent);
  const isArray = Array.isArray(value);
  let before = isArray ? '[' : '{';
  for (const [key, inner] of Object.entries(value)) {
    if (inner === undefined && !isArray) continue;
    yield `${before}\n${indent}  ${isArray ? '' : `${JSON.stringify(key)}: `}`;
    yield* jsonPieces(inner, `${indent}  `);
    before = ',';
  }
  yield `\n${indent}${isArray ? ']' : '}'}`;
}
