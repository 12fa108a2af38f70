import { hashText, seededRandom } from '../../random/random.js';
import type { Engine, EngineSequence } from '../engine.js';
import { degradeFactor, jitterFactor, pauseBeforeMs, standStill } from '../faults/engine-faults.js';
import { writeAnswer } from './answer.js';
import { type Clock, type Costs, createPacer, DEFAULT_COSTS, encoderCostMs, stepCostMs } from './pace.js';
import { applyChatTemplate, createDetokenizer, EOS, loadVocabulary, tokenize, VOCAB_SIZE } from './tokenizer.js';

export interface Simulation {
  costs?: Partial<Costs>;
  /** Divides every cost: 10 runs ten times as fast. */
  speed?: number;
  /** The median length of an answer that ends by itself. */
  answerTokens?: number;
  seed?: number;
}

export const DEFAULT_ANSWER_TOKENS = 300;

type Answer = Generator<number, never>;

export function createSimulatedEngine(simulation: Simulation, clock: Clock): Engine {
  const { speed = 1, answerTokens = DEFAULT_ANSWER_TOKENS, seed = 0 } = simulation;
  const given = Object.entries(simulation.costs ?? {}).filter(([, cost]) => cost !== undefined);
  const costs: Costs = { ...DEFAULT_COSTS, ...Object.fromEntries(given) };
  const pace = createPacer(clock);
  // An answer outlives `release`, because a preempted sequence carries on where it stopped.
  const answers = new WeakMap<EngineSequence, Answer>();
  const encoded = new WeakSet<object>();
  const spentPauses = new WeakSet<object>();
  const jitterRandom = seededRandom(seed, 'jitter');
  let unseeded = 0;
  loadVocabulary();

  function planAnswer({ tokens, sampling, media = [], faults = {} }: EngineSequence): Answer {
    const prompt = hashText(tokens.join() + media.map(({ hash }) => hash).join());
    const draw = sampling.temperature === 0 ? 'greedy' : (sampling.seed ?? `unseeded ${unseeded++}`);
    const random = seededRandom(seed, `${prompt}/${draw}`);
    // The prompt sets the length, from half to twice the median. Sampling moves it by up to 5%.
    const length = answerTokens * 2 ** (2 * seededRandom(seed, `${prompt}`)() - 1) * (0.95 + 0.1 * random());
    return writeAnswer(length, sampling, faults, random);
  }

  function nextToken(sequence: EngineSequence): number {
    let answer = answers.get(sequence);
    if (!answer) {
      answer = planAnswer(sequence);
      answers.set(sequence, answer);
    }
    return answer.next().value;
  }

  return {
    simulated: true,
    vocabSize: VOCAB_SIZE,
    // Llama 3's bound, which is above ours, so that prompts meet the same wording of the overflow error.
    maxCharsPerToken: 128,
    tokenize,
    createDetokenizer,
    applyChatTemplate,
    isEndToken: (token) => token === EOS,
    async step(batch) {
      const pauseMs = pauseBeforeMs(batch, spentPauses);
      if (pauseMs > 0) await standStill(pauseMs);
      const costMs = stepCostMs(batch, costs) + encoderCostMs(batch, costs, encoded);
      const lastArrivalMs = batch.reduce((latest, { sequence }) => Math.max(latest, sequence.arrivedMs), 0);
      const done = pace((costMs * degradeFactor(batch) * jitterFactor(batch, jitterRandom)) / speed, lastArrivalMs);
      const tokens = batch.map(({ sequence, samples }) => (samples ? nextToken(sequence) : undefined));
      await done;
      return tokens;
    },
    release() {},
  };
}
