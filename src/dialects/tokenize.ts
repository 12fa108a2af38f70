// One server's way of tokenizing over HTTP.
import type { JsonObject } from '../json/values.js';

/** The JSON of a 200, or undefined when the server has no such route or refuses the body. */
export type Post = (path: string, body: JsonObject) => Promise<JsonObject | undefined>;

/** Each call gives undefined when the server does not answer in that way. */
export interface TokenizeRoutes {
  encode(text: string, special: boolean): Promise<number[] | undefined>;
  decode(ids: readonly number[]): Promise<unknown>;
  renderChat(text: string, templateArguments?: JsonObject): Promise<unknown>;
  countChat(text: string): Promise<number | undefined>;
  countMessages(request: JsonObject): Promise<number | undefined>;
}

export const turn = (text: string): JsonObject[] => [{ role: 'user', content: text }];
export const idsOf = (tokens: unknown): number[] | undefined =>
  Array.isArray(tokens) && tokens.every(Number.isInteger) ? tokens : undefined;
