// The body of the live page: findings, lanes, the server's panels and one request's detail.
import { useEffect, useMemo, useState } from 'preact/hooks';
import type { Curve } from '../../report/page-types.js';
import type { Range } from '../../report/panels.js';
import type { LiveState } from '../live-state.js';
import { RequestDetail } from '../request-detail.js';
import { idAt, nameAt, rowsOf } from '../requests.js';
import { TimeSection } from '../time-section.js';
import { timeLabel } from '../units.js';
import { Events } from './events.js';
import { NoRequests } from './status.js';

/** A young watch fills the width with what it has, and not with the time before it began. */
const LEAST_SPAN_MS = 10_000;

function rangeOf({ fromMs, toMs, source }: LiveState, isFollowing: boolean): Range {
  if (!isFollowing || source.kind === 'prometheus' || fromMs >= 0) return { fromMs, toMs };
  return { fromMs: 0, toMs: Math.max(toMs, Math.min(LEAST_SPAN_MS, toMs - fromMs)) };
}

/** Fetched again whenever `version` changes, so that it grows while the request runs. */
function useCurve(id: string | undefined, version: unknown): Curve | undefined {
  const [got, setGot] = useState<{ id: string; curve: Curve }>();
  useEffect(() => {
    if (id === undefined) return;
    fetch(`api/request?id=${encodeURIComponent(id)}`)
      .then(async (response) => response.ok && setGot({ id, curve: (await response.json()).curve }))
      // The page already says so when watch is gone.
      .catch(() => {});
  }, [id, version]);
  return got?.id === id ? got?.curve : undefined;
}

interface BoardProps {
  state: LiveState;
  isFollowing: boolean;
  onZoom(range?: Range): void;
}

export function Board({ state, isFollowing, onZoom }: BoardProps) {
  const { epochMs, requestsFromMs } = state;
  const run = state.page.runs[0];
  const rows = useMemo(() => new Map(run && rowsOf(run).map((row) => [idAt(run, row), row])), [run]);
  const range = useMemo(() => rangeOf(state, isFollowing), [state, isFollowing]);
  const marks = useMemo(
    () => state.marks.map(({ id, atMs, kind, cause }) => ({ atMs, kind, cause, finding: id })),
    [state],
  );
  // Rows shift as the window slides, so the id names the request. Its detail outlasts its lane.
  const [picked, setPicked] = useState<{ id: string; run: typeof run; row?: number }>();
  const selected = picked && rows.get(picked.id);
  if (picked && selected !== undefined) Object.assign(picked, { run, row: selected });
  const curve = useCurve(picked?.id, picked?.run?.requests.tookMs[picked.row ?? -1] ?? picked?.run);
  if (!run) return null;

  const nameOf = (id: string) => (rows.has(id) ? nameAt(run, rows.get(id) as number) : undefined);
  const pickIn = (own: typeof run) => (row: number) => setPicked({ id: idAt(own, row), run: own, row });
  return (
    <>
      <Events state={state} nameOf={nameOf} onSelect={(id) => setPicked({ id, run })} />
      <TimeSection
        range={range}
        epochMs={epochMs}
        marks={marks}
        panels={run.panels}
        lanes={run.lanes}
        nameOf={(row) => nameAt(run, row)}
        selected={selected}
        onSelect={pickIn(run)}
        onZoom={onZoom}
      >
        {rows.size === 0 && <NoRequests state={state} />}
        {requestsFromMs !== undefined && requestsFromMs > range.fromMs && (
          <p class="muted">Requests that ended before {timeLabel(requestsFromMs, epochMs)} are only in the record.</p>
        )}
        {run.panels.panels.length === 0 && (state.source.state === 'up' || state.source.state === 'starting') && (
          <p class="empty">
            {state.source.state === 'starting'
              ? "Waiting for the server's first figures…"
              : 'No figures from the server in this range.'}
            {state.source.kind === 'metrics' &&
              range.toMs < 0 &&
              ' For times before the watch began, use --prometheus.'}
          </p>
        )}
      </TimeSection>
      {picked?.run && picked.row !== undefined && (
        <RequestDetail
          run={picked.run}
          row={picked.row}
          curve={curve}
          onSelect={pickIn(picked.run)}
          onClose={() => setPicked(undefined)}
        />
      )}
    </>
  );
}
