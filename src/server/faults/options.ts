import { z } from 'zod';
import { InputError } from '../../errors/errors.js';

const count = (min: number) => z.coerce.number().int().min(min).max(100_000_000);
const share = z.coerce.number().min(0).max(1);
// A day, which is well inside what a timer can hold.
const ms = z.coerce.number().min(0).max(86_400_000);
// Zod reports every bad item of an `nth` list, and a body could hold millions.
const MAX_SPEC_CHARS = 10_000;

/** Which requests get a fault: those that meet every condition given. Requests count from 1, in order of arrival. */
const target = z.strictObject({
  nth: z.preprocess((list) => String(list).split(/[+,]/), z.array(count(1))).optional(),
  from: count(1).optional(),
  to: count(1).optional(),
  every: count(1).optional(),
  chance: share.optional(),
  /** A share of all prompts, chosen by their content, so that a resent request meets the fault again. */
  prompts: share.optional(),
  match: z.string().min(1).optional(),
});

const kind = <Kind extends string, Shape extends z.ZodRawShape>(name: Kind, shape: Shape) =>
  target.extend({ kind: z.literal(name) }).extend(shape);

// `start` is the number of tokens that come out first.
const KINDS = [
  kind('loop', {
    start: count(0).default(100),
    period: count(1).default(38),
    style: z.enum(['passage', 'counter', 'whitespace']).default('passage'),
    in: z.enum(['answer', 'reasoning']).default('answer'),
  }),
  kind('long', { times: z.coerce.number().positive().default(10), tokens: count(1).optional() }),
  kind('empty', {}),
  kind('reasoning', { tokens: count(1).default(200) }),
  kind('cold-start', { ms: ms.default(5000) }),
  kind('hang', { start: count(0).default(10), ms: ms.optional() }),
  kind('die', { start: count(0).default(10), ms: ms.default(5000) }),
  kind('jitter', { spread: z.coerce.number().min(0).max(3).default(0.2) }),
  kind('degrade', { times: z.coerce.number().min(1).max(1000).default(3), over: count(1).default(1) }),
  kind('stall', { start: count(0).default(10), ms: ms.default(5000) }),
  kind('cut', { start: count(0).default(10) }),
  kind('stream-error', { start: count(0).default(10) }),
  kind('chunks', { tokens: count(1).default(4) }),
  kind('slow-frontend', { ms: ms.default(2000), mode: z.enum(['parallel', 'serial']).default('parallel') }),
  kind('http-429', {}),
  kind('http-500', {}),
  kind('closed-keepalive', { on: z.enum(['reused', 'any']).default('reused') }),
] as const;

export type Fault = z.output<(typeof KINDS)[number]>;
export type FaultKind = Fault['kind'];

export const FAULT_KINDS: readonly FaultKind[] = KINDS.map((schema) => schema.shape.kind.value);

export interface FaultOptions {
  /** Each as on the command line, such as `loop:start=50,nth=4`. */
  plant?: readonly string[];
  /** Seeds `chance` and `prompts`. */
  seed?: number;
  /** Called once for each fault of a request, when it takes effect. `id` is the id of the reply. */
  onStrike?: (strike: { id: string; fault: Fault }) => void;
}

/** Reads `KIND` or `KIND:option=value,option=value`. */
export function parseFault(spec: string): Fault {
  const [, name, list = ''] = /^([^:]*)(?::(.*))?$/s.exec(spec) ?? [];
  const refuse = (why: string) => new InputError(`${JSON.stringify(spec.slice(0, 80))}: ${why}`);
  if (spec.length > MAX_SPEC_CHARS) throw refuse(`a fault may have at most ${MAX_SPEC_CHARS} characters`);
  const schema = KINDS.find((each) => each.shape.kind.value === name);
  if (!schema) throw refuse(`the kind must be one of ${FAULT_KINDS.join(', ')}`);
  const known = Object.keys(schema.shape).filter((key) => key !== 'kind');
  const options = (list ? list.split(',') : []).map((pair) => {
    const [, key = '', value] = /^([^=]+)=(.+)$/s.exec(pair) ?? [];
    if (!known.includes(key)) throw refuse(`options are NAME=VALUE, and ${name} takes ${known.join(', ')}`);
    return [key, value];
  });
  const parsed = schema.safeParse({ ...Object.fromEntries(options), kind: name });
  if (!parsed.success) {
    const [issue] = parsed.error.issues;
    throw refuse(`${String(issue?.path[0])}: ${issue?.message}`);
  }
  const { from = 1, to = from } = parsed.data;
  if (from > to) throw refuse('from is after to, so no request would meet it');
  return parsed.data;
}
