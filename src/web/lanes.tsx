// One lane for each request, in order of arrival, on the shared time axis.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type uPlot from 'uplot';
import { FLAGS, type LanePhase, type LaneSet, PHASES } from '../analysis/lanes.js';
import { plural, whole } from '../report/words/phrases.js';
import { FLAGGED, flagText, type LaneView, MAX_ROW_PX, paintLanes, rowPxOf } from './lanes-paint.js';
import { type TimeAxis, zoomByKey } from './time-axis.js';
import { format } from './units.js';
import { usePlot } from './use-plot.js';

export interface LanesProps {
  lanes: LaneSet;
  nameOf(lane: number): string;
  selected?: number;
  onSelect(lane: number): void;
}

const PHASE_NAMES: Record<LanePhase, [name: string, meaning: string]> = {
  'client-wait': ['Before sending', 'Due, or received by the proxy, but not yet sent to the server'],
  queue: ['Queue', "By the server's timings, or as far as the evidence shows a wait"],
  prefill: ['Prefill', 'Until the first token, with any queueing that cannot be told apart'],
  decode: ['Decode', 'Tokens were arriving'],
  stall: ['Stall', 'The stream paused'],
  loop: ['Loop', 'The answer was repeating itself'],
  failed: ['Failed', 'From the last token, if any, to the failure'],
  silent: ['No token seen', 'None has come yet'],
  whole: ['Answered whole', 'The answer came in one piece, so its phases cannot be told apart'],
};
const AXES_PX = 46;
const MAX_PLOT_PX = 340;
const MAX_CHIPS = 6;

export function laneEndsOf({ startMs, spans }: LaneSet): Float64Array {
  return Float64Array.from(spans, (own, lane) =>
    own.reduce((atMs, ms, i) => atMs + (i % 2) * ms, startMs[lane] ?? NaN),
  );
}

function phasesText(spans: number[]): string {
  const totals = new Map<number, number>();
  for (let i = 0; i < spans.length; i += 2) {
    totals.set(spans[i] as number, (totals.get(spans[i] as number) ?? 0) + (spans[i + 1] as number));
  }
  return [...totals]
    .map(([phase, ms]) => `${PHASE_NAMES[PHASES[phase] as LanePhase][0].toLowerCase()} ${format(ms, 'ms')}`)
    .join(', ');
}

/** The lane at the cursor. Where several share its pixels, a flagged one wins, then the one nearest in time. */
function laneAt(plot: uPlot, { rows, lanes, endsMs }: LaneView): number | undefined {
  const { left = -1, top = -1 } = plot.cursor;
  if (left < 0 || top < 0) return undefined;
  const rowPx = rowPxOf(plot, rows.length);
  const reachPx = rowPx < 4 ? 3 : 0;
  const atMs = plot.posToVal(left, 'x');
  const msPerPx = plot.posToVal(left + 1, 'x') - atMs;
  let [best, leastPx]: [number | undefined, number] = [undefined, Infinity];
  for (const lane of rows.slice(
    Math.max(0, Math.floor((top - reachPx) / rowPx)),
    Math.floor((top + reachPx) / rowPx) + 1,
  )) {
    const awayMs = Math.max(0, (lanes.startMs[lane] as number) - atMs, atMs - (endsMs[lane] as number));
    const awayPx = awayMs / msPerPx - ((lanes.flags[lane] as number) & FLAGGED ? 8 : 0);
    if (awayPx < leastPx) [best, leastPx] = [lane, awayPx];
  }
  return best;
}

export function Lanes({ lanes, nameOf, selected, onSelect, time }: LanesProps & { time: TimeAxis }) {
  const { fromMs, toMs } = time.range;
  const endsMs = useMemo(() => laneEndsOf(lanes), [lanes]);
  const { rows, flagged, running, phases } = useMemo(() => {
    const startOf = (lane: number) => lanes.startMs[lane] as number;
    const rows = [...endsMs.keys()]
      .filter((lane) => (endsMs[lane] as number) >= fromMs && startOf(lane) <= toMs)
      .sort((a, b) => startOf(a) - startOf(b));
    const phases = new Set<number>();
    for (const lane of rows) lanes.spans[lane]?.forEach((phase, i) => void (i % 2 === 0 && phases.add(phase)));
    const having = (flags: number) => rows.filter((lane) => (lanes.flags[lane] as number) & flags);
    return { rows, phases, flagged: having(FLAGGED), running: having(FLAGS.running) };
  }, [lanes, endsMs, fromMs, toMs]);
  // On a live page the lanes' numbers shift as old ones leave, so the name is what is kept.
  const [pointed, setPointed] = useState<{ lane: number; name: string }>();
  const hovered = useMemo(
    () =>
      pointed &&
      (nameOf(pointed.lane) === pointed.name ? pointed.lane : rows.find((lane) => nameOf(lane) === pointed.name)),
    [pointed, rows],
  );
  const setHovered = (lane?: number) =>
    setPointed(lane === undefined ? undefined : { lane, name: view.current.nameOf(lane) });
  const view = useRef<LaneView>(undefined as never);
  view.current = { lanes, endsMs, rows, selected, hovered, nameOf };
  const select = useRef(onSelect);
  select.current = onSelect;

  const isNarrow = innerWidth < 640;
  const height = AXES_PX + Math.min(MAX_PLOT_PX, Math.max(3, rows.length) * MAX_ROW_PX);
  const data = useMemo(
    (): uPlot.AlignedData => [
      [fromMs, toMs],
      [0, 1],
    ],
    [fromMs, toMs, lanes],
  );
  const { box, plot } = usePlot({
    height,
    data,
    time,
    shape: String(isNarrow),
    options: () => ({
      padding: [20, isNarrow ? 22 : 60, 0, 0],
      series: [{}, { paths: () => null, points: { show: false } }],
      axes: [{}, { size: isNarrow ? 56 : 96, values: () => [], grid: { show: false } }],
      cursor: { points: { show: false } },
      hooks: {
        draw: [(made) => paintLanes(made, view.current)],
        setCursor: [(made) => made.over.matches(':hover') && setHovered(laneAt(made, view.current))],
        ready: [
          (made) => {
            made.over.addEventListener('mouseleave', () => setHovered(undefined));
            made.over.addEventListener('click', () => {
              const lane = laneAt(made, view.current);
              if (lane !== undefined) select.current(lane);
            });
          },
        ],
      },
    }),
  });
  useLayoutEffect(() => plot.current?.redraw(false), [selected, hovered]);

  const onKeyDown = (event: KeyboardEvent) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const current = hovered ?? selected;
    const row = current === undefined ? -1 : rows.indexOf(current);
    const isFlagged = (lane: number) => (lanes.flags[lane] as number) & FLAGGED;
    const moves: Record<string, () => number | undefined> = {
      ArrowDown: () => (event.shiftKey ? rows.slice(row + 1).find(isFlagged) : rows[row + 1]),
      ArrowUp: () => rows.slice(0, row < 0 ? undefined : row).findLast((lane) => !event.shiftKey || isFlagged(lane)),
      Home: () => rows[0],
      End: () => rows.at(-1),
    };
    const move = moves[event.key];
    if (move) setHovered(move() ?? current);
    else if ((event.key === 'Enter' || event.key === ' ') && current !== undefined) onSelect(current);
    else if (!zoomByKey(event.key, time, row < 0 ? undefined : Math.max(fromMs, lanes.startMs[current as number] ?? 0)))
      return;
    event.preventDefault();
  };
  const describe = (lane: number) =>
    `${[nameOf(lane), flagText(lanes.flags[lane] ?? 0)].filter(Boolean).join(', ')}: ${phasesText(lanes.spans[lane] ?? [])}`;
  const urgency = (lane: number) => (lanes.flags[lane] as number) & (FLAGS.running | FLAGS.loop);
  const chips = useMemo(() => [...flagged].sort((a, b) => urgency(b) - urgency(a)).slice(0, MAX_CHIPS), [flagged]);

  return (
    <figure class="chart card lanes">
      <figcaption>
        <h3>Requests</h3>
        <span class="muted">
          {plural(rows.length, 'request')} in view{running.length > 0 && `, ${whole(running.length)} running`}
        </span>
        <span class="chips">
          {chips.map((lane) => (
            <button
              type="button"
              key={nameOf(lane)}
              class={`badge lane-flag ${(lanes.flags[lane] as number) & FLAGS.failed ? 'bad' : 'warn'}`}
              onClick={() => onSelect(lane)}
            >
              <span>{nameOf(lane)}</span> {flagText(lanes.flags[lane] as number)}
            </button>
          ))}
          {flagged.length > MAX_CHIPS && <span class="muted">and {whole(flagged.length - MAX_CHIPS)} more</span>}
        </span>
      </figcaption>
      <div class="plot-frame">
        <div
          ref={box}
          class="plot"
          style={{ height: `${height}px` }}
          role="application"
          // biome-ignore lint/a11y/noNoninteractiveTabindex: the arrow keys choose a request
          tabIndex={0}
          aria-label="Timeline of requests. Up and down arrows move, with Shift to flagged ones. Enter opens one."
          onKeyDown={onKeyDown}
          onBlur={() => setHovered(undefined)}
        />
        {rows.length === 0 && <p class="plot-empty">No requests in this range</p>}
      </div>
      <div class="legend">
        {PHASES.filter((_, place) => phases.has(place)).map((phase) => (
          <span key={phase} title={PHASE_NAMES[phase][1]}>
            <i class={`swatch ${phase}`} />
            {PHASE_NAMES[phase][0]}
          </span>
        ))}
        <span class="readout muted" aria-live="polite">
          {hovered === undefined ? 'Click a request to open it. Drag to zoom.' : describe(hovered)}
        </span>
      </div>
    </figure>
  );
}
