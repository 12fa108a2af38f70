import { DIALECTS, dialectOf } from '../dialects/index.js';
import type { Post, TokenizeRoutes } from '../dialects/tokenize.js';
import { RunError } from '../errors/errors.js';
import type { ServerFacts } from '../record/run.js';
import type { Tokenizer } from '../tokenizer/tokenizer.js';
import type { Address } from './api.js';
import { createFetcher } from './fetch-text.js';

const MAX_IN_FLIGHT = 8;
const PROBE_TIMEOUT_MS = 3000;
const TIMEOUT_MS = 60_000;
const PROBE_TEXT = 'Hello, world';

/** Runs at most `MAX_IN_FLIGHT` tasks at once. */
function createGate(): <T>(task: () => Promise<T>) => Promise<T> {
  const waiting: (() => void)[] = [];
  let running = 0;
  return async (task) => {
    if (running < MAX_IN_FLIGHT) running++;
    else await new Promise<void>((resolve) => waiting.push(resolve));
    try {
      return await task();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else running--;
    }
  };
}

function poster(address: Address, timeoutMs: number): Post {
  const gate = createGate();
  const fetchText = createFetcher(address);
  return async (path, body) => {
    const reply = await gate(() => fetchText(path, { body, timeoutMs }));
    if ('error' in reply) {
      throw new RunError(`The server's ${path} failed: ${reply.error.message}. Pass --tokenizer to count tokens here.`);
    }
    try {
      return reply.status === 200 ? JSON.parse(reply.text) : undefined;
    } catch {
      return undefined;
    }
  };
}

function toTokenizer(routes: TokenizeRoutes, name: string): Tokenizer {
  const refusal = (path: string): RunError =>
    new RunError(`The server's ${path} refused a request. Pass --tokenizer to count tokens here.`);
  return {
    source: 'server',
    name,
    encode: async (text, special) => {
      const ids = await routes.encode(text, special);
      if (!ids) throw refusal('/tokenize');
      return ids;
    },
    decode: async (ids) => {
      const text = await routes.decode(ids);
      if (typeof text !== 'string') throw refusal('/detokenize');
      return text;
    },
    renderChat: async (text, templateArguments) => {
      const rendered = await routes.renderChat(text, templateArguments);
      return typeof rendered === 'string' ? rendered : undefined;
    },
    countChat: routes.countChat,
    countMessages: routes.countMessages,
  };
}

/** The server's own tokenizer, if it offers one in a shape that we know. */
export async function serverTokenizer(
  address: Address,
  model: string,
  kind?: ServerFacts['kind'],
): Promise<Tokenizer | undefined> {
  // The server's own way comes first. A gateway may hide its kind, so the others are tried too.
  const ways = [dialectOf({ kind }), ...DIALECTS].flatMap(({ tokenize }) => tokenize ?? []);
  for (const routesOf of new Set(ways)) {
    try {
      // llama.cpp answers a shape that it does not know with 200 and no tokens.
      const ids = await routesOf(poster(address, PROBE_TIMEOUT_MS), model).encode(PROBE_TEXT, false);
      if (ids?.length) return toTokenizer(routesOf(poster(address, TIMEOUT_MS), model), model);
    } catch {
      // A server that does not answer at all will not answer another shape.
      return undefined;
    }
  }
  return undefined;
}
