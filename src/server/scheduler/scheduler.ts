import { type Block, createBlockPool, hashBlock } from './blocks.js';

export interface SchedulerConfig {
  maxNumSeqs: number;
  maxNumBatchedTokens: number;
  /** The most tokens of one sequence in a step. Absent or 0: no cap. */
  longPrefillTokenThreshold?: number;
  blockSize: number;
  /** Must hold the longest sequence by itself, or that sequence would wait for ever. */
  numBlocks: number;
  enablePrefixCaching: boolean;
}

export interface Sequence {
  /** The prompt, then the output so far. The caller appends each sampled token. */
  readonly tokens: number[];
  /** How many tokens are in the KV cache once the step last planned has run. */
  computed: number;
  blocks: Block[];
  readonly blockHashes: string[];
  /** All images have the same tokens, so their hashes go into those of the blocks that they touch. */
  readonly media?: readonly { start: number; end: number; hash: string }[];
}

/** One sequence's share of a step: `count` tokens from position `start`. */
export interface Chunk<S> {
  sequence: S;
  start: number;
  count: number;
  /** The chunk reaches the end of the sequence, so it yields a token. */
  samples: boolean;
}

export interface Plan<S> {
  batch: Chunk<S>[];
  /** The chunks of `batch` that left the waiting queue. Their `start` is the number of prefix-cache hits. */
  admitted: Chunk<S>[];
  preempted: S[];
}

export interface Load {
  running: number;
  waiting: number;
  usedBlocks: number;
}

export interface Scheduler<S> {
  add(sequence: S): void;
  /** Takes out a sequence that finished or was aborted, and frees its blocks. */
  remove(sequence: S): void;
  /** Plans the next step and books it as done. The batch is empty only when both queues are. */
  schedule(): Plan<S>;
  load(): Load;
  resetPrefixCache(): boolean;
}

export function newSequence(prompt: readonly number[]): Sequence {
  return { tokens: [...prompt], computed: 0, blocks: [], blockHashes: [] };
}

/** Continuous batching by the rules of vLLM's V1 scheduler, first come first served. */
export function createScheduler<S extends Sequence>(config: SchedulerConfig): Scheduler<S> {
  const { blockSize } = config;
  const pool = createBlockPool(config.numBlocks);
  const waiting: S[] = [];
  const running: S[] = [];

  const blocksFor = (tokens: number): number => Math.ceil(tokens / blockSize);

  function hashAt({ tokens, blockHashes, media = [] }: S, index: number): string {
    for (let i = blockHashes.length; i <= index; i++) {
      const inside = media.filter(({ start, end }) => start < (i + 1) * blockSize && end > i * blockSize);
      const before = (blockHashes[i - 1] ?? '') + inside.map(({ hash }) => hash).join();
      blockHashes.push(hashBlock(before, tokens.slice(i * blockSize, (i + 1) * blockSize)));
    }
    return blockHashes[index] as string;
  }

  function cachedPrefix(sequence: S): Block[] {
    const hits: Block[] = [];
    // The last token is always computed, since its logits give the next one.
    while (config.enablePrefixCaching && (hits.length + 1) * blockSize < sequence.tokens.length) {
      const block = pool.cached(hashAt(sequence, hits.length));
      if (!block) break;
      hits.push(block);
    }
    return hits;
  }

  function book(sequence: S, count: number): Chunk<S> {
    const start = sequence.computed;
    const end = start + count;
    while (sequence.blocks.length < blocksFor(end)) sequence.blocks.push(pool.allocate());
    for (let i = Math.floor(start / blockSize); config.enablePrefixCaching && (i + 1) * blockSize <= end; i++) {
      pool.cache(sequence.blocks[i] as Block, hashAt(sequence, i));
    }
    sequence.computed = end;
    return { sequence, start, count, samples: end === sequence.tokens.length };
  }

  function freeBlocks(sequence: S): void {
    pool.release(sequence.blocks);
    sequence.blocks = [];
    sequence.computed = 0;
  }

  /** Preempts the newest sequences until `count` more tokens fit. False when the sequence itself had to go. */
  function makeRoom(sequence: S, count: number, preempted: S[]): boolean {
    while (blocksFor(sequence.computed + count) - sequence.blocks.length > pool.free()) {
      const victim = running.pop() as S;
      freeBlocks(victim);
      waiting.unshift(victim);
      preempted.push(victim);
      if (victim === sequence) return false;
    }
    return true;
  }

  /** Starts the first waiting sequence, if there are blocks for all of its tokens. */
  function admit(mostTokens: number): Chunk<S> | undefined {
    const sequence = waiting[0];
    if (!sequence || running.length >= config.maxNumSeqs) return undefined;
    const hits = cachedPrefix(sequence);
    const shared = hits.filter((block) => block.holders > 0).length;
    if (blocksFor(sequence.tokens.length) - shared > pool.free()) return undefined;
    waiting.shift();
    running.push(sequence);
    for (const block of hits) pool.hold(block);
    sequence.blocks = hits;
    sequence.computed = hits.length * blockSize;
    return book(sequence, Math.min(mostTokens, sequence.tokens.length - sequence.computed));
  }

  function schedule(): Plan<S> {
    const plan: Plan<S> = { batch: [], admitted: [], preempted: [] };
    let budget = config.maxNumBatchedTokens;
    // A sequence that is alone holds nobody up, so it may take the whole step.
    const cap = (running.length + waiting.length > 1 && config.longPrefillTokenThreshold) || budget;
    for (let i = 0; i < running.length && budget > 0; i++) {
      const sequence = running[i] as S;
      const count = Math.min(budget, cap, sequence.tokens.length - sequence.computed);
      if (!makeRoom(sequence, count, plan.preempted)) break;
      plan.batch.push(book(sequence, count));
      budget -= count;
    }
    while (budget > 0 && plan.preempted.length === 0) {
      const chunk = admit(Math.min(budget, cap));
      if (!chunk) break;
      plan.batch.push(chunk);
      plan.admitted.push(chunk);
      budget -= chunk.count;
    }
    return plan;
  }

  return {
    add: (sequence) => void waiting.push(sequence),
    remove(sequence) {
      const queue = running.includes(sequence) ? running : waiting;
      const index = queue.indexOf(sequence);
      if (index >= 0) queue.splice(index, 1);
      freeBlocks(sequence);
    },
    schedule,
    load: () => ({ running: running.length, waiting: waiting.length, usedBlocks: config.numBlocks - pool.free() }),
    resetPrefixCache: pool.reset,
  };
}
