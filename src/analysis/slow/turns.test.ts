import { expect, test } from 'vitest';
import { analyse } from '../analyse.js';

/** The ids of the slow among 6 conversations of 12 turns, sent one turn at a time. */
function slowOf(ttftOf: (turn: number, conversation: number) => number): string[] {
  const requests = Array.from({ length: 72 }, (_, index) => {
    const [conversation, turn, startMs] = [Math.floor(index / 12), (index % 12) + 1, index * 20_000];
    const firstTokenMs = startMs + ttftOf(turn, conversation);
    const times = { startMs, firstTokenMs, gapsMs: new Float32Array(9).fill(20), endMs: firstTokenMs + 180 };
    const usage = { promptTokens: 2000 * turn, completionTokens: 10 };
    return { id: `${conversation}.${turn}`, phase: 'measured', index, conversation, turn, ...times, usage, done: true };
  });
  const run = { setup: { thinkMs: 0, ignoreEos: true }, server: {}, requests };
  return analyse(run).slow.map(({ request }) => request.id);
}

test('a first turn is not slow for missing the cache, nor a late one for its history', () => {
  expect(slowOf((turn) => (turn === 1 ? 2000 : 50))).toEqual([]);
  expect(slowOf((turn) => 400 * turn)).toEqual([]);
});

test('a turn that waits far longer than its kind is slow', () => {
  const ttftOf = (turn, conversation) =>
    (turn === 1 ? 2000 : 50) + (turn === conversation && turn % 3 === 1 ? 6000 : 0);
  expect(slowOf(ttftOf)).toEqual(['1.1', '4.4']);
});
