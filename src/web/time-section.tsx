// The requests' lanes above the server's panels, on one time axis that zooms as one.
import type { ComponentChildren } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import type { Mark } from '../analysis/marks.js';
import type { Panels, Range } from '../report/panels.js';
import { Lanes, type LanesProps, laneEndsOf } from './lanes.js';
import { ServerPanels } from './server-panels.js';
import type { TimeAxis } from './time-axis.js';
import { timeLabel } from './units.js';

interface TimeSectionProps extends LanesProps {
  panels: Panels;
  marks: readonly Mark[];
  /** By default, all that the lanes and panels cover. */
  range?: Range;
  epochMs?: number;
  originMs?: number;
  /** For a page that fetches the range in view. Without it, the section zooms within what it has. */
  onZoom?(range?: Range): void;
  /** Stands between the lanes and the panels. */
  children?: ComponentChildren;
}

const LEAST_RANGE_MS = 10;

function extentOf({ lanes, panels }: Pick<TimeSectionProps, 'lanes' | 'panels'>): Range | undefined {
  let fromMs = panels.atMs[0] ?? Infinity;
  let toMs = panels.atMs.at(-1) ?? -Infinity;
  laneEndsOf(lanes).forEach((endMs, lane) => {
    if (Number.isNaN(endMs)) return;
    fromMs = Math.min(fromMs, lanes.startMs[lane] as number);
    toMs = Math.max(toMs, endMs);
  });
  return fromMs > toMs ? undefined : { fromMs, toMs: Math.max(toMs, fromMs + LEAST_RANGE_MS) };
}

export function TimeSection({
  panels,
  marks,
  range,
  epochMs,
  originMs = 0,
  onZoom,
  children,
  ...lanes
}: TimeSectionProps) {
  const whole = useMemo(() => range ?? extentOf({ lanes: lanes.lanes, panels }), [range, lanes.lanes, panels]);
  const [zoomed, setZoomed] = useState<Range>();
  const time = useMemo((): TimeAxis | undefined => {
    if (!whole) return undefined;
    const zoomWithin = (to?: Range) => {
      const fromMs = Math.max(to?.fromMs ?? -Infinity, whole.fromMs);
      const toMs = Math.min(to?.toMs ?? Infinity, whole.toMs);
      if (toMs - fromMs >= whole.toMs - whole.fromMs) setZoomed(undefined);
      else if (toMs - fromMs >= LEAST_RANGE_MS) setZoomed({ fromMs, toMs });
    };
    const { gaps, restartsMs } = panels;
    return { range: zoomed ?? whole, epochMs, originMs, marks, gaps, restartsMs, onZoom: onZoom ?? zoomWithin };
  }, [whole, zoomed, epochMs, originMs, marks, panels, onZoom]);
  if (!time) return <p class="empty">The evidence gives no times, so there is no timeline.</p>;

  return (
    <div class="time-section">
      {zoomed && (
        <div class="toolbar zoomed">
          <span class="muted">
            {timeLabel(zoomed.fromMs - originMs, epochMs, 100)} to {timeLabel(zoomed.toMs - originMs, epochMs, 100)}
          </span>
          <button type="button" onClick={() => setZoomed(undefined)}>
            Reset zoom
          </button>
        </div>
      )}
      {lanes.lanes.startMs.some((startMs) => startMs !== null) && <Lanes {...lanes} time={time} />}
      {children}
      {panels.panels.length > 0 && <ServerPanels panels={panels} time={time} />}
    </div>
  );
}
