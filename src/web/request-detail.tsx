import { useLayoutEffect, useRef } from 'preact/hooks';
import type { Curve, PageRun } from '../report/page-types.js';
import { whole } from '../report/words/phrases.js';
import { Prose, RequestLinks } from './findings.js';
import { StateBadge } from './request-table.js';
import { idAt, msText, nameAt, type Picking, stateAt, textAt } from './requests.js';
import { TimeSpent } from './time-spent.js';
import { TokenCurve } from './token-curve.js';

interface DetailProps extends Picking {
  row: number;
  /** A fuller curve than the page holds. */
  curve?: Curve;
  onClose(): void;
}

const NO_CURVE: Curve = [];
const RECHECKS = {
  'fails-alone': 'Sent again alone, it failed.',
  'slow-alone': 'Sent again alone, it was slow too.',
  'passes-alone': 'Sent again alone, it passed.',
};
const NO_CAUSE = {
  succeeded: 'It succeeded, and was no slower than comparable requests.',
  unfinished: 'It has no end on record.',
  running: 'It is still running, and nothing is wrong so far.',
  slowed: 'No cause was found.',
  slow: 'No cause was found.',
  failed: 'No cause was found.',
};

function factsOf(run: PageRun, row: number): [string, string][] {
  const { requests } = run;
  const numbers = [
    ['Took', requests.tookMs, msText],
    ['TTFT', requests.ttftMs, msText],
    ['TPOT', requests.tpotMs, msText],
    ['Input tokens', requests.inputTokens, whole],
    ['Output tokens', requests.outputTokens, whole],
    ['Dataset line', requests.line, String],
    ['HTTP status', requests.status, String],
  ] as const;
  const finish = textAt(run, 'finishReason', row);
  const facts = numbers.flatMap(([label, column, format]): [string, string][] => {
    const value = column[row];
    return typeof value === 'number' ? [[label, format(value)]] : [];
  });
  if (stateAt(run, row) === 'running') {
    const soFarMs = run.lanes.spans[row]?.reduce((total, ms, i) => total + (i % 2) * ms, 0);
    facts.unshift(['So far', msText(soFarMs ?? 0)]);
  }
  return finish ? [...facts, ['Finish reason', finish]] : facts;
}

function Cause({ row, ...picking }: Picking & { row: number }) {
  const { run } = picking;
  const findings = run.findings.filter(({ kind, rows }) => kind !== 'bias' && rows.includes(row));
  const { loop, recheck, delayedBy } = run.extras[row] ?? {};
  const error = textAt(run, 'error', row);
  return (
    <>
      {findings.length === 0 && <p>{NO_CAUSE[stateAt(run, row)]}</p>}
      {findings.map(({ summary, cause, confidence, fix }) => (
        <div key={summary}>
          <p>
            <strong>{summary}</strong> {cause !== 'undetermined' && <span class="muted">{confidence}</span>}
          </p>
          <p>
            Fix: <Prose text={fix} />
          </p>
        </div>
      ))}
      {error && <pre>{error}</pre>}
      {loop?.passage && (
        <>
          <h4>
            From token {whole(loop.startToken)}, it repeats this {whole(loop.repeats)} times
          </h4>
          <pre>{loop.passage.trim()}</pre>
        </>
      )}
      {recheck && <p>{RECHECKS[recheck]}</p>}
      {delayedBy && (
        <>
          <h4>Held up by {delayedBy.length === 1 ? 'request' : 'requests'}</h4>
          <RequestLinks {...picking} rows={delayedBy} />
        </>
      )}
    </>
  );
}

/** A panel beside the page. It takes the focus, and gives it back when it closes. */
export function RequestDetail({ run, row, curve, onSelect, onClose }: DetailProps) {
  const panel = useRef<HTMLElement>(null);
  const opener = useRef<Element | null>(null);
  const close = useRef(onClose);
  close.current = onClose;
  const id = idAt(run, row);

  useLayoutEffect(() => {
    const active = document.activeElement;
    if (active !== document.body && !panel.current?.contains(active)) opener.current = active;
    panel.current?.focus({ preventScroll: true });
    panel.current?.scrollTo(0, 0);
  }, [id]);
  useLayoutEffect(() => {
    const onKey = ({ key }: KeyboardEvent) => key === 'Escape' && close.current();
    document.addEventListener('keydown', onKey);
    return () => {
      document.removeEventListener('keydown', onKey);
      (opener.current as HTMLElement | null)?.focus({ preventScroll: true });
    };
  }, []);

  return (
    <aside class="request-detail" ref={panel} tabIndex={-1} aria-label={nameAt(run, row)}>
      <header>
        <h2>{nameAt(run, row)}</h2>
        <StateBadge state={stateAt(run, row)} />
        <button type="button" onClick={onClose}>
          Close
        </button>
      </header>
      <code class="muted">{id}</code>
      <dl class="request-facts">
        {factsOf(run, row).map(([label, value]) => (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <h3>Cause</h3>
      <Cause run={run} row={row} onSelect={onSelect} />
      <h3>Token by token</h3>
      <TokenCurve run={run} row={row} curve={curve ?? run.curves[row] ?? NO_CURVE} />
      <h3>Where its time went</h3>
      <TimeSpent run={run} row={row} />
    </aside>
  );
}
