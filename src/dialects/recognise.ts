// Tells which server is at an address.
import type { JsonObject } from '../json/values.js';
import type { ServerFacts } from '../record/run.js';
import type { Dialect, Get } from './dialect.js';
import { DIALECTS } from './index.js';

/** By the `Server` header of any reply. */
export function dialectByHeader(header: string | undefined): Dialect | undefined {
  return DIALECTS.find(({ signs: { serverHeader } }) => serverHeader !== null && header?.startsWith(serverHeader));
}

/** Its kind, version and limits, from its list of models and what its own routes add. */
export async function recognise(
  models: JsonObject[],
  header: string | undefined,
  get: Get,
  model: string | undefined,
): Promise<ServerFacts> {
  const named =
    DIALECTS.find(({ signs: { owner } }) => owner !== null && owner === models[0]?.owned_by) ?? dialectByHeader(header);
  if (named) return { ...(await named.readFacts(get, model)), kind: named.kind };
  const asked = DIALECTS.filter(({ signs }) => signs.ownRoute);
  const answers = await Promise.all(asked.map(({ readFacts }) => readFacts(get, model)));
  return answers.find((facts) => facts.kind) ?? {};
}
