// A pooling answer comes whole and has no tokens, so findings about it need other words.
import type { Finding } from './bridge.js';

const REWORDINGS: [generation: RegExp, pooling: string][] = [
  [/\b([Tt]he|[Ii]ts|[Tt]heir|a|[Nn]o) first token/g, '$1 answer'],
  [/\bFirst tokens\b/g, 'Answers'],
  [/\bfirst tokens\b/g, 'answers'],
  [/\bTTFT\b/g, 'E2EL'],
];

const reword = (text: string): string => REWORDINGS.reduce((now, [from, to]) => now.replace(from, to), text);

export function wordedForPooling(finding: Finding): Finding {
  if (finding.kind === 'failure') return finding;
  return {
    ...finding,
    summary: reword(finding.summary),
    evidence: finding.evidence.map(reword),
    fix: reword(finding.fix),
  };
}
