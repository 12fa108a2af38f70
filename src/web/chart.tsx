// One of the server's panels: lines on the shared time axis, and a legend that reads out the values under the cursor.
import { useMemo, useState } from 'preact/hooks';
import uPlot from 'uplot';
import type { Panel } from '../report/panels.js';
import { colourOf } from './theme.js';
import { type TimeAxis, zoomByKey } from './time-axis.js';
import { format, tickLabels, timeLabel, type Unit } from './units.js';
import { usePlot } from './use-plot.js';

interface ChartProps {
  panel: Panel;
  atMs: number[];
  time: TimeAxis;
  /** Shown over a chart that has no values. */
  empty?: string;
}

const HEIGHT_PX = 170;
/** Lines differ by dash as well as by colour. */
const DASHES = [[], [7, 3], [2, 3], [9, 3, 2, 3], [4, 4], [12, 4]];
const WHOLE_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8].flatMap((power) => [power, 2 * power, 5 * power]);

const variableOf = (place: number) => `--series-${(place % DASHES.length) + 1}`;
const dashOf = (place: number) => DASHES[place % DASHES.length] as number[];

/** A value between two gaps has no line to show it. */
function lonePoints(plot: uPlot, series: number): number[] | null {
  const values = plot.data[series] as (number | null)[];
  const lone = values.flatMap((value, i) =>
    value !== null && values[i - 1] == null && values[i + 1] == null ? i : [],
  );
  return lone.length > 0 ? lone : null;
}

function lineOf(place: number, show: boolean): uPlot.Series {
  const stroke = colourOf(variableOf(place));
  return {
    show,
    stroke,
    width: 1.75,
    dash: dashOf(place).map((length) => length * devicePixelRatio),
    points: { show: false, size: 6, width: 0, fill: stroke, filter: lonePoints },
  };
}

function topOf(highest: number, unit: Unit): number {
  if (unit === 'share') return 1;
  return highest > 0 ? (uPlot.rangeNum(0, highest, 0.1, true)[1] as number) : 1;
}

export function Chart({ panel: { title, note, unit, series }, atMs, time, empty }: ChartProps) {
  const [cursor, setCursor] = useState<number>();
  const [hidden, setHidden] = useState<string[]>([]);
  const data = useMemo(() => [atMs, ...series.map(({ values }) => values)] as uPlot.AlignedData, [atMs, series]);
  const isInView = (ms: number) => ms >= time.range.fromMs && ms <= time.range.toMs;
  const [first, last] = [atMs.findIndex(isInView), atMs.findLastIndex(isInView)];
  const isEmpty = !series.some(({ values }) => values.some((value, i) => value !== null && i >= first && i <= last));
  const { box, plot } = usePlot({
    height: HEIGHT_PX,
    data,
    time,
    shape: JSON.stringify([unit, hidden, isEmpty, series.map(({ label }) => label)]),
    options: () => ({
      series: [{}, ...series.map(({ label }, place) => lineOf(place, !hidden.includes(label)))],
      scales: { y: { range: (_plot, _lowest, highest) => [0, topOf(highest, unit)] } },
      axes: [
        {},
        {
          size: 56,
          space: 28,
          values: (_, ticks) => (isEmpty ? [] : tickLabels(ticks, unit)),
          ...(unit !== 'ms' && unit !== 'share' && { incrs: WHOLE_STEPS }),
        },
      ],
      cursor: { points: { size: 7 } },
      hooks: { setCursor: [({ cursor: { idx, left = -1 } }) => setCursor(left < 0 ? undefined : (idx ?? undefined))] },
    }),
  });

  const cursorMs = atMs[cursor ?? -1];
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = event.shiftKey ? 10 : 1;
    const moves: Record<string, number> = {
      ArrowLeft: (cursor ?? last + step) - step,
      ArrowRight: (cursor ?? first - step) + step,
      Home: first,
      End: last,
    };
    const to = moves[event.key];
    if (to !== undefined && first >= 0) {
      const toMs = atMs[Math.min(Math.max(to, first), last)] as number;
      plot.current?.setCursor({ left: Math.max(0, plot.current.valToPos(toMs, 'x')), top: 1 });
    } else if (!zoomByKey(event.key, time, cursorMs)) return;
    event.preventDefault();
  };
  const hasSymbol = unit === 'ms' || unit === 'share';
  const caption = [hasSymbol || unit === 'count' ? '' : unit, note].filter(Boolean).join(', ');
  const precisionMs = time.range.toMs - time.range.fromMs < 60_000 ? 100 : 1000;
  const toggle = (label: string) =>
    setHidden(hidden.includes(label) ? hidden.filter((other) => other !== label) : [...hidden, label]);

  return (
    <figure class="chart card">
      <figcaption>
        <h3>{title}</h3>
        <span class="muted" title={caption}>
          {caption}
        </span>
        {cursorMs !== undefined && <time>{timeLabel(cursorMs - time.originMs, time.epochMs, precisionMs)}</time>}
      </figcaption>
      <div class="plot-frame">
        <div
          ref={box}
          class="plot"
          style={{ height: `${HEIGHT_PX}px` }}
          role="application"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys read the chart
          tabIndex={0}
          aria-label={`${title}. Left and right arrows read the values. Plus, minus and 0 zoom.`}
          onKeyDown={onKeyDown}
          onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
        />
        {isEmpty && <p class="plot-empty">{empty ?? 'No values in this range'}</p>}
      </div>
      <div class="legend">
        {series.map(({ label, values }, place) => (
          <button
            type="button"
            key={label}
            title={label}
            aria-pressed={!hidden.includes(label)}
            onClick={() => toggle(label)}
          >
            <svg width="20" height="10" style={{ color: `var(${variableOf(place)})` }} aria-hidden="true">
              <path d="M0 5h20" stroke="currentColor" stroke-width="2" stroke-dasharray={dashOf(place).join(' ')} />
            </svg>
            <span>{label}</span>
            <b>{format(values[cursor ?? last], hasSymbol ? unit : 'count')}</b>
          </button>
        ))}
      </div>
    </figure>
  );
}
