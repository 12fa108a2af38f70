// The one place where an analysis gets its sentences. Every report starts here.
import type { Analysis } from '../../analysis/analyse.js';
import { type CauseId, FIGURES, type Figure, type Finding, type Kind } from '../../analysis/finding.js';
import type { Note } from '../../analysis/notes.js';
import type { Ground, Trust } from '../../analysis/trust.js';
import { BIAS_WORDS } from './bias/table.js';
import { FAILURE_WORDS } from './failure/table.js';
import { noteText } from './notes.js';
import { SLOW_WORDS } from './slow/table.js';
import { type It, type Voice, voiceOf, type Words } from './voice.js';

export const WORDS: Record<Kind, Partial<Record<CauseId, Words>>> = {
  failure: FAILURE_WORDS,
  slow: SLOW_WORDS,
  bias: BIAS_WORDS,
};

export interface WordedFinding extends Finding {
  summary: string;
  title?: string;
  evidence: string[];
  /** The whole fix, its command included. */
  fix: string;
  command?: string;
}

export interface WordedTrust extends Trust {
  /** One for each ground. */
  reasons: string[];
  /** The same, said of several figures at once. */
  sharedReasons: string[];
}

export interface Worded extends Analysis {
  findings: WordedFinding[];
  notes: (Note & { text: string })[];
  trust: Record<Figure, WordedTrust>;
}

const ONE: It = (verb) => `it ${verb}${verb.endsWith('s') ? 'es' : 's'}`;
const SEVERAL: It = (verb) => `they ${verb}`;

export function wordedFinding(finding: Finding, voice: Voice): WordedFinding {
  const { evidence, fix, ...said } = (WORDS[finding.kind][finding.cause] as Words).say(finding, voice);
  return {
    ...finding,
    ...said,
    evidence: evidence.flatMap((sentence) => sentence || []),
    fix: said.command ? `${fix} ${said.command}` : fix,
  };
}

/** For the effects that trust.ts gives to slow causes. */
const INCLUDED: Partial<Record<CauseId, string>> = {
  'cold-start': 'a cold start',
  'runaway-generation': 'runaway output',
  'stream-stall': 'a stall',
  'engine-hang': 'a hang',
  'server-degrading': 'a slowdown of the server',
};

function reasonOf(ground: Ground, it: It, voice: Voice): string {
  if (ground === 'no-tokens') return 'this backend generates no tokens';
  if (ground === 'no-success') return 'no request succeeded';
  if (ground === 'not-given') return `the evidence does not give ${it === ONE ? 'it' : 'them'}`;
  if (ground === 'too-fast') return 'no server is that fast';
  if (ground === 'over-the-cap') return 'the concurrency and the latency do not allow so many requests a second';
  if (ground === 'streamed-only') return `${it('cover')} only the streamed requests`;
  const { finding, effect } = ground;
  const included =
    effect.why === 'waited-for'
      ? `${it('count')} runaway output, and the wait for it`
      : `${it('include')} ${INCLUDED[finding.cause]}`;
  const own = finding.effects && WORDS[finding.kind][finding.cause]?.reason?.(finding, effect, it, voice);
  const reason = own ?? included;
  return effect.reads ? `${reason}, so ${it('read')} ${effect.reads}` : reason;
}

export function worded(analysis: Analysis): Worded {
  const voice = voiceOf(analysis.run);
  const trust = FIGURES.map((figure) => {
    const one = analysis.trust[figure];
    const reasonsOf = (it: It): string[] => one.grounds.map((ground) => reasonOf(ground, it, voice));
    return [figure, { ...one, reasons: reasonsOf(ONE), sharedReasons: reasonsOf(SEVERAL) }];
  });
  return {
    ...analysis,
    findings: analysis.findings.map((finding) => wordedFinding(finding, voice)),
    notes: analysis.notes.map((note) => ({ ...note, text: noteText(note, analysis.run) })),
    trust: Object.fromEntries(trust),
  };
}
