import { useMemo, useState } from 'preact/hooks';
import { type PageRun, STATES, type State } from '../report/page-types.js';
import { whole } from '../report/words/phrases.js';
import { msText, nameAt, type Picking, STATE_LOOKS, stateAt, textAt } from './requests.js';
import { type SortColumn, tableRowsOf, type View } from './table-rows.js';

const PAGE_ROWS = 25;

const NUMBERS: [Exclude<SortColumn, 'state' | 'cause'>, title: string, format: (value: number) => string][] = [
  ['line', 'Line', String],
  ['inputTokens', 'Input tokens', whole],
  ['outputTokens', 'Output tokens', whole],
  ['ttftMs', 'TTFT', msText],
  ['tpotMs', 'TPOT', msText],
  ['tookMs', 'Took', msText],
];

export function StateBadge({ state }: { state: State }) {
  const { label, tone, symbol } = STATE_LOOKS[state];
  return (
    <span class={`state ${tone}`}>
      <span aria-hidden="true">{symbol}</span> {label}
    </span>
  );
}

function countsOf({ requests }: PageRun): number[] {
  const counts = STATES.map(() => 0);
  for (const state of requests.state) counts[state] = (counts[state] ?? 0) + 1;
  return counts;
}

function moveFocus(event: KeyboardEvent): void {
  const line = event.currentTarget as HTMLElement;
  const next = { ArrowDown: line.nextElementSibling, ArrowUp: line.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector('button')?.focus();
}

/** Only one page of rows is ever in the document, so the size of the run costs a sort and no more. */
export function RequestTable({ run, selected, onSelect }: Picking) {
  const [view, setView] = useState<View>({ query: '', column: 'index', isDescending: false });
  const [wantedPage, setPage] = useState(0);
  const rows = useMemo(() => tableRowsOf(run, view), [run, view]);
  const counts = useMemo(() => countsOf(run), [run]);
  const numbers = NUMBERS.filter(([column]) => run.requests[column].length > 0);
  const lastPage = Math.max(0, Math.ceil(rows.length / PAGE_ROWS) - 1);
  const page = Math.min(wantedPage, lastPage);
  const shown = rows.slice(page * PAGE_ROWS, (page + 1) * PAGE_ROWS);

  function change(changes: Partial<View>): void {
    setView({ ...view, ...changes });
    setPage(0);
  }
  function heading(column: SortColumn, title: string, isNumber = false) {
    const isSorted = view.column === column;
    // Whoever sorts by a measure is looking for the largest.
    const isDescending = isSorted ? !view.isDescending : !['index', 'line', 'cause'].includes(column);
    const order = view.isDescending ? 'descending' : 'ascending';
    return (
      <th key={column} scope="col" class={isNumber ? 'number' : ''} aria-sort={isSorted ? order : undefined}>
        <button type="button" onClick={() => change({ column, isDescending })}>
          {title}
        </button>
      </th>
    );
  }
  const stateButton = (state: State | undefined, label: string, count: number) => (
    <button type="button" key={label} aria-pressed={view.state === state} onClick={() => change({ state })}>
      {label} <span class="count">{whole(count)}</span>
    </button>
  );
  const pageButton = (label: string, to: number) => (
    <button type="button" aria-disabled={to === page} onClick={() => setPage(to)}>
      {label}
    </button>
  );

  return (
    <div class="card request-table">
      <div class="table-bar">
        {stateButton(undefined, 'All', run.requests.index.length)}
        {STATES.map((state, i) => (counts[i] ? stateButton(state, STATE_LOOKS[state].label, counts[i]) : null))}
        <input
          type="search"
          aria-label="Filter the requests"
          placeholder="Number, id, status, cause or error"
          value={view.query}
          onInput={(event) => change({ query: event.currentTarget.value })}
        />
      </div>
      <div class="table-scroll">
        <table>
          <thead>
            <tr>
              {heading('index', 'Request')}
              {heading('state', 'Outcome')}
              {numbers.map(([column, title]) => heading(column, title, true))}
              {heading('cause', 'Cause')}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr
                key={row}
                data-row={row}
                class={row === selected ? 'selected' : ''}
                onClick={() => onSelect(row)}
                onKeyDown={moveFocus}
              >
                <th scope="row">
                  <button type="button" aria-label={nameAt(run, row)}>
                    {run.requests.index[row]}
                  </button>
                </th>
                <td>
                  <StateBadge state={stateAt(run, row)} />
                </td>
                {numbers.map(([column, , format]) => {
                  const value = run.requests[column][row];
                  return (
                    <td key={column} class="number">
                      {typeof value === 'number' ? format(value) : '–'}
                    </td>
                  );
                })}
                <td>{textAt(run, 'cause', row)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length === 0 && <p class="empty">No request matches this filter.</p>}
      {lastPage > 0 && (
        <div class="table-bar">
          <output class="muted">
            {whole(page * PAGE_ROWS + 1)} to {whole(page * PAGE_ROWS + shown.length)} of {whole(rows.length)}
          </output>
          {pageButton('First', 0)}
          {pageButton('Previous', Math.max(0, page - 1))}
          {pageButton('Next', Math.min(lastPage, page + 1))}
          {pageButton('Last', lastPage)}
        </div>
      )}
    </div>
  );
}
