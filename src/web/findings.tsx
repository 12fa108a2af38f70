import { useState } from 'preact/hooks';
import type { PageFinding } from '../report/page-types.js';
import { whole } from '../report/words/phrases.js';
import { nameAt, type Picking } from './requests.js';

const LINKS_AT_ONCE = 20;
const KINDS = { failure: 'Failure', slow: 'Slow', bias: 'Bias' };

export function RequestLinks({ run, rows, onSelect }: Picking & { rows: number[] }) {
  const [count, setCount] = useState(LINKS_AT_ONCE);
  return (
    <span class="request-links">
      {rows.slice(0, count).map((row) => (
        <button type="button" key={row} aria-label={nameAt(run, row)} onClick={() => onSelect(row)}>
          {run.requests.index[row]}
        </button>
      ))}
      {rows.length > count && (
        <button type="button" onClick={() => setCount(count + 5 * LINKS_AT_ONCE)}>
          {whole(rows.length - count)} more
        </button>
      )}
    </span>
  );
}

/** A flag must not break at its hyphens. */
export function Prose({ text }: { text: string }) {
  return (
    <>
      {text
        .split(/((?<![\w-])--[a-z][\w.-]{0,38}\w)/)
        .map((part, i) => (i % 2 === 1 ? <span class="flag">{part}</span> : part))}
    </>
  );
}

function Finding({ finding, mark, ...picking }: Picking & { finding: PageFinding; mark?: number }) {
  const { kind, cause, confidence, summary, evidence, ruledOut, fix, rows, isNote } = finding;
  const tone = kind === 'failure' ? 'bad' : isNote ? '' : 'warn';
  return (
    <details class={`card finding ${tone}`} open={kind !== 'bias' || (picking.run.findings[0] === finding && !isNote)}>
      <summary>
        <span class={`badge ${tone}`}>
          {mark !== undefined && `${mark} · `}
          {isNote ? 'Note' : KINDS[kind]}
        </span>
        <h3>{summary}</h3>
        {cause !== 'undetermined' && !isNote && <span class="muted">{confidence}</span>}
      </summary>
      <ul>
        {evidence.map((line) => (
          <li key={line}>
            <Prose text={line} />
          </li>
        ))}
      </ul>
      <dl class="pairs">
        <dt>Fix</dt>
        <dd class="fix">
          <Prose text={fix} />
        </dd>
        <dt>Cause</dt>
        <dd>
          <code>{cause}</code>
          {ruledOut.length > 0 && <span class="muted"> Ruled out: {ruledOut.join(', ')}</span>}
        </dd>
        {rows.length > 0 && (
          <>
            <dt>{rows.length === 1 ? 'Request' : 'Requests'}</dt>
            <dd>
              <RequestLinks {...picking} rows={rows} />
            </dd>
          </>
        )}
      </dl>
    </details>
  );
}

export function Findings(picking: Picking) {
  const { findings, notes, marks } = picking.run;
  return (
    <div class="findings">
      {findings.map((finding, i) => (
        <Finding
          key={`${finding.cause} ${i}`}
          finding={finding}
          mark={marks.some((mark) => mark.finding === i) ? i + 1 : undefined}
          {...picking}
        />
      ))}
      {notes.map((note) => (
        <p class="muted" key={note}>
          {note}
        </p>
      ))}
    </div>
  );
}
