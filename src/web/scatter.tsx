import { useMemo } from 'preact/hooks';
import type { PageRun, State } from '../report/page-types.js';
import { plural } from '../report/words/phrases.js';
import { msText, nameAt, type Picking, rowsOf, STATE_LOOKS, stateAt, textAt } from './requests.js';
import type { Layer } from './xy-draw.js';
import { XyPlot } from './xy-plot.js';

const MARKERS: Record<State, Pick<Layer, 'shape' | 'colour'>> = {
  slow: { shape: 'triangle', colour: '--phase-queue' },
  slowed: { shape: 'triangle', colour: '--series-4' },
  failed: { shape: 'cross', colour: '--bad' },
  succeeded: { shape: 'dot', colour: '--series-1' },
  unfinished: { shape: 'dot', colour: '--muted' },
  running: { shape: 'dot', colour: '--muted' },
};

const VIEWS = [
  {
    title: 'Latency against output length',
    x: 'outputTokens',
    y: 'tookMs',
    xLabel: 'Output tokens',
    yLabel: 'End-to-end latency',
  },
  {
    title: 'First token against input length',
    x: 'inputTokens',
    y: 'ttftMs',
    xLabel: 'Input tokens',
    yLabel: 'Time to first token',
  },
] as const;
type View = (typeof VIEWS)[number];

function layersOf(run: PageRun, view: View): Layer[] {
  const [xs, ys] = [run.requests[view.x], run.requests[view.y]];
  const rows = rowsOf(run).filter((row) => xs[row] !== null && ys[row] !== null);
  return (Object.keys(MARKERS) as State[]).flatMap((state) => {
    const keys = rows.filter((row) => stateAt(run, row) === state);
    const [x, y] = [keys.map((row) => xs[row] as number), keys.map((row) => ys[row] as number)];
    return keys.length === 0 ? [] : { ...MARKERS[state], label: STATE_LOOKS[state].label, keys, x, y };
  });
}

function ScatterCard({ run, view, selected, onSelect }: Picking & { view: View }) {
  const layers = useMemo(() => layersOf(run, view), [run, view]);
  function describe(row: number): string {
    const facts = [plural(run.requests[view.x][row] ?? 0, 'token'), msText(run.requests[view.y][row] ?? 0)];
    return `${nameAt(run, row)}: ${[...facts, textAt(run, 'cause', row)].filter(Boolean).join(', ')}`;
  }
  return (
    <div class="card">
      <h3>{view.title}</h3>
      {layers.length === 0 ? (
        <p class="empty">No request has both this length and this time.</p>
      ) : (
        <XyPlot
          label={view.title}
          x={{ label: view.xLabel }}
          y={{ label: view.yLabel, isTime: true }}
          layers={layers}
          height={250}
          picking={{ selected, describe, onPick: onSelect }}
        />
      )}
    </div>
  );
}

/** A request on the line of the others was only long. One above it waited, or ran at a slower pace. */
export function Scatter(picking: Picking) {
  return (
    <div class="scatters">
      {VIEWS.map((view) => (
        <ScatterCard key={view.x} view={view} {...picking} />
      ))}
    </div>
  );
}
