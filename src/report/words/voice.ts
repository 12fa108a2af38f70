// Who the words are for, and the shape of one cause's words.
import type { Effect, Finding } from '../../analysis/finding.js';
import { isPooling } from '../../record/pooling.js';
import type { Run } from '../../record/run.js';

export interface Voice {
  /** For names and places. Numbers come from a finding's facts. */
  run: Run;
  /** An app's own traffic: it has no plan, and none of `bench`'s flags. */
  isApp: boolean;
  /** Embeddings and scores come whole, and have no tokens. */
  isPooling: boolean;
  firstToken: 'first token' | 'answer';
  /** "a first token", or "an answer". */
  aFirstToken: string;
  ttft: 'TTFT' | 'E2EL';
}

export function voiceOf(run: Run): Voice {
  const isApp = Boolean(run.setup.watched);
  return isPooling(run.setup)
    ? { run, isApp, isPooling: true, firstToken: 'answer', aFirstToken: 'an answer', ttft: 'E2EL' }
    : { run, isApp, isPooling: false, firstToken: 'first token', aFirstToken: 'a first token', ttft: 'TTFT' };
}

export interface Sentences {
  /** With no full stop. */
  summary: string;
  /** The summary without its count, where it is "N requests failed: title". */
  title?: string;
  /** Whole sentences. One that is `false` or undefined is left out. */
  evidence: (string | false | undefined)[];
  /** It follows "Fix: ", and ends with a full stop, or with a colon before `command`. */
  fix: string;
  /** A command that ends the fix. A terminal gives it a line of its own, so that it can be pasted. */
  command?: string;
}

/** The subject and verb of a reason: `it('include')` is "it includes" for one figure, "they include" for several. */
export type It = (verb: string) => string;

export interface Words<Facts = object> {
  /** A few plain words. */
  title: string;
  /** What the rule looks for, for docs/causes.md. */
  signal: string;
  say(finding: Finding<Facts>, voice: Voice): Sentences;
  /** Why one of its effects holds. ", so it reads low" is added where the effect says so. */
  reason?(finding: Finding<Facts>, effect: Effect, it: It, voice: Voice): string;
}

export function capitalised(text: string): string {
  return `${text.charAt(0).toUpperCase()}${text.slice(1)}`;
}
