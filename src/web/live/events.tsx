// Findings as they arose, the newest first. Each has the number that marks it on the time axis.
import type { LiveState, Mark } from '../live-state.js';
import { timeLabel } from '../units.js';

const KINDS = { failure: 'Failure', slow: 'Slow', bias: 'Bias' };

interface EventsProps {
  state: LiveState;
  /** The name of a request that is in view. */
  nameOf(id: string): string | undefined;
  onSelect(id: string): void;
}

function Event({ mark, state, nameOf, onSelect }: EventsProps & { mark: Mark }) {
  const { id, atMs, untilMs, kind, cause, confidence, summary, evidence, fix, requestIds } = mark;
  const [from, until] = [atMs, untilMs].map((ms) => timeLabel(ms, state.epochMs));
  const inView = requestIds.filter((own) => nameOf(own) !== undefined);
  return (
    <details class={`event finding ${kind}`}>
      <summary>
        <span class="event-number" title={KINDS[kind]}>
          {id + 1}
        </span>
        <b>{summary}</b>
        <span class="muted">
          {cause !== 'undetermined' && `${confidence} · `}
          {from === until ? from : `${from} to ${until}`}
        </span>
      </summary>
      <ul>
        {evidence.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
      <p>
        <b>Fix:</b> {fix}
      </p>
      <p class="toolbar">
        <code class="muted">{cause}</code>
        {inView.map((own) => (
          <button type="button" class="badge" key={own} onClick={() => onSelect(own)}>
            {nameOf(own)}
          </button>
        ))}
      </p>
    </details>
  );
}

export function Events(props: EventsProps) {
  const { marks } = props.state;
  return (
    <section class="card events" aria-label="Findings" aria-live="polite" aria-relevant="additions">
      {marks.length === 0 && (
        <p class="muted">
          <b>No findings</b> in this range. Failed and slow requests are explained here as they happen.
        </p>
      )}
      {marks.toReversed().map((mark) => (
        <Event key={mark.id} mark={mark} {...props} />
      ))}
    </section>
  );
}
