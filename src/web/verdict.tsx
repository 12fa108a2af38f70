import type { Figure } from '../analysis/finding.js';
import type { Verdict as TrustVerdict } from '../analysis/trust.js';
import type { PageRun } from '../report/page-types.js';
import { whole } from '../report/words/phrases.js';
import { msText } from './requests.js';

const TONES: Record<TrustVerdict, string> = { trusted: 'good', caution: 'warn', invalid: 'bad', unknown: '' };
const SYMBOLS = { good: '✓', warn: '!', bad: '✕', neutral: '–' };

export const FIGURE_TITLES: Record<Figure, string> = {
  ttft: 'Time to first token',
  tpot: 'Time per output token',
  itl: 'Inter-token latency',
  e2el: 'End-to-end latency',
  throughput: 'Throughput',
};

const rate = (value: number): string => (value < 100 ? String(Number(value.toPrecision(3))) : whole(value));

/** A figure's headline value, and what stands beside it. */
function valuesOf({ metrics, distributions }: PageRun, figure: Figure): [string | undefined, string] {
  if (figure === 'throughput') {
    const { output_throughput: tokens, request_throughput: requests } = metrics;
    const perRequest = typeof requests === 'number' ? `${rate(requests)} req/s` : undefined;
    return typeof tokens === 'number' ? [`${rate(tokens)} tok/s`, perRequest ?? ''] : [perRequest, ''];
  }
  const own = distributions.find(({ metric }) => metric === figure)?.figuresMs;
  // Another tool's figures stand as it gave them, as in the summary.
  const [median, mean, p99] = ['median', 'mean', 'p99'].map((name) => metrics[`${name}_${figure}_ms`] ?? own?.[name]);
  const centre = median ?? mean;
  if (centre === undefined) return [undefined, ''];
  return [
    msText(centre),
    `${median === undefined ? 'mean' : 'median'}${p99 === undefined ? '' : `, P99 ${msText(p99)}`}`,
  ];
}

/** How the run went, in one line. */
export function Verdict({ run: { verdict } }: { run: Pick<PageRun, 'verdict'> }) {
  return (
    <p class={`verdict ${verdict.tone}`}>
      <span class="verdict-symbol" aria-hidden="true">
        {SYMBOLS[verdict.tone]}
      </span>
      <span>{verdict.text}</span>
    </p>
  );
}

/** The five figures, each with how far it can be trusted. */
export function Figures({ run }: { run: PageRun }) {
  const figures = (Object.keys(FIGURE_TITLES) as Figure[]).map((figure) => ({ figure, values: valuesOf(run, figure) }));
  if (run.counts.succeeded === 0) return <p class="empty">No request succeeded, so there are no figures to trust.</p>;
  if (figures.every(({ values }) => values[0] === undefined)) {
    return (
      <p class="empty">
        This evidence holds no benchmark figures. Add a result file or a console's output to have them judged.
      </p>
    );
  }
  return (
    <div class="card figures">
      {figures.map(({ figure, values: [value, beside] }) => {
        const { verdict, reasons } = run.trust[figure];
        return (
          <div class="figure" key={figure}>
            <h3>{FIGURE_TITLES[figure]}</h3>
            <strong class="number">{value ?? '–'}</strong>
            <span class="muted">{beside}</span>
            <span class={`badge ${TONES[verdict]}`}>{verdict}</span>
            <span>{reasons.join('; ')}</span>
          </div>
        );
      })}
    </div>
  );
}
