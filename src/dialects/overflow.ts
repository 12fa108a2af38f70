// Reads the numbers in a server's error for a full context.
import type { ServerKind, Wording } from './dialect.js';
import { DIALECTS } from './index.js';

/** What a context-length error states. */
export interface Overflow {
  limit?: number;
  promptTokens?: number;
  /** The server stopped counting at the limit, so the prompt may be longer than `promptTokens`. */
  atLeast: boolean;
  outputTokens?: number;
  /** The limit bounds the prompt alone, not prompt and output together. */
  promptOnly: boolean;
  kind?: ServerKind;
  /** The requests that ran together overflowed a context that they share. */
  shared: boolean;
}

/** Wordings that name no server: OpenAI's, and those of vLLM that others may have copied. */
const COMMON: Wording[] = [
  ['context length is {L} tokens. However, you requested {n} tokens ({P} in ... {O} in the completion'],
  [
    'context length is {L} tokens. However, you requested {O} output tokens and your prompt contains at least {P} input',
    { atLeast: true },
  ],
  ['context length is {L} tokens. However, you requested {O} output tokens and your prompt contains {P} input'],
  ['context length is {L} tokens. However, you requested {O} output tokens and your prompt contains {n} characters'],
  ['context length is {L} tokens. However, you requested {P} tokens in the'],
  ['context length is {L} tokens. However, your messages resulted in {P} tokens'],
  // On completions, vLLM 0.11 quotes the limit less the output.
  ['context length is {L} tokens. However, your request has {P} input tokens', { promptOnly: true }],
  ['is too large: {O}. ... context length is {L} tokens and your request has {P} input tokens'],
  ["({O}) cannot be greater than the model's maximum context length ({L})"],
  [
    "passed {P} input tokens and requested {O} output tokens. However, the model's context length is only {L}",
    { atLeast: true },
  ],
  ["passed {n} input characters and requested {O} output tokens. However, the model's context length is only {L}"],
  ['tokens={O}...cannot be greater than max_model_len=max_total_tokens={L}'],
  ["Input length ({P}) exceeds model's maximum context length ({L})"],
  ['prompt (length {P}) ... longer than the maximum model length of {L}'],
  ['Prompt length of {P} is longer than the maximum model length of {L}'],
  ['prompt (total length {P}) is too long to fit into the model (context length {L})'],
  ['Input prompt ({P} tokens) is too long and exceeds limit of {L}'],
];

/** Tried last, since a longer wording that states more may hold these words. */
const LAST: Wording[] = [
  ['prompt is too long: {P} tokens > {L} maximum', { promptOnly: true }],
  ['maximum context length is {L} tokens'],
];

/** A wording that no table knows, yet plainly about the context. */
const UNNUMBERED =
  /context_length_exceeded|(exceed|longer than|too long|greater than|larger than)[^.]{0,60}(context (length|size|window)|max_model_len|max_seq_len|maximum (model|sequence) length)|context (length|size|window)[^.]{0,30}exceeded|(prompt|input) is too long/i;

function compile(wording: string): RegExp {
  const source = wording
    .split('...')
    .map((part) => part.replace(/[.()]/g, '\\$&'))
    .join('.{0,120}?')
    .replace(/\{([LPOn])\}/g, (_, name) => `(${name === 'n' ? '?:' : `?<${name}>`}\\d{1,12})(?:\\.0)?`);
  return new RegExp(source, 'i');
}

const patternsOf = (wordings: Wording[], kind?: ServerKind) =>
  wordings.map(([wording, traits]) => ({ pattern: compile(wording), traits: { ...traits, ...(kind && { kind }) } }));

/** The first match wins. */
const PATTERNS = [
  ...patternsOf(COMMON),
  ...DIALECTS.flatMap(({ overflows, kind }) => patternsOf(overflows, kind)),
  ...patternsOf(LAST),
];
const PLAIN: Overflow = { atLeast: false, promptOnly: false, shared: false };

export function readOverflow(text: string): Overflow | undefined {
  for (const { pattern, traits } of PATTERNS) {
    const match = pattern.exec(text);
    if (match === null) continue;
    const numberOf = (name: string): number | undefined => Number(match.groups?.[name]) || undefined;
    return { ...PLAIN, ...traits, limit: numberOf('L'), promptTokens: numberOf('P'), outputTokens: numberOf('O') };
  }
  return UNNUMBERED.test(text) ? PLAIN : undefined;
}
