import { InputError } from '../errors/errors.js';
import { hashText, type Random, randomInt, seededRandom } from '../random/random.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import { COMMON_WORDS } from './common-words.js';
import { type Count, cutToTokens, mapConcurrently, promptTokensOf } from './count.js';
import type { DatasetOptions, Prompt, WorkloadOptions } from './options.js';
import { createWriter, findWordPool, type WordPool } from './word-pool.js';

type RandomDataset = Extract<DatasetOptions, { name: 'random' }>;

/** Texts by their place. `lengths` count the text alone, with its prefix: no special tokens and no template. */
interface Drafts {
  textAt(at: number): string;
  lengths: ArrayLike<number>;
}

/** How many prompts are encoded to prove that the pool's words add up, and how many tokens at the least. */
const CHECKED_PROMPTS = 8;
const CHECKED_TOKENS = 16_384;
const MAX_TRIES = 20;
/** Prompts must differ within this many words after the prefix. */
const NOVEL_WORDS = 16;
const ANY_WORDS: WordPool = { first: COMMON_WORDS, next: COMMON_WORDS.map((word) => ` ${word}`) };

const rangeOf = (length: number, ratio: number): [number, number] => [
  Math.floor(length * (1 - ratio)),
  Math.ceil(length * (1 + ratio)),
];

/** Tells whether a text is new, by the words that follow the prefix. */
function createNoveltyCheck(prefix: string): (text: string) => boolean {
  const seen = new Set<string>();
  return (text) => seen.size < seen.add(text.slice(prefix.length, prefix.length + 200)).size;
}

/** Like a set of texts, in 16 bytes each. It holds 52 bits of hash, so two of a million meet 1 time in 10,000. */
function createHashSet(capacity: number): (text: string) => boolean {
  const slots = new Float64Array(2 * capacity + 1);
  return (text) => {
    let second = text.length;
    for (let i = 0; i < text.length; i++) second = Math.imul(second ^ (second >>> 15), 0x2c1b3c6d) + text.charCodeAt(i);
    const hash = 1 + hashText(text) * 2 ** 20 + (Math.imul(second, 0x297a2d39) >>> 12);
    let at = hash % slots.length;
    while (slots[at] !== 0 && slots[at] !== hash) at = (at + 1) % slots.length;
    const isNew = slots[at] === 0;
    slots[at] = hash;
    return isNew;
  };
}

/**
 * The quick way: one word of the pool for each token. A draft is only its place in the random sequence, and its text
 * is written whenever that is read, so a long run neither waits for its prompts nor keeps them in memory.
 */
function assemble(lengths: Uint32Array, prefixLen: number, pool: WordPool, seed: number): Drafts {
  const write = createWriter(pool);
  const from = (place: number): Random => seededRandom(seed, 'prompts', place);
  const prefix = write(prefixLen, true, from(0));
  const isNew = createHashSet(lengths.length);
  const places = new Float64Array(lengths.length);
  let drawn = prefixLen;
  for (let i = 0; i < lengths.length; i++) {
    const length = lengths[i] as number;
    const opening = () => write(Math.min(length, NOVEL_WORDS), prefix === '', from(drawn));
    for (let tries = 1; !isNew(opening()) && tries < MAX_TRIES; tries++) drawn += length;
    places[i] = drawn;
    drawn += length;
  }
  return {
    textAt: (at) => prefix + write(lengths[at] as number, prefix === '', from(places[at] as number)),
    lengths: lengths.map((length) => prefixLen + length),
  };
}

type Carved = { text: string; tokens: number };

/** The slow way, for a tokenizer whose words do not add up: write too much, and cut it to length. */
async function carve(lengths: Uint32Array, prefixLen: number, seed: number, count: Count): Promise<Drafts> {
  const writeWords = createWriter(ANY_WORDS);
  const write = async (start: string, words: number, length: number, stream: string): Promise<Carved> => {
    const random = seededRandom(seed, stream);
    let draft = { text: start, tokens: prefixLen };
    for (let tries = 1; words > 0 && tries <= MAX_TRIES; tries++) {
      draft = await cutToTokens(start + writeWords(words * tries + 2, start === '', random), length, count);
      if (draft.tokens === length) break;
    }
    return draft;
  };
  const prefix = (await write('', prefixLen, prefixLen, 'prefix')).text;
  const writeOne = ([index, length]: [number, number], round = 0): Promise<Carved> =>
    write(prefix, length, prefixLen + length, `prompt ${index} ${round}`);
  const drafts = await mapConcurrently([...lengths.entries()], writeOne);
  const isNew = createNoveltyCheck(prefix);
  for (const entry of lengths.entries()) {
    const [index] = entry;
    for (let round = 1; !isNew((drafts[index] as Carved).text) && round < 4; round++) {
      drafts[index] = await writeOne(entry, round);
    }
  }
  return { textAt: (at) => (drafts[at] as Carved).text, lengths: drafts.map(({ tokens }) => tokens) };
}

/** The places of the first few drafts, enough to show whether a rule holds for all. */
function sampleOf({ lengths }: Drafts): number[] {
  let tokens = 0;
  return Array.from({ length: Math.min(128, lengths.length) }, (_, at) => at).filter((at) => {
    tokens += lengths[at] as number;
    return at < CHECKED_PROMPTS || tokens <= CHECKED_TOKENS;
  });
}

async function writeDrafts(
  lengths: Uint32Array,
  prefixLen: number,
  seed: number,
  tokenizer: Tokenizer,
): Promise<Drafts> {
  const count: Count = async (text) => (await tokenizer.encode(text, false)).length;
  const pool = await findWordPool(tokenizer, count);
  if (pool) {
    const drafts = assemble(lengths, prefixLen, pool, seed);
    const exact = await mapConcurrently(
      sampleOf(drafts),
      async (at) => (await count(drafts.textAt(at))) === drafts.lengths[at],
    );
    if (!exact.includes(false)) return drafts;
  }
  return carve(lengths, prefixLen, seed, count);
}

/** Special tokens and a template nearly always add the same to every prompt. Where they do not, each is counted. */
async function serverCounts(drafts: Drafts, tokenizer: Tokenizer, chat: boolean): Promise<ArrayLike<number>> {
  const { lengths, textAt } = drafts;
  const count = (at: number): Promise<number> => promptTokensOf(textAt(at), tokenizer, chat);
  const extras = await mapConcurrently(sampleOf(drafts), async (at) => (await count(at)) - (lengths[at] as number));
  const [extra = 0] = extras;
  if (extras.every((other) => other === extra)) return new Uint32Array(lengths).map((length) => length + extra);
  return mapConcurrently(
    Array.from(lengths, (_, at) => at),
    count,
  );
}

/** A prompt whose `text` is written at each reading. The getter is its own, so that a copy holds the text itself. */
class LazyPrompt implements Prompt {
  declare readonly text: string;
  readonly #textAt: Drafts['textAt'];
  readonly #at: number;

  /** One getter serves all prompts: with one each, V8 would keep each prompt as a dictionary, several times the size. */
  static readonly #text: PropertyDescriptor = {
    enumerable: true,
    get(this: LazyPrompt) {
      return this.#textAt(this.#at);
    },
  };

  constructor(
    readonly promptTokens: number,
    readonly maxTokens: number,
    textAt: Drafts['textAt'],
    at: number,
  ) {
    this.#textAt = textAt;
    this.#at = at;
    Object.defineProperty(this, 'text', LazyPrompt.#text);
  }

  copy(): Prompt {
    const copy = new LazyPrompt(this.promptTokens, this.maxTokens, this.#textAt, this.#at);
    for (const key in this) if (key !== 'text') Object.assign(copy, { [key]: this[key] });
    return copy;
  }
}

/** Like a spread, but a random prompt's text stays unwritten. */
export function changed(prompt: Prompt, changes: Omit<Partial<Prompt>, 'text'>): Prompt {
  return Object.assign(prompt instanceof LazyPrompt ? prompt.copy() : { ...prompt }, changes);
}

/** Prompts of random words. As in vLLM, the input length includes special tokens, and the prefix is added to it. */
export async function randomPrompts(
  dataset: RandomDataset,
  options: WorkloadOptions,
  tokenizer: Tokenizer,
  say: (line: string) => void,
): Promise<Prompt[]> {
  const { inputLen, outputLen, prefixLen, rangeRatio } = dataset;
  const specialTokens = (await tokenizer.encode('a', true)).length - (await tokenizer.encode('a', false)).length;
  const inputRange = rangeOf(Math.max(0, inputLen - specialTokens), rangeRatio.input);
  if (prefixLen + inputRange[0] < 1) {
    throw new InputError(
      `--random-input-len ${inputLen} allows an empty prompt, with ${specialTokens} for special tokens and a range ` +
        `ratio of ${rangeRatio.input}. Raise it, or lower --random-range-ratio.`,
    );
  }
  const [outputLow, outputHigh] = rangeOf(outputLen, rangeRatio.output);
  const random = seededRandom(options.seed, 'lengths');
  const lengths = new Uint32Array(options.numPrompts).map(() => randomInt(random, ...inputRange));
  const drafts = await writeDrafts(lengths, prefixLen, options.seed, tokenizer);
  const counts = await serverCounts(drafts, tokenizer, options.chat);

  const missed = lengths.filter((length, at) => drafts.lengths[at] !== prefixLen + length).length;
  if (missed > 0)
    say(`${missed} random prompts are shorter than asked: this tokenizer cannot make their exact length.`);
  const isNew = createHashSet(lengths.filter((length) => length < 8).length);
  const repeats = lengths.filter((length, at) => {
    const text = length < 8 ? drafts.textAt(at) : '';
    return text !== '' && !isNew(text);
  }).length;
  if (repeats > 0) say(`${repeats} random prompts repeat another: they are too short for all to differ.`);
  return Array.from({ length: lengths.length }, (_, at) => {
    const maxTokens = randomInt(random, Math.max(1, outputLow), Math.max(1, outputHigh));
    return new LazyPrompt(counts[at] as number, maxTokens, drafts.textAt, at);
  });
}
