// Requests in columns. As a plain object a request takes about 700 bytes, since V8 boxes each of its times. Here it is
// a view of 40 bytes on a row of about 70, and reads exactly as the object did.
import { type Column, plainColumn, smallestColumn, valueAt } from './column.js';
import type { Digest, RequestRecord, ServerTimings, Usage } from './request.js';

const NUMBERS = [
  'index',
  'conversation',
  'turn',
  'line',
  'promptHash',
  'modelHash',
  'promptTokens',
  'maxTokens',
  'countedOutputTokens',
  'dueMs',
  'startMs',
  'connectedMs',
  'sentMs',
  'headersMs',
  'firstTokenMs',
  'endMs',
  'idleMs',
  'status',
] as const satisfies (keyof RequestRecord)[];
/** Values that many requests share. A row holds their place in its block's list. */
const LABELS = [
  'phase',
  'finishReason',
  'done',
  'errorBody',
  'transportError',
  'headers',
] as const satisfies (keyof RequestRecord)[];
const USAGE = ['promptTokens', 'completionTokens', 'cachedTokens'] as const satisfies (keyof Usage)[];
const TIMINGS = ['queueMs', 'prefillMs', 'decodeMs'] as const satisfies (keyof ServerTimings)[];
const DIGEST = [
  'count',
  'decodeMs',
  'usualMs',
  'lastMs',
  'instant',
  'largestBurst',
  'textChars',
  'reasoningChars',
  'firstBurst',
] as const satisfies (keyof Digest)[];

// The places of the columns. A group's first column says whether the request has the group at all.
const LABELS_AT = NUMBERS.length;
const USAGE_AT = LABELS_AT + LABELS.length;
const TIMINGS_AT = USAGE_AT + 1 + USAGE.length;
const DIGEST_AT = TIMINGS_AT + 1 + TIMINGS.length;
const PAUSES = DIGEST_AT + DIGEST.length;
const [LOOP, ID_PREFIX, OWN_ID, GAPS_PAGE, GAPS_FROM] = [PAUSES + 1, PAUSES + 2, PAUSES + 3, PAUSES + 4, PAUSES + 5];
const COLUMNS = GAPS_FROM + 1;

const BLOCK_ROWS = 1024;
const PAGE_GAPS = 2 ** 16;

/** Its columns shrink once it is closed. */
interface Block {
  columns: Column[];
  labels: unknown[];
  /** Shared by all blocks, and emptied when the gaps are dropped. */
  pages: Float32Array[];
}

/** Every key must be named, so that a field added to one of these types cannot be lost here unnoticed. */
type Whole<T> = { [Key in keyof Required<T>]: T[Key] };

const numberAt = ({ columns }: Block, column: number, row: number) => valueAt(columns[column] as Column, row);

function labelAt<T>(block: Block, column: number, row: number): T | undefined {
  const place = numberAt(block, column, row);
  return place === undefined ? undefined : (block.labels[place] as T);
}

const NO_PAUSES: Digest['pauses'] = [];

type Reader = (block: Block, row: number) => unknown;

const READERS: Record<string, Reader> = {
  id: (block, row) => labelAt(block, OWN_ID, row) ?? `${labelAt(block, ID_PREFIX, row)}${numberAt(block, 0, row)}`,
  ...Object.fromEntries(NUMBERS.map((key, i): [string, Reader] => [key, (block, row) => numberAt(block, i, row)])),
  ...Object.fromEntries(
    LABELS.map((key, i): [string, Reader] => [key, (block, row) => labelAt(block, LABELS_AT + i, row)]),
  ),
  usage: (block, row): Whole<Usage> | undefined =>
    numberAt(block, USAGE_AT, row) === undefined
      ? undefined
      : {
          promptTokens: numberAt(block, USAGE_AT + 1, row),
          completionTokens: numberAt(block, USAGE_AT + 2, row),
          cachedTokens: numberAt(block, USAGE_AT + 3, row),
        },
  serverTimings: (block, row): Whole<ServerTimings> | undefined =>
    numberAt(block, TIMINGS_AT, row) === undefined
      ? undefined
      : {
          queueMs: numberAt(block, TIMINGS_AT + 1, row),
          prefillMs: numberAt(block, TIMINGS_AT + 2, row),
          decodeMs: numberAt(block, TIMINGS_AT + 3, row),
        },
  digest: (block, row): Whole<Digest> => ({
    count: numberAt(block, DIGEST_AT, row) as number,
    decodeMs: numberAt(block, DIGEST_AT + 1, row) as number,
    usualMs: numberAt(block, DIGEST_AT + 2, row) as number,
    lastMs: numberAt(block, DIGEST_AT + 3, row) as number,
    instant: numberAt(block, DIGEST_AT + 4, row) as number,
    largestBurst: numberAt(block, DIGEST_AT + 5, row) as number,
    textChars: numberAt(block, DIGEST_AT + 6, row),
    reasoningChars: numberAt(block, DIGEST_AT + 7, row),
    firstBurst: numberAt(block, DIGEST_AT + 8, row) as number,
    pauses: labelAt(block, PAUSES, row) ?? NO_PAUSES,
    loop: labelAt(block, LOOP, row),
  }),
  gapsMs(block, row) {
    const from = numberAt(block, GAPS_FROM, row);
    if (from === undefined) return undefined;
    const page = block.pages[numberAt(block, GAPS_PAGE, row) as number];
    return page?.subarray(from, from + (numberAt(block, DIGEST_AT, row) as number));
  },
};

/** Its getters are its own, not its prototype's, so that spreading it copies it. V8 keeps them once for all views. */
class View {
  readonly #block: Block;
  readonly #row: number;

  static readonly #getters = Object.entries(READERS).map(([key, read]): [string, PropertyDescriptor] => [
    key,
    {
      enumerable: true,
      get(this: View) {
        return read(this.#block, this.#row);
      },
    },
  ]);

  constructor(block: Block, row: number) {
    this.#block = block;
    this.#row = row;
    for (const [key, getter] of View.#getters) Object.defineProperty(this, key, getter);
  }
}

export interface Packer {
  /** A read-only equal of `request`, with this digest. Fields that have no column are carried as they are. */
  pack(request: RequestRecord, digest: Digest, keeps: { gaps: boolean; text: boolean }): RequestRecord;
  /** From now on no request so far has `gapsMs`. */
  dropGaps(): void;
  /** Shrinks the rows so far to their final size. More may follow. */
  close(): void;
}

const TEXTS = new Set(['text', 'reasoning', 'body']);

export function createPacker(): Packer {
  const pages: Float32Array[] = [];
  let pageUsed = 0;
  let cells: Float64Array | undefined;
  let block: Block | undefined;
  let rows = 0;
  const places = new Map<unknown, number>();
  const objectPlaces = new Map<unknown, number>();

  function close(): void {
    if (block)
      block.columns = block.columns.map(({ cells }) => smallestColumn((cells as Float64Array).subarray(0, rows)));
    block = undefined;
    places.clear();
    objectPlaces.clear();
  }

  function open(): Block {
    cells ??= new Float64Array(COLUMNS * BLOCK_ROWS);
    const all = cells.fill(Number.NaN);
    const columns = Array.from({ length: COLUMNS }, (_, i) =>
      plainColumn(all.subarray(i * BLOCK_ROWS, (i + 1) * BLOCK_ROWS)),
    );
    rows = 0;
    return { columns, labels: [], pages };
  }

  function put(column: number, value: number | undefined): void {
    if (value !== undefined) (cells as Float64Array)[column * BLOCK_ROWS + rows] = value;
  }

  function putLabel(column: number, value: unknown): void {
    if (value === undefined) return;
    const [known, key] = typeof value === 'object' ? [objectPlaces, JSON.stringify(value)] : [places, value];
    const place = known.get(key) ?? (block as Block).labels.push(value) - 1;
    known.set(key, place);
    put(column, place);
  }

  function putGroup<Key extends string>(
    column: number,
    keys: readonly Key[],
    group?: Partial<Record<Key, number>>,
  ): void {
    if (group) for (let i = 0; i < keys.length; i++) put(column + i, group[keys[i] as Key]);
  }

  function putGaps(gapsMs: Float32Array): void {
    if (pageUsed + gapsMs.length > (pages.at(-1)?.length ?? -1)) {
      // The first pages are small, since a report may hold thousands of short runs.
      pages.push(new Float32Array(Math.max(Math.min(PAGE_GAPS, 256 * 2 ** pages.length), gapsMs.length)));
      pageUsed = 0;
    }
    pages.at(-1)?.set(gapsMs, pageUsed);
    put(GAPS_PAGE, pages.length - 1);
    put(GAPS_FROM, pageUsed);
    pageUsed += gapsMs.length;
  }

  function pack(request: RequestRecord, digest: Digest, keeps: { gaps: boolean; text: boolean }): RequestRecord {
    block ??= open();
    const { id, index, usage, serverTimings, gapsMs } = request;
    putGroup(0, NUMBERS, request);
    for (let i = 0; i < LABELS.length; i++) putLabel(LABELS_AT + i, request[LABELS[i] as (typeof LABELS)[number]]);
    put(USAGE_AT, usage && 1);
    putGroup(USAGE_AT + 1, USAGE, usage);
    put(TIMINGS_AT, serverTimings && 1);
    putGroup(TIMINGS_AT + 1, TIMINGS, serverTimings);
    putGroup(DIGEST_AT, DIGEST, digest);
    if (digest.pauses.length > 0) put(PAUSES, block.labels.push(digest.pauses.slice()) - 1);
    if (digest.loop) put(LOOP, block.labels.push(digest.loop) - 1);
    const number = String(index);
    if (id.endsWith(number)) putLabel(ID_PREFIX, id.slice(0, -number.length));
    else putLabel(OWN_ID, id);
    if (gapsMs && keeps.gaps) putGaps(gapsMs);

    const view = new View(block, rows) as unknown as RequestRecord;
    for (const key in request) {
      const isCarried = !Object.hasOwn(READERS, key) && key !== '__proto__' && (keeps.text || !TEXTS.has(key));
      if (isCarried) Object.assign(view, { [key]: request[key as keyof RequestRecord] });
    }
    if (++rows === BLOCK_ROWS) close();
    return view;
  }

  return {
    pack,
    dropGaps() {
      pages.length = 0;
    },
    close() {
      close();
      cells = undefined;
    },
  };
}
