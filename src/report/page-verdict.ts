// The lines at the top of a run's page: what was run, and how it went.

import { FIGURES } from '../analysis/finding.js';
import { isDoubted } from '../analysis/trust.js';
import type { Run } from '../record/run.js';
import { calmLineOf } from './calm.js';
import type { Standing } from './page-states.js';
import type { PageRun, State } from './page-types.js';
import { isNote, stopNotice } from './terminal.js';
import { FIGURE_NAMES } from './verdicts.js';
import { list, plural, whole } from './words/phrases.js';
import type { Worded, WordedFinding } from './words/worded.js';

export function factsOf({ setup, server, reported }: Run): PageRun['facts'] {
  const { url, requestRate, maxConcurrency, workload } = setup;
  const facts: [string, string | false | null | undefined][] = [
    ['Model', setup.model ?? server.models?.[0]],
    ['Server', [server.simulated && 'simulated', server.kind, server.version].filter(Boolean).join(' ')],
    ['URL', url],
    ['Dataset', workload?.path?.split(/[/\\]/).at(-1) ?? workload?.dataset],
    ['Rate', requestRate === null ? 'unlimited' : requestRate !== undefined && `${requestRate} req/s`],
    ['Concurrency', maxConcurrency === null ? 'unlimited' : maxConcurrency !== undefined && whole(maxConcurrency)],
    ['Context', server.maxModelLen !== undefined && `${whole(server.maxModelLen)} tokens`],
    ['Measured by', reported?.tool],
  ];
  return facts.flatMap(([label, value]) => (value ? [[label, value]] : []));
}

function headingOf({ summary, cause, confidence }: WordedFinding): string {
  return cause === 'undetermined' ? summary : `${summary} (${confidence})`;
}

export function verdictOf(analysis: Worded, standings: Standing[]): PageRun['verdict'] {
  const { known, counts, trust } = analysis;
  const findings = analysis.findings.filter((finding) => !isNote(finding));
  const doubted = FIGURES.filter((figure) => isDoubted(trust[figure]));
  const among = known.planned === null ? undefined : `of ${plural(counts.planned, 'request')}`;
  const some = (count: number) => (among ? `${whole(count)} ${among}` : plural(count, 'request'));
  const having = (wanted: State) => standings.filter(({ state }) => state === wanted).length;
  const were = (count: number, what: string) => [count, `${count === 1 ? 'was' : 'were'} ${what}`] as const;
  const troubles = [[counts.failed, 'failed'] as const, were(having('slow'), 'slow'), were(having('slowed'), 'held up')]
    .filter(([count]) => count > 0)
    .map(
      ([count, what], i, all) =>
        `${i === 0 ? some(count) : (i === all.length - 1 ? 'and ' : '') + whole(count)} ${what}`,
    );
  const lead = troubles.length > 0 ? troubles.join(', ') : findings[0] && headingOf(findings[0]);
  const names =
    doubted.length === FIGURES.length
      ? 'Every figure'
      : list(doubted.map((one) => (one === 'throughput' && doubted.length > 1 ? 'throughput' : FIGURE_NAMES[one])));
  const isOne = doubted.length === 1 || doubted.length === FIGURES.length;
  const doubt = doubted.length > 0 && counts.succeeded > 0 && `${names} ${isOne ? 'is' : 'are'} in doubt.`;
  const text = [lead && `${lead}.`, stopNotice(analysis), doubt].filter(Boolean).join(' ');
  if (text) return { tone: findings.some(({ kind }) => kind === 'failure') ? 'bad' : 'warn', text };
  const calm = calmLineOf(analysis);
  if (calm) return { tone: 'good', text: calm };
  return { tone: 'neutral', text: counts.planned > 0 ? 'No request has ended.' : 'The evidence shows nothing wrong.' };
}
